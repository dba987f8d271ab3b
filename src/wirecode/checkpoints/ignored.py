"""Which ignored files a snapshot holds all the same: the small ones, which may be the only copy."""

MB = 1 << 20
MAX_FILE_BYTES = MB
MAX_FILES = 2000
MAX_BYTES = 20 * MB
MAX_FOLDER_ENTRIES = 100
MAX_FOLDERS = 50  # whose entries are counted

# Programs fill these by themselves, and nobody wants to hear of it.
CACHES = frozenset(["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"])
NEVER_ENTERED = CACHES | {"node_modules", ".venv", "venv"}


class Allowance:
    """What one scan may still spend on ignored paths. It only shrinks."""

    def __init__(self) -> None:
        self._files = MAX_FILES
        self._bytes = MAX_BYTES
        self._folders = MAX_FOLDERS

    def take_file(self, size: int) -> bool:
        if size > min(MAX_FILE_BYTES, self._bytes) or not self._files:
            return False
        self._files -= 1
        self._bytes -= size
        return True

    def take_folder(self, name: str) -> bool:
        if name in NEVER_ENTERED or not self._folders:
            return False
        self._folders -= 1
        return True
