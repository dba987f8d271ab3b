"""One command on one SSH channel, under a small shell script that ends it when we are gone."""

import asyncio
import errno
import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress

import asyncssh

from wirecode.host import files
from wirecode.host.base import Process
from wirecode.host.processes import GRACE
from wirecode.host.shell import no_terminal

BUFFER = 256 * 1024

WHICH = """
which() (
  set -f; IFS=:
  case $1 in */*) [ -f "$1" ] && [ -x "$1" ] && printf %s "$1"; exit;; esac
  for folder in $PATH; do
    case $folder in /*) which "$folder/$1" && exit;; esac
  done
  exit 1
)
"""

# The channel's input is the lifeline: its end means a stop, our death or a dropped connection.
# Marks in the output tell it from a chatty profile's, and show its end even while a child holds
# the pipe. A command may leave that full and non-blocking, so a mark is tried for a minute. The
# script stays for as long as the group does.
SUPERVISOR = r"""
mark() { tell "$1" >&4; tell >&5; }
tell() (
  tries=600
  until (printf "\377$token%s\n" "$1"); do
    [ $? -eq 1 ] && [ $((tries -= 1)) -gt 0 ] && sleep 0.1 || break
  done
)
apart() {
  if command -v setsid >/dev/null; then setsid "$@"; else perl -e 'setpgrp; exec @ARGV' "$@"; fi
}
alive() {
  kill -0 -$group || return
  list=$(ps -A -o pgid= -o stat=) || return 0
  echo "$list" | grep -q "^ *$group  *[^Z ]"
}
exec 3<&0 4>&1 5>&2 6</dev/null >/dev/null 2>&1
trap : PIPE
cd "$folder" || { mark folder; exit; }
program=$(which "$1") || { mark program; exit; }
shift
if [ "$size" -gt 0 ]; then
  input=$(mktemp) && exec 6<"$input" 7>"$input" 8<"$input" && rm "$input" || { mark input; exit; }
  mark
  head -c "$size" >&7 && [ $(wc -c <&8) -eq "$size" ] || { mark input; exit; }
  exec 7>&- 8<&-
else
  mark
fi
{
  apart /bin/sh -c 'echo $$; exec "$@" <&6 >&4 2>&'$errors' 3<&- 4>&- 5>&- 6<&-' sh "$program" "$@"
  mark $?
} | {
  read -r group || exit
  {
    read -r _ <&3
    kill -TERM -$group
    for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do
      alive || break
      sleep 0.1
    done
    kill -KILL -$group
  } &
  read -r _
  while alive; do sleep 0.5; done
  kill $!
}
"""


def dropped() -> OSError:
    return ConnectionError("the SSH connection dropped: outcome unknown; the next call reconnects")


def no_room() -> OSError:
    return OSError(errno.ENOSPC, "The SSH host's temporary folder is full or cannot be written")


class MarkedStream:
    """What comes between a stream's two marks, and the word that each mark carries."""

    def __init__(self, mark: bytes) -> None:
        self.data = bytearray()
        self.words: list[bytes] = []
        self._mark = mark
        self._held = b""

    def feed(self, data: bytes) -> None:
        data = self._held + data
        while len(self.words) < 2:
            at = data.find(self._mark)
            if at < 0:
                at = data.rfind(self._mark[:1])
                if at < 0 or not self._mark.startswith(data[at:]):
                    at = len(data)
            if self.words:
                self.data += data[:at]
            self._held = data[at:]
            word, complete, data = self._held[len(self._mark) :].partition(b"\n")
            if not complete:
                return
            self.words.append(word)
        self._held = b""


class RemoteProcess(Process, asyncssh.SSHClientSession[bytes]):
    """A command on its channel. Only what comes between the marks counts as its output."""

    def __init__(self, *, streamed: bool) -> None:
        """A streamed command has one output, and waits when nobody reads it."""
        self._token = os.urandom(8).hex()
        self.out, self.err = (MarkedStream(b"\xff" + self._token.encode()) for _ in range(2))
        self.closed = False
        self._streamed = streamed
        self._stopping = False
        self._changed = asyncio.Event()

    async def start(
        self, argv: Sequence[str], cwd: str, env: Mapping[str, str], stdin: bytes
    ) -> None:
        script = (
            f"token={self._token} folder={shlex.quote(cwd)} size={len(stdin)} "
            f"errors={4 if self._streamed else 5}\nset -- {shlex.join(argv)}\n"
            + "".join(f"export {shlex.quote(f'{name}={env[name]}')}\n" for name in env)
        )
        try:
            if "\0" in script:
                raise OSError(errno.EINVAL, "The command cannot be run: embedded null byte")
            # In braces, the shell has read all of the script before it touches the input.
            self._send(os.fsencode(f"{{ {script}{WHICH}{SUPERVISOR}exit; }}\n"))
            await self._marks(1)
            if missing := {b"folder": cwd, b"program": argv[0]}.get(self.out.words[0]):
                raise files.failure(errno.ENOENT, missing)
            if self.out.words[0]:
                raise no_room()
            self._send(stdin)
        except BaseException:
            await self.stop()
            raise

    async def read(self) -> bytes:
        while not self.out.data and len(self.out.words) < 2:
            await self._change()
        data = bytes(self.out.data)
        self.out.data.clear()
        self._channel.resume_reading()
        return data

    def send(self, keys: bytes) -> None:
        raise no_terminal()

    async def wait(self) -> int:
        await self._marks(2)
        if self.out.words[1] == b"input":
            raise no_room()
        code = int(self.out.words[1])
        # A shell reports a signal as 128 more, which is unambiguous only when we sent it.
        return 128 - code if self._stopping and code - 128 in (9, 15) else code

    async def stop(self) -> None:
        self.hang_up()
        try:
            await asyncio.wait_for(self._channel.wait_closed(), GRACE + 2)
        except TimeoutError:
            self._channel.abort()

    def hang_up(self) -> None:
        self._stopping = True
        self._channel.resume_reading()
        self._channel.write_eof()

    def _send(self, data: bytes) -> None:
        with suppress(BrokenPipeError):  # it has ended already, and the marks will say how
            self._channel.write(data)

    async def _marks(self, count: int) -> None:
        while min(len(self.out.words), len(self.err.words)) < count:
            await self._change()

    async def _change(self) -> None:
        if self.closed:
            raise dropped()
        self._changed.clear()
        await self._changed.wait()

    def connection_made(self, chan: asyncssh.SSHClientChannel[bytes]) -> None:
        self._channel = chan

    def data_received(self, data: bytes, datatype: asyncssh.DataType) -> None:
        (self.err if datatype else self.out).feed(data)
        self._changed.set()
        if self._streamed and len(self.out.data) > BUFFER and len(self.out.words) < 2:
            if self._stopping:
                del self.out.data[16 * BUFFER :]
            else:
                self._channel.pause_reading()

    def eof_received(self) -> bool:
        return True

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed = True
        self._changed.set()
