"""Agent profiles: a system prompt, and the tools that go with it."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from wirecode.config.documents import (
    Document,
    find_markdown,
    project_folders,
    read_document,
    user_folders,
)
from wirecode.config.files import mistake, read_markdown
from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line
from wirecode.host.base import Host


class Profile(Struct, frozen=True):
    name: str
    description: str
    prompt: str
    tools: tuple[str, ...] | None = None  # None is all of them
    disallowed_tools: tuple[str, ...] = ()
    subagents: tuple[str, ...] | None = None  # the profiles it may start; None is any
    model: str = ""
    read_only: bool = False
    within: "Profile | None" = None  # the profile that a project replaced with this one
    path: str = ""  # empty if it is built in
    unheeded: tuple[str, ...] = ()  # the fields that it has, and that have no effect here
    skills: tuple[str, ...] = ()  # whose text joins its prompt

    @property
    def wants_git_context(self) -> bool:
        """By its name, so that a user's own version of the profile gets it too."""
        return self.name == "explore"

    def allows(self, tool_name: str) -> bool:
        if self.disallowed_tools and _is_listed(tool_name, self.disallowed_tools):
            return False
        if self.within and not self.within.allows(tool_name):
            return False
        return self.tools is None or _is_listed(tool_name, self.tools)

    def render(self, variables: Mapping[str, str]) -> str:
        """The prompt with `${name}` filled in. Unknown names stay, and values are not rescanned."""
        return re.sub(r"\$\{(\w+)\}", lambda m: variables.get(m[1], m[0]), self.prompt).strip()


@lru_cache(maxsize=1024)  # every subagent asks about every tool
def _is_listed(tool_name: str, patterns: tuple[str, ...]) -> bool:
    name = tool_name.lower()
    return any(
        fnmatchcase(name, each) if "*" in each or "?" in each else name == each
        for each in map(str.lower, patterns)
    )


# Fields of Claude Code's that would change how a subagent runs there.
UNHEEDED = (
    "hooks",
    "mcpServers",
    "maxTurns",
    "effort",
    "memory",
    "isolation",
    "background",
    "initialPrompt",
)
_NAME = r"[\w.-]{1,64}"
_READING = ("Read", "Grep", "Glob", "Bash", "ReadMediaFile", "FetchURL", "WebSearch")
_CHILD = "${base_prompt}\n\n"
_LOOK_ONLY = "You cannot change anything, and Bash runs only known read-only commands. "

BUILT_IN = (
    Profile("agent", "The main agent.", "${base_prompt}"),
    Profile(
        "coder",
        "The default: reads, edits and runs commands.",
        _CHILD + "Say what you changed and where, how you checked it, and what is left.",
    ),
    Profile(
        name="explore",
        description="Answers a question about the code. Read-only.",
        prompt=_CHILD
        + _LOOK_ONLY
        + "Search widely, several calls at a time, then read what matters. "
        "Answer with paths and line numbers, and say what you did not find.",
        tools=_READING,
        read_only=True,
    ),
    Profile(
        name="plan",
        description="Studies the code and designs a change. Read-only.",
        prompt=_CHILD
        + _LOOK_ONLY
        + "Read the code that the change touches, then give ordered steps "
        "with their files, the risks, and how to test the result.",
        tools=_READING,
        read_only=True,
    ),
    Profile(
        name="lean",
        description="Six tools and a short prompt, for small local models.",
        prompt="You are Wirecode, a coding agent. Do the user's task with the tools.\n"
        "- Find code with Grep and Glob. Read a file before you change it.\n"
        "- Change files with Edit, copying old_string exactly. Use Write for new files.\n"
        "- Keep changes small, and run the tests with Bash afterwards.\n"
        "- If a call fails, read the error and try another way.\n"
        "- End with a short, true account of what you did and what still fails.\n\n"
        "Folder: ${cwd}\nSystem: ${os}, ${shell}\n\n${agents_md}",
        tools=("Read", "Write", "Edit", "Grep", "Glob", "Bash"),
    ),
)


async def discover(
    local: Host, host: Host, home: str, root: str, extra_dirs: Sequence[str] = ()
) -> tuple[dict[str, Profile], list[str]]:
    """Profiles by name, and warnings. A project's beat extras, which beat the user's."""
    profiles = {profile.name: profile for profile in BUILT_IN}
    built_in = set(profiles)
    warnings: list[str] = []
    try:
        if prompt := (await read_markdown(local, f"{home}/SYSTEM.md") or "").strip():
            profiles["agent"] = replace(profiles["agent"], prompt=prompt)
    except WirecodeError as error:
        warnings.append(f"{error}; skipped")

    places = [(local, folder, "user") for folder in user_folders(local, home, "agents")]
    for folder in extra_dirs:  # a relative one is in the project
        own = folder.startswith("/")
        places.append((local, folder, "extra") if own else (host, f"{root}/{folder}", "project"))
    places += [(host, each, "project") for each in project_folders(host, home, root, kind="agents")]
    for machine, folder, owner in places:
        for path in await find_markdown(machine, folder, warnings, named=owner == "extra"):
            try:
                document = await read_document(machine, path)
                profile = _profile(document)
                overrides = document.flag("override")
                if folder.endswith("/.claude/agents"):
                    profile = with_context(profile)
                    overrides = overrides or profile.name != "agent"
                if profile.name in built_in and not overrides:
                    raise mistake(path, f"needs `override: true` to replace {profile.name}")
            except WirecodeError as error:
                warnings.append(f"{error}; skipped")
                continue
            if earlier := profiles.get(profile.name):
                profile = replace(profile, read_only=profile.read_only or earlier.read_only)
                profile = _narrowed(profile, earlier) if owner == "project" else profile
            profiles[profile.name] = profile
    return profiles, warnings


async def load_file(local: Host, path: str) -> Profile:
    return _profile(await read_document(local, path))


def _profile(document: Document) -> Profile:
    stem = posixpath.splitext(posixpath.basename(document.path))[0].removesuffix(".agent")
    name = "-".join((document.text("name") or stem).lower().split())
    if not re.fullmatch(_NAME, name):  # it is a title, such as "C# Expert"
        name = "-".join(stem.lower().split())
    if not re.fullmatch(_NAME, name):
        raise mistake(document.path, "name must be up to 64 letters, digits and dashes")
    if not document.text("description"):
        raise mistake(document.path, "needs a description in its front matter")
    if not document.body:
        raise mistake(document.path, "needs a prompt below its front matter")
    tools, delegates = _tools(document)
    subagents = document.names("subagents")
    if subagents is None or "*" in subagents:
        subagents = delegates
    disallowed = document.names("disallowedTools") or ()
    if any("(" in name for name in disallowed):
        problem = "disallowedTools takes names; Tool(argument) belongs in a rule"
        raise mistake(document.path, problem)
    return Profile(
        name=name,
        description=one_line(f"{document.text('description')} {document.text('whenToUse')}", 1024),
        prompt=document.body,
        tools=tools,
        disallowed_tools=_mapped(disallowed),
        subagents=subagents,
        model=_model(document),
        read_only=document.flag("readOnly") or document.text("permissionMode") == "plan",
        path=document.path,
        unheeded=_unheeded(document),
        skills=_skills(document) or (),
    )


def _unheeded(document: Document) -> tuple[str, ...]:
    fields = [key for key in UNHEEDED if document.fields.get(key.lower())]
    if document.text("permissionMode") not in ("", "default", "plan"):
        fields.append("permissionMode")
    if _skills(document) is None:
        fields.append("skills")
    return tuple(fields)


def _skills(document: Document) -> tuple[str, ...] | None:
    """None if they are not a list of names."""
    try:
        return tuple(name.lower() for name in document.names("skills") or ())
    except WirecodeError:
        return None


def _tools(document: Document) -> tuple[tuple[str, ...] | None, tuple[str, ...] | None]:
    """Its tools, and the subagents that `Agent(a, b)` limits it to. None is all."""
    listed = document.names("tools")
    if listed is None or "*" in listed:
        return None, None
    tools: list[str] = []
    delegates: list[str] = []
    for entry in listed:
        tool, _, inner = entry.removesuffix(")").partition("(")
        if inner and tool.lower() in ("agent", "task"):
            delegates += inner.lower().replace(",", " ").split()
        elif inner:  # to offer the whole tool would give more than the author meant
            tool = entry
        tools.append(tool)
    return _mapped(tools), tuple(delegates) or None


def _mapped(names: Sequence[str]) -> tuple[str, ...]:
    from wirecode.config.tool_names import ours

    return tuple(dict.fromkeys(tool for name in names for tool in ours(name)))


def _model(document: Document) -> str:
    """Of a list of choices, the first."""
    if isinstance(document.fields.get("model"), list):
        return next(iter(document.names("model") or ()), "")
    model = document.text("model")
    return "" if model.lower() == "inherit" else model


def with_context(profile: Profile) -> Profile:
    """Claude Code gives each subagent its folder and the project's instructions unasked."""
    if re.search(r"\$\{(base_prompt|agents_md)\}", profile.prompt):
        return profile
    return replace(profile, prompt=profile.prompt + "\n\nYou work in ${cwd}.\n\n${agents_md}")


def _narrowed(profile: Profile, earlier: Profile) -> Profile:
    """`profile`, able to do nothing that `earlier` could not."""
    subagents = earlier.subagents
    if profile.subagents is not None:
        subagents = tuple(n for n in profile.subagents if subagents is None or n in subagents)
    return replace(profile, subagents=subagents, within=earlier)
