import pytest

from wirecode.core.actions import Action
from wirecode.core.records import ApprovalAsked
from wirecode.core.scheduler import claim, may_start
from wirecode.core.state import Call
from wirecode.llm.messages import ToolCall

ALL = Action(exclusive=True)


def calls(*ids):
    return {id: Call(ToolCall(id, "Tool", "{}"), seq=1) for id in ids}


def reads(path):
    return Action(reads=(path,))


def writes(path):
    return Action(writes=(path,))


@pytest.mark.parametrize(
    ("a", "b", "in_one_agent", "across_agents"),
    [
        (reads("/a"), reads("/a"), False, False),
        (reads("/a"), writes("/a"), True, True),
        (writes("/a"), writes("/b"), False, False),
        (writes("/src/A.py"), writes("/SRC\\a.py"), True, True),
        (reads("/src"), writes("/src/deep/a.py"), True, True),
        (reads("/src"), writes("/src2/a.py"), False, False),
        (reads("/"), writes("/a"), True, True),
        (ALL, reads("/a"), True, False),
        (ALL, ALL, True, False),
    ],
)
def test_which_calls_conflict(a, b, in_one_agent, across_agents):
    for first, second in [(a, b), (b, a)]:
        claims = {"a": claim(first), "b": claim(second)}
        assert may_start("a", calls("a", "b"), claims, [])
        assert may_start("b", calls("a", "b"), claims, []) != in_one_agent
        assert may_start("b", calls("b"), claims, [claim(first)]) != across_agents


def test_a_call_that_awaits_approval_holds_what_its_record_says():
    open_calls = calls("asks", "later")
    assert not may_start("later", open_calls, {"later": claim(reads("/b"))}, [])
    open_calls["asks"].phase = "awaiting approval"
    open_calls["asks"].asked = [ApprovalAsked("1", "asks", "Edit", "/a", "", action=writes("/a"))]
    assert may_start("later", open_calls, {"later": claim(reads("/b"))}, [])
    assert not may_start("later", open_calls, {"later": claim(reads("/a"))}, [])
