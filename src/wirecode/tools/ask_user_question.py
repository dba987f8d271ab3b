"""AskUserQuestion: let the user choose."""

from typing import Annotated

from msgspec import Meta, Struct

from wirecode.core.actions import Action
from wirecode.core.records import Question
from wirecode.tools.base import Context, Output
from wirecode.tools.builtin import NO_ANSWER

DESCRIPTION = (
    "Ask the user 1 to 4 questions, each with 2 to 4 options, when a choice is really theirs. "
    "They may also answer in their own words."
)
REJOINS = True


class Args(Struct):
    questions: Annotated[list[Question], Meta(min_length=1, max_length=4)]


async def resolve(args: Args, context: Context) -> Action:
    return Action()


async def run(args: Args, context: Context) -> Output:
    answers = await context.ask(args.questions)
    if answers is None:
        return Output(NO_ANSWER)
    pairs = zip(args.questions, answers, strict=True)
    return Output("\n".join(f"{asked.question}\nAnswer: {answer}" for asked, answer in pairs))
