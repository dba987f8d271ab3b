from wirecode.testing import Call, Fail
from wirecode.testing.script import Held


def test_each_child_shows_while_it_works_and_when_it_ends(bare_terminal, configure, model):
    configure("[subagent]\nmax_concurrent = 2")
    held = Held("Halfway through the work.")
    arguments = {"description": "Mend", "prompt_template": "{{item}}", "items": list("abcde")}
    model.add(Call("AgentSwarm", arguments))
    model.script = lambda q: (
        "All mended." if q.results else Fail(400, "Nope") if q.user_texts[0] == "e" else held
    )
    ui = bare_terminal("--yolo")
    ui.idle()
    ui.send("/swarm mend all", "○ coder Mend #1 a", "○ coder Mend #2 b", "Halfway", "3 subagents")
    held.release()
    ui.see("● coder Mend #4 d", "✗ coder Mend #5 e", "completed: 4, failed: 1", "All mended.")
    assert "<subagent" not in ui.text and "○" not in ui.visible
    ui.send("/swarm on", "Swarm mode is on")
