import asyncio
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from wirecode.core.state import State
from wirecode.host.local import LocalHost
from wirecode.tools import bash, spool
from wirecode.tools.base import ToolError

WITH_CHILD = "sleep 100 & echo $!; wait"


async def gone(pid):
    for _ in range(200):
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True).stdout
        if state.strip()[:1] in (b"", b"Z"):
            return True
        await asyncio.sleep(0.02)
    return False


async def test_output_and_failure(call, work):
    (work / "sub").mkdir()
    assert await call("Bash", command="basename $PWD; echo é >&2", cwd="sub") == "sub\né\n"
    assert "".join(call.live) == "sub\né\n"
    assert call.action.exclusive and call.action.cwd.endswith("/sub")
    assert not Path(call.context.spool).exists()
    with pytest.raises(ToolError, match=r"^bad\n\[Exit code 3.\]$"):
        await call("Bash", command="echo bad; exit 3")
    with pytest.raises(ToolError, match="cwd nowhere is not a directory"):
        await call("Bash", command="true", cwd="nowhere")


async def test_it_waits_neither_for_input_nor_for_a_child_that_holds_the_pipe(call):
    command = "cat; sleep 100 & echo $GIT_TERMINAL_PROMPT"
    assert await call("Bash", command=command, timeout=10) == "0\n"


async def test_split_and_invalid_bytes_are_decoded(call):
    assert await call("Bash", command=r"printf '\303'; sleep .05; printf '\251\377'") == "é\ufffd"


async def test_long_output_is_head_tail_and_a_file_that_read_can_open(call):
    text = await call("Bash", command="seq 100000")
    assert "]\n1\n2\n" in text and text.endswith("\n100000\n") and len(text) < 31_000
    path = Path(re.search(r"The output is in (\S+)\]", text)[1])
    assert path.read_text().split() == [str(n + 1) for n in range(100_000)]
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert await call("Read", path=str(path), line_offset=-1) == "100000\t100000"


async def test_a_flood_takes_little_memory_and_disk(call, monkeypatch):
    monkeypatch.setattr(spool, "MAX_BYTES", 2**20)
    monkeypatch.setattr(bash, "NOTABLE_S", 1000)
    tracemalloc.start()
    try:
        text = await call("Bash", command="yes | head -c 50000000; echo end")
        assert tracemalloc.get_traced_memory()[1] < 10 * 2**20
    finally:
        tracemalloc.stop()
    assert text.endswith("y\nend\n") and "up to its first 1 MiB" in text
    assert [file.stat().st_size for file in Path(call.context.spool).iterdir()] == [2**20]


async def test_output_that_cannot_be_saved_does_not_fail_the_command(call):
    Path(call.context.spool).write_text("in the way")
    text = await call("Bash", command="seq 100000")
    assert "as far as it could be saved" in text and text.endswith("100000\n")


async def test_a_key_is_not_stored_even_if_it_arrives_in_pieces(call):
    command = "printf 'a sk-very'; sleep .05; echo -secret"
    await call("Bash", command=command, run_in_background=True)
    running = call.jobs[0][0]
    await running.wait()
    assert Path(running.path).read_text() == running.text() == "a [key]\n"


async def test_a_key_is_not_kept_even_if_an_escape_splits_it(call):
    text = await call("Bash", command=r"printf 'sk-\033[1mvery\033[K-secret\n'; seq 20000")
    (path,) = Path(call.context.spool).iterdir()
    assert "\n[key]\n1\n" in text and "secret" not in path.read_text() + "".join(call.live)


async def test_a_warning_among_progress_frames_is_kept(call):
    frames = r"for n in $(seq {}); do printf '\r\033[32mstep %s of 2000' $n; done"
    command = f"{frames.format('666')}; printf '\\nWARNING\\n'; {frames.format('667 2000')}"
    assert await call("Bash", command=command) == "step 666 of 2000\nWARNING\nstep 2000 of 2000"


async def test_a_cut_line_is_whole_in_the_file(call):
    text = await call("Bash", command="seq 5; seq -s ';' 3000; echo failed")
    assert len(text) < 2400 and text.endswith(";3000\nfailed\n")
    path = Path(re.search(r"The output is in (\S+)\]", text)[1])
    assert path.read_text().split()[5] == ";".join(str(n + 1) for n in range(3000))


async def test_a_small_window_gets_less_output(call, monkeypatch):
    monkeypatch.setattr(State, "window", 8000)
    assert 4000 < len(await call("Bash", command="seq 5000")) < 4400


async def test_what_the_output_does_not_show_is_said(call, monkeypatch):
    assert "GIT_SEQUENCE_EDITOR" in await call("Bash", command="git rebase -i HEAD~2 || :")
    chosen = "GIT_SEQUENCE_EDITOR=: git rebase -i HEAD~2 2>&- || :"
    assert await call("Bash", command=chosen) == "[No output.]"
    with pytest.raises(ToolError, match="terminal=true"):
        await call("Bash", command=f"{sys.executable} -c 'input()'")
    monkeypatch.setattr(bash, "NOTABLE_S", 0)
    assert re.fullmatch(r"hi\n\[It took \d+ s.\]", await call("Bash", command="echo hi"))


async def test_a_cancel_ends_the_children_too(call):
    task = asyncio.create_task(call("Bash", command=WITH_CHILD))
    await call.printed.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await gone(call.live[0].strip())


async def test_a_slow_command_moves_to_the_background(call, work):
    command = "echo early; until [ -e go ]; do sleep .02; done; echo late"
    text = await call("Bash", command=command, timeout=0.3, description="build")
    assert text.startswith("early\n[Timed out after 0.3 s.") and text.endswith("task_id: task-1")
    [(running, description, timeout)] = call.jobs
    assert (description, timeout) == ("build", 600)
    with pytest.raises(TimeoutError):  # a waiter that gives up does no harm
        await asyncio.wait_for(running.wait(), 0.01)
    (work / "go").touch()
    assert await asyncio.gather(running.wait(), running.wait()) == [0, 0]
    assert Path(running.path).read_text() == "early\nlate\n" and running.tail(5) == "late\n"
    assert call.live == ["early\n"]


async def test_the_user_or_the_model_can_choose_the_background(call):
    call.detached.set()
    assert "The user chose not to wait" in await call("Bash", command="sleep 100")
    await call("Bash", command="sleep 100", run_in_background=True, timeout=10**6)
    await call("Bash", command="sleep 100", run_in_background=True, disable_timeout=True)
    assert [timeout for _, _, timeout in call.jobs] == [600, 86_400, None]


@pytest.mark.parametrize("full", [False, True])
async def test_a_timeout_stops_a_command_that_cannot_move(call, full):
    def refuse(*_):
        raise ToolError("Too many tasks.")

    call.context.background = refuse
    call.context.config.background.bash_auto_background_on_timeout = full
    with pytest.raises(ToolError, match=r"Timed out.*was stopped") as error:
        await call("Bash", command=WITH_CHILD, timeout=0.3)
    assert ("Too many" in str(error.value)) == full
    assert await gone(str(error.value).split()[0])


async def test_unsandboxed_runs_on_the_bare_host(call, env):
    call.context.bare_host = bare = LocalHost(env | {"WHERE": "outside"})
    assert await call("Bash", command="printf %s $WHERE") == "[No output.]"
    assert await call("Bash", command="printf %s $WHERE", unsandboxed=True) == "outside"
    assert call.action.unsandboxed
    await bare.close()


async def test_the_preview_says_when_a_command_runs_elsewhere(call, work):
    (work / "sub").mkdir()
    await call("Bash", command="true", cwd="sub", description="Check")
    assert call.action.preview.summary == f"(in {work.resolve()}/sub) Check"
