"""What a user agrees to: all that a plugin would run or reach without passing the gate."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Mapping
from typing import Any

from wirecode.config.files import line
from wirecode.config.skills import Skill
from wirecode.plugins.files import is_inside
from wirecode.plugins.plugin import Plugin

# Anything else in a server's entry is shown, since it may change what runs or what is sent.
_HARMLESS = ("type", "transport", "description", "title", "note")


def commands(plugin: Plugin) -> list[str]:
    lines = []
    for hook in plugin.hooks:
        event = f"{hook.event}({hook.matcher})" if hook.matcher else hook.event
        lines.append(f"hook {event}: {hook.command}{_with(hook.env)}")
    lines += [f"server {name}: {_server(entry)}" for name, entry in plugin.servers.items()]
    return [line(each) for each in lines]


def allowances(plugin: Plugin, skills: Mapping[str, Skill]) -> list[str]:
    """What its skills let pass unasked when the user types them."""
    texts = [skill.allowance for skill in skills.values() if skill.allowed]
    return [line(text.replace(plugin.root, "${CLAUDE_PLUGIN_ROOT}")) for text in texts]


def scripts(plugin: Plugin) -> dict[str, str]:
    """A digest of each of the plugin's own files that those commands name."""
    digests = {}
    for word in re.findall(r"[\w./@+-]+", "\n".join(commands(plugin))):
        relative = os.path.normpath(word.split("PLUGIN_ROOT")[-1].lstrip("/"))
        path = os.path.join(plugin.root, relative)
        if os.path.isfile(path) and is_inside(plugin.root, path):
            with open(path, "rb") as file:
                digests[relative] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def _server(entry: dict[str, Any]) -> str:
    rest = {key: value for key, value in entry.items() if value and key not in _HARMLESS}
    if "command" in rest:
        words = [rest.pop("command")]
        if isinstance(rest.get("args"), list):
            words += rest.pop("args")
        text = shlex.join(map(str, words))
    else:
        text = str(rest.pop("url"))
    return text + _with(rest)


def _with(settings: dict[str, Any]) -> str:
    return f" with {json.dumps(settings, ensure_ascii=False, sort_keys=True)}" if settings else ""
