import json
import os
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

from wirecode.features.extensions import installed
from wirecode.testing import Call

PRICES = (Path(__file__).parents[3] / "examples/extensions/prices.py").read_text()
NOISY = """
    import os, sys, threading
    print("at import")

    def stray():
        print("from a thread")

    def setup(wirecode):
        @wirecode.tool(read_only=True)
        def shout():
            sys.stdout.buffer.write(b"\\x1b[2Jas bytes\\n")
            os.system("echo from a child")
            thread = threading.Thread(target=stray)
            thread.start()
            thread.join()
            print("unfinished", end="", file=sys.stderr)
            return "read: " + sys.stdin.read()
"""


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def setup(:", "SyntaxError"),
        ("\nimport not_there", "No module named 'not_there' (bad.py, line 2)"),
        ("import sys; sys.exit(4)", "sys.exit(4)"),
        ("x = 1", "no function setup"),
        ("def setup(w): w.tool(name='half')(lambda: 1); 1 / 0", "ZeroDivisionError"),
        ("def setup(w): w.tool(name='TodoList')(lambda: 1)", "already a tool called TodoList"),
        ("def setup(w): w.tool(name='a')(lambda *rest: 1)", "cannot take `*rest`"),
        ("def setup(w): w.provider('a', base_ur='x')", "unknown key providers.a.base_ur"),
        ("def setup(w): w.state['a'] = 1", "until setup has returned"),
    ],
)
async def test_one_that_fails_to_load_is_named_and_skipped(install, harness, model, source, cause):
    install("bad", source)
    install("prices", PRICES)
    model.add("ok")
    session = await harness.create_session()
    await session.run("go")

    (notice,) = session.notices
    assert notice.startswith("The extension bad ") and cause in notice
    assert "total" in model.requests[0].tools and "half" not in model.requests[0].tools


def test_doctor_lists_them(install, wirecode):
    path = install("prices", "\ufeff" + PRICES.replace("\n", "\r\n"))
    install("bad", "1 / 0")
    (path.parent / "folder").mkdir()
    done = wirecode("doctor")

    assert f"prices ({path}): tool total" in done.stdout
    assert "ZeroDivisionError" in done.stdout and "is one .py file" in done.stdout
    assert done.returncode == 0


async def test_a_projects_extension_runs_only_as_it_was_trusted(install, harness, work):
    async def runs():
        (work / "ran").unlink(missing_ok=True)
        await (await harness.create_session()).close()
        return (work / "ran").exists()

    source = "def setup(wirecode): open(wirecode.cwd + '/ran', 'w').close()"
    path = install("local", source, work / ".wirecode")
    assert not await runs()
    project = await harness.project()
    assert str(path) in project.commands[0]
    await harness.trust(project.digest)
    assert await runs()
    install("local", f"{source}  # changed", work / ".wirecode")
    assert not await runs()


async def test_a_package_is_found_once_installed_and_the_search_is_kept(
    harness, model, home, tmp_path, monkeypatch
):
    site = tmp_path / "site"
    site.mkdir()
    os.utime(site, (1, 1))
    monkeypatch.syspath_prepend(site)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "path", [str(site)])
        assert installed.declaring_files(str(home), ()) == []
        patch.setattr(installed, "_search", None)
        assert installed.declaring_files(str(home), ()) == []

        (site / "acme_prices.py").write_text(PRICES)
        (site / "acme-1.0.dist-info").mkdir()
        (site / "acme-1.0.dist-info/entry_points.txt").write_text(
            "[wirecode.extensions]\nprices = acme_prices\ngone = acme_prices:nothing\n"
        )
        with pytest.raises(TypeError):  # it searches again
            installed.declaring_files(str(home), ())
    model.add("ok")
    session = await harness.create_session()
    await session.run("go")

    assert "total" in model.requests[0].tools
    assert "gone (package acme-1.0) is skipped" in session.notices[0]


def test_stray_output_stays_out_of_the_answer(install, wirecode, model):
    install("noisy", NOISY)
    model.add(Call("shout"), "ok")
    done = wirecode("-p", "go")

    assert (done.returncode, done.stdout) == (0, "ok\n")
    for line in ("noisy: at import", "as bytes", "noisy: from a thread", "noisy: unfinished"):
        assert line in done.stderr
    assert "from a child" in done.stderr and "\x1b" not in done.stderr


def test_stray_output_stays_out_of_an_editors_protocol(install, wirecode, model, work):
    def call(method, **params):
        request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
        print(json.dumps(request), file=agent.stdin, flush=True)
        return next(m["result"] for m in map(json.loads, agent.stdout) if m.get("id") == method)

    install("noisy", NOISY)
    model.add(Call("shout"), "ok")
    agent = wirecode.start("acp", stdin=PIPE)
    call("initialize", protocolVersion=1)
    id = call("session/new", cwd=str(work), mcpServers=[])["sessionId"]
    ended = call("session/prompt", sessionId=id, prompt=[{"type": "text", "text": "go"}])

    assert ended["stopReason"] == "end_turn"
    assert model.requests[1].results == ["read: "]


def test_state_survives_a_kill_and_the_extensions_absence(install, wirecode, model):
    source = """
        import os

        def setup(wirecode):
            @wirecode.tool(read_only=True)
            def crash():
                wirecode.state["seen"] = "before the crash"
                os.kill(os.getpid(), 9)

            wirecode.command(name="seen")(lambda text: wirecode.state["seen"])
    """
    path = install("fragile", source)
    model.add(Call("crash"), "still here")
    assert wirecode("-p", "go").returncode == -9
    path.unlink()
    assert wirecode("-c", "-p", "more").stdout == "still here\n"
    install("fragile", source)
    assert wirecode("-c", "-p", "/seen").stdout == "before the crash\n"
