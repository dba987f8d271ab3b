"""Edit: replace a piece of a file and leave every other byte as it was."""

import asyncio

from msgspec import Struct

from wirecode.core.actions import Action, Display
from wirecode.tools import paths, textfile
from wirecode.tools.base import Context, Output, ToolError
from wirecode.tools.changes import save
from wirecode.tools.diff import diff
from wirecode.tools.textfile import Change

DESCRIPTION = (
    "Replace old_string in a file. Copy it exactly, without Read's line numbers. "
    "It must occur once, unless replace_all."
)


class Args(Struct):
    path: str
    old_string: str
    new_string: str
    replace_all: bool = False
    encoding: str = "utf-8"


class EditPlan(Struct):
    old: bytes
    new: bytes
    note: str
    display: Display


async def resolve(args: Args, context: Context) -> Action:
    path = await paths.locate(context, args.path)
    try:
        plan = await _plan(args, context, path)
    except (ToolError, OSError) as error:  # an earlier call may yet create or change the file
        texts = (f"{args.old_string}\n", f"{args.new_string}\n")
        preview = await asyncio.to_thread(diff, args.path, *texts)
        return Action(subject=path, writes=(path,), preview=preview, problem=str(error))
    return Action(subject=path, writes=(path,), preview=plan.display)


async def run(args: Args, context: Context) -> Output:
    path = await paths.locate(context, args.path)
    plan = await _plan(args, context, path)
    notes = await save(context, [Change(path=path, name=args.path, old=plan.old, new=plan.new)])
    return Output(
        f"Edited {args.path} ({plan.display.summary}).{plan.note}{notes}",
        plan.display,
        records=(textfile.changed(context, path, plan.old, after=plan.new),),
    )


async def _plan(args: Args, context: Context, path: str) -> EditPlan:
    if not args.old_string:
        raise ToolError("old_string is empty. To create a file or append to one, use Write.")
    if args.old_string == args.new_string:
        raise ToolError("old_string and new_string are the same.")
    old = await textfile.load(context, path)
    if old is None:
        raise ToolError(f"{await paths.missing(context, args.path)} To create a file, use Write.")

    def plan() -> EditPlan:
        before = textfile.decode(old, args.encoding)
        after, note = replace(
            before, args.old_string, args.new_string, everywhere=args.replace_all, path=path
        )
        new = textfile.encode(after, args.encoding)
        return EditPlan(old=old, new=new, note=note, display=diff(args.path, before, after))

    return await asyncio.to_thread(plan)


def replace(
    text: str, old: str, new: str, everywhere: bool = False, path: str = ""
) -> tuple[str, str]:
    """The edited text of the file at `path`, and a note on whatever was not taken literally."""
    from wirecode.tools import losses, notebook, replacing

    textfile.refuse_pdf(text)
    if cells := notebook.cells_of(path, text):
        edited, note = notebook.replace(text, cells, old, new=new, everywhere=everywhere)
    else:
        edited, note = replacing.replace(text, old, new, everywhere=everywhere)
    if warning := losses.placeholder_note(old, new):
        note += f"\n{warning}"
    return edited, note
