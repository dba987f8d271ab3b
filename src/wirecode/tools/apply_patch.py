"""apply_patch: add, change, move and delete files with one patch. Rules and hooks see Edits."""

from msgspec import Struct

from wirecode.core.actions import Action, Display, Use
from wirecode.tools.base import Context, Dialect, Output

DESCRIPTION = """\
Change files with a patch, all of them or none:
*** Begin Patch
*** Add File: path
+line
*** Delete File: path
*** Update File: path
*** Move to: new path (optional)
@@ heading of the enclosing function (optional)
 context line
-old line
+new line
*** End Patch
Give about 3 lines of context around each change, and begin each hunk with @@."""

DIALECT = Dialect(
    fields={"input": ("patch", "patch_text", "diff", "content", "command", "cmd")},
    ignored=("explanation", "description"),
    adapt=lambda use, written: _without_argv(use),
    freeform=True,
)


class Args(Struct):
    input: str


async def resolve(args: Args, context: Context) -> Action:
    from wirecode.tools import patch, patching
    from wirecode.tools.draft import as_edit

    sections = patch.parse(args.input)
    return await as_edit(
        drafting=lambda: patching.draft(sections, context),
        names=[name for section in sections for name in (section.path, section.move_to) if name],
        uses=[use for section in sections for use in patching.uses(section)],
        unchecked=Display("diff", body=args.input),
        context=context,
    )


async def run(args: Args, context: Context) -> Output:
    from wirecode.tools import patch, patching

    return await (await patching.draft(patch.parse(args.input), context)).commit()


def example(path: str) -> dict[str, str]:
    return {"input": f"*** Begin Patch\n*** Update File: {path}\n@@\n-old\n+new\n*** End Patch"}


def _without_argv(use: Use) -> Use:
    match use.arguments.get("input"):
        case ["apply_patch", str(text)] | [str(text)]:
            return Use(use.tool, use.arguments | {"input": text})
    return use
