"""What other agents call our tools in a profile's list. Keys are lower case."""

_LOOKING = ("Read", "Grep", "Glob")
_EDITING = ("Edit", "Write")
_READING = ("Read", "ReadMediaFile")

_CLAUDE_CODE = {
    "webfetch": ("FetchURL",),
    "task": ("Agent",),
    "multiedit": ("Edit",),
    "notebookedit": ("Edit",),
    "notebookread": ("Read",),
    "ls": ("Glob",),
    "slashcommand": ("Skill",),
    "bashoutput": ("TaskOutput",),
    "killshell": ("TaskStop",),
    "killbash": ("TaskStop",),
    **dict.fromkeys(
        ("todowrite", "todoread", "taskcreate", "taskupdate", "taskget"), ("TodoList",)
    ),
}
_COPILOT = {
    **dict.fromkeys(("search", "codebase", "usages"), _LOOKING),
    **dict.fromkeys(("editfiles", "createfile", "new"), _EDITING),
    **dict.fromkeys(("filesearch", "findtestfiles", "listdirectory"), ("Glob",)),
    **dict.fromkeys(("execute", "runcommands", "runinterminal", "terminalcommand"), ("Bash",)),
    **dict.fromkeys(("runtests", "runtasks", "runtask", "createandruntask"), ("Bash",)),
    **dict.fromkeys(("getterminaloutput", "gettaskoutput"), ("TaskOutput",)),
    **dict.fromkeys(("todo", "todos"), ("TodoList",)),
    "textsearch": ("Grep",),
    "readfile": _READING,
    "fetch": ("FetchURL",),
    "web": ("FetchURL", "WebSearch"),
    "runsubagent": ("Agent",),
    "askquestions": ("AskUserQuestion",),
}
_CODEX = {"shell": ("Bash",), "apply_patch": _EDITING, "update_plan": ("TodoList",)}
_OURS = _CLAUDE_CODE | _COPILOT | _CODEX
_COPILOT_GROUPS = ("search", "edit", "read", "execute", "web", "agent", "vscode", "runcommands")


def ours(written: str) -> tuple[str, ...]:
    """The names or globs that `written` stands for here; itself if it is no known foreign name."""
    name = written.lower()
    group, slash, member = name.partition("/")
    if slash and group in _COPILOT_GROUPS:
        return ours(group) if member == "*" else _OURS.get(member, (written,))
    if slash:  # a server and its tool
        return (f"mcp__{group}__{member}",)
    if name.startswith("mcp__") and name.count("__") == 1:
        return (written, f"{written}__*")
    return _OURS.get(name, (written,))
