"""Text that tries to be a tool call, in shapes too loose to run. Pure."""

import re
from collections.abc import Callable, Sequence
from itertools import islice

from wirecode.llm import markup
from wirecode.llm.messages import ToolSpec

MOST_NAMES = 200  # of one shape; each is looked up among the tools

_NAME = markup.NAME
_TAGGED = (
    rf"<tool_call>\s*(?:[{{\[]|<function|{_NAME}\s*[<{{(])|<function={_NAME}>"
    rf"|<{markup.NAMESPACE}invoke name=|\[TOOL_CALLS\]\s*(?:\[|[\w.-]+[\[{{])"
    r"|<[|｜][^<>\s]{0,30}(?i:tool.call)[^<>\s]{0,30}>|<start_function_call>|<tool_code>"
    r"|\bto=functions\.[\w.-]+\s*(?:<\||json)"
    r"|(?m:^(?:\*\*\* Begin Patch|```tool_code|\**Action Input\**:))"
)
_ELEMENT = rf"<({_NAME})>\s*<\w+>"
_CODE = rf'(?m)^(?:print\()?\[?({_NAME})(?:\(|[( ]?\{{")(\w+)[="]'
_KEY = r"""["'](\w{1,80})["']\s*:"""
_NAMED = rf"""["']({"|".join(markup.NAME_KEYS)})["']\s*:\s*["']({_NAME})["']"""
_ONLY_DATA = r"(?s)(?:```\w*\s*)?[\[{<](?:.*[\]}>]\s*```|(?!.*```).*)"


def is_tagged(text: str) -> bool:
    """Whether a call in some model's own markup begins anywhere in `text`, whole or not."""
    return re.search(_TAGGED, text) is not None


def is_alone(text: str) -> bool:
    """Whether `text` begins as an object, a list or an element, with no words around a fence."""
    return re.fullmatch(_ONLY_DATA, text) is not None


def names_a_tool(text: str, tools: Sequence[ToolSpec], is_tool: Callable[[str], bool]) -> bool:
    """Whether an element, an object or a line of code in `text` calls one of `tools`."""
    parameters = {tool.name: tool.parameters.get("properties", {}) for tool in tools}
    alone = is_alone(text)

    def counts(name: str) -> bool:
        # Aliases such as `view` and `task` are also ordinary words in an answer's XML or JSON.
        return name in parameters or ((alone or "_" in name) and is_tool(name))

    if any(counts(element[1]) for element in _first(_ELEMENT, text)):
        return True
    for code in _first(_CODE, text):
        name, keyword = code.groups()
        known = parameters.get(name.rpartition(".")[2], {})
        if keyword in known or keyword.rpartition("_")[2] in known:  # `file_path` for `path`
            return True
        if code.start() == 0 and is_tool(name):
            return True
    keys = set(re.findall(_KEY, text))
    if {"description", "parameters"} <= keys:  # a tool's definition
        return False
    required = [key for tool in tools for key in tool.parameters.get("required", ())]
    has_arguments = not keys.isdisjoint([*markup.ARGUMENT_KEYS, *required])
    return any(
        (has_arguments or named[1].startswith("tool")) and counts(named[2])
        for named in _first(_NAMED, text)
    )


def _first(pattern: str, text: str) -> list[re.Match[str]]:
    return list(islice(re.finditer(pattern, text), MOST_NAMES))
