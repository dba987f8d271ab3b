"""Two sessions, a background job, a hook and a user change one workspace between undos and redos.

Every write has a content of its own, so a content tells who wrote it and when.
"""

import os
import random
from itertools import count

import pytest

from tests.checkpoints.test_store import write
from tests.engine.undo.test_edges import hidden, wait_for
from tests.support import bash, until
from wirecode import Harness
from wirecode.testing import Call

# Nothing in `node_modules` is covered, and the rest is, whether ignored or not.
COVERED = ["a", "b", "src/c", "small.log", "data/d"]
HOOK = """
[[hooks]]
event = "PostToolUse"
matcher = "Write"
command = "echo hook $$ >hooked"
"""


class World:
    """Knows who is known to have written each content, and which an undo or a redo took away."""

    def __init__(self, work, model, sessions, dice):
        self.work = work
        self.model = model
        self.sessions = sessions
        self.dice = dice
        self.numbers = count()
        self.authors = {}
        self.taken_away = set()
        self.replies = []
        model.script = lambda _: self.replies.pop(0) if self.replies else "done"

    def files(self):
        paths = (path for path in self.work.rglob("*") if path.is_file())
        return {str(path.relative_to(self.work)): path.read_text() for path in paths}

    def content(self, author):
        text = f"{author} {next(self.numbers)}"
        self.authors[text + "\n"] = author
        return text

    def change(self, author):
        path = self.dice.choice(COVERED)
        text = self.content(author)
        if self.dice.random() < 0.5:
            return Call("Write", {"path": path, "content": text + "\n"})
        return bash(f"mkdir -p src data; echo {text} >{path}")

    async def user_edits(self):
        write(self.work, {self.dice.choice(COVERED): self.content("user") + "\n"})

    async def turn(self, author, *calls):
        self.replies += calls
        await self.sessions[author].run("go on")

    async def plain_turn(self, author):
        await self.turn(author, self.change(author))

    async def move_across_the_boundary(self, author):
        number = next(self.numbers)
        files = self.files()
        inside = sorted(name for name in files if name.startswith("node_modules/"))
        outside = sorted(files.keys() & COVERED)
        if inside and (not outside or self.dice.random() < 0.6):
            source, target = self.dice.choice(inside), f"moved{number}"
        else:
            source, target = self.dice.choice(outside or ["none"]), f"node_modules/moved{number}"
        self.authors.pop(files.get(source), None)  # whoever moves it may take that back
        await self.turn(author, bash(hidden(f"mv {source} {target}")))

    async def job_beside_the_other_session(self, author):
        go = self.work.parent / f"go{next(self.numbers)}"
        job = f"{wait_for(go)}; echo {self.content(author)} >job-{author}"
        self.replies.append(bash(job, run_in_background=True))
        asked = len(self.model.requests)
        running = self.sessions[author]
        await running.prompt("start a job")
        await until(lambda: len(self.model.requests) == asked + 2)
        await self.plain_turn("B" if author == "A" else "A")
        go.touch()
        await until(lambda: len(self.model.requests) == asked + 5)
        await running.idle()

    async def move(self, undo_or_redo):
        before = set(self.files().values())
        await undo_or_redo
        self.taken_away |= before - set(self.files().values())

    async def go_back(self, author):
        session = self.sessions[author]
        if not (points := await session.rewind_points()):
            return
        before = self.files()
        await self.move(session.rewind(self.dice.randint(1, min(2, len(points)))))
        after = self.files()
        for name, text in before.items():
            if self.authors.get(text, author) != author:
                assert after.get(name) == text, f"{author} reverted {name}"
        if self.dice.random() < 0.4:
            await self.move(session.redo())
            assert self.files() == before

    async def brought_back(self):
        """Every content that some entry of the sessions' lists puts into the workspace."""
        found = set()
        for session in self.sessions.values():
            for entry in await session.replaced():
                if entry.paths:
                    await session.bring_back(entry.number)
                    found.update(self.files().values())
        return found


@pytest.mark.parametrize("seed", range(int(os.environ.get("WIRECODE_TEST_SEEDS", 1))))
async def test_nothing_is_lost_and_nobody_reverts_anothers_work(configure, env, work, model, seed):
    configure(HOOK)
    write(work, {".gitignore": "node_modules\n*.log\ndata\n"})
    write(work, {f"node_modules/{number}": f"only copy {number}\n" for number in range(3)})
    dice = random.Random(seed)
    async with Harness(cwd=work, env=env) as harness:
        sessions = {name: await harness.create_session(mode="auto") for name in "AB"}
        world = World(work, model, sessions, dice)
        turns = [
            world.plain_turn,
            world.move_across_the_boundary,
            world.job_beside_the_other_session,
        ]
        for step in dice.sample(turns * 2, 6):
            author = dice.choice("AB")
            await world.user_edits()
            at_start = set(world.files().values())
            await step(author)
            if step != world.job_beside_the_other_session and dice.random() < 0.5:
                await world.move(sessions[author].rewind())
                assert at_start <= set(world.files().values())
                await world.move(sessions[author].redo())
            if dice.random() < 0.3:
                await world.user_edits()
            await world.go_back(dice.choice([author, author, "A", "B"]))
        assert world.taken_away
        assert world.taken_away <= await world.brought_back()
