"""A workspace's instructions, read under its rules."""

from wirecode.config.instructions import Instructions
from wirecode.engine.services.workspace import Workspace
from wirecode.permissions.book import RuleBook
from wirecode.permissions.patterns import path_pattern
from wirecode.permissions.places import Places
from wirecode.permissions.policy import Policy, reading


async def load_instructions(workspace: Workspace, rules: RuleBook) -> Instructions:
    root = workspace.project.root
    home = workspace.host_home
    nowhere = "/dev/null"  # no call has output to spool here
    policy = Policy(
        rules,
        workspace.host,
        workspace.cwd,
        roots=[root],
        home=home,
        spool=nowhere,
        sandboxed=False,
        network=False,
        projects=[root],
    )
    places = Places(
        host=workspace.host,
        cwd=root,
        roots=[root],
        home=home,
        spool=nowhere,
        scratch=None,
        projects=(),
    )

    async def may_read(path: str) -> bool:
        return (await policy.judge(reading(path, (path,)), "manual")).decision == "allow"

    def covers(glob: str, path: str) -> bool:
        try:
            pattern = path_pattern(glob, root)
        except ValueError:  # instructions too many do less harm than instructions missed
            return True
        return places.covers(pattern, path, restricts=True)

    found = Instructions(workspace.local, workspace.host, root, may_read=may_read, covers=covers)
    await found.load(workspace.home, workspace.cwd)
    return found
