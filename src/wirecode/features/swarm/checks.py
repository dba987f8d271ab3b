"""The command that an item's work must pass."""

import re
import shlex

from wirecode.core import effects as e
from wirecode.core import records as r
from wirecode.core.text import one_line
from wirecode.engine.feature import AgentRef, SessionPorts

ORIGIN = "swarm_check"
TIMEOUT_S = 600
MOST_RETRIES = 2
SHOWN = 3000  # characters from the end of its output, for the subagent
REPORTED = 500  # and for the parent
_PIECE = re.compile(r"\{\{item\}\}|\$\(|.", re.S)


def filled(template: str, item: str) -> str:
    """The item goes in as plain text, whether or not its place is inside quotes."""
    word = shlex.quote(item)
    quotes = [""]  # the open one, for the command and for each `$(` in it
    is_escaped = False
    pieces = []
    for piece in _PIECE.findall(template):
        quote = quotes[-1]
        if piece == "{{item}}":
            piece = word if word == item else f"{quote}{word}{quote}"
        elif is_escaped:
            pass
        elif piece in "\"'" and quote in ("", piece):
            quotes[-1] = "" if quote else piece
        elif piece == "$(" and quote != "'":
            quotes.append("")
        elif piece == ")" and not quote and len(quotes) > 1:
            quotes.pop()
        is_escaped = piece == "\\" and quote != "'" and not is_escaped
        pieces.append(piece)
    return "".join(pieces)


def as_one(commands: list[str]) -> str:
    """What the rules judge. Each is parsed apart, so that none can hide the next in a quote."""
    if len(commands) == 1:
        return commands[0]
    return "\n".join(f"bash -c {shlex.quote(command)}" for command in commands)


async def verdict(session: SessionPorts, agent: AgentRef, command: str) -> e.StopVerdict:
    outcome = await session.check(agent.id, command, TIMEOUT_S)
    if outcome.exit_code == 0:
        return None
    how = f"exits with {outcome.exit_code}"
    if outcome.exit_code is None:
        how = f"takes over {TIMEOUT_S} s"
    output = outcome.output.strip()
    if agent.state.nudges(ORIGIN) < MOST_RETRIES:
        said = f"You are not done, since `{command}` {how}. Mend the cause, then report again."
        return e.Objected(f"{said}\n<check-output>\n{output[-SHOWN:]}\n</check-output>", ORIGIN)
    return r.Failure("CHECK_FAILED", one_line(f"its check {how}. {output[-REPORTED:]}", 600))
