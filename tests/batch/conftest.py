import json

import pytest

from tests.support import git


@pytest.fixture
def repo(tmp_path):
    """A repository with a tag, and a branch that is not checked out."""
    folder = tmp_path / "repo"
    folder.mkdir()
    git(folder, "init", "-q", "-b", "main")
    for version, command in [("1", "tag v1"), ("2", "branch side"), ("3", "status")]:
        (folder / "version").write_text(f"{version}\n")
        git(folder, "add", ".")
        git(folder, "commit", "-qm", version)
        git(folder, *command.split())
    return folder


@pytest.fixture
def batch(wirecode, work):
    """Runs `tasks.jsonl`, which `batch.write` fills; `batch.results` reads the output by id."""
    command = "batch", "tasks.jsonl", "--out", "results.jsonl", "--auto"

    def run(*flags, **settings):
        return wirecode(*command, *flags, **settings)

    def write(*tasks):
        lines = [json.dumps(task, default=str) + "\n" for task in tasks]
        (work / "tasks.jsonl").write_text("".join(lines))

    def results():
        rows = [json.loads(line) for line in (work / "results.jsonl").read_bytes().splitlines()]
        assert len({row["id"] for row in rows}) == len(rows), "a result was written twice"
        return {row["id"]: row for row in rows}

    run.write = write
    run.results = results
    run.start = lambda *flags, **settings: wirecode.start(*command, *flags, **settings)
    return run
