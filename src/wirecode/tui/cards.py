"""Calls, the user's commands and subagents: a live card while each works, then its result."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from wirecode.core import items as i
from wirecode.core.actions import Display
from wirecode.core.figures import amount, dotted, span
from wirecode.core.records import MAIN
from wirecode.core.text import counted
from wirecode.tui import blocks, style
from wirecode.tui.scrollback import Scrollback
from wirecode.tui.style import Block

MOST_CARDS = 8  # beyond which they show no output
SUBAGENT_ROWS = 2
SHELL = "!"  # the name on the card of a command of the user's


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
        self._reports: dict[str, str] = {}  # what a call's subagent used

    @property
    def shell_runs(self) -> bool:
        return any(isinstance(item, i.Shell) for item in self._calls.values())

    @property
    def running(self) -> list[str]:
        """The names of the tools that are."""
        names = (_name(item) for item in self._own_calls() if item.state == "running")
        return list(dict.fromkeys(names))

    def show_call(self, item: i.Call) -> None:
        if item.state not in ("done", "failed"):
            self._calls[item.call_id] = item
            return
        self.drop(item)
        display = item.display or Display()
        if report := self._reports.pop(item.call_id, None):
            display = Display("list", report)
        self._print(item, replace(display, body=display.body or item.output))

    def show_shell(self, item: i.Shell) -> None:
        if item.state == "running":
            self._calls[item.call_id] = item
            return
        self.drop(item)
        self._print(item, Display("list"))
        self._scrollback.add(partial(blocks.body, Display(body=item.output.rstrip())))

    def show_subagent(self, item: i.Subagent) -> None:
        if item.state == "running":
            self.subagents[item.agent_id] = item
            return
        self.subagents.pop(item.agent_id, None)
        activity = self.activity.pop(item.agent_id, Activity())
        facts = activity.facts
        if not activity.tokens and (totals := item.totals):  # it worked before we came
            facts = _work(totals.model, totals.calls, totals.usage.input + totals.usage.output)
        if item.agent == MAIN and not item.background:
            self._reports[item.call_id] = dotted(item.profile, facts, _time(item, item.time))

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
        self._calls = {id: item for id, item in self._calls.items() if isinstance(item, i.Shell)}

    def live(self, now: int) -> list[Block]:
        calls = self._own_calls()
        crowded = len(calls) + len(self.subagents) > MOST_CARDS
        live: list[Block] = []
        for call in calls:
            time = _time(call, now) if call.state == "running" else "waiting"
            tail = "" if crowded else _tail(call.output, blocks.OUTPUT_ROWS)
            live.append(partial(blocks.working, _name(call), self._subject(call), time, tail))
        for id, subagent in self.subagents.items():
            facts = dotted(self.activity[id].facts, _time(subagent, now))
            tail = "" if crowded else _tail(self.activity[id].output, SUBAGENT_ROWS)
            live.append(
                partial(blocks.working, subagent.profile, subagent.description, facts, tail)
            )
        if live and not self._scrollback.after_card:
            live.insert(0, _gap)
        return live

    def _own_calls(self) -> list[i.Call | i.Shell]:
        """Without those that a subagent's card stands for."""
        spawning = {each.call_id for each in self.subagents.values() if each.agent == MAIN}
        return [item for id, item in self._calls.items() if id not in spawning]

    def _subject(self, item: i.Call | i.Shell) -> str:
        return item.command if isinstance(item, i.Shell) else self._shorten(item.headline)

    def _print(self, item: i.Call | i.Shell, display: Display) -> None:
        scrollback = self._scrollback
        name = _name(item)
        subject = self._subject(item)
        if not scrollback.after_card:
            scrollback.add(_gap)
        scrollback.add(partial(blocks.result, name, subject, display, item.state == "failed"))
        scrollback.after_card = bool(display.summary) and display.kind == "text"
        if display.body:
            scrollback.folded.append((f"{name} {subject}", partial(blocks.body, display)))


def _name(item: i.Call | i.Shell) -> str:
    return SHELL if isinstance(item, i.Shell) else item.name


def _time(item: i.Call | i.Shell | i.Subagent, now: int) -> str:
    return span((now - item.began) / 1000)


def _work(model: str, calls: int, tokens: int) -> str:
    return dotted(model, counted(calls, "tool"), f"{amount(tokens)} tokens")


def _tail(text: str, lines: int) -> str:
    return "\n".join(text.rstrip().split("\n")[-lines:])


def _gap(width: int) -> list[str]:
    return [""]
