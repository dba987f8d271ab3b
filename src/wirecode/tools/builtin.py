"""The built-in tools, a line each. Features bring their own lines."""

from typing import Any

from wirecode.tools.entry import Plain, ToolEntry

NO_ANSWER = (
    "No answer: nobody can answer right now. That is neither a yes nor a no. "
    "Use your judgement, and say what you assumed."
)


def _entry(name: str, module: str, **facts: Any) -> ToolEntry:
    return ToolEntry(name=name, module=f"wirecode.tools.{module}", **facts)


BUILTIN = (
    _entry("Read", "read", kind="read", headline="path", plain=Plain("Show a file.", ("path",))),
    _entry(
        "Write",
        "write",
        kind="edit",
        headline="path",
        plain=Plain(
            "Change or create a file. content is the whole file, from its first line to its last.",
            ("path", "content"),
        ),
    ),
    _entry(
        "Edit",
        "edit",
        kind="edit",
        headline="path",
        plain=Plain(
            "Only for long files: replace old_string, copied exactly, with new_string.",
            ("path", "old_string", "new_string"),
        ),
    ),
    _entry(
        "Grep",
        "grep",
        kind="search",
        headline="pattern",
        plain=Plain("Find a word in the project's files.", ("pattern",)),
    ),
    _entry("Glob", "glob", kind="search", headline="pattern"),
    _entry(
        "Bash",
        "bash",
        kind="execute",
        headline="command",
        awaits_sync=True,
        plain=Plain("Run a shell command.", ("command",)),
    ),
    _entry(
        "ReadMediaFile",
        "read_media_file",
        kind="read",
        headline="path",
        works=lambda offer: bool({"image_in", "video_in"} & {*offer.model.capabilities}),
    ),
    _entry("FetchURL", "fetch_url", kind="fetch", headline="url"),
    _entry(
        "WebSearch",
        "web_search",
        kind="fetch",
        headline="query",
        works=lambda offer: offer.config.services.moonshot_search is not None,
    ),
    _entry(
        "Agent",
        "agent",
        headline="description",
        works=lambda offer: offer.has_delegates and offer.depth < offer.config.subagent.max_depth,
    ),
    _entry(
        "AskUserQuestion",
        "ask_user_question",
        main_only=True,
        useful=lambda offer: "questions" in offer.attending,
        absence=NO_ANSWER,
    ),
    _entry(
        "Skill",
        "skill",
        headline="skill",
        works=lambda offer: offer.has_skills,
        plain=Plain("Load a listed skill's instructions.", ("skill",)),
    ),
    _entry(
        "SearchLibrary",
        "search_library",
        kind="search",
        headline="query",
        useful=lambda offer: offer.has_unlisted,
        plain=Plain("Find a skill by keywords.", ("query",)),
    ),
    _entry("TaskList", "task_list", rare=True),
    _entry("TaskOutput", "task_output", headline="task_id", rare=True, hint="task_id"),
    _entry("TaskStop", "task_stop", headline="task_id", rare=True, hint="task_id"),
    _entry("WaitFor", "wait_for", headline="task_id"),
    _entry(
        "SearchHistory",
        "search_history",
        kind="search",
        headline="query",
        useful=lambda offer: offer.own.branch.summary is not None,
    ),
)
# Tools that models know from other agents. Each comes with a tool above, whose rules bind it.
UNLISTED = (
    _entry("apply_patch", "apply_patch", kind="edit"),
    _entry("MultiEdit", "multi_edit", kind="edit", headline="path"),
    _entry("LS", "ls", kind="search", headline="path"),
)
BY_NAME = {entry.name: entry for entry in (*BUILTIN, *UNLISTED)}
COMES_WITH = {"Edit": ("MultiEdit", "apply_patch"), "Glob": ("LS",)}
