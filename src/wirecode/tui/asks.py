"""The panels for an approval, a plan and a question."""

import asyncio
from collections.abc import Callable
from typing import Literal

from wirecode.core import records as r
from wirecode.core.actions import Display
from wirecode.core.figures import dotted
from wirecode.tui import blocks, style
from wirecode.tui.current import CurrentSession
from wirecode.tui.dialogs import Dialogs
from wirecode.tui.jobs import UiJobs
from wirecode.tui.panels import Choice, Menu

Answer = r.Scope | Literal["no", "instead"]


class Asks:
    """Keeps a panel open for the oldest ask, until it is answered here or by another client."""

    def __init__(
        self,
        current: CurrentSession,
        *,
        dialogs: Dialogs,
        jobs: UiJobs,
        notify: Callable[[str], None],
    ) -> None:
        self._current = current
        self._dialogs = dialogs
        self._jobs = jobs
        self._notify = notify
        self._open: tuple[str, asyncio.Task[None]] | None = None

    @property
    def asking(self) -> bool:
        return self._open is not None

    def follow(self) -> None:
        """Call this whenever the status has been fetched."""
        status = self._current.status
        waiting = {ask.id: ask for ask in status.asks} if status else {}
        if self._open:
            id, task = self._open
            if id in waiting and not task.done():
                return
            task.cancel()
            self._open = None
        if ask := next(iter(waiting.values()), None):
            job = self._approve(ask) if isinstance(ask, r.ApprovalAsked) else self._question(ask)
            self._open = ask.id, self._jobs.spawn(job)
            self._notify("your answer is needed")

    async def _approve(self, ask: r.ApprovalAsked) -> None:
        session = self._current.session
        answers = list(_answers(ask))
        while True:
            chosen = await self._dialogs.choose(self._approval_menu(ask))
            answer = "no" if chosen is None else answers[chosen]
            if answer == "no":
                await session.reject_and_stop(ask.id)
                return
            if answer != "instead":
                await session.approve(ask.id, answer)
                return
            if (feedback := await self._dialogs.enter("What should it do instead?")) is not None:
                await session.reject(ask.id, feedback)
                return

    def _approval_menu(self, ask: r.ApprovalAsked) -> Menu:
        preview = ask.preview or Display()

        def body(width: int) -> list[str]:
            why = style.dim(style.label(dotted(preview.summary, ask.reason)))
            shown = blocks.body(preview, width) if preview.body else []
            return style.hang("", [why], width) + shown

        choices = list(_answers(ask).values())
        if preview.kind == "markdown":  # which the transcript has printed in full
            menu = Menu(f"{_who(ask)}Go ahead with this plan?", choices, unbidden=True)
        else:
            is_command = preview.kind == "command"
            subject = "" if is_command else self._current.transcript.shorten(ask.subject)
            call = f"{ask.tool} {subject}".strip()
            menu = Menu(f"{_who(ask)}Allow {call}?", choices, body, unbidden=True)
        menu.hint = menu.hint.replace("cancels", "rejects")
        return menu

    async def _question(self, ask: r.QuestionAsked) -> None:
        session = self._current.session
        answers: list[str] = []
        for number, question in enumerate(ask.questions, 1):
            progress = f"({number}/{len(ask.questions)}) " if len(ask.questions) > 1 else ""
            answer = await self._answer(question, _who(ask) + progress, unbidden=number == 1)
            if answer is None:
                answers.clear()
                break
            answers.append(answer)
        await session.answer(ask.id, answers or None)

    async def _answer(self, question: r.Question, prefix: str, unbidden: bool) -> str | None:
        title = prefix + question.question
        options = question.options
        if not options:
            return await self._dialogs.enter(title, unbidden=unbidden)
        choices = [(each.label, each.description) for each in options] + [("Something else…", "")]
        while True:
            menu = Menu(title, choices, several=question.multi_select, unbidden=unbidden)
            if not await self._dialogs.show(menu):
                return None
            picked = sorted(menu.ticked) or [menu.selected]
            own = await self._dialogs.enter(title) if len(options) in picked else ""
            labels = [options[n].label for n in picked if n < len(options)]
            if own is not None and (answer := ", ".join(filter(None, [*labels, own]))):
                return answer


def _answers(ask: r.ApprovalAsked) -> dict[Answer, Choice]:
    rules = ", ".join(ask.rules)
    answers: dict[Answer, Choice] = {"once": ("Yes", "")}
    if ask.offers_edits:
        answers["edits"] = ("Yes, and all edits in this workspace", "for this session")
        if rules:  # an edit, not a plan
            answers["always_edits"] = ("Yes, always in this project", "all edits, in every session")
    elif rules:
        answers["session"] = ("Yes, for this session", rules)
        answers["always"] = ("Yes, always in this project", "")
    answers["no"] = ("No", "ends the turn")
    answers["instead"] = ("No, and say what to do instead", "")
    if rules and not ask.offers_edits:  # an edit's rule names a path in this project
        # It comes last, so that No has the same digit as for an edit.
        answers["everywhere"] = ("Yes, always and everywhere", "saved to config.toml")
    return answers


def _who(ask: r.ApprovalAsked | r.QuestionAsked) -> str:
    return "" if ask.agent == r.MAIN else f"[{ask.agent}] "
