"""SHA-256 that does not load OpenSSL for a path or a short file. That takes 3 MB of memory."""

import sys
from contextlib import suppress

SHORT = 100_000  # bytes that Python's own code hashes in half a millisecond
_PYTHONS_OWN = "_sha2" if sys.version_info >= (3, 12) else "_sha256"


def sha256(data: bytes) -> str:
    if len(data) <= SHORT:
        with suppress(ImportError):  # some distributions leave it out
            return str(__import__(_PYTHONS_OWN).sha256(data).hexdigest())
    import hashlib

    return hashlib.sha256(data).hexdigest()
