import subprocess

import msgspec
import pytest

from wirecode.config.claude_hooks import parse
from wirecode.config.load import check
from wirecode.config.schema import Hook


def stop(*handlers):
    return {"Stop": [{"hooks": list(handlers)}]}


def test_a_hook_keeps_its_behaviour_in_config_toml():
    handler = {"type": "command", "command": "x", "if": "Bash(git *)", "async": True}
    hooks, warnings = parse({"PreToolUse": [{"matcher": "*", "hooks": [handler]}]}, "s.json")
    assert warnings == []
    assert hooks == [
        Hook("PreToolUse", "x", "*", 600, style="claude", condition="Bash(git *)", background=True)
    ]
    hooks = [msgspec.structs.replace(hooks[0], env={"CLAUDE_PLUGIN_ROOT": "/p"})]
    config, warnings = check({"hooks": msgspec.to_builtins(hooks)}, "config.toml")
    assert (config.hooks, warnings) == (hooks, [])


@pytest.mark.parametrize(
    ("handler", "cause"),
    [
        ({"type": "prompt", "prompt": "Done?"}, '"prompt"'),
        ({"command": "x", "shell": "powershell"}, '"powershell"'),
        ({"command": " "}, "no command"),
        ({"command": "x", "timeout": -1}, "timeout"),
        ("x", "Expected `object`"),
    ],
)
def test_a_hook_that_cannot_run_is_named_once_and_costs_only_itself(handler, cause):
    hooks, (warning,) = parse(stop(handler, handler, {"command": "good"}), "s.json")
    assert [hook.command for hook in hooks] == ["good"]
    assert warning.startswith("s.json: a Stop hook is ignored")
    assert cause in warning


@pytest.mark.parametrize("data", [["x"], {"TeammateIdle": [{"hooks": []}]}, {"Stop": "x"}])
def test_other_events_and_shapes_get_a_warning(data):
    hooks, warnings = parse(data, "s.json")
    assert (hooks, len(warnings)) == ([], 1)


def test_arguments_stay_words_and_only_placeholders_are_filled_in():
    args = ["%s|", "${CLAUDE_PLUGIN_ROOT}/a b", "$(echo no); 'x'", ""]
    (hook,), _ = parse(stop({"command": "printf", "args": args}), "s.json")
    env = {"CLAUDE_PLUGIN_ROOT": "/my plugin"}
    printed = subprocess.check_output(["/bin/sh", "-c", hook.command], env=env, text=True)
    assert printed == "/my plugin/a b|$(echo no); 'x'||"
