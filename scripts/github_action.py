"""The step of action.yml that runs Wirecode. It needs only the runner's own Python.

Usage: github_action.py PATH_OF_WIRECODE, with the action's inputs as JSON in ACTION_INPUTS.
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile

FLAGS = (
    "prompt",
    "model",
    "base-url",
    "permission-mode",
    "append-system-prompt",
    "mcp-config",
    "output-schema",
    "max-cost",
    "max-tokens",
    "max-steps",
)
# Through these, a command of the model's could set the outputs or environment of later steps.
WITHHELD = ("GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")


def arguments(inputs: dict[str, str]) -> list[str]:
    words = ["--output-format=json", "--ephemeral"]
    words += [f"--{name}={inputs[name]}" for name in FLAGS if inputs.get(name)]
    for name in ("allow", "deny"):
        rules = (inputs.get(name) or "").splitlines()
        words += [f"--{name}={rule.strip()}" for rule in rules if rule.strip()]
    return words


def run(program: str, inputs: dict[str, str]) -> subprocess.CompletedProcess[bytes]:
    env = {name: value for name, value in os.environ.items() if name not in WITHHELD}
    # The runner obeys log lines such as `::error::`, and the model writes some of this log.
    token = secrets.token_hex(16)
    with open(inputs.get("input-file") or os.devnull, "rb") as material:
        print(f"::stop-commands::{token}", flush=True)
        try:
            return subprocess.run(
                [program, *arguments(inputs)],
                stdin=material,
                stdout=subprocess.PIPE,
                stderr=sys.stdout,
                env=env,
                check=False,
            )
        finally:
            print(f"\n::{token}::", flush=True)


def publish(printed: bytes) -> None:
    descriptor, path = tempfile.mkstemp(".json", "wirecode-", os.environ["RUNNER_TEMP"])
    with open(descriptor, "wb") as file:
        file.write(printed)
    result = json.loads(printed)
    value = result["structured_output"]
    outputs = {
        "text": result["text"],
        "structured-output": "" if value is None else json.dumps(value),
        "result-file": path,
    }
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as file:
        for name, text in outputs.items():
            end = secrets.token_hex(16)  # which no answer can guess, and so end itself early
            file.write(f"{name}<<{end}\n{text}\n{end}\n")


def main() -> int:
    inputs = json.loads(os.environ.pop("ACTION_INPUTS"))
    if not (inputs.get("prompt") or "").strip():
        sys.exit("error: the input `prompt` is empty.")
    try:
        os.chdir(inputs.get("working-directory") or ".")
        done = run(sys.argv[1], inputs)
    except OSError as error:
        sys.exit(f"error: {error}")
    if done.stdout:
        publish(done.stdout)
    return done.returncode


if __name__ == "__main__":
    sys.exit(main())
