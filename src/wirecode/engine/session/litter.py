"""What a write that was killed half-way leaves in the workspace."""

import os
from contextlib import suppress

from wirecode.core.state import State
from wirecode.host.base import Host
from wirecode.host.files import is_staged


async def remove_staged_files(host: Host, state: State) -> None:
    """Beside the files that the interrupted calls may have been writing."""
    span = state.past.open_span
    for folder in {os.path.dirname(path) for path in span.covered} if span else ():
        with suppress(OSError):
            if staged := list(filter(is_staged, await host.listdir(folder))):
                await host.run(["rm", "-f", "--", *staged], folder)
