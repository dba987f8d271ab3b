import json
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def make(tmp_path):
    """Writes files into a folder, those that are not text as JSON."""

    def write(folder, files):
        root = tmp_path / folder
        for name, content in files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        return root

    return write


@pytest.fixture
def publish(make, env, tmp_path):
    """Commits files to a local repository that git takes for github.com/NAME."""
    Path(env["HOME"], ".gitconfig").write_text(
        f'[url "file://{tmp_path}/hub/"]\ninsteadOf = https://github.com/\n'
        "[user]\nname = t\nemail = t@example.com\n"
    )

    def commit(name, files):
        root = make(f"hub/{name}.git", files)
        script = "git init -q && git add -A && git commit -qm change && git rev-parse HEAD"
        return subprocess.check_output(script, shell=True, cwd=root, env=env, text=True).strip()

    return commit
