"""Write: create a file, replace one that the agent has seen, or append to one."""

import asyncio
import re
from itertools import islice
from typing import Literal

from msgspec import Struct

from wirecode.core.actions import Action
from wirecode.core.records import FileSeen
from wirecode.core.state import walk
from wirecode.core.text import clean, clip
from wirecode.tools import coverage, paths, textfile
from wirecode.tools.base import Context, Output, ToolError
from wirecode.tools.changes import save
from wirecode.tools.diff import MAX_CHARS, diff
from wirecode.tools.textfile import Change

DESCRIPTION = (
    "Create a file and its folders, or replace one that you have Read. Use Edit to change a part."
)

NEW_FILE_CHARS = 1000  # of its diff: the call itself already holds the content
LOST_CHARS = 2000  # of the lines that a question quotes
QUESTION_LASTS = 20  # messages

_PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".mdc", ".rmd", ".qmd", ".txt")
_STRING_LITERAL = r""""(?:[^"\\]|\\.)*+"?|(?<!\w)'(?:[^'\\]|\\.)*+'?"""


class Args(Struct):
    path: str
    content: str
    mode: Literal["overwrite", "append"] = "overwrite"
    encoding: str = "utf-8"


async def resolve(args: Args, context: Context) -> Action:
    path = await paths.locate(context, args.path)
    preview = None
    try:
        old = await textfile.load(context, path) or b""
        before, after = _rewrite(old, args, context.small_model)
        preview = await asyncio.to_thread(diff, args.path, before, after)
        _refuse_blind(old, before, args, context=context, path=path)
        await question_loss(before, after, args.path, context=context, path=path)
    except (ToolError, OSError) as error:  # an earlier call may yet read or change the file
        return Action(subject=path, writes=(path,), preview=preview, problem=str(error))
    return Action(subject=path, writes=(path,), preview=preview)


async def run(args: Args, context: Context) -> Output:
    path = await paths.locate(context, args.path)
    existing = await textfile.load(context, path)
    old = existing or b""
    append = args.mode == "append"
    before, after = _rewrite(old, args, context.small_model)
    _refuse_blind(old, before, args, context=context, path=path)
    lost = await question_loss(before, after, args.path, context=context, path=path)
    new = textfile.encode(after, args.encoding)
    if new == existing and context.small_model:  # which would take it for a fix
        raise ToolError(f"Nothing changed: {args.path} already has exactly this content.")
    limit = MAX_CHARS if old and not append else NEW_FILE_CHARS
    display = await asyncio.to_thread(diff, args.path, before, after, limit=limit)
    notes = await save(context, [Change(path=path, name=args.path, old=existing, new=new)])

    verb = "Created" if existing is None else "Appended to" if append else "Replaced"
    text = f"{verb} {args.path} ({display.summary})."
    if lost:
        text += f" Check that you meant to {lost}."
    if _is_numbered(args.content, before):
        text += " Read's line numbers were left out."
    if warning := packaging(args.path, args.content):
        text += f" {warning}"
    seen = FileSeen(path, textfile.digest(new), changed=True)
    if append:
        seen = textfile.changed(context, path, old, after=new)
    return Output(text + notes, display, records=(seen,))


def _refuse_blind(old: bytes, text: str, args: Args, context: Context, path: str) -> None:
    """Nothing is overwritten that the model has not seen."""
    if not old or args.mode == "append":
        return
    digest = textfile.digest(old)
    if unseen := coverage.first_unseen(context.state, path, digest):
        if "\0" in text or old.startswith(b"%PDF-"):
            raise ToolError(f"{args.path} is binary or has another `encoding`, and is kept.")
        seen = context.state.seen(path)
        if seen and seen.startswith(digest):
            raise ToolError(
                f"You have read only a part of {args.path}, and Write replaces all of it. Use Edit "
                f"to change a part, or first Read the rest, from {coverage.arguments(unseen)}."
            )
        cause = "has changed since you read it" if seen else "exists and you have not read it"
        raise ToolError(f"{args.path} {cause}. Read it first, so that nothing in it is lost.")
    if context.redact(text) != text:
        raise ToolError(f"{args.path} holds a key that was hidden from you. Use Edit, to keep it.")


async def question_loss(
    before: str, after: str, name: str, context: Context, path: str
) -> str | None:
    """What the call drops from the file, if much. The first time, it is refused for that."""
    if after.startswith(before):
        return None
    from wirecode.tools import losses

    loss = await asyncio.to_thread(losses.loss, before, after)
    if loss is None:
        return None
    own_work = all(seen.changed for seen in coverage.records(context.state, path))
    question = clean(context.redact(f"{name} was not changed, as this would {loss.what}."))
    recent = islice(walk(context.state.branch.history), QUESTION_LASTS)
    asked = any(link.item.is_error and question in link.item.text for link in recent)
    confirmed = asked and not context.small_model  # which repeats a call without meaning to
    if confirmed or (own_work and not losses.placeholder(before, after)):
        return loss.what
    lines = clip("\n".join(loss.lines), context.room(LOST_CHARS))
    advice = (
        "Use Edit to change only a part, or Write the whole file with those lines in it. "
        "Only if they are meant to go, repeat this call."
    )
    if context.small_model:
        advice = "Write the whole file again: your change, and those lines too."
    raise ToolError(
        f"{question} Write replaces the whole file, and your content lacks:\n{lines}\n\n{advice}"
    )


def packaging(name: str, content: str) -> str | None:
    """A warning if `content` still seems to be escaped or fenced, as it would be in a reply."""
    body = content.strip()
    if "\n" not in body and "\\n" in re.sub(_STRING_LITERAL, "", body):
        return "It is one line with a literal \\n in it. If you meant line breaks, write it again."
    fenced = body.startswith("```") and body.endswith("\n```")
    if fenced and not name.lower().endswith(_PROSE_SUFFIXES):
        return "The ``` fence around it was written too. If it is no part of the file, remove it."
    return None


def _is_numbered(content: str, before: str) -> bool:
    """Whether `content` has Read's line numbers throughout, for a file that is not a table."""
    if not before or re.search(r"\S\t", before.partition("\n")[0]):
        return False
    lines = content.removesuffix("\n").split("\n")
    return content.startswith("1\t") and all(re.match(r"\d+(\t|$)", line) for line in lines)


def _rewrite(old: bytes, args: Args, small_model: bool) -> tuple[str, str]:
    """The text before and after. Read hides a BOM and line ends, so the file keeps them."""
    textfile.check_encoding(args.encoding)
    try:
        before = textfile.decode(old, args.encoding)
    except ToolError:
        if args.mode == "append":
            raise
        before = old.decode(args.encoding, "replace")  # it is being saved in another encoding
    content = args.content
    if _is_numbered(content, before):
        content = re.sub(r"(?m)^\d+\t?", "", content)
    if small_model and before.endswith("\n") and content and not content.endswith("\n"):
        content += "\n"  # it never sends the last one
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
