import shutil
from contextlib import AsyncExitStack

import pytest

from wirecode import Harness


@pytest.fixture
async def crash(home, env, work):
    """Copies the home folder as a kill would leave it, closes a session, and reopens the copy."""
    async with AsyncExitStack() as stack:

        async def reopen(session, **options):
            copy = shutil.copytree(home, work.parent / "crashed")
            await session.close()
            shutil.rmtree(home)
            copy.rename(home)
            harness = await stack.enter_async_context(Harness(cwd=work, env=env))
            return await harness.resume_session(session.id, **options)

        yield reopen
