"""Sorts what a provider says about a failure into a `ProviderError`."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from typing import Any

from wirecode.llm.errors import Kind, ProviderError
from wirecode.llm.keys import is_secret

MAX_BODY = 65_536

_OVERFLOW = (
    r"prompt is too long|context_length_exceeded|exceeds? (the )?(available )?context"
    r"|maximum context length|input token count.{0,40}exceeds|exceeded model token limit"
    r"|maximum prompt length|reduce the length of the messages|model_max_prompt_tokens"
)
_WINDOW = (
    r"(?:maximum (?:context|prompt) length (?:is|of)|tokens >|tokens allowed|model token limit:"
    r"|context size|n_ctx\W+|context limit: \d+ \+ \d+ >) ?\(?(\d[\d,]{2,11})"
)
_QUOTA = (
    r"insufficient[_ ](quota|balance|credits)|exceeded_current_quota|credit balance is too low"
    r"|usage limit|billing_(error|hard_limit)|quotaid\W+\w*perday"
)
_BAD_KEY = r"api.key.(not valid|invalid|expired)|(incorrect|invalid).api.key|authentication_error"


def classify(status: int | None, headers: Mapping[str, str], body: str) -> ProviderError:
    """The error that `body` describes. `status` is None for an error inside a stream."""
    body = body[:MAX_BODY]
    error = _error_object(body)
    lowered = body.lower()

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, lowered))

    stated = error.get("code") if isinstance(error.get("code"), int) else None
    code = status or stated or 0
    busy = code in (429, 503, 529) or says("overloaded|rate_limit")
    kind: Kind
    if code != 429 and says(_OVERFLOW):
        kind = "overflow"
    elif code == 402 or says(_QUOTA):
        kind = "quota"
    elif says("exceeded your current quota") and not says("resource_exhausted|retry in"):
        kind = "quota"  # Gemini uses the same words for a limit that lasts a minute
    elif code in (401, 403) or (code < 429 and says(_BAD_KEY)):
        kind = "auth"
    elif "x-should-retry" in headers:
        kind = "transient" if headers["x-should-retry"] == "true" else "invalid"
    elif code in (408, 409, 429, 499) or (code >= 500 and code != 501):
        kind = "transient"
    elif code or (says("invalid_request|invalid_prompt") and not says("tool_use_failed")):
        kind = "invalid"
    else:
        kind = "transient"
    words = _words(error) or re.sub(r"(?s)<(style|script).*?(</\1>|$)|<[^<>]*>", " ", body).strip()
    if "location" in headers:
        words = f"redirected to {headers['location']}; correct base_url"
    window = re.search(_WINDOW, lowered) if kind == "overflow" else None
    return ProviderError(
        kind,
        f"HTTP {status}: {words or 'no reason given'}" if status else words,
        status=status,
        busy=busy and kind == "transient",
        retry_after=_wait(headers, body),
        window=int(window[1].replace(",", "")) if window else 0,
        media=kind == "invalid"
        and (code == 413 or says(r"image|video|\bmedia|too.large|maximum size")),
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


def _words(error: dict[str, Any]) -> str:
    words = str(error.get("message") or error.get("error") or error.get("detail") or "")
    upstream = isinstance(error.get("metadata"), dict) and error["metadata"].get("raw")
    return f"{words}: {upstream}" if upstream else words


def _wait(headers: Mapping[str, str], body: str) -> float | None:
    delay = re.search(r'"retryDelay":\s*"([\d.]+)s"', body)
    for value, unit in (
        (headers.get("retry-after-ms"), 0.001),
        (headers.get("retry-after"), 1),
        (delay[1] if delay else None, 1),
    ):
        if value and re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value.strip()):
            return float(value) * unit
    from email.utils import parsedate_to_datetime

    try:
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    except (KeyError, ValueError, OverflowError):
        return None
