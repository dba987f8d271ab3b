import subprocess

import pytest

from wirecode.config.schema import Permission, Rule
from wirecode.core.actions import Action
from wirecode.host.local import LocalHost
from wirecode.permissions.book import RuleBook, ToolNames
from wirecode.permissions.patterns import read_pattern
from wirecode.permissions.policy import Policy
from wirecode.permissions.rules import BoundRule


class Desk:
    """A user's project and home. Actions are judged here, and never run."""

    def __init__(self, host, work):
        self.host = host
        self.work = work
        self.ours = work.parent / "home" / ".wirecode"
        self.permission = Permission()
        self.roots = [work]
        self.sandboxed = False
        self.network = True

    def rules(self, **patterns):
        for decision, listed in patterns.items():
            self.permission.rules += [Rule(decision, pattern) for pattern in listed]

    def policy(self):
        book = RuleBook([], ToolNames({}, lambda name: ()))
        for rule in self.permission.rules:
            book.rules.append(BoundRule(rule.decision, read_pattern(rule.pattern), rule.reason))
        return Policy(
            book,
            self.host,
            str(self.roots[0]),
            [str(root) for root in self.roots],
            home=str(self.ours),
            spool=str(self.ours / "spool"),
            sandboxed=self.sandboxed,
            network=self.network,
            guard=self.permission.dangerous_command_guard,
            scratch=str(self.work.parent / "scratch"),
        )

    async def judge(self, action, mode="manual", **options):
        """Whatever a verdict offers for the session must really let the action pass."""
        verdict = await self.policy().judge(action, mode, **options)
        assert verdict.reason
        assert "\n" not in verdict.reason
        if verdict.rules:
            grants = [*options.get("grants", ()), *verdict.rules]
            assert (await self.policy().judge(action, mode, grants)).decision == "allow", verdict
        return verdict

    async def bash(self, command, mode="manual", unsandboxed=False, **options):
        action = Action(
            tool="Bash",
            subject=command,
            command=command,
            cwd=str(self.work),
            unsandboxed=unsandboxed,
        )
        return await self.judge(action, mode, **options)

    async def file(self, tool, path, mode="manual", **options):
        real = str((self.work / path).resolve())
        touched = {"writes" if tool in ("Write", "Edit") else "reads": (real,)}
        return await self.judge(Action(tool=tool, subject=real, **touched), mode, **options)


@pytest.fixture
async def desk(env, work):
    for name in ["a.txt", "src/app.py", "docs/guide.md", "conf/.env", ".env", ".env.example"]:
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).write_text("text\n")
    (work.parent / "work-old").mkdir()
    (work.parent / "work-old" / "notes.txt").write_text("text\n")
    (work / "old").symlink_to("../work-old")
    (work / "settings").symlink_to(".env")
    subprocess.run(["git", "init", "-q", "--template=", work], env=env, check=True)
    host = LocalHost(env)
    yield Desk(host, work)
    await host.close()
