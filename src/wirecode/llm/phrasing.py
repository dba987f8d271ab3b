"""What the wording of a prompt or a reply says about calls. These patterns read only English."""

import re

SHORT_REPLY = 300  # characters

_VERB = (
    r"(?:run|re-?run|execute|read|open|look|check|inspect|examine|search|find|grep|list|edit|fix"
    r"|write|rewrite|create|add|update|change|modify|replace|remove|delete|apply|implement|install"
    r"|test|verify|start|begin|make|take a look|try|investigate|explore|correct|address|view"
    r"|do th\w+)\b"
)
# "Use", "call" and "see" are steps only with the right object.
_TOOL_USE = (
    r"(?:use|call) (?:(?:\S+ ){0,3}(?:tools?\b|function\b|command\b|to (?:see\b|" + _VERB + "))"
    r"|(?:the )?`?(?:bash|read|write|edit|grep|glob|apply_patch)\b)"
)
_FILE = r"(?:\w\.[a-z]{1,4}\b|\bfiles?\b)"
_SEEING = rf"see (?:what|if|whether|how|where|which|why|the contents?\b|[^\n]{{0,40}}{_FILE})"
_STEP = (
    r"(?:(?:now|first|next|then|also|just|quickly|go ahead and|try to|proceed to) )*"
    rf"(?:{_VERB}|{_TOOL_USE}|{_SEEING})(?! (?:to |with |back to )?you\b)"
)
_LET_ME = rf"\blet(?: me|['’]s) (?:{_STEP}|see\b)"
_I_WILL = rf"\b(?:I|we)(?:['’]ll| will|(?:['’]m| am|['’]re| are) going to| need to) {_STEP}"
_UP_TO_THE_USER = (
    r"(?<!see )(?<!check )(?<!verify )\b(?:if|once|when|whenever|unless|until|after|as soon as) "
    r"(?:you\b|(?:(?:that|it|this)(?:['’]s| is) )?"
    r"(?:ok|okay|needed|necessary|wanted|desired|asked|approved|confirmed)\b)"
    r"|\b(?:from now|in (?:the )?future|next time|tomorrow|to help(?: you)?\W*$|later\b(?! \w+s\b))"
    r"|\?$"
)
# What may follow an announcement without being its result.
_AFTERTHOUGHT = (
    r"(?:this|that|it)(?: will|['’]ll| should| way| may| might| helps| lets)\b"
    r"|(?:then|after that|afterwards),? (?:I|we)\b"
    r"|(?:one|just a) (?:moment|second)|please wait|hold on|stand by"
)
_COMPOSES = r"(?:me|['’]s|['’]ll|will|to) (?:write|create|make|implement|add|start|begin|look)\b"
_ILLUSTRATES = (
    r"\b(?:(?:for|an) example\b|example:|e\.g\.|looks? like(?: this| so|:)|markup\b"
    r"|(?:format|syntax)(?: is)?:|contains(?: (?:this|the following)(?: \w+)?)?:)"
)

_TOPIC = r"(?:tool[ _-]?call|apply_patch|patch format)(?!s? (?:in|at|from|inside) \S*[./]\w)"
_FORM = r"\b(?:looks? like|spell|format|syntax|markup|written|write)"
_ASKS_FOR_ONE = (
    rf"\b(?:example|sample)s?\b[^.\n]{{0,60}}(?:{_TOPIC}|function[ _-]call(?!s? in ))"
    rf"|\b(?:show|print|quote)(?: me)? an? (?:\S+ ){{0,3}}{_TOPIC}"
)
_ASKS_ABOUT = rf"\b(?:show|explain|describe|what|how)\b[^.\n]{{0,60}}{_TOPIC}"
_ASKS_FOR_WORK = (
    r"(?:^|[.,;:!?] |\b(?:and|then|please|can you) )"
    r"(?:fix|run|execute|apply|edit|change|update|add|create|write|implement|delete|remove|use)\b"
    r"(?! (?:me )?an? (?:example|sample) (?:of|tool))"
)
_ASKS_FOR_WORDS = r"^(?:translate|rephrase|reword|proofread)\b[^.\n]{0,40}[:\"“]"


def asks_for_example(request: str) -> bool:
    """Whether the user wants to see what a call looks like, and wants no work done."""
    if not any(word in request.lower() for word in ("call", "patch")):
        return False
    about_form = _says(_ASKS_ABOUT, request) and _says(_FORM, request)
    return (about_form or _says(_ASKS_FOR_ONE, request)) and not _says(_ASKS_FOR_WORK, request)


def mentions_json(request: str) -> bool:
    return _says(r"(?<![.\w])json\b", request)


def intends(prose: str) -> bool:
    """Whether the writer says anywhere that it is taking a step."""
    return _says(_LET_ME, prose) or _says(_I_WILL, prose)


def illustrates(prose: str) -> bool:
    """Whether the words around a call present it as an example."""
    return _says(_ILLUSTRATES, prose)


def awaits_an_end(text: str) -> bool:
    """Whether `text` ends by putting its next step off until something has happened."""
    return _says(r"\b(?:once|when|after|as soon as)\b", _last_statement(text.strip())[1])


def announces(text: str, request: str) -> bool:
    """Whether `text` ends by saying what comes next, with at most a block of code after it."""
    text = text.strip()
    has_code = text.endswith("\n```")
    if has_code:
        text = text.removesuffix("\n```").rpartition("\n```")[0].strip()
    line, sentence = _last_statement(text)
    leads_in = sentence.endswith((":", "：")) and not sentence[0].islower()
    if leads_in and sentence.count(" ") > 1 and not has_code:
        return True
    if not any(word in sentence.lower() for word in ("let", "ll ", " to ")):
        return False
    if line.startswith((">", "-", '"', "#", "//")) or line[0].isdigit():  # a quote or a plan
        return False
    if _says(_UP_TO_THE_USER, sentence) or _says(_ASKS_FOR_WORDS, request):
        return False
    if has_code and _says(_COMPOSES, sentence) and not _says(_FILE, sentence):
        return False  # the code is the answer
    return _says(_LET_ME, sentence) or (len(text) < SHORT_REPLY and _says(_I_WILL, sentence))


def _last_statement(text: str) -> tuple[str, str]:
    """The last sentence that says something of its own, after the line that it is on."""
    for line in reversed(text[-SHORT_REPLY:].split("\n")):
        line = line.strip("*_ \r")
        for sentence in reversed(re.split(r" (?<=[.!?] ) *", line)):
            follows = re.match(_AFTERTHOUGHT, sentence, re.I) and not sentence.endswith(":")
            if sentence and (not follows or intends(sentence)):
                return line, sentence
    return "", ""


def _says(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.I | re.M) is not None
