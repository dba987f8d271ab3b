"""When a change need not wait for a scan of the workspace.

While calls change only the files that they name, whatever else changes is not theirs to undo. So
it is enough to store those files first, and to take all others from the next scan.
"""

import posixpath
import re
from collections.abc import Collection

from wirecode.checkpoints import large
from wirecode.checkpoints.git import quote
from wirecode.checkpoints.manifest import with_parents
from wirecode.checkpoints.workspace import LiveFiles

INDEX_TO_SURVEY = 8  # about how much larger the one is than the other


async def is_worth_it(live: LiveFiles) -> bool:
    """Whether the workspace is large, going by its repository or by our last scan of it."""
    host = live.shell.host
    if await large.is_large_repository(host, live.root):
        return True
    survey = await host.stat(f"{live.archive.index_of(live.root)}.survey")
    return survey is not None and survey.size * INDEX_TO_SURVEY >= large.INDEX_BYTES


async def are_plain(live: LiveFiles, paths: Collection[str], most_bytes: int) -> bool:
    """Whether each is absent or a file that has no other name: by a link, or in another case.

    A file of ignore rules or attributes is not plain, since it decides what has to be stored.
    """
    if any(re.search("(?i)ignore|attributes", posixpath.basename(path)) for path in paths):
        return False
    names = with_parents(map(live.name, paths))
    if any(".git" in name.lower().split("/") for name in names):
        return False
    script = f"""
    for path in {quote(*(live.absolute(name) for name in names if name[:1] != "/"))}; do
      [ -e "$path" ] || continue
      for each in "${{path%/*}}"/* "${{path%/*}}"/.*; do [ "$each" != "$path" ] || continue 2; done
      exit 0
    done
    for path in {quote(*paths)}; do
      [ -e "$path" ] || [ -L "$path" ] || continue
      [ -r "$path" ] && [ "$(find "$path" -prune -type f -links 1 ! -size +{most_bytes}c)" ] ||
        exit 0
    done
    echo plain
    """
    return bool(await live.shell.run(script))
