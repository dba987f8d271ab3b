"""Which projects count as large. It imports little, since small ones ask as well."""

import os
import posixpath

from wirecode.host.base import Host

INDEX_BYTES = 400_000  # about 5,000 files


async def is_large_repository(host: Host, root: str) -> bool:
    folder = f"{root}/.git"
    if (entrance := await host.stat(folder)) and entrance.kind == "file":  # a linked worktree
        line = os.fsdecode(await host.read(folder)).strip()
        folder = posixpath.join(root, line.removeprefix("gitdir: "))
    index = await host.stat(f"{folder}/index")
    return index is not None and index.size >= INDEX_BYTES
