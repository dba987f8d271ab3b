"""The /review command, and the check of its reviewer's answer."""

import msgspec

from wirecode.config.profiles import Profile
from wirecode.core import effects as e
from wirecode.core import patches
from wirecode.core import records as r
from wirecode.core.errors import WirecodeError
from wirecode.core.history import last_reply
from wirecode.core.text import one_line
from wirecode.core.views import CommandInfo, CommandResult, Diff, DiffKind
from wirecode.engine.feature import AgentRef, Command, Runtime, SessionPorts
from wirecode.features.review import brief, findings
from wirecode.features.review.brief import REVIEWER
from wirecode.features.review.findings import Review

ORIGIN = "review"
MOST_RETRIES = 3
AGAIN = "Your answer cannot be used: {problem}\nSend all of it again, as nothing but the JSON."
COMMAND = CommandInfo(
    "review",
    "have a read-only reviewer look for faults in the changes",
    aliases=("wirecode:review",),
    words=patches.KINDS,
)


class Reviews(Runtime):
    """A reviewer ends with findings that point into the project, or else it fails."""

    def __init__(self, session: SessionPorts) -> None:
        super().__init__(session)
        self._root = session.workspace.project.root
        self._reports: dict[str, Review] = {}  # by reviewer, until its command takes it

    def profiles(self) -> list[Profile]:
        return [REVIEWER]

    def commands(self) -> list[Command]:
        return [Command(COMMAND, self._review, yields=True)]

    async def _review(self, text: str, attendance: r.Attendance) -> CommandResult:
        which, focus = patches.selected(text)
        of, diff = await self._changes(which)
        for note in diff.notes:
            self.session.notice(f"{note}.")
        if not diff.files:
            if diff.notes:
                raise WirecodeError("REVIEW_FAILED", f"Nothing in {diff.about} can be reviewed.")
            said = f"Nothing has changed in {diff.about}, so there is nothing to review."
            return CommandResult(text=said, data=_data(Review(findings=[]), diff.about, []))
        if len(diff.files) > brief.MOST_FILES:
            problem = f"A review takes up to {brief.MOST_FILES:,} files, not {len(diff.files):,}."
            raise WirecodeError("TOO_LARGE", problem)
        window = self.session.main.window
        task, notes = brief.task(diff, of=of, root=self._root, focus=focus, window=window)
        for note in notes:
            self.session.notice(f"{note}.")
        ended = await self.session.assign(REVIEWER.name, diff.about, task)
        report = self._reports.pop(ended.id, None)
        if ended.status != "completed" or report is None:
            raise WirecodeError("REVIEW_FAILED", f"The review did not finish: {ended.reason}")
        return CommandResult(
            text=findings.as_text(report, diff.about),
            data=_data(report, diff.about, diff.notes + notes) | {"is_an_item": True},
        )

    async def _changes(self, which: patches.Selection | None) -> tuple[DiffKind, Diff]:
        """Unless the user has chosen: what is not committed, or else the branch."""
        if which:
            return which.of, await self.session.changes(which)
        try:
            working = await self.session.changes(patches.Selection("working"))
        except WirecodeError as error:
            if error.code != "NO_REPOSITORY" or not self.session.main.turns:
                raise
            return "session", await self.session.changes(patches.Selection("session"))
        if working.files or working.notes:
            return "working", working
        return "branch", await self.session.changes(patches.Selection("branch"))

    async def check_stop(self, agent: AgentRef, objected: frozenset[str]) -> e.StopVerdict:
        if agent.state.profile != REVIEWER.name:
            return None
        try:
            await self._checked(agent, last_reply(agent.state.branch))
        except ValueError as problem:
            if agent.state.nudges(ORIGIN) < MOST_RETRIES:
                return e.Objected(AGAIN.format(problem=problem), ORIGIN)
            message = f"After {MOST_RETRIES + 1} tries its answer cannot be used: {problem}"
            return r.Failure("REVIEW_FAILED", one_line(message, 500))
        return None

    async def after_subagent(self, agent: AgentRef, profile: str, answer: str) -> str | None:
        if profile != REVIEWER.name:
            return None
        try:
            report = self._reports[agent.id] = await self._checked(agent, answer)
        except ValueError:  # it was cut short
            return None
        return findings.as_text(report, self.session.main.assignments[agent.id].description)

    async def _checked(self, agent: AgentRef, answer: str) -> Review:
        report = findings.read(answer, self._root)
        task = self.session.main.assignments[agent.id].prompt
        for path in {each.path for each in report.findings}:
            if brief.listed(path) not in task and not await self._exists(path):
                raise ValueError(f"{self._root} has no file {one_line(path)}.")
        return report

    async def _exists(self, path: str) -> bool:
        if ".." in path.split("/"):
            return False
        try:
            stat = await self.session.workspace.host.stat(f"{self._root}/{path}")
        except OSError:
            return False
        return stat is not None and stat.kind != "dir"


def _data(report: Review, about: str, notes: list[str]) -> dict[str, object]:
    return {"review": {"about": about, **msgspec.to_builtins(report), "notes": notes}}
