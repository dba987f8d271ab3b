"""One run of each agent, with its default settings, read back from what it wrote."""

import json
import os
import subprocess
import sys
from pathlib import Path

from msgspec import Struct, convert

from wirecode.config.load import home_of
from wirecode.core import records as r
from wirecode.journal import reader

OLLAMA = "http://127.0.0.1:11434/v1"
WIRECODE = str(Path(sys.executable).with_name("wirecode"))


class CannotRun(Exception):
    """The agent never got to try, so the task says nothing about it."""


class Settings(Struct, frozen=True, kw_only=True):
    model: str
    base_url: str | None
    seconds: float
    pi: str | None  # its command
    window: int | None  # to tell pi
    best_of: int | None


class Attempt(Struct):
    path: str
    text: str
    passed: bool  # the task's own check
    chosen: bool
    solved: bool = False  # by the hidden one


class Run(Struct, kw_only=True):
    exit_zero: bool
    timed_out: bool
    answer: str = ""
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    attempts: list[Attempt] = []


def wirecode(prompt: str, project: Path, logs: Path, settings: Settings) -> Run:
    tasks, results = logs / "tasks.jsonl", logs / "results.jsonl"
    tasks.write_text(json.dumps({"id": logs.name, "prompt": prompt, "cwd": str(project)}))
    command = [WIRECODE, "batch", str(tasks)]
    command += ["--out", str(results), "-m", settings.model]
    if settings.base_url:
        command += ["--base-url", settings.base_url]
    sessions = Path(home_of(os.environ), "sessions")
    earlier = set(sessions.glob("*/*"))
    code = _execute(command, project, logs, settings.seconds, {})
    line = results.read_text() if results.exists() else ""
    if code is not None and not line:
        raise CannotRun(_said(logs))
    run = Run(exit_zero=code == 0, timed_out=code is None)
    run.answer = json.loads(line)["answer"] if line else ""
    # A run that was stopped has no result, but its log has what it spent.
    for folder in set(sessions.glob("*/*")) - earlier:
        records = list(reader.merged(str(folder))) if folder.is_dir() else []
        if any(isinstance(each, r.ConfigUpdate) and each.cwd == str(project) for each in records):
            _count(run, records)
    return run


def best_of(prompt: str, check: str, project: Path, logs: Path, settings: Settings) -> Run:
    """One attempt at a time, since a local server would only queue the others."""
    assert settings.best_of
    command = [WIRECODE, "--best-of", str(settings.best_of), "--check", check, "--jobs", "1"]
    command += ["--output-format", "json", "-m", settings.model, f"--prompt={prompt}"]
    if settings.base_url:
        command += ["--base-url", settings.base_url]
    seconds = settings.seconds * settings.best_of
    # Bytecode that nothing ignores would count as a change.
    code = _execute(command, project, logs, seconds, {"PYTHONDONTWRITEBYTECODE": "1"})
    result = json.loads((logs / "stdout").read_text() or "{}")
    if code is not None and not result.get("usage", {}).get("output"):
        raise CannotRun((logs / "stderr").read_text().strip())
    run = Run(exit_zero=code == 0, timed_out=code is None, answer=result.get("text", ""))
    run.attempts = convert(result.get("attempts", []), list[Attempt])
    for attempt in result.get("attempts", []):
        for folder in Path(home_of(os.environ), "sessions").glob(f"*/{attempt['session_id']}"):
            _count(run, list(reader.merged(str(folder))))
    return run


def _count(run: Run, records: list[r.Record]) -> None:
    usages = [each.usage for each in records if isinstance(each, r.UsageRecord)]
    run.requests += sum(isinstance(each, r.StepBegin) for each in records)
    run.input_tokens += sum(usage.input for usage in usages)
    run.output_tokens += sum(usage.output for usage in usages)


def pi(prompt: str, project: Path, logs: Path, settings: Settings) -> Run:
    assert settings.pi
    provider, _, name = settings.model.partition("/")
    home = logs / "pi"
    home.mkdir()
    if url := settings.base_url or (OLLAMA if provider == "ollama" else None):
        model = {"id": name} | ({"contextWindow": settings.window} if settings.window else {})
        entry = {"baseUrl": url, "api": "openai-completions", "apiKey": "none", "models": [model]}
        (home / "models.json").write_text(json.dumps({"providers": {provider: entry}}))
    command = [settings.pi, "--mode", "json", "--provider", provider, "--model", name, "-p", prompt]
    env = {"PI_CODING_AGENT_DIR": str(home), "PI_OFFLINE": "1"}
    code = _execute(command, project, logs, settings.seconds, env)
    run = Run(exit_zero=code == 0, timed_out=code is None)
    for line in (logs / "stdout").read_text().split("\n")[:-1]:
        event = json.loads(line) if line.startswith("{") else {}
        if event.get("type") == "message_end" and event["message"]["role"] == "assistant":
            message = event["message"]
            usage = message["usage"]
            run.requests += 1
            run.input_tokens += usage["input"] + usage["cacheRead"] + usage["cacheWrite"]
            run.output_tokens += usage["output"]
            run.answer = "".join(part.get("text", "") for part in message["content"])
            # Its JSON mode exits 0 even then, unlike its plain mode.
            run.exit_zero = code == 0 and message["stopReason"] not in ("error", "aborted")
    if code is not None and not run.output_tokens:
        raise CannotRun(f"pi got no reply from the model; see {logs}")
    return run


def _execute(
    command: list[str], cwd: Path, logs: Path, seconds: float, env: dict[str, str]
) -> int | None:
    """The exit code, or None if the time ran out."""
    with (
        (logs / "stdout").open("w") as stdout,
        (logs / "stderr").open("w") as stderr,
        subprocess.Popen(
            command,
            cwd=cwd,
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
        ) as process,
    ):
        try:
            return process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            _stop(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(15)
    except subprocess.TimeoutExpired:
        process.kill()


def _said(logs: Path) -> str:
    return ((logs / "stderr").read_text() + (logs / "stdout").read_text()).strip()
