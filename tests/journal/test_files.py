import os

import pytest

from wirecode.journal import files


def test_an_append_never_goes_to_a_file_that_has_lost_its_name(tmp_path):
    path = tmp_path / "folder/log"
    files.make_folder(str(path.parent))
    appender = files.Appender()
    appender.append(str(path), b"one")
    files.write_private(str(path), b"new ")
    appender.append(str(path), b"two")
    assert path.read_bytes() == b"new two"

    path.rename(tmp_path / "moved")
    path.parent.rmdir()
    with pytest.raises(FileNotFoundError):
        appender.append(str(path), b"three")


def test_only_so_many_files_stay_open(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_OPEN", 3)
    paths = [str(tmp_path / str(number)) for number in range(10)]
    before = len(os.listdir("/dev/fd"))
    appender = files.Appender()
    for path in paths * 2:
        appender.append(path, b"x")
    assert len(os.listdir("/dev/fd")) <= before + 3
    appender.close(*paths)
    assert len(os.listdir("/dev/fd")) <= before
    assert {os.path.getsize(path) for path in paths} == {2}
