import pytest

from wirecode.testing import Call


@pytest.fixture
async def session(harness):
    return await harness.create_session(mode="auto")


@pytest.fixture
def turn(session, model):
    """Runs a turn in which the model makes these calls; a string is a shell command."""

    async def run(prompt, *calls, on=session):
        model.add(*(Call("Bash", {"command": c}) if isinstance(c, str) else c for c in calls), "ok")
        await on.run(prompt)

    return run
