"""A file past its limit is refused in one line, wherever it is read."""

import os

import pytest

from wirecode.core.errors import WirecodeError
from wirecode.importer import sessions
from wirecode.importer.claude import import_claude
from wirecode.importer.report import ImportReport
from wirecode.login import store
from wirecode.plugins.store import Store
from wirecode.sdk import desktop, storage


def oversize(path, mib):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.truncate(path, (mib << 20) + 1)


@pytest.mark.parametrize(
    ("name", "mib", "read"),
    [
        ("credentials/logins.json", 16, lambda folder: store.read(str(folder))),
        ("plugins/installed.json", 16, lambda folder: Store(str(folder)).read()),
        ("session_index.jsonl", 64, sessions.indexed_cwds),
        ("note", 1, lambda folder: storage.PrivateFolder(str(folder)).read("note")),
    ],
)
def test_a_stored_file(tmp_path, monkeypatch, name, mib, read):
    monkeypatch.setattr(storage, "MAX_FILE_BYTES", 1 << 20)
    oversize(tmp_path / name, mib)
    with pytest.raises(WirecodeError, match=f"{name}: is larger than the limit of {mib} MiB"):
        read(tmp_path)


def test_an_imported_file(tmp_path):
    oversize(path := tmp_path / "claude/settings.json", 1)
    report = ImportReport(dry_run=True)
    import_claude(path.parent, tmp_path / "ours", report, is_read_in_place=False)
    assert report.failures == [f"{path}: is larger than the limit of 1 MiB"]


async def test_the_editors_draft(home, env):
    with pytest.raises(WirecodeError, match="is larger than the limit of 16 MiB"):
        await desktop.edit("", str(home), env | {"VISUAL": "head -c 17000000 /dev/zero >"})
