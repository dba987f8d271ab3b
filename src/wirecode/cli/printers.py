"""The output formats of a headless run."""

import json
import sys
from itertools import pairwise

import msgspec

from wirecode import __version__
from wirecode.cli.terminal import say, show
from wirecode.core import codec, events, items
from wirecode.core.errors import WirecodeError
from wirecode.core.figures import span
from wirecode.core.records import MAIN, Event, Failure
from wirecode.core.text import one_line, to_json
from wirecode.core.totals import spending
from wirecode.core.views import CommandResult


class Printer:
    """What every format says on stderr, and the moments at which a format has more to say.

    Each call that begins during the run is announced once, and before its end is.
    """

    prints_records = False
    needs_progress = False

    def __init__(self) -> None:
        self.session = ""
        self.is_kept = True
        self.output: str | None = None  # the last turn's answer as JSON, if a schema was given
        self._opener = ""  # the command that goes on with a session
        self._since = 0
        self._announced: set[str] = set()  # of the calls that are still open

    @property
    def way_back(self) -> str:
        return f"{self._opener} {self.session}"

    def begin(self, session: str, *, since: int, detached: bool) -> None:
        """`since` is the `seq` of the last record from before this run."""
        self.session = session
        self._since = since
        self._opener = "wirecode attach" if detached else "wirecode -S"

    def event(self, event: Event) -> None:
        if isinstance(event, events.Notice) and event.code != "DISCONNECTED":  # that one is raised
            say(f"warning: {event.text}")

    def item(self, item: items.AnyItem) -> None:
        match item:
            case items.Call():
                self._follow(item)
            case items.Notice(level="warning", text=text):
                say(f"warning: {text[:1].lower()}{text[1:]}")
            case items.TurnEnd(error=error, stopping=False) if item.agent == MAIN:
                self.output = item.output
                if error:
                    say(f"error: {error.message} ({error.code})")

    def _follow(self, call: items.Call) -> None:
        if self._is_ours(call) and call.id not in self._announced:
            self._announced.add(call.id)
            self.call_made(call)
        if call.state in ("done", "failed"):
            self._announced.discard(call.id)
            self.call_ended(call)

    def _is_ours(self, item: items.Item) -> bool:
        return item.seq > self._since

    def call_made(self, call: items.Call) -> None:
        pass

    def call_ended(self, call: items.Call) -> None:
        pass

    def command(self, result: CommandResult) -> None:
        self.session = result.session or self.session

    def summary(self, summary: items.Summary) -> None:
        pass

    def end(self, code: int, failure: Failure | None) -> None:
        pass

    def refused(self, failure: Failure) -> None:
        """In place of `end`, for an error that the caller goes on to say on stderr."""


class TextPrinter(Printer):
    """Each turn's answer on stdout once the turn has ended, and what led to it on stderr."""

    _answer = ""

    def item(self, item: items.AnyItem) -> None:
        who = _who(item)
        match item:
            case items.Reply(state="done"):
                if item.agent == MAIN:
                    self._answer = "" if item.calls else item.text
                if item.calls and item.text.strip():
                    say(f"{who}{item.text.strip()}")
            case items.Retry():
                attempt = f"attempt {item.attempt + 1} of {item.max_attempts}"
                say(f"{who}{item.error.message} ({attempt} in {span(item.delay_ms / 1000)})")
            case items.Compaction(state="done", tokens_before=before, tokens_after=after):
                say(f"{who}Compacted the history from {before:,} to {after:,} tokens.")
            case items.TurnEnd(stopping=False) if item.agent == MAIN and self._answer:
                answer = self._answer
                self._answer = ""
                if item.error and item.error.code == "OUTPUT_SCHEMA":
                    say(answer)
                elif item.output is None:  # a program expects one value, so that waits for the end
                    show(answer.removesuffix("\n"))
        super().item(item)

    def call_made(self, call: items.Call) -> None:
        say(f"{_who(call)}• {call.name} {one_line(call.headline, 160)}".rstrip())

    def call_ended(self, call: items.Call) -> None:
        if call.state == "failed":
            name = call.name if self._is_ours(call) else "A call from before"
            say(f"{_who(call)}  ✗ {name}: {one_line(_cause(call.output), 400)}")

    def command(self, result: CommandResult) -> None:
        super().command(result)
        if text := _as_text(result):
            show(text)

    def summary(self, summary: items.Summary) -> None:
        say(summary.text)

    def end(self, code: int, failure: Failure | None) -> None:
        if self.output and not code:
            show(json.dumps(json.loads(self.output)))  # in ASCII, which `show` leaves as it is
        if self.session and self.is_kept:
            say(f"To go on: {self.way_back}")


class StreamJsonPrinter(Printer):
    """The lines that scripts written for Kimi Code expect, of the main agent alone.

    A reply and its calls share a line, so the reply and any results wait for its last call.
    """

    def __init__(self) -> None:
        super().__init__()
        self._reply: items.Reply | None = None
        self._calls: list[items.Call] = []
        self._results: list[items.Call] = []

    def begin(self, session: str, *, since: int, detached: bool) -> None:
        super().begin(session, since=since, detached=detached)
        _line({"role": "meta", "type": "system.version", "version": __version__})

    def item(self, item: items.AnyItem) -> None:
        super().item(item)
        if item.agent != MAIN:
            return
        match item:
            case items.Reply(state="done"):
                self._reply = item
            case items.Notice(level="message"):
                _line({"role": "assistant", "content": f"{item.title}\n\n{item.text}"})
            case items.Retry():
                _line(_retrying(item))
        self._flush()

    def call_made(self, call: items.Call) -> None:
        if call.agent == MAIN:
            self._calls.append(call)

    def call_ended(self, call: items.Call) -> None:
        if call.agent == MAIN:
            self._results.append(call)

    def _flush(self) -> None:
        if self._reply:
            if len(self._calls) < self._reply.calls:
                return
            _line(_assistant(self._reply, self._calls))
            self._reply = None
            self._calls = []
        for call in self._results:
            _line({"role": "tool", "tool_call_id": call.call_id, "content": call.output})
        self._results = []

    def command(self, result: CommandResult) -> None:
        super().command(result)
        if text := _as_text(result):
            line = {"role": "meta", "type": "command.result", "content": text}
            _line(line | msgspec.to_builtins(result))

    def summary(self, summary: items.Summary) -> None:
        _line(summary.data)

    def end(self, code: int, failure: Failure | None) -> None:
        if self.output and not code:
            value = msgspec.Raw(self.output)
            _line({"role": "meta", "type": "structured_output", "structured_output": value})
        if self.session and self.is_kept and code != 1:
            hint = {
                "role": "meta",
                "type": "session.resume_hint",
                "session_id": self.session,
                "command": self.way_back,
                "content": f"To go on: {self.way_back}",
            }
            _line(hint)


class JsonPrinter(Printer):
    """One object when the run ends, however it ends."""

    needs_progress = True  # it adds up what each step has used
    _usage = spending([]).usage
    _cost: float | None = None
    _answer = ""
    _unfinished = "The run was interrupted."

    def item(self, item: items.AnyItem) -> None:
        super().item(item)
        if isinstance(item, items.Spent):
            self._usage += item.usage
            if item.cost is not None:
                self._cost = (self._cost or 0) + item.cost
        elif isinstance(item, items.Reply) and item.finish and item.agent == MAIN:
            self._answer = item.text

    def command(self, result: CommandResult) -> None:
        super().command(result)
        self._answer = _as_text(result) or self._answer

    def summary(self, summary: items.Summary) -> None:
        if summary.exit_code:
            self._unfinished = summary.text

    def refused(self, failure: Failure) -> None:
        self.end(1, failure)

    def end(self, code: int, failure: Failure | None) -> None:
        error = (failure or Failure("UNFINISHED", self._unfinished)) if code else None
        _line(self._result(code, error))

    def _result(self, code: int, error: Failure | None) -> dict[str, object]:
        output = None if code else self.output
        return {
            "type": "result",
            "session_id": self.session or None,
            "exit_code": code,
            "text": output or self._answer,
            "structured_output": msgspec.Raw(output) if output else None,
            "usage": msgspec.structs.asdict(self._usage),
            "cost": self._cost,
            "error": error,
        }


class EventsPrinter(JsonPrinter):
    """Every event of every agent, then the same object as the last line."""

    prints_records = True

    def event(self, event: Event) -> None:
        super().event(event)
        _write(codec.encode(event))

    def command(self, result: CommandResult) -> None:
        super().command(result)
        if _as_text(result):
            _line({"type": "command.result"} | msgspec.to_builtins(result))

    def end(self, code: int, failure: Failure | None) -> None:
        _line(self._result(code, failure))


def print_usage_error(argv: list[str], error: WirecodeError) -> None:
    """A script that asked for one object gets it, though the rest of its command line is wrong."""
    if "--output-format=json" in argv or ("--output-format", "json") in pairwise(argv):
        JsonPrinter().refused(Failure(error.code, error.message))


def _who(item: items.Item) -> str:
    return "" if item.agent == MAIN else f"[{item.agent}] "


def _as_text(result: CommandResult) -> str:
    choices = [
        (each.command, f"{each.label} (current)" if each.current else each.label, each.detail)
        for each in result.choices
    ]
    parts = [result.title, _table(result.rows), result.text, result.diff, _table(choices)]
    return "\n".join(part.rstrip("\n") for part in parts if part)


def _table(rows: list[tuple[str, str]] | list[tuple[str, str, str]]) -> str:
    width = max((len(row[0]) for row in rows), default=0)
    return "\n".join("  ".join([name.ljust(width), *rest]).rstrip() for name, *rest in rows)


def _assistant(reply: items.Reply, calls: list[items.Call]) -> dict[str, object]:
    line: dict[str, object] = {"role": "assistant"}
    if reply.text:
        line["content"] = reply.text
    if calls:
        line["tool_calls"] = [
            {
                "type": "function",
                "id": call.call_id,
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call in calls
        ]
    return line


def _retrying(retry: items.Retry) -> dict[str, object]:
    return {
        "role": "meta",
        "type": "turn.step.retrying",
        "failed_attempt": retry.attempt,
        "next_attempt": retry.attempt + 1,
        "max_attempts": retry.max_attempts,
        "delay_ms": retry.delay_ms,
        "error_name": retry.error.code,
        "error_message": retry.error.message,
        "status_code": retry.error.status,
    }


def _line(value: object) -> None:
    _write(to_json(value))


def _write(line: bytes) -> None:
    sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()


PRINTERS = {
    "text": TextPrinter,
    "json": JsonPrinter,
    "stream-json": StreamJsonPrinter,
    "events": EventsPrinter,
}


def _cause(output: str) -> str:
    """A subagent's report gives a reason, and a command's status is its last line."""
    lines = output.strip().splitlines() or [""]
    if lines[0].startswith("agent_id: ") and "\nreason: " in output:
        return output.partition("\nreason: ")[2].partition("\n")[0]
    return lines[-1] if lines[-1].startswith("[") else lines[0]
