"""Sorts what a provider says about a failure into a `ProviderError`."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from wirecode.llm.errors import Kind, ProviderError, TooLong
from wirecode.llm.keys import is_secret

MAX_BODY = 65_536

_OVERFLOW = (
    r"(prompt|input) (is )?too long|context.?(length|window).?exceed|model_max_prompt_tokens"
    r"|(exceed(s|ed)?|(longer|greater|larger) than) (the |this |model'?s |available |max\w* )*"
    r"(context|allowed input length|input length|(model )?token limit)"
    r"|maximum (context|prompt) length|(input|prompt) token count.{0,40}exceeds"
    r"|reduce the length of the messages|prompt exceeds max|range of input length"
    r"|configured context size|context (the )?overflow|supports only.{0,40}\dk context"
)
_WINDOW = (
    r"(?:maximum (?:context|prompt) length(?: is| of)?|tokens >|tokens allowed|model token limit:"
    r"|context size(?: is)?|n_ctx\W+|context limit: \d+ \+ \d+ >|model's context length"
    r"|context length of only|allowed input length of|input length should be \[1,"
    r"|max input tokens=|exceeds the limit of|supports only.{0,40}up to) ?\(?(\d[\d,]{2,11})(k?)"
)
# One request is larger than a minute's allowance, which then acts as a window.
_ALLOWANCE = r"request too large.{0,300}?\blimit:? (\d[\d,]{2,11})(k?), requested"
_BYTES = (
    r"request.(entity.|body.)?too.large|payload too large|(message|request|body) size.{0,40}exceed"
)
_OTHER_CAUSE = (
    r"\b(messages|input|contents|tools)(\.\d|\[\d)|tool.(call|use|result)|schema|signature"
    r"|policy|filter|safety|moderat|risk|inappropriate|not (found|exist)|unsupported|unknown (f|p)"
)
_SIGNATURE = (
    r"(invalid|corrupted).{0,12}signature|signature is not valid|invalid_encrypted_content"
    r"|encrypted content.{0,80}could not be|bound to a different conversation"
)
_QUOTA = (
    r"insufficient[_ ](quota|balance|credits)|exceeded_current_quota|credit balance is too low"
    r"|usage.limit|billing_(error|hard_limit)|quotaid\W+\w*perday"
)
_DAILY = r"\b[tr]pd\b|per.day|daily"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_SPAN = r"(\d{1,9}(?:\.\d{1,9})?) ?(ms|[smhd])(?:ec(?:ond)?|in(?:ute)?|our|ay)?s?(?![a-z]) ?"
_BAD_KEY = (
    r"api.key.(not valid|invalid|expired)|(incorrect|invalid).(x.)?api.key|authentication_?error"
)


def classify(status: int | None, headers: Mapping[str, str], body: str) -> ProviderError:
    """The error that `body` describes. `status` is None for an error inside a stream."""
    body = body[:MAX_BODY]
    error = _error_object(body)
    lowered = body.lower()

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, lowered))

    code = status or _stated_code(error)
    busy = code in (429, 503, 529) or says("overloaded|rate_limit")
    kind: Kind
    allowance = re.search(_ALLOWANCE, lowered)
    if allowance or (code != 429 and says(_OVERFLOW)):
        kind = "overflow"
    elif code == 402 or says(_QUOTA) or (code == 429 and says(_DAILY) and not says("per.?min")):
        kind = "quota"
    elif says("exceeded your current quota") and not says("resource_exhausted|retry in"):
        kind = "quota"  # Gemini uses the same words for a limit that lasts a minute
    elif code in (401, 403) or (not busy and says(_BAD_KEY)):
        kind = "auth"  # a gateway may wrap its upstream's refusal in a 500
    elif "x-should-retry" in headers:
        kind = "transient" if headers["x-should-retry"] == "true" else "invalid"
    elif code in (408, 409, 429, 499) or (code >= 500 and code != 501):
        kind = "transient"
    elif code or (says("invalid_request|invalid_prompt") and not says("tool_use_failed")):
        kind = "invalid"
    else:
        kind = "transient"
    words = _words(error) or re.sub(r"(?s)<(style|script).*?(</\1>|$)|<[^<>]*>", " ", body).strip()
    if says("subscription_sharing_usage_limit_exceeded"):
        words += " See https://chatgpt.com/settings/usage"
    if "location" in headers:
        words = f"redirected to {headers['location']}; correct base_url"
    window = (allowance or re.search(_WINDOW, lowered)) if kind == "overflow" else None
    too_long: TooLong = "no"
    if kind == "invalid" and (code == 413 or says(_BYTES)):
        too_long = "yes"
    elif kind == "invalid" and code in (0, 400, 422) and not says(_OTHER_CAUSE):
        too_long = "perhaps"
    return ProviderError(
        kind,
        f"HTTP {status}: {words or 'no reason given'}" if status else words,
        status=status,
        busy=busy and kind == "transient",
        retry_after=_reset(headers, lowered) if kind == "quota" else _wait(headers, lowered),
        window=int(window[1].replace(",", "")) * (1000 if window[2] else 1) if window else 0,
        media=kind == "invalid"
        and (too_long == "yes" or says(r"image|video|\bmedia|too.large|maximum size")),
        signature=kind == "invalid" and says(_SIGNATURE),
        too_long=too_long,
        param=error["param"] if isinstance(error.get("param"), str) else None,
    )


def redact(error: ProviderError, secrets: Iterable[str]) -> None:
    """Leave the error with one short, printable line that holds no key."""
    text = str(error)
    for secret in secrets:
        if is_secret(secret := secret.strip().removeprefix("Bearer ")):
            text = text.replace(secret, "[key]")
    text = re.sub(r"\b(sk-|xai-|gsk_|AIza|ya29\.)[\w.*-]{8,}", "[key]", text)
    line = "".join(char for char in " ".join(text.split()) if char.isprintable())
    error.args = (line if len(line) <= 1000 else line[:999] + "…",)


def _error_object(body: str) -> dict[str, Any]:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    value = value[0] if isinstance(value, list) and value else value
    if not isinstance(value, dict):
        return {}
    return value["error"] if isinstance(value.get("error"), dict) else value


def _stated_code(error: dict[str, Any]) -> int:
    """The status that an error inside a stream names, or 0. LiteLLM writes it as a string."""
    code = error.get("code")
    if isinstance(code, str) and re.fullmatch("[45][0-9][0-9]", code):
        return int(code)
    return code if isinstance(code, int) else 0


def _words(error: dict[str, Any]) -> str:
    said = (error.get("message") or error.get("error"), error.get("detail"), error.get("details"))
    words = ": ".join(dict.fromkeys(text for each in said if (text := _complaints(each))))
    upstream = isinstance(error.get("metadata"), dict) and error["metadata"].get("raw")
    return f"{words}: {upstream}" if upstream else words


def _complaints(said: Any) -> str:
    """Pydantic lists each field at fault, and echoes the input, which may name any other."""
    match said:
        case {"detail": detail}:
            return _complaints(detail)
        case [{"loc": list(), "msg": _}, *_]:
            faults = (each for each in said if isinstance(each, dict))
            return "; ".join(f"{each.get('loc')}: {each.get('msg')}" for each in faults)
        case [{"@type": _}, *_]:  # Google's details are meant for programs
            return ""
    return str(said or "")


def _reset(headers: Mapping[str, str], body: str) -> float | None:
    """Seconds until a limit that is used up ends, if the server says."""
    if "quotaid" in body:  # Gemini suggests a wait of seconds even for a daily limit
        return None
    if seconds := re.search(r'"resets_in_seconds":\s*(\d{1,9})', body):
        return float(seconds[1])
    stamps = f"{body} x-ratelimit-reset:{headers.get('x-ratelimit-reset', '')}"
    if moment := re.search(r"(?:resets_at|x-ratelimit-reset)\W{1,8}(\d{10})", stamps):
        return max(0, int(moment[1]) - time.time())
    if date := re.search(r"(\d{4}-\d\d-\d\d) at (\d\d:\d\d) utc", body):
        try:
            return max(0, datetime.fromisoformat(f"{date[1]}T{date[2]}Z").timestamp() - time.time())
        except ValueError:
            return None
    return _wait(headers, body)


def _wait(headers: Mapping[str, str], body: str) -> float | None:
    for name, unit in ("retry-after-ms", 0.001), ("retry-after", 1):
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", headers.get(name, "").strip()):
            return float(headers[name]) * unit
    from email.utils import parsedate_to_datetime

    try:
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    except (KeyError, ValueError, OverflowError):
        pass
    for lead in r'"retrydelay":\s*"', r"(?:try again|retry|resets?) (?:in|after) ":
        if said := re.search(rf"{lead}((?:{_SPAN}){{1,4}})", body):
            spans = re.findall(_SPAN, said[1])
            return sum(float(amount) * _SECONDS[unit] for amount, unit in spans)
    return None
