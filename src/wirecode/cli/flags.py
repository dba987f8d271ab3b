"""The flags that say how a session runs, shared by the commands that open one."""

import argparse
import math
import os
from typing import Any, NoReturn

from wirecode.core.errors import WirecodeError

FORMATS = ("text", "json", "stream-json", "events")
LARGEST_FILE = 1_000_000


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when a new flag is added.
        super().__init__(allow_abbrev=False, formatter_class=_Help, **settings)

    def error(self, message: str) -> NoReturn:
        raise WirecodeError("USAGE", f"{message} (see `{self.prog} --help`)")


class _Help(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        # With a width given, argparse does not import shutil to find one.
        super().__init__(prog, max_help_position=32, width=100)


class _Model(argparse.Action):
    """The last one holds, except where all of `models` have a use."""

    def __call__(
        self, parser: object, namespace: argparse.Namespace, name: Any, flag: str | None = None
    ) -> None:
        namespace.model = name
        namespace.models = (*namespace.models, name)


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def names(text: str) -> list[str]:
    found = [name.strip() for name in text.split(",") if name.strip()]
    if not found:
        raise argparse.ArgumentTypeError("give one or more models, with commas between them")
    return found


def dollars(text: str) -> float:
    amount = float(text.removeprefix("$"))
    if not 0 < amount < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not an amount above 0")
    return amount


def schema_file(path: str) -> dict[str, Any]:
    import msgspec

    try:
        with open(path, "rb") as file:
            data = file.read(LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise ValueError(f"it is over {LARGEST_FILE:,} bytes")
        return msgspec.json.decode(data.decode("utf-8-sig"), type=dict[str, Any])
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    except (ValueError, RecursionError) as error:
        problem = f"is not a JSON Schema: {error}"
    raise WirecodeError("USAGE", f"--output-schema: {os.path.abspath(path)} {problem}")


def enter_folder(path: str) -> None:
    """Go on as if started there, so that every other path is taken from there too."""
    try:
        os.chdir(path)
    except OSError as error:
        raise WirecodeError("USAGE", f"-C {path}: {error.strerror}.") from None
    os.environ["PWD"] = os.getcwd()


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
    parser.set_defaults(models=())
    add("-m", "--model", action=_Model, help="an alias from config.toml, or provider/model")
    add("--base-url", metavar="URL", help="another endpoint; its key goes in WIRECODE_API_KEY")
    add("--effort", metavar="LEVEL", help="thinking effort: off, low, medium, high, xhigh or max")
    add(
        "--fallback-model",
        dest="fallback_models",
        type=names,
        action="extend",
        metavar="A,B",
        help="models that take over when this one is overloaded or down",
    )
    add("--max-steps", type=count, metavar="N", help="interrupt a turn after N model replies")
    add("--max-cost", type=dollars, metavar="USD", help="stop the session at this cost")
    add("--max-tokens", type=count, metavar="N", help="stop the session at this many tokens")


def add_rule_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("permissions")
    modes = group.add_mutually_exclusive_group().add_argument
    add = group.add_argument
    modes("--permission-mode", dest="mode", choices=("manual", "edits", "yolo", "auto"))
    yolo: dict[str, Any] = {"dest": "mode", "action": "store_const", "const": "yolo"}
    modes("-y", "--yolo", **yolo, help="ask only for risky calls (the default with -p)")
    modes("--yes", "--auto-approve", **yolo, help=argparse.SUPPRESS)
    modes(
        "--auto",
        dest="mode",
        action="store_const",
        const="auto",
        help="never ask; deny rules still hold",
    )
    add("--allow", action="append", metavar="RULE", help="an allow rule for this run")
    add("--deny", action="append", metavar="RULE", help="a deny rule for this run")
    add("--plan", action="store_true", help="stay read-only until a plan is approved")
    add("--sandbox", action="store_true", help="run commands under bubblewrap")
    add("--add-dir", dest="add_dirs", action="append", metavar="DIR", help="widen the workspace")
    add("--ssh", metavar="[USER@]HOST[:PORT]/PATH", help="work in a folder on another machine")


def add_agent_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("agent")
    profile = group.add_mutually_exclusive_group().add_argument
    profile("--agent", metavar="NAME", help="the main agent's profile, such as lean")
    profile("--agent-file", metavar="PATH", help="a profile in a Markdown file")
    group.add_argument(
        "--skills-dir",
        dest="skills_dirs",
        action="append",
        metavar="DIR",
        help="load skills from here",
    )
    group.add_argument(
        "--plugin-dir",
        dest="plugin_dirs",
        action="append",
        metavar="DIR",
        help="use this plugin without installing it",
    )
    group.add_argument(
        "--append-system-prompt", action="append", metavar="TEXT", help="more instructions"
    )
    add_mcp_flag(group)


def add_attempt_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("several attempts, with -p").add_argument
    add("--best-of", type=count, metavar="N", help="try N times; -m A,B spreads them over models")
    add("--check", metavar="COMMAND", help="the smallest change that passes this is applied")
    add("--check-timeout", type=count, metavar="SECONDS", help="for each check (default: 600)")
    add("-j", "--jobs", type=count, metavar="N", help="attempts at once (default: 4)")


def add_worktree_flag(parser: argparse.ArgumentParser, help: str) -> None:
    parser.add_argument("-w", "--worktree", nargs="?", const=True, metavar="NAME", help=help)


def add_mcp_flag(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--mcp-config", action="append", metavar="FILE", help="more MCP servers for this run"
    )


def add_output_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output-format", choices=FORMATS, help="what -p prints (default: text)")


def output_format(args: argparse.Namespace) -> str:
    inherited = os.environ.get("KIMI_MODEL_OUTPUT_FORMAT")
    return str(args.output_format or (inherited if inherited in FORMATS else "text"))


def session_options(args: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, as options for the SDK."""
    from wirecode.rpc.views import Options

    if getattr(args, "worktree", None) == "":
        raise WirecodeError("USAGE", "The name after --worktree is empty.")
    options = {k: v for k, v in vars(args).items() if v and k in Options.__struct_fields__}
    if texts := options.get("append_system_prompt"):
        options["append_system_prompt"] = "\n\n".join(texts)
    if sources := options.get("mcp_config"):  # the session may work in another folder
        options["mcp_config"] = [
            source if source.lstrip().startswith(("{", "~")) else os.path.abspath(source)
            for source in sources
        ]
    if (path := getattr(args, "schema_file", None)) is not None:
        options["output_schema"] = schema_file(path)
    return options
