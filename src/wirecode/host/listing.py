"""The command that lists a project's files, and the limits of such a list."""

EVERY_FILE = "git ls-files -z -co --deduplicate --exclude-standard"
MOST_PATHS = 200_000
MOST_BYTES = 10_000_000
SECONDS = 10


def whole_paths(output: str) -> str:
    """The first `MOST_PATHS` of those that a NUL ends. The byte limit may have cut the last."""
    if output.count("\0") > MOST_PATHS:
        return "\0".join(output.split("\0", MOST_PATHS)[:-1]) + "\0"
    return output[: output.rfind("\0") + 1]
