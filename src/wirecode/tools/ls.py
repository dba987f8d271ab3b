"""LS: the files and folders in one folder. Rules and hooks see a Glob."""

from fnmatch import fnmatchcase

from msgspec import Struct

from wirecode.core.actions import Action, Use
from wirecode.tools.base import Context, Dialect, Output
from wirecode.tools.dialects import FOLDER, REMARKS

DESCRIPTION = "List a folder."

DIALECT = Dialect(
    names=("list", "list_dir", "list_directory", "list_files"),
    fields={"path": (*FOLDER, "relative_workspace_path")},
    ignored=REMARKS,
    foreign={"recursive": "boolean"},
    adapt=lambda use, written: _or_glob(use),
)


class Args(Struct):
    path: str = "."
    ignore: list[str] = []
    limit: int = 0


async def resolve(args: Args, context: Context) -> Action:
    use = Use("Glob", {"pattern": "*", "path": args.path}, also=("LS",))
    return Action(tool="Glob", uses=(use,), subject="*", reads=(await context.locate(args.path),))


async def run(args: Args, context: Context) -> Output:
    path = await context.locate(args.path)
    names = [
        f"{name}/" if stat.kind == "dir" else name
        for name, stat in sorted((await context.host_of(path).listdir(path)).items())
        if not any(fnmatchcase(name, pattern) for pattern in args.ignore)
    ]
    lines = names[: args.limit] if args.limit > 0 else names
    if len(lines) < len(names):
        lines.append(f"[{len(names) - len(lines):,} more]")
    return Output("\n".join(lines) or "[The folder is empty.]")


def _or_glob(use: Use) -> Use:
    arguments = dict(use.arguments)
    if arguments.pop("recursive", False):
        return Use("Glob", {"pattern": "*"} | arguments)
    return Use(use.tool, arguments)
