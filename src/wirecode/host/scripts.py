"""File operations as shell scripts, for where Python cannot go: over SSH, inside a sandbox."""

import errno
import os
from collections.abc import Sequence

from wirecode.host import files
from wirecode.host.base import Host
from wirecode.host.local import finish

READ = """
[ -f "$1" ] && exec <"$1" || exit
if [ "$3" -lt 0 ]; then tail -c "+$2"; else tail -c "+$2" | head -c "$3"; fi
"""

# The same steps as files.write. Once begun it runs to its end, whatever happens to us.
WRITE = """
path=$1 new=$2 size=$3 mode=$4
trap '' TERM HUP PIPE
trap 'rm -f "$new"' EXIT
set -e
identity() { set -- $(ls -ldn "$1"); echo "$1 $2 $3 $4"; }
put() { cat "$1" 1<>"$path" && dd if=/dev/null of="$path" bs=1 seek=$(($(wc -c <"$1"))); }
if [ -e "$path" ]; then
  true >>"$path"
  cp -a "$path" "$new" 2>/dev/null || [ -e "$new" ] || new=$(mktemp)
  [ "$new" = "$2" ] && [ "$(identity "$path")" = "$(identity "$new")" ] || in_place=1
else
  mkdir -p "${path%/*}/"
  [ -z "$mode" ] || umask 077
fi
cat >"$new"
[ $(wc -c <"$new") -eq "$size" ]
if [ -z "$in_place" ]; then
  [ -z "$mode" ] || chmod "$mode" "$new"
  sync "$new" 2>/dev/null || true
  mv -f "$new" "$path"
else
  cp -p "$path" "$new.old" || { rm -f "$new.old"; exit 1; }
  put "$new" || { put "$new.old" && rm -f "$new.old"; exit 1; }
  rm -f "$new.old"
  [ -z "$mode" ] || chmod "$mode" "$path"
fi
"""

CAUSES = (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS, errno.ENOENT, errno.ENOTDIR)


async def read(host: Host, path: str, offset: int, size: int) -> bytes:
    if not await regular(host, path):
        raise files.failure(errno.ENOENT, path)
    return await _run(host, READ, [path, str(offset + 1), str(size)])


async def write(host: Host, path: str, data: bytes, mode: int | None) -> None:
    """`path` is a real path."""
    await regular(host, path)
    arguments = [path, files.staging_path(path), str(len(data))]
    await finish(_run(host, WRITE, [*arguments, "" if mode is None else f"{mode:o}"], stdin=data))


async def regular(host: Host, path: str) -> bool:
    """Whether a file is there. Anything else that is there is refused."""
    found = await host.stat(path)
    if found:
        files.require_regular(path, found)
    return found is not None


async def _run(host: Host, script: str, arguments: Sequence[str], stdin: bytes = b"") -> bytes:
    argv = ["/bin/sh", "-c", script, "sh", *arguments]
    done = await host.run(argv, "/", stdin=stdin, env={"LC_ALL": "C"})
    if not done.code:
        return done.stdout
    said = os.fsdecode(done.stderr).strip()
    for code in CAUSES:
        if os.strerror(code) in said:
            raise files.failure(code, arguments[0])
    raise OSError(errno.EIO, said.partition("\n")[0] or os.strerror(errno.EIO), arguments[0])
