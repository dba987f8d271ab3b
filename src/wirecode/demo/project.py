"""A bill splitter that loses a cent."""

import shlex
import sys
from pathlib import Path

RUN_TESTS = "/bin/sh run-tests"  # a scratch folder may be mounted noexec

_FILES = {
    "money.py": '''\
def split(cents, ways):
    """Divide an amount into shares that differ by a cent at most."""
    share = cents // ways
    return [share] * ways
''',
    "bill.py": '''\
from money import split


def who_owes_what(cents, people):
    """Each person's part of a bill."""
    return dict(zip(people, split(cents, len(people))))
''',
    "test_bill.py": """\
import unittest

from bill import who_owes_what


class BillTest(unittest.TestCase):
    def test_an_even_bill(self):
        self.assertEqual(who_owes_what(9000, ["a", "b"]), {"a": 4500, "b": 4500})

    def test_the_whole_bill_is_paid(self):
        self.assertEqual(sum(who_owes_what(10000, ["a", "b", "c"]).values()), 10000)
""",
}


def create(folder: Path) -> None:
    folder.mkdir()
    for name, text in _FILES.items():
        (folder / name).write_text(text)
    # Our own interpreter, since PATH may have none.
    (folder / "run-tests").write_text(f"{shlex.quote(sys.executable)} -BE -m unittest test_bill\n")
