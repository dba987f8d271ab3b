"""What a log leaves out of the records of every step, because a reader can put it back."""

from functools import cache
from operator import add

from msgspec.structs import replace

from wirecode.core import codec
from wirecode.core import records as r
from wirecode.core.actions import Display
from wirecode.core.text import counted, to_json
from wirecode.llm.messages import Text

FEWEST_LINES = 10  # of a result that is stored without its line numbers


def line_of(record: r.Record) -> bytes:
    if type(record) is r.UsageRecord:  # the type keeps these defaults, since results show them
        return (
            to_json(record).replace(b',"cache_read":0,', b",").replace(b',"cache_write":0}', b"}")
        )
    if type(record) is r.AppendMessage and record.finish == "tool_calls" and record.message.calls:
        return to_json(replace(record, finish=None))
    if type(record) is r.LoopEvent and type(record.event) is r.CallResult and record.event.display:
        return to_json(replace(record, event=_without_numbers(record.event)))
    return codec.encode(record)


def complete(record: r.Record) -> None:
    """Make a record that was decoded from its line what it was."""
    if type(record) is r.LoopEvent and type(record.event) is r.CallResult:
        add_numbers(record.event)
    elif type(record) is r.AppendMessage and record.finish is None and record.message.calls:
        record.finish = "tool_calls"


def _without_numbers(result: r.CallResult) -> r.CallResult:
    """If it shows a file from its first line on. The numbers are a tenth of such a result."""
    first = result.content[0] if result.content else None
    if type(first) is not Text or not first.text.startswith("1\t"):
        return result
    rows, _, _ = first.text.partition("\n[")  # notes may follow
    lines = rows.split("\n")
    numbers = _numbers(len(lines))
    bare = "\n".join(map(str.removeprefix, lines, numbers))
    each_had_one = len(rows) - len(bare) == len("".join(numbers))
    if len(lines) < FEWEST_LINES or not each_had_one or result.display != _display(len(lines)):
        return result
    content = replace(first, text=bare + first.text[len(rows) :]), *result.content[1:]
    return replace(result, content=content, display=None, numbered=len(lines))


def add_numbers(result: r.CallResult) -> None:
    if result.numbered > 0 and result.content and type(first := result.content[0]) is Text:
        lines = first.text.split("\n")
        count = min(result.numbered, len(lines))
        lines[:count] = map(add, _numbers(count), lines)
        result.content = replace(first, text="\n".join(lines)), *result.content[1:]
        result.display = _display(count)
        result.numbered = 0


@cache
def _numbers_below(limit: int) -> list[str]:
    return [f"{number}\t" for number in range(1, limit)]


def _numbers(count: int) -> list[str]:
    return _numbers_below(1 << count.bit_length())[:count]


def _display(count: int) -> Display:
    return Display(summary=counted(count, "line"))
