"""The whole import. It only reads the other agent's folder, and only adds to ours."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from wirecode.core.errors import WirecodeError
from wirecode.importer.report import ImportReport

FOLDER_VARIABLES = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}


def default_source(env: Mapping[str, str]) -> str:
    return env.get("KIMI_CODE_HOME") or f"{env.get('HOME') or Path.home()}/.kimi-code"


def import_kimi(
    source: str,
    home: str,
    *,
    dry_run: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ImportReport:
    from wirecode.importer import plugins, sessions, settings

    theirs = Path(source).absolute()
    ours = Path(home)
    report = ImportReport(dry_run)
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
    cwds: dict[str, str] = {}
    with report.attempt(str(theirs)):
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


def import_other(
    agent: str, source: str | None, home: str, env: Mapping[str, str], *, dry_run: bool = False
) -> ImportReport:
    """`agent` is "claude" or "codex", and `source` is by default where it keeps its files."""
    from wirecode.config.unused import import_mark
    from wirecode.importer.claude import import_claude
    from wirecode.importer.codex import import_codex
    from wirecode.journal.files import make_folder

    usual = Path(env.get("HOME") or Path.home(), f".{agent}")
    theirs = Path(source or env.get(FOLDER_VARIABLES[agent]) or usual).absolute()
    ours = Path(home)
    has_only_servers = agent == "claude" and theirs == usual and Path(f"{usual}.json").is_file()
    if not (theirs.is_dir() or has_only_servers):
        raise WirecodeError("IMPORT", f"{theirs} is not a folder; name one such as ~/.{agent}.")
    if ours.resolve().is_relative_to(theirs.resolve()):
        raise WirecodeError("IMPORT", f"{home} is within {theirs}; set another WIRECODE_HOME.")
    report = ImportReport(dry_run)
    if agent == "claude":
        import_claude(theirs, ours, report, is_read_in_place=theirs.resolve() == usual.resolve())
    else:
        import_codex(theirs, ours, report)
    if not (dry_run or report.failures):
        mark = Path(import_mark(home, agent))
        make_folder(str(mark.parent))
        mark.touch()
    return report
