"""Calls, the user's commands and subagents: a live card while each works, then its result."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from wirecode.core import items as i
from wirecode.core.actions import Display
from wirecode.core.figures import amount, dotted, span
from wirecode.core.records import MAIN
from wirecode.core.text import counted
from wirecode.tui import blocks, calls, style
from wirecode.tui.calls import SHELL, Card
from wirecode.tui.scrollback import Scrollback
from wirecode.tui.style import Block

MOST_CARDS = 8  # beyond which they show no output
SUBAGENT_ROWS = 2
SHELL_ROWS = 100
NOTABLE_MS = 2000  # from which a call's time is shown
# What a subagent's report begins with, for the model that asked for it.
_HEADERS = re.compile(r"\Aagent_id: .*\n.*\nstatus: .*\n?|^\[(?:summary|partial result)\]$", re.M)


class Activity(Struct):
    """What a subagent has done in its assignment. An item counts once, however often it comes."""

    model: str = ""
    calls: set[str] = set()
    tokens: dict[str, int] = {}  # by item
    output: str = ""

    def count(self, item: i.AnyItem) -> None:
        if isinstance(item, i.Call):
            self.calls.add(item.id)
        elif isinstance(item, i.Spent):
            self.model = item.model
            self.tokens[item.id] = item.usage.input + item.usage.output

    def write(self, text: str) -> None:
        self.output = (self.output + text)[-blocks.LIVE_TEXT :]

    @property
    def facts(self) -> str:
        return _work(self.model, len(self.calls), sum(self.tokens.values()))


class Cards:
    """Holds the latest item of whatever is unfinished. A finished one goes to the scrollback."""

    def __init__(self, scrollback: Scrollback, shorten: Callable[[str], str]) -> None:
        self.subagents: dict[str, i.Subagent] = {}  # by agent
        self.activity = defaultdict[str, Activity](Activity)  # by agent
        self._scrollback = scrollback
        self._shorten = shorten
        self._calls: dict[str, i.Call | i.Shell] = {}  # the main agent's, by call
        self._used: dict[str, str] = {}  # by call: what its subagent used
        self._looks: list[Card] = []  # the reads and searches of the scrollback's growing block

    @property
    def users_work_runs(self) -> bool:
        """A command or a subagent that no turn waits for."""
        if any(not item.call_id for item in self.subagents.values()):
            return True
        return self.shell_runs

    @property
    def shell_runs(self) -> bool:
        return any(isinstance(item, i.Shell) for item in self._calls.values())

    @property
    def running(self) -> list[str]:
        """The names of the tools that are."""
        names = (_name(item) for item in self._own_calls() if item.state == "running")
        return list(dict.fromkeys(names))

    @property
    def command_runs(self) -> bool:
        """One of the model's, which could go on in the background."""
        own = (item for item in self._calls.values() if isinstance(item, i.Call))
        return any(item.state == "running" and item.tool_kind == "execute" for item in own)

    def show_call(self, item: i.Call) -> None:
        if item.state not in ("done", "failed"):
            self._calls[item.call_id] = item
            return
        self.drop(item)
        display = item.display or Display()
        card = self._card(item, replace(display, body=display.body or item.output))
        if used := self._used.pop(item.call_id, None):
            card = replace(card, facts=used, display=_report(item.output))
        elif item.output.startswith("agent_id: ") and not card.failed:
            card = replace(card, display=Display(summary="in the background"))
        self._print(card)

    def show_shell(self, item: i.Shell) -> None:
        if item.state == "running":
            self._calls[item.call_id] = item
            return
        self.drop(item)
        self._print(self._card(item, Display()))
        self._scrollback.add(partial(blocks.body, Display(body=item.output.rstrip())))

    def show_subagent(self, item: i.Subagent) -> None:
        if item.state == "running":
            if item.part == 1 and item.agent_id not in self.subagents:
                self._scrollback.add(_gap)  # above the rows that follow
            self.subagents[item.agent_id] = item
            return
        self.subagents.pop(item.agent_id, None)
        activity = self.activity.pop(item.agent_id, Activity())
        facts = activity.facts
        if not activity.tokens and (totals := item.totals):  # it worked before we came
            facts = _work(totals.model, totals.calls, totals.usage.input + totals.usage.output)
        if not item.call_id:
            self._show_users(item, dotted(facts, _time(item, item.time)))
            return
        if item.part:
            self._show_part(item, facts)
            return
        facts = dotted(item.profile, facts, _notable_time(item))
        if item.agent == MAIN and not item.background:
            self._used[item.call_id] = facts
        elif item.agent == MAIN:
            card = Card(name="Agent", subject=item.description, facts=facts)
            failed = item.state != "completed"
            self._print(replace(card, display=_report(item.report), failed=failed))

    def _show_part(self, item: i.Subagent, facts: str) -> None:
        """One row each, since there may be many. The report is there to unfold."""
        failed = item.state != "completed"
        if failed and item.totals is None and item.state == "cancelled":  # it never began
            return
        facts = dotted(facts, _notable_time(item), item.reason if failed else None)
        card = Card(name=item.profile, subject=item.description, facts=facts, failed=failed)
        self._scrollback.add(partial(calls.row, card))
        whole = replace(card, display=_report(item.report))
        self._scrollback.folded.append((item.description, partial(calls.in_full, whole)))

    def _show_users(self, item: i.Subagent, facts: str) -> None:
        """The user asked for this report, so it is not folded."""
        failed = item.state != "completed"
        self._print(Card(name=item.profile, subject=item.description, facts=facts, failed=failed))
        if not failed:
            self._scrollback.add(partial(blocks.body, Display(body=_report(item.report).body)))

    def show_inside(self, item: i.AnyItem) -> None:
        """An item of a subagent's own conversation."""
        match item:
            case i.Reply(state="streaming") if item.text:
                self.activity[item.agent].output = item.text[-blocks.LIVE_TEXT :]
            case i.Retry(error=error):
                self.activity[item.agent].output = f"{error.message}\n"
            case i.Spent():
                self.activity[item.agent].count(item)
            case i.Call() if item.id not in (activity := self.activity[item.agent]).calls:
                activity.count(item)
                activity.output = activity.output.rstrip("\n")
                activity.write(f"\n{item.name} {style.label(self._subject(item))}\n")

    def progress(self, call_id: str, text: str) -> None:
        if item := self._calls.get(call_id):
            item.output = (item.output + text)[-blocks.LIVE_TEXT :]

    def drop(self, item: i.Call | i.Shell) -> None:
        self._calls.pop(item.call_id, None)

    def end_turn(self) -> None:
        self._scrollback.settle()
        self._calls = {id: item for id, item in self._calls.items() if isinstance(item, i.Shell)}

    def live(self, now: int) -> list[Block]:
        cards = []
        for call in self._own_calls():
            time = _time(call, now) if call.state == "running" else "waiting"
            rows = SHELL_ROWS if isinstance(call, i.Shell) else calls.OUTPUT_ROWS
            output = Display(body=_tail(call.output, rows))
            cards.append(replace(self._card(call, output), facts=time))
        for id, subagent in self.subagents.items():
            if subagent.waiting:
                continue
            card = Card(
                name=subagent.profile,
                subject=subagent.description,
                facts=dotted(self.activity[id].facts, _time(subagent, now)),
                display=Display(body=_tail(self.activity[id].output, SUBAGENT_ROWS)),
            )
            cards.append(card)
        if waiting := sum(each.waiting for each in self.subagents.values()):
            cards.append(Card(name=counted(waiting, "subagent"), subject="", facts="waiting"))
        if len(cards) > MOST_CARDS:
            cards = [replace(card, display=Display()) for card in cards]
        live: list[Block] = [partial(calls.working, card) for card in cards]
        if live:
            live.insert(0, _gap)
        if self._scrollback.growing:
            live.insert(0, partial(calls.looks, tuple(self._looks), True))
        return live

    def _own_calls(self) -> list[i.Call | i.Shell]:
        """Without those that a subagent's card stands for."""
        spawning = {each.call_id for each in self.subagents.values() if each.agent == MAIN}
        return [item for id, item in self._calls.items() if id not in spawning]

    def _subject(self, item: i.Call | i.Shell) -> str:
        if isinstance(item, i.Shell):
            return item.command
        if item.proposal:  # which has been printed in full
            return ""
        if item.name.startswith("mcp__") or not item.headline:
            return _arguments(item.arguments)
        return self._shorten(item.headline)

    def _card(self, item: i.Call | i.Shell, display: Display) -> Card:
        return Card(
            name=_name(item),
            subject=self._subject(item),
            kind="execute" if isinstance(item, i.Shell) else item.tool_kind,
            facts=_notable_time(item),
            display=display,
            failed=item.state == "failed",
        )

    def _print(self, card: Card) -> None:
        scrollback = self._scrollback
        is_look = card.kind in ("read", "search") and not card.failed
        if not (is_look and scrollback.growing):
            self._looks = []
            scrollback.add(_gap)
        if is_look:
            self._looks.append(card)
            scrollback.growing = partial(calls.looks, tuple(self._looks), False)
        else:
            scrollback.add(partial(calls.result, card))
        if card.display.body:
            scrollback.folded.append((f"{card.name} {card.subject}", partial(calls.in_full, card)))


def _report(text: str) -> Display:
    return Display("markdown", body=_HEADERS.sub("", text).strip())


def _arguments(written: str) -> str:
    """All of them, for a tool that does not say which one matters."""
    with suppress(ValueError, AttributeError, RecursionError):
        pairs = json.loads(written).items()
        return ", ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in pairs)
    return written


def _name(item: i.Call | i.Shell) -> str:
    if isinstance(item, i.Shell):
        return SHELL
    return "Plan" if item.proposal else item.name


def _time(item: i.Call | i.Shell | i.Subagent, now: int) -> str:
    return span((now - item.began) / 1000)


def _notable_time(item: i.Call | i.Shell | i.Subagent) -> str:
    is_slow = item.began and item.time - item.began >= NOTABLE_MS
    return _time(item, item.time) if is_slow else ""


def _work(model: str, calls: int, tokens: int) -> str:
    return dotted(model, counted(calls, "tool"), f"{amount(tokens)} tokens")


def _tail(text: str, lines: int) -> str:
    return "\n".join(text.rstrip().split("\n")[-lines:])


def _gap(width: int) -> list[str]:
    return [""]
