import hashlib
import sys

import pytest

from wirecode.host import digests


@pytest.mark.parametrize("size", [0, 65, digests.SHORT, digests.SHORT + 1])
def test_a_digest_is_sha256_with_or_without_pythons_own_code(size, monkeypatch):
    data = b"\xa5" * size
    assert digests.sha256(data) == hashlib.sha256(data).hexdigest()
    monkeypatch.setitem(sys.modules, digests._PYTHONS_OWN, None)
    assert digests.sha256(data) == hashlib.sha256(data).hexdigest()
