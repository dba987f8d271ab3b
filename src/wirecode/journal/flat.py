"""The state of an agent at rest, as a value that JSON can hold.

Branches share their past, so each link is stored once, in a table, and is named by its row.
A message or a file's hash that stands in the log is not stored again.
"""

from collections.abc import Mapping
from itertools import islice
from typing import Any, Generic, TypeVar, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from wirecode.core import records as r
from wirecode.core.logic import Features
from wirecode.core.state import Branch, Ledger, Link, Past, Setup, State, TurnStart, walk
from wirecode.journal.short_forms import add_numbers
from wirecode.llm.messages import Message

T = TypeVar("T")
# How far a link's seq is past its parent's; its item, or how much later the log has that; and how
# many rows back its parent is. Distances compress well. Rows count from 1; 0 is no link.
Rows = list[tuple[int, T | int, int]]
Logged = Mapping[int, Any]  # by seq, the item that a record holds
_HOLDERS = (  # how their lines begin
    b'{"type":"context.append_message"',
    b'{"type":"context.append_loop_event","event":{"type":"tool.result"',
    b'{"type":"file.seen"',
)
_CHAINS = ("history", "turns", "requests", "files")  # the fields of a branch that are links


class _FlatBranch(Struct):
    rest: Branch
    rows: dict[str, int]  # by chain


class FlatState(Struct, kw_only=True):
    setup: Setup
    ledger: Ledger
    past: Past  # without its heads
    heads: dict[int, _FlatBranch]
    branch: _FlatBranch
    inbox: dict[str, r.Input]
    held: bool
    seq: int
    time: int
    worked_at: int
    history: Rows[Message]
    turns: Rows[TurnStart]
    requests: Rows[r.Input]
    files: Rows[r.FileSeen]


class _Table(Generic[T]):
    """Each link has one row, which comes after its parent's."""

    def __init__(self, logged: Logged, seqs: Mapping[int, int]) -> None:
        """`seqs` finds a logged item by its `_hash`."""
        self.rows: Rows[T] = []
        self._logged = logged
        self._seqs = seqs
        self._numbers = {id(None): 0}

    def add(self, head: Link[T] | None) -> int:
        new = []
        for link in walk(head):
            if id(link) in self._numbers:
                break
            new.append(link)
        for link in reversed(new):
            row = self._numbers[id(link)] = len(self.rows) + 1
            held_at = self._seqs.get(_hash(link.item), 0)
            item = held_at - link.seq if link.item == self._logged.get(held_at) else link.item
            later = link.seq - _seq(link.parent)
            self.rows.append((later, item, row - self._numbers[id(link.parent)]))
        return self._numbers[id(head)]


def logged_in(log: str, lines: int) -> Logged:
    """Of the first lines of a log, which are known to be sound."""
    decode = msgspec.json.Decoder(r.AppendMessage | r.LoopEvent | r.FileSeen).decode
    with open(log, "rb") as file:
        records = [decode(line) for line in islice(file, lines) if line.startswith(_HOLDERS)]
    found: dict[int, Message | r.FileSeen] = {}
    for record in records:
        if type(record) is r.AppendMessage:
            found[record.seq] = record.message
        elif type(record) is r.FileSeen:
            found[record.seq] = record
        elif type(record) is r.LoopEvent and type(result := record.event) is r.CallResult:
            add_numbers(result)
            found[record.seq] = Message("tool", result.content, "", result.id, result.is_error)
    return found


def flatten(state: State, features: Features, logged: Logged) -> FlatState:
    """Raises ValueError for a state that would not come back the same, as one in mid-turn."""
    fresh = asdict(State())
    kept = {name: getattr(state, name) for name in fresh if name in FlatState.__struct_fields__}
    if State(**kept) != state or state.ledger.open_work or state.past.rewinding:
        raise ValueError("the agent is not at rest")
    seqs = {_hash(item): seq for seq, item in logged.items()}
    tables: dict[str, _Table[Any]] = {chain: _Table(logged, seqs) for chain in _CHAINS}

    def plain(slices: dict[str, Any]) -> dict[str, Any]:
        found: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(slices))
        if _typed(found, features) != slices:
            raise ValueError("a feature's slice does not survive JSON")
        return found

    def flat(branch: Branch) -> _FlatBranch:
        rest = replace(branch, features=plain(branch.features), **dict.fromkeys(_CHAINS))
        rows = {chain: table.add(getattr(branch, chain)) for chain, table in tables.items()}
        return _FlatBranch(rest, rows)

    kept["ledger"] = replace(state.ledger, features=plain(state.ledger.features))
    kept["past"] = replace(state.past, heads={})
    kept["branch"] = flat(state.branch)
    kept["heads"] = {seq: flat(head) for seq, head in state.past.heads.items()}
    kept |= {chain: table.rows for chain, table in tables.items()}
    return FlatState(**kept)


def unflatten(flat: FlatState, features: Features, logged: Logged) -> State:
    links = {chain: _linked(getattr(flat, chain), logged) for chain in _CHAINS}

    def whole(branch: _FlatBranch) -> Branch:
        chains = {chain: links[chain][branch.rows[chain]] for chain in _CHAINS}
        return replace(branch.rest, features=_typed(branch.rest.features, features), **chains)

    kept = {name: value for name, value in asdict(flat).items() if name in State.__struct_fields__}
    kept["ledger"] = replace(flat.ledger, features=_typed(flat.ledger.features, features))
    kept["past"] = replace(flat.past, heads={seq: whole(head) for seq, head in flat.heads.items()})
    kept["branch"] = whole(flat.branch)
    return State(**kept)


def _linked(rows: Rows[T], logged: Logged) -> list[Link[T] | None]:
    links: list[Link[T] | None] = [None]
    for later, item, back in rows:
        parent = links[-back]
        seq = _seq(parent) + later
        links.append(Link(seq, logged[seq + item] if isinstance(item, int) else item, parent))
    return links


def _hash(item: object) -> int:
    return hash(msgspec.json.encode(item))


def _seq(link: Link[T] | None) -> int:
    return link.seq if link else 0


def _typed(slices: dict[str, Any], features: Features) -> dict[str, Any]:
    """Each as the `S` of its feature's `Logic[S]`."""
    return {
        logic.name: msgspec.convert(slices[logic.name], get_args(logic.__orig_bases__[0])[0])  # type: ignore[attr-defined]
        for logic in features.all
        if logic.name in slices
    }
