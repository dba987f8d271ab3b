"""AgentSwarm: give each item of a list to a subagent, and gather what they report."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, to_builtins

from wirecode.core.actions import Action, Display, Use
from wirecode.core.text import counted, one_line
from wirecode.features.swarm import TOOL, checks, results
from wirecode.features.swarm.merging import settle
from wirecode.llm import prices
from wirecode.llm.messages import Usage
from wirecode.tools.agent import profile_meant
from wirecode.tools.base import Context, Output, ToolError
from wirecode.tools.ports import Assignment, TeamBudget

PLACEHOLDER = "{{item}}"
MOST_CHILDREN = 128
LONGEST_PROMPTS = 10_000_000  # characters, of all children together
DESCRIPTION = (
    f"Run one subagent for each of 2 to {MOST_CHILDREN} items, side by side, and wait for all. "
    "Without fork, none sees this conversation, so the template must say all that it needs."
)
REJOINS = True


class Args(Struct):
    description: Annotated[str, Meta(description="A few words for the user")]
    prompt_template: Annotated[str, Meta(description="Each item replaces {{item}}")] = ""
    items: list[str] = []
    subagent_type: str = "coder"
    resume_agent_ids: Annotated[
        dict[str, str], Meta(description="Earlier agent_ids to continue, each with its prompt")
    ] = {}
    model: Annotated[str, Meta(description="An alias from the user's config")] = ""
    fork: Annotated[bool, Meta(description="Each is told this conversation first")] = False
    isolation: Annotated[
        Literal["worktree"] | None,
        Meta(description="Each works in a copy of the files, which is merged when it completes"),
    ] = None
    check: Annotated[
        str, Meta(description="A command that each one's work must pass. It may have {{item}}")
    ] = ""
    max_cost: Annotated[float, Meta(ge=0, description="Dollars, for all together")] = 0
    max_tokens: Annotated[int, Meta(ge=0, description="For all together")] = 0


async def resolve(args: Args, context: Context) -> Action:
    if not context.state.has_tool("Agent"):
        raise ToolError(f"{TOOL} starts subagents, which this agent may not do.")
    if args.model and args.model not in context.config.models:
        known = ", ".join(context.config.models) or "none"
        raise ToolError(f'There is no model "{one_line(args.model, 80)}" (models: {known}).')
    if args.max_cost and (alias := _unpriced(args, context)):
        raise ToolError(f"{alias} has no known price, so use max_tokens, not max_cost.")
    tasks = _assignments(args, context)
    commands = list(dict.fromkeys(task.check for task in tasks if task.check))
    own = Use(TOOL, to_builtins(args), also=("Agent",))
    about = f"The check for {counted(len(tasks), 'subagent')}"
    return Action(
        subject=profile_meant(args.subagent_type, context).lower(),
        uses=(own, *(Use("Bash", {"command": command}) for command in commands)),
        command=checks.as_one(commands),
        exclusive=True,
        waits=True,
        preview=Display("command", about, "\n".join(commands)) if commands else None,
    )


async def run(args: Args, context: Context) -> Output:
    tasks = _assignments(args, context)
    team = await context.services.assemble(tasks)
    budget = TeamBudget(cost=args.max_cost, tokens=args.max_tokens)
    children = []
    for _ in tasks:
        report = await team.next_report(budget)
        child = results.MemberResult(report, await settle(report, context))
        if child.merge:  # which the model must hear of even if the call is interrupted
            context.progress(f"{report.id}: {child.merge.text}\n")
        children.append(child)
    children.sort(key=lambda each: each.report.assignment.part)
    return await results.output(children, resumed=len(args.resume_agent_ids), context=context)


def example(subject: str) -> dict[str, object]:
    items = {"prompt_template": PLACEHOLDER, "items": ["one", "two"]}
    return {"description": "anything", "subagent_type": subject, **items}


def _unpriced(args: Args, context: Context) -> str | None:
    """The children's model, unless its price is known before they start."""
    model = context.state.model
    if model and args.model in ("", model.alias):
        return model.alias if prices.price(model, Usage(1, 1)) is None else None
    return None if context.config.models[args.model].price else args.model


def _assignments(args: Args, context: Context) -> list[Assignment]:
    items = [item.strip() for item in args.items]
    if problem := _problem(args, items):
        raise ToolError(problem)

    def assignment(number: int, item: str, prompt: str, check: str, id: str | None) -> Assignment:
        return Assignment(
            prompt=prompt,
            description=one_line(f"{args.description} #{number} {item}", 200),
            profile=profile_meant(args.subagent_type, context),
            resume=id,
            background=False,
            isolated=args.isolation is not None,
            resume_hint=lambda id: f"{id} ({one_line(item, 80)}) can go on by resume_agent_ids.",
            part=number,
            item=item,
            check=check,
            model=args.model,
            forks=args.fork,
        )

    tasks: list[Assignment] = []
    for id, prompt in args.resume_agent_ids.items():
        if (earlier := context.state.assignment(id)) is None:
            raise ToolError(f'There is no subagent "{one_line(id, 80)}".')
        check = checks.filled(args.check, earlier.item) or earlier.check
        tasks.append(assignment(len(tasks) + 1, earlier.item, prompt, check, id))
    for item in items:
        prompt = args.prompt_template.replace(PLACEHOLDER, item)
        check = checks.filled(args.check, item)
        tasks.append(assignment(len(tasks) + 1, item, prompt, check, None))
    return tasks


def _problem(args: Args, items: list[str]) -> str | None:
    template = args.prompt_template
    count = len(items) + len(args.resume_agent_ids)
    if count > MOST_CHILDREN:
        return f"A swarm takes up to {MOST_CHILDREN} subagents, not {count:,}."
    if len(items) < 2 and not args.resume_agent_ids:
        return "A swarm needs at least 2 items. For one task, call Agent."
    if items and PLACEHOLDER not in template:
        return f"prompt_template needs {PLACEHOLDER}, where each item goes."
    if not all(items) or not all(map(str.strip, args.resume_agent_ids.values())):
        return "No item and no prompt may be empty."
    if repeated := [item for item in items if items.count(item) > 1]:
        return f'The item "{one_line(repeated[0], 80)}" is there twice.'
    copies = template.count(PLACEHOLDER) + args.check.count(PLACEHOLDER)
    if sum(len(template) + copies * len(item) for item in items) > LONGEST_PROMPTS:
        return f"The prompts may have {LONGEST_PROMPTS:,} characters in all."
    return None
