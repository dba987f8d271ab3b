"""A parsed patch in the terms of our other tools: as a draft of files, and as calls for hooks."""

import asyncio
import posixpath
from collections.abc import Iterator, Sequence

from wirecode.core.actions import Use
from wirecode.host.paths import expand_home
from wirecode.tools import hunks, losses, paths, textfile, write
from wirecode.tools.base import Context, ToolError
from wirecode.tools.draft import EditDraft, File
from wirecode.tools.patch import Section


def uses(section: Section) -> Iterator[Use]:
    """One call for each path, so that a hook that guards a path or a text sees all of them."""
    if section.kind == "add":
        arguments = {"path": section.path, "content": section.content}
        yield Use("Write", arguments, also=("Edit", "apply_patch"))
        return
    old = _side(section, "-")
    new = _side(section, "+")
    for path in filter(None, (section.path, section.move_to)):
        arguments = {"path": path, "old_string": old, "new_string": new}
        yield Use("Edit", arguments, also=("apply_patch",))


def _side(section: Section, sign: str) -> str:
    return "\n".join(line for hunk in section.hunks for line in hunk.side(sign))


async def draft(sections: Sequence[Section], context: Context) -> EditDraft:
    files = EditDraft(context)
    for section in sections:
        try:
            await _apply(section, files, context)
        except (ToolError, OSError) as error:
            raise ToolError(f"No file was changed. {section.path}: {error}") from None
    return files


async def _apply(section: Section, files: EditDraft, context: Context) -> None:
    file = await files.open(section.path)
    if section.kind == "add":
        _refuse_blind(file, context)
        before = textfile.decode(file.new or b"", "utf-8")
        if lost := await write.question_loss(
            before, section.content, section.path, context=context, path=file.path
        ):
            files.notes.append(f"{section.path}: Check that you meant to {lost}.")
        if warning := write.packaging(section.path, section.content):
            files.notes.append(f"{section.path}: {warning}")
        file.new = section.content.encode()
        return
    if file.new is None:
        raise ToolError(await paths.missing(context, section.path))
    if section.kind == "delete":
        await _require_own_name(section.path, context)
        file.new = None
        return
    before = textfile.decode(file.new, "utf-8")
    if any(hunk.lines for hunk in section.hunks):
        textfile.refuse_pdf(before)
    after, notes = await asyncio.to_thread(hunks.apply, before, section.hunks)
    file.new = textfile.encode(after, "utf-8")
    if warning := losses.placeholder_note(_side(section, "-"), _side(section, "+")):
        notes.append(warning)
    files.notes += [f"{section.path}: {note}" for note in notes]
    if section.move_to and (target := await files.open(section.move_to)) is not file:
        await _require_own_name(section.path, context)
        if target.new is not None:
            raise ToolError(f"{section.move_to} exists. To replace it, delete it first.")
        target.new = file.new
        target.source = file.source or file
        file.new = None


def _refuse_blind(file: File, context: Context) -> None:
    """As with Write, nothing is overwritten that the model has not seen."""
    if not file.new:
        return
    if context.state.seen(file.path) != textfile.digest(file.new):
        raise ToolError("It exists already. Use `*** Update File:`, or Read it first.")
    text = textfile.decode(file.new, "utf-8")
    if context.redact(text) != text:
        raise ToolError("It holds a key that was hidden from you. Use `*** Update File:`.")


async def _require_own_name(name: str, context: Context) -> None:
    """Neither a link's target nor a file with a like name is what the patch means to remove."""
    path = posixpath.join(context.cwd, expand_home(name, context.host.home))
    stat = await context.host.stat(path, follow=False)
    if stat is None and await paths.locate(context, name) != await context.locate(name):
        raise ToolError(await paths.missing(context, name))
    if stat and stat.kind == "link":
        raise ToolError("It is a symbolic link. Move or delete it with a shell command.")
