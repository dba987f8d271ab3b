"""What macOS needs, as far as another system can show it."""

import errno
import fcntl
import os
import subprocess
import sys

from wirecode.journal.files import sync_paths


def test_a_sync_flushes_the_drive_where_that_is_a_call_of_its_own(monkeypatch, tmp_path):
    calls = []

    def control(descriptor, command):
        calls.append(command)
        if len(calls) > 1:
            raise OSError(errno.ENOTSUP, "not on this file system")

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("fsync"))
    sync_paths([tmp_path, tmp_path])
    assert calls == [51, 51, "fsync"]


def test_a_low_limit_on_open_files_is_raised_as_far_as_allowed():
    script = (
        "import resource as r; from wirecode.host.limits import allow_more_files\n"
        "r.setrlimit(r.RLIMIT_NOFILE, (256, 1000)); allow_more_files()\n"
        "print(r.getrlimit(r.RLIMIT_NOFILE))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "(1000, 1000)\n"
