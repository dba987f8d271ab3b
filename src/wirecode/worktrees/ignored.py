"""Files that git ignores: those that a new checkout is given, and those that only it has."""

import posixpath

from wirecode.checkpoints.git import feed, quote
from wirecode.checkpoints.ignored import MAX_FOLDER_ENTRIES, NEVER_ENTERED
from wirecode.config.files import mistake, read
from wirecode.config.project import frozen_paths
from wirecode.host.paths import within
from wirecode.worktrees.files import Checkout

INCLUDE = ".worktreeinclude"
INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md")


async def copy_included(source: Checkout, destination: str, cwd: str) -> None:
    """Copy the ignored files that configure agents or that `.worktreeinclude` lists.

    Nothing is overwritten.
    """
    ignored = [*await _settings(source, destination, cwd), *await _listed(source)]
    there = await Checkout(source.host, destination).kinds(dict.fromkeys(ignored))
    if missing := [path for path, kind in there.items() if kind == "-"]:
        pack = 'tar -cf "$pack" --null -T -'
        await source.run(f"""
        pack=$(mktemp); trap 'rm -f "$pack"' EXIT
        {feed(missing, pack)}
        tar -xpf "$pack" -C {quote(destination)}
        """)


async def _settings(source: Checkout, destination: str, cwd: str) -> list[str]:
    """Without these, a hook that guards the project would not guard the worktree."""
    if source.root == source.host.home:  # there they are the user's own, and apply anywhere
        return []
    paths = [*frozen_paths(source.root, cwd), *(f"{source.root}/{name}" for name in INSTRUCTIONS)]
    there = [path for path in paths if await source.host.stat(path)]
    literals = [f":(literal){path}" for path in there if not within(destination, path)]
    if not literals:
        return []
    listed = await source.run(f"git ls-files -z -o -i --exclude-standard -- {quote(*literals)}")
    # A name that ends in a slash is a repository, such as another agent's worktree.
    return [f"./{path}" for path in listed.split("\0")[:-1] if not path.endswith("/")]


async def _listed(source: Checkout) -> list[str]:
    include = f"{source.root}/{INCLUDE}"
    if not (patterns := await read(source.host, include)):
        return []
    if b"\0" in patterns:  # as in UTF-16, where no line would match
        raise mistake(include, "is not UTF-8; save the file as UTF-8")
    # Git does not take a bare CR for the end of a line.
    listed = await source.run(f"""
    patterns=$(mktemp); trap 'rm -f "$patterns"' EXIT
    tr '\\r' '\\n' <{INCLUDE} >"$patterns"
    git ls-files -z -o -i --exclude-from="$patterns"
    """)
    paths = [f"./{path}" for path in listed.split("\0")[:-1]]
    return (await source.run(feed(paths, "git check-ignore -z --stdin || :"))).split("\0")[:-1]


async def only_in(tree: Checkout, origin: str) -> list[str]:
    """Ignored files that the origin lacks or has otherwise.

    As for a checkpoint, a large ignored folder or a well-known cache is taken to be a program's.
    """
    script = "git status --porcelain -z --ignored=matching --no-renames --ignore-submodules=all"
    paths = [row[3:] for row in (await tree.run(script)).split("\0") if row.startswith("!!")]
    files = [path for path in paths if not path.endswith("/")]
    for folder in paths:
        if folder.endswith("/") and posixpath.basename(folder[:-1]) not in NEVER_ENTERED:
            files += await _files_of_small(tree, folder[:-1])
    compare = """from=$1; shift
    for each; do [ -L "$each" ] || cmp -s "./$each" "$from/$each" || printf '%s\\0' "$each"; done"""
    found = await tree.run(feed(files, f"xargs -0 sh -c {quote(compare)} sh {quote(origin)}"))
    return found.split("\0")[:-1]


async def _files_of_small(tree: Checkout, folder: str) -> list[str]:
    caches = " -o ".join(f"-name {name}" for name in sorted(NEVER_ENTERED))
    listed = await tree.run(f"""
    find {quote(f"./{folder}")} \\( {caches} \\) -prune -o -type f -print0 |
      tr '\\n\\0' '\\0\\n' | head -n {MAX_FOLDER_ENTRIES + 1}""")
    files = [path.removeprefix("./").replace("\0", "\n") for path in listed.split("\n")[:-1]]
    return files if len(files) <= MAX_FOLDER_ENTRIES else []
