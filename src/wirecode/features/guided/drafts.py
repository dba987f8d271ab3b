"""The request for a draft: the files and the task, and nothing about tools."""

import re

from wirecode.core.state import State
from wirecode.core.text import clip
from wirecode.features.guided import failures
from wirecode.features.guided.errand import ORIGIN, Errand
from wirecode.llm.choices import is_request
from wirecode.llm.constrained import ATTACHED
from wirecode.llm.messages import STANDALONE, Message, Text
from wirecode.prompts.system import AS_JSON, SHORT

ROLE = (
    "You are an expert programmer. {} Then, for each file that must change, give its path on a "
    "line and {} in a code block."
)
# One for each draft. Asked the same way again, it would give the same answer.
APPROACHES = (
    "Say in a sentence or two what causes the problem and what must change.",
    "Quote the line of code that is wrong, and say in one sentence what it should be.",
    "Work out what the code does with one example, compare that with what is wanted, and name the "
    "mistake.",
)
UNCHANGED = "The code above is not right yet, so do not repeat it as it is."
SUGGESTED = "Apply this suggestion, and give each changed file from its first line to its last:\n\n"
EDITOR = "You are an expert programmer. Reply with each changed file's path and a code block."
WHOLE = "its whole new content"
PARTS = "each changed function"
LONG_FILE = 900  # characters; of a longer one it is asked only for the parts that change
EARLIER_CHARS = 600

_OURS = ("reminder", "repeat", "try_again", ORIGIN, STANDALONE)  # origins of advice on calls


def request(state: State, errand: Errand, problem: str) -> Message | None:
    """None if it would take more than about half of the window."""
    role = ROLE.format(APPROACHES[len(errand.asked)], PARTS if is_long(errand) else WHOLE)
    if problem.startswith(SUGGESTED):
        role = EDITOR
    # What follows our own prompt is the user's instructions, which hold for a draft too.
    system = state.setup.system.partition(f"\n\n{AS_JSON}")[0]  # a draft is no final answer
    system = system.replace(SHORT, role) if SHORT in system else f"{system}\n\n{role}"
    shown = failures.files_to_show(errand) if errand.tests_fail else errand.files
    files = [fenced(path, errand.files[path]) for path in shown]
    failed = failures.described(errand) if errand.tests_fail else ""
    wrong = [each.replace(f"{state.setup.cwd}/", "") for each in dict.fromkeys([failed, problem])]
    text = "\n\n".join(filter(None, [*_context(errand), *files, errand.words, *wrong]))
    if len(system) + len(text) > 2 * state.window:
        return None
    return Message("user", (Text(system), Text(f"\n{text}")), STANDALONE)


def is_long(errand: Errand) -> bool:
    return any(len(text) > LONG_FILE for text in errand.files.values())


def fenced(path: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{path}\n{fence}\n{text}\n{fence}"


def _context(errand: Errand) -> list[str]:
    """What the request may refer to, and what hooks, skills and folders' instructions have said."""
    asked = [each for each in errand.earlier if is_request(each)]
    answers = [each for each in errand.earlier if each.role == "assistant" and not each.calls]
    lines = []
    if asked and answers:
        lines.append(f"Earlier I asked: {clip(_own_words(asked[-1])[0], EARLIER_CHARS)}")
        lines.append(f"You answered: {clip(answers[-1].text, EARLIER_CHARS)}")
    for message in (*errand.earlier, *errand.turn):
        if message.role == "user" and message.origin not in _OURS and not is_request(message):
            lines.append(message.text)
    for request in filter(is_request, errand.turn):
        lines += _own_words(request)[1:]
    return list(dict.fromkeys(lines))


def _own_words(request: Message) -> list[str]:
    texts = (part.text for part in request.content if isinstance(part, Text))
    return [text for text in texts if not ATTACHED.fullmatch(text)] or [""]
