"""Files that git ignores: those that a new checkout is given, and those that only it has."""

from wirecode.checkpoints.git import feed, quote
from wirecode.worktrees.files import Checkout

INCLUDE = ".worktreeinclude"


async def copy_included(source: Checkout, destination: str) -> None:
    """Copy the files that git ignores and `.worktreeinclude` lists. Nothing is overwritten."""
    if not await source.host.stat(f"{source.root}/{INCLUDE}"):
        return
    listed = await source.run(f"git ls-files -z -o -i --exclude-from={INCLUDE}")
    paths = [f"./{path}" for path in listed.split("\0")[:-1]]
    ignored = await source.run(feed(paths, "git check-ignore -z --stdin || :"))
    there = await Checkout(source.host, destination).kinds(ignored.split("\0")[:-1])
    if missing := [path for path, kind in there.items() if kind == "-"]:
        pack = 'tar -cf "$pack" --null -T -'
        await source.run(f"""
        pack=$(mktemp); trap 'rm -f "$pack"' EXIT
        {feed(missing, pack)}
        tar -xpf "$pack" -C {quote(destination)}
        """)


async def only_in(tree: Checkout, origin: str) -> list[str]:
    """Ignored files that the origin lacks or has otherwise, outside folders that are ignored."""
    script = "git status --porcelain -z --ignored=matching --no-renames --ignore-submodules=all"
    rows = (await tree.run(script)).split("\0")
    files = [row[3:] for row in rows if row.startswith("!!") and not row.endswith("/")]
    compare = """from=$1; shift
    for each; do [ -L "$each" ] || cmp -s "./$each" "$from/$each" || printf '%s\\0' "$each"; done"""
    found = await tree.run(feed(files, f"xargs -0 sh -c {quote(compare)} sh {quote(origin)}"))
    return found.split("\0")[:-1]
