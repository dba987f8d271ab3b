"""Reads from a refusal what to change in the request. Pure."""

import json
import re
from collections.abc import Sequence
from typing import Any

from wirecode.llm.errors import ProviderError
from wirecode.llm.lessons import Cap, Lesson, Omit, Rename, SetOption, Swap, places
from wirecode.llm.messages import Body, Json

SMALLEST_CAP = 1024  # less would cut nearly every reply short
_USUAL_CAPS = (32_000, 16_384, 8192, 4096)
_LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_THINKING = "generationConfig.thinkingConfig"


def _setting(word: str) -> str:
    """An everyday word, where it is written as the name of a field."""
    return rf"(?:(?<=['\"`.])|(?<=: )|(?<=support )|(?<=parameter )|(?<=field )){word}|{word}(?=:)"


# The fields that a request can do without, and how servers write them. Nothing else is ever left
# out: not the history or the tools, nor `store`, whose absence would let the server keep the text.
_CAPS = dict.fromkeys(
    (
        "max_tokens",
        "max_completion_tokens",
        "max_output_tokens",
        "generationConfig.maxOutputTokens",
    ),
    # A gateway passes on its upstream's complaint, with the upstream's name for the cap.
    "max(imum)?.?((new|completion|output).?)?tokens|(output|completion) tokens",
)
_EFFORTS = {
    "reasoning_effort": "(reasoning.?)?effort|think value|(?<=support )(thinking|reasoning)",
    "reasoning.effort": "(reasoning.?)?effort",
    "output_config.effort": "(output_config.)?effort",
    "thinking.effort": "(thinking.)?effort",
    f"{_THINKING}.thinkingLevel": "thinking.?level",
}
_OTHERS = {
    "stream_options": "stream_options|include_usage",
    "prompt_cache_key": "prompt_cache_key",
    "cache_control": "cache_control",
    "system.cache_control": "cache_control",
    "temperature": "temperature",
    "top_p": "top_p",
    "include": f"{_setting('include')}|encrypted.content",
    "reasoning.summary": f"reasoning.summar(y|ies)|{_setting('summary')}",
    "reasoning": _setting("reasoning"),
    "thinking.display": r"(thinking\.(adaptive\.)?)?display",
    "thinking.keep": rf"thinking\.keep|{_setting('keep')}",
    "thinking": _setting("thinking"),
    "output_config": "output_config",
    "generationConfig.temperature": "temperature",
    "generationConfig.topP": "top.?p",
    f"{_THINKING}.thinkingBudget": "thinking.?budget|budget",
    f"{_THINKING}.includeThoughts": "include.?thoughts",
    _THINKING: "thinking.?config|thinking(?= is not)",
    "messages.reasoning_content": "reasoning_content",
    "messages.reasoning_details": "reasoning_details",
    "messages.reasoning": _setting("reasoning"),
}
_OPTIONS = {
    r"reasoning_content.{0,60}(passed back|is missing)|missing.{0,20}reasoning_content": SetOption(
        "reasoning_key", "reasoning_content"
    ),
    r"thinking\.type\.enabled.{0,10} not supported": SetOption("adaptive_thinking", True),
    r"adaptive thinking is not supported|tag 'adaptive'": SetOption("adaptive_thinking", False),
}
_UNKNOWN = (
    r"unsupported|not support|n't support|unknown|unrecogni[sz]ed|unexpected|not permitted"
    r"|not allowed|extra.(inputs|fields|forbidden)|additional propert|deprecated"
)
_REFUSED = rf"{_UNKNOWN}|invalid|must|should|only|cannot|not (be|available|valid)|expected"
_IN_HISTORY = r"\b(messages|input|contents|tools)(\.\d|\[\d|', \d)"


def lesson_from(
    error: ProviderError, body: Body, known: Sequence[Lesson], extra_body: Json
) -> Lesson | None:
    """A change that may get `body` accepted. What the user put in `extra_body` is never changed."""
    text = f"{error.param or ''}: {error}".lower()
    if afford := re.search(r"can only afford (\d[\d,]{0,11})", text):
        tokens = _number(afford[1]) * 4 // 5  # the next steps draw on the same balance
        lesson = Cap(tokens, passing=True) if tokens >= SMALLEST_CAP else None
        return None if lesson in known else lesson
    # Some gateways, and llama-server, answer 500 to a field that they do not know.
    in_a_500 = error.status == 500 and re.search("unsupported|not support", text)
    if error.kind != "invalid" and not in_a_500:
        return None
    for pattern, option in _OPTIONS.items():
        if option not in known and re.search(pattern, text):
            return option
    sent = json.loads(body)
    field = _named_field(text, sent)
    if field is None or any(places(extra_body, field)):
        return None
    holder, key = next(places(sent, field))
    found = _for_field(field, holder[key], text, known)
    return None if found in known else found


def _named_field(text: str, sent: Json) -> str | None:
    """The field that is named first, since later ones tend to be advice."""
    about_history = re.search(_IN_HISTORY, text) is not None
    mentions: list[tuple[int, int, int, str]] = []
    for order, (field, pattern) in enumerate((_CAPS | _EFFORTS | _OTHERS).items()):
        if about_history and not field.startswith("messages."):
            continue
        named = re.search(rf"\b(?:{pattern})\b", text)
        if named and any(places(sent, field)):
            mentions.append((named.start(), -named.end(), order, field))
    return min(mentions)[-1] if mentions else None


def _for_field(field: str, value: Any, text: str, known: Sequence[Lesson]) -> Lesson | None:
    if field in _CAPS:
        return _for_cap(field, value, text, known)
    if not re.search(_UNKNOWN if field.startswith("messages.") else _REFUSED, text):
        return None
    if field in _EFFORTS:
        return _for_effort(field, str(value), text, known)
    # Such a model may well take another setting, after the user has changed the effort.
    return Omit(field, value) if field.endswith(("thinking", "Budget")) else Omit(field)


def _for_cap(field: str, cap: int, text: str, known: Sequence[Lesson]) -> Lesson | None:
    named = [_number(each) for each in re.findall(r"(?<![\w.-])\d[\d,]{3,11}(?![\w-])", text)]
    if lower := [each for each in named if SMALLEST_CAP <= each < cap]:
        return Cap(max(lower) - 1 if "exclusive" in text else max(lower))
    if re.search(r"too (large|big|high)|exceed|range|at most|less than|maximum", text):
        return next((Cap(usual) for usual in _USUAL_CAPS if usual < cap), None)
    if not re.search(_UNKNOWN, text):
        return None
    other = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
    if field in other and Rename(other[field], field) not in known:
        return Rename(field, other[field])
    return Omit(field)


def _for_effort(field: str, value: str, text: str, known: Sequence[Lesson]) -> Lesson:
    """The nearest level that the server offers, or else the next one towards the middle."""
    level = value.lower()
    named = [each for each in _LEVELS if re.search(rf"\b{each}\b", text)]
    if not named:
        return Omit(field)
    refused = {level} | {each.value.lower() for each in known if isinstance(each, Swap)}
    offered = [each for each in named if each not in refused]
    if not offered and level not in ("low", "medium", "high"):
        offered = [each for each in ("low", "high") if each not in refused]
    if level != "none":  # whoever asks for some thinking does not mean none
        offered = [each for each in offered if each != "none"]
    if not offered:
        return Omit(field, value)
    rank = _LEVELS.index(level if level in _LEVELS else "medium")
    nearest = min(offered, key=lambda each: abs(_LEVELS.index(each) - rank))
    return Swap(field, value, nearest.upper() if value.isupper() else nearest)


def _number(digits: str) -> int:
    return int(digits.replace(",", ""))
