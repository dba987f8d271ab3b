from textwrap import dedent

import pytest


@pytest.fixture
def install(home):
    """Writes an extension, by default into the home folder."""

    def write(name, source, folder=home):
        path = folder / "extensions" / f"{name}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(source))
        return path

    return write
