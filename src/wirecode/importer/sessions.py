"""One stored Kimi Code session into one of ours, which appears whole or not at all."""

import heapq
import json
import os
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from wirecode.config.files import read_whole
from wirecode.core import records as r
from wirecode.core.text import one_line, to_json
from wirecode.host import files
from wirecode.importer import content, protocols
from wirecode.importer.report import ImportReport
from wirecode.importer.transcript import Transcript
from wirecode.journal import catalog, layout, reader
from wirecode.journal.files import make_folder, store_blob, write_private
from wirecode.llm.messages import Json

MAIN_LOG = "agents/main/wire.jsonl"
MAX_LOG_BYTES = 1 << 30
MAX_METADATA_BYTES = 64 << 20  # the index, or a session's state
# What reading a record of the wrong shape raises.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


def indexed_cwds(source: Path) -> dict[str, str]:
    """Each session's folder by its id. Early versions keep it nowhere else but in the log."""
    cwds = {}
    with suppress(OSError):
        for line in read_whole(source / "session_index.jsonl", MAX_METADATA_BYTES).splitlines():
            with suppress(*MALFORMED):
                entry = json.loads(line)
                cwds[entry["sessionId"]] = entry["workDir"]
    return cwds


def import_session(folder: Path, home: Path, cwd: str, report: ImportReport) -> Path:
    """Returns where the session now is. `cwd` is what the index says, if anything."""
    blobs: dict[str, bytes] = {}
    main = _read(folder / MAIN_LOG, blobs, report)
    logs = sorted(set(folder.glob("agents/*/wire.jsonl")) - {folder / MAIN_LOG})
    agents = {r.MAIN: main} | {log.parent.name: _read(log, blobs, report) for log in logs}
    try:
        state = dict(json.loads(read_whole(folder / "state.json", MAX_METADATA_BYTES)))
    except (OSError, *MALFORMED):
        state = {}
        report.notes.append(f"{folder}/state.json cannot be read; the logs were used alone.")
    cwd = state.get("cwd") or cwd or main.cwd
    if not (cwd and isinstance(cwd, str)):
        raise ValueError("nothing says which folder it worked in")
    began = main.records[0].time if main.records else main.time
    opening = [
        r.ConfigUpdate(cwd=cwd, profile=main.profile or None, time=began),
        r.SessionUpdate(state.get("title") or None, f"kimi:{folder}", time=began),
    ]
    children = [_child(agents, id, state) for id in agents if id != r.MAIN]
    lines = _numbered([[*opening, *main.records], *children], began)
    target = Path(catalog.new_folder(str(home), cwd, folder.name))
    if not report.dry_run:
        _write(home, target, lines, blobs, max(agent.time for agent in agents.values()))
    report.taken["session"] += 1
    return target


def _read(path: Path, blobs: dict[str, bytes], report: ImportReport) -> Transcript:
    found = files.summarize(path.stat())
    files.require_regular(str(path), found)
    if found.size > MAX_LOG_BYTES:
        raise ValueError(f"{path} is larger than the limit of 1 GiB")
    parts = partial(content.convert, folder=path.parent, blobs=blobs)
    transcript = Transcript(path.parent.name, parts)
    version = protocols.UNMARKED
    damaged = []
    with open(path, "rb") as file:
        for number, line in enumerate(file, 1):
            try:
                record = json.loads(line)
                if record["type"] == "metadata":
                    version = str(record["protocol_version"])
                transcript.feed(protocols.upgrade(record, version))
            except MALFORMED:
                if line.strip():
                    damaged.append(str(number))
    try:
        transcript.end_turn()
    except MALFORMED:
        raise ValueError(f"{path}: its last step is damaged") from None
    if damaged:
        problem = f"{path}: line {one_line(', '.join(damaged), 60)} is damaged"
        if transcript.agent == r.MAIN and not transcript.records:
            raise ValueError(f"{problem}, and no conversation is left")
        report.notes.append(f"{problem} or unfinished; the rest was read.")
    if version not in (*protocols.STEPS, protocols.NEWEST):
        report.notes.append(f"{path}: protocol {version} is unknown; read as {protocols.NEWEST}.")
    return transcript


def _child(agents: dict[str, Transcript], id: str, state: Json) -> list[r.Record]:
    """A subagent's records, between the two in the main log that frame them."""
    child = agents[id]
    parent = r.MAIN
    call_id = ""
    description = ""
    with suppress(*MALFORMED):
        parent = agents[state["agents"][id]["parentAgentId"]].agent
    for name, agent in agents.items():
        if call := agent.delegated.get(id):
            parent = name
            call_id = call.id
            with suppress(ValueError):
                description = str(call.parse().get("description", ""))
    began = child.records[0].time if child.records else child.time
    profile = child.profile or "coder"
    return [
        r.AgentSpawned(id, parent, call_id, profile, description, time=began),
        *child.records,
        r.AgentFinished(id, child.status, time=child.records[-1].time if child.records else began),
    ]


def _numbered(streams: list[list[r.Record]], began: int) -> dict[str, list[bytes]]:
    """Each agent's lines, with one `seq` that runs through all of them in order of time."""
    lines = defaultdict[str, list[bytes]](lambda: [layout.header()])
    renumbered: dict[tuple[str, int], int] = {}
    merged = heapq.merge(*streams, key=lambda record: max(record.time, began))
    for seq, record in enumerate(merged, 1):
        renumbered[record.agent, record.seq] = seq
        record.seq = seq
        if isinstance(record, r.Rewind) and record.to:
            record.to = renumbered[record.agent, record.to]
        if isinstance(record, r.CompactionComplete):
            record.keep_from = renumbered[record.agent, record.keep_from]
        line = to_json(record)
        reader.decode(line)  # a field of the wrong type fails here, not when the session is opened
        lines[record.agent].append(line + b"\n")
    return lines


def _write(
    home: Path, target: Path, lines: dict[str, list[bytes]], blobs: dict[str, bytes], time: int
) -> None:
    make_folder(str(target.parent))
    with TemporaryDirectory(prefix=".import-", dir=home) as scratch:
        draft = f"{scratch}/session"
        for agent, written in lines.items():
            path = reader.Log(draft, agent).path
            make_folder(os.path.dirname(path))
            write_private(path, b"".join(written))
            # The latest session is the one whose log changed last, and an import is not work.
            os.utime(path, (time / 1000, time / 1000))
        for data in blobs.values():
            store_blob(draft, data)
        os.rename(draft, target)
