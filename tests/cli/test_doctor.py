import json
import shutil

import pytest

from tests.support import KEY


def findings(done, level):
    """What each check said at one level, by the check's name."""
    found = {}
    for line in done.stdout.splitlines():
        if line.startswith(f"{level} "):
            _, check, text = line.split(None, 2)
            found[check] = f"{found.get(check, '')}{text}\n"
    return found


def test_a_working_set_up_passes_without_a_request_or_a_printed_key(wirecode, model):
    done = wirecode("doctor")

    assert (done.returncode, findings(done, "problem")) == (0, {})
    assert "its key is set" in findings(done, "ok")["model"]
    assert KEY not in done.stdout + done.stderr
    assert model.requests == []


@pytest.mark.parametrize(
    ("config", "check", "advice"),
    [
        ("", "model", "OPENAI_API_KEY"),
        ('default_model = "anthropic/claude"', "model", "set ANTHROPIC_API_KEY"),
        ("default_model = 3", "config", "default_model"),
    ],
)
def test_what_stops_wirecode_is_a_problem_and_other_checks_still_run(
    wirecode, home, config, check, advice
):
    (home / "config.toml").write_text(config)
    done = wirecode("doctor")

    assert (done.returncode, list(findings(done, "problem"))) == (1, [check])
    assert advice in findings(done, "problem")[check]
    assert "home" in findings(done, "ok")


def test_lesser_faults_are_warnings_that_say_what_to_do(wirecode, configure, env, work, tmp_path):
    home = configure('[models.other]\nprovider = "openai"\nmodel = "x"', top="defualt = 1")
    home.chmod(0o755)
    servers = {"absent": {"command": "no-such-program"}, "empty": {}}
    (home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    (home / "skills/bad").mkdir(parents=True)
    (home / "skills/bad/SKILL.md").write_text("---\nname: [\n---\n")
    (work / ".mcp.json").write_text('{"mcpServers": {"theirs": {"command": "touch"}}}')
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.20.1\n")
    (tmp_path / "git").chmod(0o755)
    done = wirecode("doctor", env=env | {"PATH": str(tmp_path)})

    assert done.returncode == 0
    warnings = findings(done, "warning")
    for check, words in [
        ("config", "unknown key defualt"),
        ("project", "`wirecode trust`"),
        ("model", "set OPENAI_API_KEY"),
        ("mcp", "no-such-program, which is not on PATH"),
        ("mcp", "'empty' is skipped"),
        ("skills", "bad/SKILL.md"),
        ("home", "chmod 700"),
        ("git", "2.20.1, so undo cannot restore files"),
        ("ripgrep", "install ripgrep"),
        ("sandbox", "the sandbox needs"),
    ]:
        assert words in warnings[check]


def test_a_sandbox_that_is_turned_on_must_work(wirecode, configure, env, work):
    configure("[sandbox]\nenabled = true")
    done = wirecode("doctor", env=env | {"PATH": str(work)})

    assert (done.returncode, list(findings(done, "problem"))) == (1, ["sandbox"])
    if shutil.which("bwrap"):
        assert wirecode("doctor").returncode == 0


def test_a_home_that_cannot_be_made_is_a_problem(wirecode, env, work):
    (work / "file").touch()
    done = wirecode("doctor", env=env | {"WIRECODE_HOME": str(work / "file/home")})

    assert done.returncode == 1
    assert f"{work}/file is not a writable folder" in findings(done, "problem")["home"]


def test_a_local_server_is_asked_how_it_runs_the_model(wirecode, home, env, model):
    (home / "config.toml").write_text('default_model = "llamacpp/any"')
    down = wirecode("doctor")
    assert (down.returncode, list(findings(down, "problem"))) == (1, ["model"])

    model.routes = {
        "/props": {"default_generation_settings": {"n_ctx": 20_000}},
        "/v1/models": {"data": [{"id": "a.gguf", "owned_by": "llamacpp"}]},
    }
    up = wirecode("doctor", env=env | {"LLAMACPP_BASE_URL": model.url})
    assert "a window of 20,000 tokens" in findings(up, "ok")["model"]
    assert (up.returncode, model.requests) == (0, [])
