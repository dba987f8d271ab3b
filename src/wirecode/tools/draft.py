"""Changes to several files, worked out in memory and then made together or not at all."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct

from wirecode.core.actions import Action, Display, Use
from wirecode.core.records import FileSeen
from wirecode.tools import paths, textfile
from wirecode.tools.base import Context, Output, ToolError
from wirecode.tools.changes import remove, save
from wirecode.tools.diff import MAX_CHARS, diff
from wirecode.tools.textfile import Change

MAX_FILES = 200


class File(Struct, kw_only=True):
    path: str  # the real path
    name: str  # as the model wrote it
    old: bytes | None  # None where there is no file
    new: bytes | None
    mode: int | None
    source: "File | None" = None  # the file that is moved here


class EditDraft:
    """Holds what each file was and is to become. Only `commit` touches the disk."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._files: dict[str, File] = {}
        self.notes: list[str] = []  # for the model, after the list of files

    async def open(self, name: str) -> File:
        context = self._context
        path = await paths.locate(context, name)
        if path not in self._files:
            if len(self._files) == MAX_FILES:
                raise ToolError(f"One call may change at most {MAX_FILES} files.")
            old = await textfile.load(context, path)
            stat = await context.host_of(path).stat(path)
            mode = stat.mode if stat else None
            self._files[path] = File(path=path, name=name, old=old, new=old, mode=mode)
        return self._files[path]

    async def diffs(self) -> tuple[Display, list[str]]:
        """The whole change as a diff, and a line about each file."""
        files = self._changed()
        shares = MAX_CHARS // max(len(files), 1)
        diffs = [await asyncio.to_thread(_diff, file, shares) for file in files]
        counts = [[abs(int(count)) for count in each.summary.split()] for each in diffs]
        summary = f"+{sum(added for added, _ in counts)} -{sum(gone for _, gone in counts)}"
        lines = [
            f"{_verb(file)} ({each.summary})." for file, each in zip(files, diffs, strict=True)
        ]
        return Display("diff", summary, "".join(each.body for each in diffs)), lines

    async def commit(self) -> Output:
        context = self._context
        files = [f for f in self._files.values() if f.new != f.old]
        if not files:
            raise ToolError("This would leave every file as it is.")
        display, lines = await self.diffs()
        try:
            notes = await self._write(files)
        except BaseException as failure:
            stuck = [file.name for file in files if not await self._restore(file)]
            if not isinstance(failure, OSError):
                raise
            outcome = f"Could not put back {', '.join(stuck)}." if stuck else "No file was changed."
            raise ToolError(f"{failure}\n{outcome}") from None
        records = tuple(_seen(file, context) for file in files)
        return Output("\n".join(lines + self.notes) + notes, display, records=records)

    def _changed(self) -> list[File]:
        """A moved file counts once, under its new name."""
        files = self._files.values()
        moved = {file.source.path for file in files if file.source and file.new is not None}
        return [f for f in files if f.new != f.old and (f.new is not None or f.path not in moved)]

    async def _write(self, files: Sequence[File]) -> str:
        changes = []
        for file in files:
            old = file.old
            if file.source and file.new is not None:
                # It arrives as it was, so that checks report only what is new.
                old = file.source.old
                host = self._context.host_of(file.path)
                await host.write(file.path, old or b"", mode=file.source.mode)
            new = file.new or b""
            removed = file.new is None
            changes.append(
                Change(path=file.path, name=file.name, old=old, new=new, removed=removed)
            )
        return await save(self._context, changes)

    async def _restore(self, file: File) -> bool:
        try:
            if await textfile.load(self._context, file.path) == file.old:
                return True
            if file.old is None:
                await remove(self._context, file.path)
            else:
                await self._context.host_of(file.path).write(file.path, file.old, mode=file.mode)
        except (OSError, ToolError):
            return False
        return True


async def as_edit(
    drafting: Callable[[], Awaitable[EditDraft]],
    names: Sequence[str],
    uses: Sequence[Use],
    unchecked: Display,
    context: Context,
) -> Action:
    """An Edit of every file in `names`. `unchecked` is shown if the draft cannot be made yet."""
    real = tuple(dict.fromkeys([await paths.locate(context, name) for name in names]))
    try:
        preview, _ = await (await drafting()).diffs()
        problem = None
    except (ToolError, OSError) as error:  # an earlier call may yet create or change a file
        preview = unchecked
        problem = str(error)
    return Action(
        tool="Edit",
        uses=tuple(uses),
        subject=", ".join(real),
        writes=real,
        preview=preview,
        problem=problem,
    )


def _diff(file: File, limit: int) -> Display:
    before = (file.source or file).old or b""
    after = file.new or b""
    shown = diff(
        file.name, before.decode(errors="replace"), after.decode(errors="replace"), limit=limit
    )
    if file.source:
        body = shown.body.replace(f"--- {file.name}", f"--- {file.source.name}", 1)
        return Display("diff", shown.summary, body)
    return shown


def _verb(file: File) -> str:
    if file.new is None:
        return f"Deleted {file.name}"
    if file.source:
        return f"Moved {file.source.name} to {file.name}"
    return f"Created {file.name}" if file.old is None else f"Edited {file.name}"


def _seen(file: File, context: Context) -> FileSeen:
    if file.new is None:
        return FileSeen(file.path, "", changed=True)
    origin = file.source or file
    known = textfile.changed(context, origin.path, origin.old or b"", after=file.new)
    return FileSeen(file.path, known.hash, changed=True)
