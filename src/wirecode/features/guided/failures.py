"""How a draft is told of failing tests. Given all that they print, it blames their set-up."""

import posixpath
import re

from wirecode.core.text import clip
from wirecode.features.guided import wishes
from wirecode.features.guided.errand import Errand

OUTPUT_CHARS = 1200

_BUILD_FILES = ("Makefile", "justfile", "package.json", "pyproject.toml")
# The lines in which test runners speak of themselves.
_NOISE = re.compile(
    r"\s*(?:[=.EF_-]*|at .*:\d+.*|[ℹ✖>] .*|Traceback .*|Ran \d+ tests? .*|FAILED \(.*|make: \*.*"
    r"|Aborted.*|\[Exit code \d+\.\]|(?:generatedMessage|code|operator|diff): .*|[{}])"
)


def described(errand: Errand) -> str:
    lines = errand.runs[-1].result.text.splitlines()
    output = "\n".join(line for line in lines if not _NOISE.fullmatch(line)) or "\n".join(lines)
    text = f"The test fails with:\n```\n{clip(output, OUTPUT_CHARS)}\n```"
    if not (_tests(errand) and (code := " or ".join(_suspects(errand)))):
        return text
    return (
        f"{text}\nThe test is right, so {code} has a logic bug. "
        f"Find the wrong line in {code} and fix it."
    )


def files_to_show(errand: Errand) -> list[str]:
    """The tests, and then the code. What only runs them waits for a second draft."""
    tests, suspects = _tests(errand), _suspects(errand)
    if errand.asked or not (tests and suspects):
        return [*(path for path in errand.files if path not in suspects), *suspects]
    command = (errand.tests or "").replace("./", "").split()
    return [*([path for path in tests if path not in command] or tests), *suspects]


def _tests(errand: Errand) -> list[str]:
    return [path for path in errand.files if wishes.is_failing_test(path, errand.words)]


def _suspects(errand: Errand) -> list[str]:
    tests = _tests(errand)
    others = [path for path in errand.files if path not in tests]
    return [path for path in others if posixpath.basename(path) not in _BUILD_FILES]
