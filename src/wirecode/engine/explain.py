"""What the gate would decide about a call, without making it."""

import os

from wirecode.core.actions import Action, Use
from wirecode.core.errors import WirecodeError
from wirecode.core.views import Judgement, Options
from wirecode.engine.workspace import Workspace
from wirecode.host.paths import expand_home
from wirecode.tools import slips, table, web
from wirecode.tools.table import BUILTIN


async def explain(workspace: Workspace, tool: str, argument: str, options: Options) -> Judgement:
    cwd, host = workspace.cwd, workspace.host
    tool = slips.meant(tool, {name: table.load(name) for name in BUILTIN}) or tool
    path = await host.realpath(os.path.join(cwd, expand_home(argument, host.home)))
    match tool:
        case "Bash":
            action = Action(tool=tool, subject=argument, command=argument, cwd=cwd)
        case "Read" | "ReadMediaFile":
            action = Action(tool=tool, subject=path, reads=(path,))
        case "Write" | "Edit":
            action = Action(tool=tool, subject=path, writes=(path,))
        case "apply_patch" | "MultiEdit":
            use = Use("Edit", {"path": argument}, also=(tool,))
            action = Action(tool="Edit", uses=(use,), subject=path, writes=(path,))
        case "LS":
            action = Action(tool="Glob", subject="*", reads=(path,))
        case "Grep" | "Glob":
            action = Action(tool=tool, subject=argument, reads=(cwd,))
        case "FetchURL":
            private = any(map(web.is_private, await web.addresses(web.hostname(argument))))
            caution = "it is on this machine or a private network" if private else ""
            action = Action(tool=tool, subject=argument, network=True, caution=caution)
        case _ if tool in BUILTIN:
            action = Action(tool=tool, subject=argument, network=tool == "WebSearch")
        case _ if tool.startswith("mcp__"):
            action = Action(tool=tool, external=True)
        case _:
            raise WirecodeError("INVALID", f'There is no tool "{tool}" ({", ".join(BUILTIN)}).')
    roots = [cwd, *[await workspace.real_folder(folder) for folder in options.add_dirs]]
    sandbox = options.sandbox or workspace.config.sandbox.enabled
    site = await workspace.site(cwd, roots, f"{workspace.home}/output", sandbox)
    mode = options.mode or workspace.config.default_permission_mode or "manual"
    read_only = "plan mode is on" if options.plan else ""
    verdict = await site.policy.judge(action, mode, read_only=read_only)
    return Judgement(verdict.decision, verdict.reason, mode, flag=verdict.flag)
