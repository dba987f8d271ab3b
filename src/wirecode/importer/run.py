"""The whole import. It only reads Kimi Code's folder, and only adds to ours."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from wirecode.core.errors import WirecodeError
from wirecode.importer.report import Report


def default_source(env: Mapping[str, str]) -> str:
    return env.get("KIMI_CODE_HOME") or f"{env.get('HOME') or Path.home()}/.kimi-code"


def import_kimi(
    source: str,
    home: str,
    *,
    dry_run: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    from wirecode.importer import plugins, sessions, settings

    theirs = Path(source).absolute()
    ours = Path(home)
    report = Report(dry_run)
    names = (
        "config.toml",
        "mcp.json",
        "sessions",
        "plugins",
        *settings.COPIED,
        *settings.LEFT_BEHIND,
    )
    if not any((theirs / name).exists() for name in names):
        problem = "holds nothing of Kimi Code's" if theirs.is_dir() else "is not a folder"
        raise WirecodeError("IMPORT", f"{source} {problem}; name one such as ~/.kimi-code.")
    if ours.resolve().is_relative_to(theirs.resolve()):
        raise WirecodeError("IMPORT", f"{home} is within {source}; set another WIRECODE_HOME.")
    settings.import_settings(theirs, ours, report)
    plugins.import_plugins(theirs, ours, report)
    folders = sorted(filter(Path.is_dir, theirs.glob("sessions/[!.]*/[!.]*")))
    known = {path.name: path for path in ours.glob("sessions/*/*")}
    cwds = sessions.indexed_cwds(theirs)
    for done, folder in enumerate(folders):
        progress(done, len(folders))
        with report.attempt(str(folder)):
            if copy := known.get(folder.name):
                report.present["session"] += 1
                if os.path.getmtime(folder / sessions.MAIN_LOG) > os.path.getmtime(copy / "agents"):
                    note = "changed in Kimi Code after its import; the copy here stays as it is"
                    report.notes.append(f"{folder.name} {note}.")
            else:
                cwd = cwds.get(folder.name, "")
                known[folder.name] = sessions.import_session(folder, ours, cwd, report)
    progress(len(folders), len(folders))
    return report
