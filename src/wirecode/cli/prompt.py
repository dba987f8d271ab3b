"""What `-p` was given, and what becomes of it: a prompt, a goal or a slash command."""

import os
import stat

from msgspec import Struct

from wirecode.cli import piped
from wirecode.cli.terminal import say
from wirecode.core.errors import WirecodeError
from wirecode.core.text import mentions
from wirecode.core.views import CommandInfo, CommandResult
from wirecode.sdk.session import Session


class Prompt(Struct, frozen=True, kw_only=True):
    words: str  # the user's own, which alone can be a command
    piped: str = ""  # material that goes with them
    files: list[str] = []
    until: str | None = None
    pipe_is_open: bool = False  # so input may yet come, which the run would lack

    async def send(self, session: Session) -> CommandResult | None:
        line = self.words.strip()
        if line.startswith("/") and not (self.piped or self.until):
            if result := await session.run_command(line):
                return result
        elif line.startswith("/") and (command := await _named(session, line)):
            return await self._run_with_more(session, command, line)
        if self.until:
            await session.start_goal(self._with_piped(self.words), until=self.until)
        else:
            await session.prompt(self._with_piped(self.words), files=self.files)
        return None

    async def _run_with_more(
        self, session: Session, command: CommandInfo, line: str
    ) -> CommandResult | None:
        """Only a new goal has a use for piped input or `--until`. Neither becomes an argument."""
        argument = "".join(line.split(None, 1)[1:])
        if command.name == "goal" and argument.lower() not in command.words:
            if "--until" in argument and not argument.startswith("-- "):
                raise WirecodeError("USAGE", "Give --until once, as a flag outside the prompt.")
            objective = self._with_piped(argument.removeprefix("-- "))
            await session.start_goal(objective, until=self.until or "")
            return None
        if self.piped:
            problem = f"/{command.name} has no use for the piped input"
            raise WirecodeError("USAGE", f"{problem}. Run it with `< /dev/null`.")
        say("warning: --until is not used, because this command starts no goal.")
        return await session.run_command(line)

    def _with_piped(self, text: str) -> str:
        return "\n\n".join(filter(None, (text, self.piped)))


def read_prompt(given: str, until: str | None, patience: int | None) -> Prompt:
    if given == "-":
        prompt = Prompt(words=piped.read(patience or 0) or "", until=until)
    else:
        material = "" if stat.S_ISCHR(os.fstat(0).st_mode) else piped.read(patience)
        prompt = Prompt(
            words=given,
            piped=material if material and material.strip() else "",
            files=mentions(given),
            until=until,
            pipe_is_open=material is None,
        )
    if not (prompt.words.strip() or prompt.piped):
        raise WirecodeError("USAGE", "The prompt is empty.")
    return prompt


async def _named(session: Session, line: str) -> CommandInfo | None:
    name = line.split()[0][1:].lower()
    commands = (each for each in await session.commands() if not each.prompts)
    return next((each for each in commands if name == each.name or name in each.aliases), None)
