"""The handlers for one client, by the name of their method, besides those in `essentials.py`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from functools import partial

from wirecode.core import records as r
from wirecode.engine.api.app import AppApi
from wirecode.engine.api.asks import AsksApi
from wirecode.engine.api.changes import ChangesApi
from wirecode.engine.api.checkouts import CloneApi, OutcomeApi
from wirecode.engine.api.commands.runner import CommandsApi
from wirecode.engine.api.commands.scope import CommandScope
from wirecode.engine.api.doctor import DoctorApi
from wirecode.engine.api.essentials import conversation_of, reports_of
from wirecode.engine.api.exports import ExportApi, StoredExportApi
from wirecode.engine.api.lending import LendingApi
from wirecode.engine.api.logins import LoginsApi
from wirecode.engine.api.served import handlers_of
from wirecode.engine.api.settings import SettingsApi
from wirecode.engine.api.stored import StoredApi
from wirecode.engine.api.undo import UndoApi
from wirecode.engine.api.work import WorkApi
from wirecode.engine.api.worktrees import WorktreesApi
from wirecode.engine.app.app import App
from wirecode.engine.feature import Feature, Handler
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.session.session import Session
from wirecode.journal import catalog


def app_handlers(
    app: App,
    cwd: str,
    env: Mapping[str, str],
    workspace: Callable[..., AbstractAsyncContextManager[Workspace]],
    closing: AsyncExitStack,
) -> dict[str, Handler]:
    """`closing` is left when the client goes."""

    def find(id: str) -> str:
        return catalog.find(app.home, cwd, id, app.logic)

    doctor = DoctorApi(app, cwd, env)
    closing.push_async_callback(doctor.close)
    logins = LoginsApi(app.home, env)
    closing.push_async_callback(logins.login_cancel)
    return handlers_of(
        doctor,
        logins,
        StoredExportApi(find, app.logic),
        StoredApi(home=app.home, cwd=cwd, find_folder=find, features=app.logic),
        CloneApi(workspace),
        WorktreesApi(lambda cwd: workspace(cwd=cwd)),
    )


def session_handlers(
    session: Session, attendance: Callable[[], r.Attendance], app: AppApi, cwd: str
) -> dict[str, Handler]:
    """`attendance` is what that client has offered to answer, and `cwd` is where it works."""
    session.start_idle_features()
    around = session.around
    conversation = conversation_of(session, attendance)
    settings = SettingsApi(
        session.main,
        agents=session.agents,
        workspace=around.workspace,
        models=around.models,
        targets=around.targets,
        audience=session.audience,
    )
    undo = UndoApi(
        rewinds=session.rewinds,
        past=session.log.main.past,
        lifecycle=session.lifecycle,
        order=session.queue.order,
    )
    work = WorkApi(session.workers.tasks, session.workers.commands, session.queue.order)
    exports = ExportApi(session.log.folder, around.logic)
    changes = ChangesApi(
        session.id,
        driver=session.main.driver,
        log=session.log,
        rewinds=session.rewinds,
        workspace=around.workspace,
        order=session.queue.order,
    )
    scope = CommandScope(
        cwd=cwd,
        now=around.clock.now,
        notice=session.feed.notice,
        ask_aside=partial(_ask_aside, session),
        reload=partial(_reload, session, app.features),
        workspace=around.workspace,
        library=around.library,
        app=app,
        changes=changes,
        conversation=conversation,
        exports=exports,
        logins=LoginsApi(around.workspace.home, around.workspace.env),
        reports=reports_of(session),
        settings=settings,
        undo=undo,
        work=work,
    )
    commands = CommandsApi(
        scope, library=around.library, runtimes=session.runtimes, attendance=attendance
    )
    asks = AsksApi(session.agents, session.main.ref.state, around.workspace)
    outcome = OutcomeApi(
        workspace=around.workspace,
        check=session.main.check,
        diff=session.rewinds.diff,
    )
    lending = LendingApi(
        clients=session.clients, user_tools=session.user_tools, buffers=session.buffers
    )
    handlers = handlers_of(outcome, lending, changes)
    handlers |= handlers_of(exports)
    for runtime in session.runtimes:
        handlers |= runtime.methods()
    return handlers | handlers_of(settings, undo, work, commands, asks)


async def _ask_aside(session: Session, question: str) -> str:
    from wirecode.engine.agent.aside import SideQuestions

    return await SideQuestions(session.main, session.log, session.around.models).ask(question)


async def _reload(session: Session, features: Sequence[Feature]) -> list[str]:
    from wirecode.engine.app.reloading import reload

    return await reload(session, features)
