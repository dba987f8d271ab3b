"""Telling a key from the word that people type where a local server needs none."""

import re

SHORTEST_KEY = 8
LONGEST_WORD = 12
_FILLERS = (
    "sk|api|key|no|not|none|null|empty|needed|required|necessary|used|unused|set|a|an|any|anything"
    "|dummy|fake|placeholder|your|my|here|goes|local|localhost|lm|studio|ollama|llama|cpp|vllm"
)


def is_secret(key: str) -> bool:
    """Whether `key` must be removed from text. Removing a word would damage what it is part of."""
    if len(key) < SHORTEST_KEY:
        return False
    if key.isascii() and key.isalpha():
        one_word = len(key) <= LONGEST_WORD and (key.islower() or key.isupper() or key.istitle())
        return not one_word or "secret" in key.lower()
    return not set(re.split("[-_. ]", key.lower())) <= set(_FILLERS.split("|"))
