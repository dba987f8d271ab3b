"""CronDelete: remove a schedule of this session or its folder."""

from msgspec import Struct

from wirecode.core.actions import Action, Display
from wirecode.engine.feature import session_of
from wirecode.features.schedules import manage
from wirecode.features.schedules.store import Schedule, Store
from wirecode.tools.base import Context, Output, ToolError

DESCRIPTION = "Remove a scheduled prompt, by the id from CronCreate or CronList."


class Args(Struct):
    id: str


def _find(args: Args, context: Context) -> tuple[Store, Schedule | None]:
    session = session_of(context)
    store = Store(session.workspace.home)
    found, _ = manage.near(store, session.id, session.workspace.local_cwd)
    return store, next((each for each in found if each.id == args.id.strip().lower()), None)


def _unknown(args: Args) -> str:
    return f'There is no schedule "{args.id}" here. CronList has the ids.'


async def resolve(args: Args, context: Context) -> Action:
    _, schedule = _find(args, context)
    if schedule is None:
        return Action(subject=args.id, external=True, problem=_unknown(args))
    return Action(subject=schedule.id, external=True, preview=Display(body=schedule.prompt))


async def run(args: Args, context: Context) -> Output:
    store, schedule = _find(args, context)
    if schedule is None:
        raise ToolError(_unknown(args))
    return Output(manage.remove(store, schedule.id))
