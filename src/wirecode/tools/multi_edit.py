"""MultiEdit: several Edits in order, all of them or none. Rules and hooks see the Edits."""

import asyncio
import re
from typing import Annotated

from msgspec import Meta, Struct, structs

from wirecode.core.actions import Action, Display, Use
from wirecode.tools import paths, textfile
from wirecode.tools.base import Context, Dialect, Output, ToolError
from wirecode.tools.dialects import NEW, OLD, PATH, REMARKS
from wirecode.tools.draft import EditDraft, as_edit
from wirecode.tools.edit import replace

DESCRIPTION = "Make several edits in order, all of them or none."
MAX_EDITS = 200

_MARKER = re.compile(r"(?m)^(?:[-<]{7} (SEARCH)|={7}|[+>]{7} (REPLACE))[ \t\r]*(?:\n|\Z)")

DIALECT = Dialect(
    names=("multi_replace_string_in_file", "replace_in_file"),
    fields={"path": PATH, "edits": ("replacements",), "old_string": OLD, "new_string": NEW},
    ignored=REMARKS,
    adapt=lambda use, written: _from_blocks(use),
)


class Edit(Struct):
    old_string: str
    new_string: str
    replace_all: bool = False
    path: str = ""


class Args(Struct):
    edits: Annotated[list[Edit], Meta(min_length=1, max_length=MAX_EDITS)]
    path: str = ""


async def resolve(args: Args, context: Context) -> Action:
    edits = _with_paths(args)
    pairs = (f"{edit.path}:\n{edit.old_string}\nbecomes\n{edit.new_string}" for edit in edits)
    return await as_edit(
        drafting=lambda: _draft(edits, context),
        names=[edit.path for edit in edits],
        uses=[Use("Edit", structs.asdict(edit), also=("MultiEdit",)) for edit in edits],
        unchecked=Display(body="\n\n".join(pairs)),
        context=context,
    )


async def run(args: Args, context: Context) -> Output:
    return await (await _draft(_with_paths(args), context)).commit()


def _with_paths(args: Args) -> list[Edit]:
    if not args.path and not all(edit.path for edit in args.edits):
        raise ToolError("Wrong arguments for MultiEdit: `path` is missing.")
    return [structs.replace(edit, path=edit.path or args.path) for edit in args.edits]


async def _draft(edits: list[Edit], context: Context) -> EditDraft:
    files = EditDraft(context)
    for number, edit in enumerate(edits, 1):
        try:
            file = await files.open(edit.path)
            if file.new is None:
                missing = await paths.missing(context, edit.path)
                raise ToolError(f"{missing} To create a file, use Write.")
            file.new, note = await asyncio.to_thread(_apply, edit, file.path, file.new)
        except (ToolError, OSError) as error:
            raise ToolError(
                f"No file was changed. Edit {number} of {len(edits)}: {error}"
            ) from None
        if note:
            files.notes.append(f"Edit {number}:{note}")
    return files


def _apply(edit: Edit, path: str, data: bytes) -> tuple[bytes, str]:
    if not edit.old_string:
        raise ToolError("old_string is empty.")
    before = textfile.decode(data, "utf-8")
    after, note = replace(
        before, edit.old_string, edit.new_string, everywhere=edit.replace_all, path=path
    )
    return textfile.encode(after, "utf-8"), note


def _from_blocks(use: Use) -> Use:
    """Cline's `diff` of SEARCH and REPLACE blocks as edits."""
    arguments = dict(use.arguments)
    if "edits" in arguments or not isinstance(text := arguments.pop("diff", None), str):
        return use
    markers = list(_MARKER.finditer(text))
    kinds = [marker[1] or marker[2] for marker in markers]
    if not kinds or kinds != ["SEARCH", None, "REPLACE"] * (len(kinds) // 3):
        raise ValueError("`diff` is not SEARCH and REPLACE blocks; give old_string and new_string")
    edits = []
    for first, middle, last in zip(markers[0::3], markers[1::3], markers[2::3], strict=True):
        old = text[first.end() : middle.start()]
        new = text[middle.end() : last.start()]
        if new:  # the file's last line may have no newline
            old = old.removesuffix("\n")
            new = new.removesuffix("\n")
        edits.append({"old_string": old, "new_string": new})
    return Use(use.tool, arguments | {"edits": edits})
