"""Write: create a file, replace one that the agent has seen, or append to one."""

import asyncio
from typing import Literal

from msgspec import Struct

from wirecode.core.actions import Action
from wirecode.core.records import FileSeen
from wirecode.tools import textfile
from wirecode.tools.base import Context, Output, ToolError
from wirecode.tools.changes import Change, save
from wirecode.tools.diff import MAX_CHARS, diff

DESCRIPTION = (
    "Create a file and its folders, or replace one that you have Read. Use Edit to change a part."
)

NEW_FILE_CHARS = 1000  # of its diff: the call itself already holds the content


class Args(Struct):
    path: str
    content: str
    mode: Literal["overwrite", "append"] = "overwrite"
    encoding: str = "utf-8"


async def resolve(args: Args, context: Context) -> Action:
    path = await context.locate(args.path)
    preview, problem = None, ""
    try:
        old = await textfile.load(context, path) or b""
        before, after = _rewrite(old, args)
        preview = await asyncio.to_thread(diff, args.path, before, after)
        _refuse_blind(old, before, args, context, path)
    except (ToolError, OSError) as error:  # an earlier call may yet read or change the file
        problem = str(error)
    return Action(subject=path, writes=(path,), preview=preview, problem=problem)


async def run(args: Args, context: Context) -> Output:
    path = await context.locate(args.path)
    existing = await textfile.load(context, path)
    old, append = existing or b"", args.mode == "append"
    before, after = _rewrite(old, args)
    _refuse_blind(old, before, args, context, path)
    new = textfile.encode(after, args.encoding)
    limit = MAX_CHARS if old and not append else NEW_FILE_CHARS
    display = await asyncio.to_thread(diff, args.path, before, after, limit)
    notes = await save(context, [Change(path=path, name=args.path, old=existing, new=new)])

    verb = "Created" if existing is None else "Appended to" if append else "Replaced"
    text = f"{verb} {args.path} ({display.summary})."
    if len(old) > 1000 and len(new) < len(old) / 2:
        text += f" It shrank from {len(old):,} to {len(new):,} bytes: check that you meant that."
    text += notes
    if append:
        return Output(text, display, records=(textfile.changed(context, path, old, new),))
    return Output(text, display, records=(FileSeen(path, textfile.digest(new), changed=True),))


def _refuse_blind(old: bytes, text: str, args: Args, context: Context, path: str) -> None:
    """Nothing is overwritten that the model has not seen."""
    if not old or args.mode == "append":
        return
    if (seen := context.state.seen(path)) != textfile.digest(old):
        cause = "has changed since you read it" if seen else "exists and you have not read it"
        raise ToolError(f"{args.path} {cause}. Read it first, so that nothing in it is lost.")
    if context.redact(text) != text:
        raise ToolError(f"{args.path} holds a key that was hidden from you. Use Edit, to keep it.")


def _rewrite(old: bytes, args: Args) -> tuple[str, str]:
    """The text before and after. Read hides a BOM and line ends, so the file keeps them."""
    textfile.check_encoding(args.encoding)
    try:
        before = textfile.decode(old, args.encoding)
    except ToolError:
        if args.mode == "append":
            raise
        before = old.decode(args.encoding, "replace")  # it is being saved in another encoding
    content = args.content
    if "\r" not in content and 0 < before.count("\r\n") == before.count("\n"):
        content = content.replace("\n", "\r\n")
    elif "\r" not in content and textfile.cr_only(before):
        content = content.replace("\n", "\r")
    if args.mode == "append":
        return before, before + content
    textfile.refuse_loss(before, content)
    if before.startswith(textfile.BOM):
        content = textfile.BOM + content.removeprefix(textfile.BOM)
    return before, content
