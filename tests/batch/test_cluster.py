"""`wirecode batch --ray`, on a real Ray in a network namespace that has nothing but loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.support import KEY, wait_for
from wirecode.testing import Call, Reply

CONFINE = ["unshare", "-rn", "sh", "-c", 'PATH=$PATH:/sbin ip link set lo up && exec "$@"', "sh"]
QUIET = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # take 127.0.0.1 rather than look for an address
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",  # which the head makes, in the scratch home
}
HEAD = """
import ray, sys
context = ray.init(
    "local", num_cpus=1, num_gpus=0, include_dashboard=False, object_store_memory=80_000_000,
    _node_ip_address="127.0.0.1", _temp_dir=sys.argv[1], log_to_driver=False,
)
print(context.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""


def test_on_ray(request, env):
    """Ray has ways of its own to reach out, so the whole story moves to where it cannot."""
    if not find_spec("ray") or not shutil.which("unshare"):
        pytest.skip("Ray or unshare is not installed")
    if subprocess.run([*CONFINE, "true"], env=env, capture_output=True).returncode:
        pytest.skip("network namespaces are not allowed")
    only = ["-q", "-o", "python_functions=story_*", "-p", "no:cacheprovider", __file__]
    done = subprocess.run(
        [*CONFINE, sys.executable, "-m", "pytest", *only],
        cwd=request.config.rootpath,
        env=env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


@pytest.fixture
def cluster(home, env, tmp_path):
    """Its address and temporary folder. Only its workers have a model and a key."""
    assert "lo" in (up := subprocess.check_output(["/sbin/ip", "-o", "addr"], text=True))
    assert {line.split()[1] for line in up.splitlines()} == {"lo"}
    env |= QUIET
    theirs = env | {"WIRECODE_HOME": str(home.rename(tmp_path / "worker-home"))}
    with tempfile.TemporaryDirectory(dir="/tmp") as short:  # its sockets' paths have a limit
        env["RAY_TMPDIR"] = theirs["RAY_TMPDIR"] = short
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-c", HEAD, short], env=theirs, **pipes) as head:
            yield head.stdout.readline().strip(), Path(short)


def story_a_worker_is_killed_and_each_result_is_still_written_once(
    batch, wirecode, cluster, model, repo, home, work, env
):
    address, scratch = cluster
    env["OPENAI_API_KEY"] = "sk-only-the-driver-has-this"
    victim = f"touch half; echo $PPID >> {work}/worker; sleep 300"
    commands = {"killed": victim, "plain": "touch made", "late": "touch late"}

    def script(request):
        name = next(text for text in request.user_texts if text in commands)
        if request.results:
            return Reply(request.results[-1], usage={"output": 600_000})  # two use up the budget
        return Call("Bash", {"command": commands[name]})

    model.script = script
    batch.write(*({"id": name, "prompt": name, "repo": repo, "check": "ls"} for name in commands))
    running = batch.start("--ray", address, "-j", 1, "--max-tokens", 1_000_000)
    wait_for(lambda: (work / "worker").exists() or running.poll() is not None, 180)
    assert running.poll() is None, running.communicate()
    pid = wait_for((work / "worker").read_text)
    assert Path(f"/proc/{int(pid)}/cmdline").read_text().startswith("ray::")
    os.kill(int(pid), signal.SIGKILL)
    errors = running.communicate()[1]
    assert running.returncode == 1 and "late: unfinished (The batch has used" in errors, errors

    results = batch.results()
    assert [*results] == ["killed", "plain"]
    assert "outcome unknown" in results["killed"]["answer"] and "half" in results["killed"]["patch"]
    assert (work / "worker").read_text() == pid, "the interrupted command ran again"
    assert "made" in results["plain"]["check"]["output"]
    vis = wirecode.start("vis", "--no-open", results["killed"]["session_id"])
    page = vis.stdout.readline().partition("?")[0]
    for result in results.values():
        views = f"{page}sessions/{result['session_id']}"
        news = json.load(urlopen(f"{views}/news"))
        assert [row["type"] for row in news["rows"]].count("turn.ended") == 1 and not news["damage"]
        assert json.load(urlopen(f"{views}/context?at=-1"))["last"][0]["role"] == "assistant"
    stored = [path for top in (home, work, scratch) for path in top.rglob("*") if path.is_file()]
    for key in KEY, env["OPENAI_API_KEY"]:
        assert [path for path in stored if key.encode() in path.read_bytes()] == []
