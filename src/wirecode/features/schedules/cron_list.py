"""CronList: what is scheduled in this session and its folder."""

from msgspec import Struct

from wirecode.core.actions import Action
from wirecode.engine.feature import session_of
from wirecode.features.schedules import manage, wording
from wirecode.features.schedules.store import Store
from wirecode.tools.base import Context, Output

DESCRIPTION = "List the scheduled prompts of this session and its folder."


class Args(Struct):
    pass


async def resolve(args: Args, context: Context) -> Action:
    return Action()


async def run(args: Args, context: Context) -> Output:
    session = session_of(context)
    found, _ = manage.near(Store(session.workspace.home), session.id, session.workspace.local_cwd)
    now = session.unattended().clock.now()
    listed = ["\n".join(wording.details(each, now)) for each in found if each.due is not None]
    return Output("\n---\n".join([f"cron_jobs: {len(listed)}", *listed]))
