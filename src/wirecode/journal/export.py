"""A session as one file: Markdown, a web page that loads nothing, or a zip of its logs."""

import base64
import io
import json
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from pathlib import Path
from textwrap import indent
from typing import Literal

from markdown_it import MarkdownIt
from msgspec import Struct

from wirecode.core import emphasis
from wirecode.core import items as i
from wirecode.core.logic import Features
from wirecode.core.records import MAIN
from wirecode.core.text import one_line, printable
from wirecode.core.transcript import Transcript
from wirecode.core.views import ExportFormat
from wirecode.journal import reader
from wirecode.journal.files import load_blob
from wirecode.llm.messages import Media, ToolCall

_HEAD = """<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<style>
:root { color-scheme: light dark; font: 15px/1.55 system-ui, sans-serif }
body { max-width: 52rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem; line-height: 1.25 } h2, h3 { font-size: 1.15rem } img { max-width: 100% }
.prompt { margin-top: 1.6rem; padding: .7rem 1rem; border-radius: 8px; background: #77f2 }
pre { margin: .4rem 0; padding: .6rem .8rem; border-radius: 8px; background: #8881 }
pre, .prompt { white-space: pre-wrap } .prompt { border-left: 3px solid #77f }
pre, code, .call, .failed, .unfinished { font: 13px/1.55 ui-monospace, monospace }
details { margin: .2rem 0; padding-left: .7rem; border-left: 2px solid #8885 }
.call { border-color: #2a8 } .failed { border-color: #e45 } summary { cursor: pointer }
.about, .end, .aside > summary { color: color-mix(in srgb, currentColor 65%, transparent) }
.about, .end, .aside > summary { font-size: 13px } .end { border-bottom: 1px solid #8884 }
.unfinished { border-color: #d90 } .failed > summary, .failure { color: light-dark(#b22, #f99) }
.failure { padding: .5rem .8rem; border-radius: 8px; background: #e442 }
.agent { margin: .6rem 0; border-color: #77f } .agent > summary { font-weight: 600 }
ins, del { display: inline-block; width: 100%; text-decoration: none; background: #2a53 }
del { background: #e443 } table { display: block; overflow: auto; border-collapse: collapse }
td, th { border: 1px solid #8886; padding: .2rem .6rem; overflow-wrap: normal }
</style>
"""
# This preset escapes HTML.
_RENDERER = MarkdownIt("js-default").disable("image").use(emphasis.as_meant)
_STATES = {
    "failed": "failed",
    "waiting": "has not run",
    "asking": "waits for approval",
    "running": "running, no result yet",
}
_COLOUR_CODE = r"\x1b\[[\d;]*[mK]"
_DIFF_LINE = r"(?m)^--- .*\n\+\+\+ .*(?=\n@@)|^(?P<ins>\+.*)|^(?P<del>-.*)"


def export(folder: str, format: ExportFormat, features: Features) -> bytes:
    if format == "zip":
        return _archive(folder)
    chapters = _chapters(folder, features)
    text = _html(folder, chapters) if format == "html" else _markdown(chapters)
    return f"{printable(text)}\n".encode()


# ---- What is shown


class _Block(Struct):
    """An item, or a part of one, as both the Markdown and the page lay it out."""

    kind: Literal["prompt", "reply", "call", "failed", "unfinished", "aside", "end", "failure"]
    title: str
    text: str = ""
    media: tuple[Media, ...] = ()
    arguments: str = ""  # of a call, whose `text` is its result
    diff: str = ""


class _Chapter(Struct):
    title: str
    blocks: list[_Block] = []


def _chapters(folder: str, features: Features) -> list[_Chapter]:
    """The main conversation, then each subagent's, without what was undone."""
    transcript = Transcript(features, reader.merged(folder))
    title = one_line(transcript.states[MAIN].ledger.title) or os.path.basename(folder)
    chapters = {MAIN: _Chapter(title)}
    for item in transcript.items():
        if item.undone or item.agent not in chapters:
            continue
        if isinstance(item, i.Subagent):
            title = one_line(f"Subagent {item.agent_id}: {item.description}")
            chapters.setdefault(item.agent_id, _Chapter(title))
        chapters[item.agent].blocks += _blocks(item)
    return [chapter for agent, chapter in chapters.items() if chapter.blocks or agent == MAIN]


def _blocks(item: i.AnyItem) -> Iterator[_Block]:
    match item:
        case i.Prompt(text, origin, attached, media):
            yield _Block("prompt", origin.title(), text, media=media)
            for attachment in attached:
                yield _Block("aside", "Attached", attachment)
        case i.Reply("done", text, thinking, media):
            if thinking:
                yield _Block("aside", "Thinking", thinking)
            if text.strip() or media:
                yield _Block("reply", "Assistant", text, media=media)
        case i.Call(name=name, headline=headline, display=display):
            block = _run(f"{name} {headline}", item)
            block.arguments = _readable(item.arguments)
            block.media = item.media
            if item.state == "done" and display and display.kind == "diff":
                block.diff = display.body
            yield block
        case i.Shell(command=command):
            yield _run(f"! {command}", item)
        case i.Aside(text, origin) if text.strip():
            yield _Block("aside", f"Notice ({origin})", text)
        case i.Notice(text=text, title=title):
            yield _Block("aside", one_line(title) or "Notice", text)
        case i.Compaction("done", summary):
            yield _Block("aside", "Summary of the above", summary)
        case i.TurnEnd(status, error, reason):
            title = f"Turn {item.turn} {status}"
            why = " ".join((error.message if error else reason).split())
            kind: Literal["end", "failure"] = "failure" if status == "failed" else "end"
            yield _Block(kind, f"{title}: {why}" if why else title)


def _run(title: str, item: i.Call | i.Shell) -> _Block:
    title = one_line(title, 120)
    output = re.sub(_COLOUR_CODE, "", item.output)
    if item.state == "done":
        return _Block("call", title, output)
    kind: Literal["failed", "unfinished"] = "failed" if item.state == "failed" else "unfinished"
    return _Block(kind, f"{title} ({_STATES[item.state]})", output)


def _readable(arguments: str) -> str:
    """Each by its name, with texts as they were meant and not as JSON escapes them."""
    try:
        given = ToolCall(id="", name="", arguments=arguments).parse()
    except ValueError:
        return arguments
    lines = []
    for name, value in given.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
        lines.append(f"{name}:\n{indent(text, '  ')}" if "\n" in text else f"{name}: {text}")
    return "\n".join(lines)


# ---- Markdown


def _markdown(chapters: list[_Chapter]) -> str:
    paragraphs = []
    for chapter in chapters:
        paragraphs.append(f"# {_literal(chapter.title)}")
        for block in chapter.blocks:
            paragraphs += _paragraphs(block)
    return "\n\n".join(filter(None, paragraphs))


def _paragraphs(block: _Block) -> Iterator[str]:
    title = _literal(block.title)
    yield f"## {title}" if block.kind in ("prompt", "reply") else f"**{title}**"
    yield _fenced(block.arguments)
    yield block.text if block.kind == "reply" else _fenced(block.text)
    yield _fenced(block.diff, "diff")
    for media in block.media:
        yield _literal(f"[{media.mime}]")


def _literal(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~]", r"\\\g<0>", text)


def _fenced(text: str, language: str = "") -> str:
    if not text:
        return ""
    fence = "`" + max(re.findall("``+", text), key=len, default="``")
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


# ---- The page


def _html(folder: str, chapters: list[_Chapter]) -> str:
    main, *children = chapters
    title = escape(main.title)
    parts = [
        _HEAD,
        f"<title>{title}</title><h1>{title}</h1>",
        f'<p class="about">Wirecode session {escape(os.path.basename(folder))}</p>',
    ]
    parts += [_element(folder, block) for block in main.blocks]
    for child in children:
        body = "\n".join(_element(folder, block) for block in child.blocks)
        parts.append(_details("agent", child.title, body))
    return "\n".join(parts)


def _element(folder: str, block: _Block) -> str:
    images = "".join(_image(folder, media) for media in block.media)
    match block.kind:
        case "prompt":
            return f'<p class="prompt">{escape(block.text)}</p>{images}'
        case "reply":
            return f"{_RENDERER.render(block.text)}{images}"
        case "end" | "failure":
            return f'<p class="{block.kind}">{escape(block.title)}</p>'
    diff = re.sub(_DIFF_LINE, _marked, escape(block.diff))
    texts = (diff, escape(block.arguments), escape(block.text))
    body = "".join(f"<pre>{text}</pre>" for text in texts if text)
    return _details(block.kind, block.title, body + images)


def _marked(line: re.Match[str]) -> str:
    tag = line.lastgroup
    return f"<{tag}>{line[0]}</{tag}>" if tag else line[0]


def _details(kind: str, title: str, body: str) -> str:
    return f'<details class="{kind}"><summary>{escape(title)}</summary>{body}</details>'


def _image(folder: str, media: Media) -> str:
    data = ""
    mime = escape(media.mime)
    if mime.startswith("image/"):
        with suppress(OSError):
            data = base64.b64encode(load_blob(folder, media.blob)).decode()
    return f'<img alt="[{mime}]" src="data:{mime};base64,{data}">'


# ---- The zip


def _archive(folder: str) -> bytes:
    """The session's folder as it is stored, so it can be unpacked in another home."""
    buffer = io.BytesIO()
    root = Path(folder)
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zipped:
        for path in sorted(root.glob("*/**/*")):  # at the top are only the lock and a cache
            zipped.write(path, path.relative_to(root.parent))
    return buffer.getvalue()
