"""Guard the lock file, and see to it that a turn which edits files also edits the changelog."""

from wirecode.extensions import Call, Result, Verdict, Wirecode


def setup(wirecode: Wirecode) -> None:
    @wirecode.prompt_section
    def policy() -> str:
        return "Describe every change in CHANGELOG.md."

    @wirecode.before_call
    def guard(call: Call) -> Verdict | None:
        if call.tool in ("Write", "Edit") and call.arguments["path"].endswith(".lock"):
            return Verdict(refuse="Lock files are generated. Run the package manager.")
        return None

    @wirecode.after_call
    def track(call: Call, result: Result) -> None:
        if call.tool in ("Write", "Edit") and not result.is_error:
            path = call.arguments["path"]
            earlier = wirecode.state.get("unlogged", [])
            wirecode.state["unlogged"] = [] if path.endswith("CHANGELOG.md") else [*earlier, path]

    @wirecode.turn_end
    def remind(answer: str) -> str | None:
        paths = wirecode.state.get("unlogged")
        return f"CHANGELOG.md does not cover {', '.join(paths)} yet." if paths else None

    @wirecode.command
    def unlogged(text: str) -> str:
        """the files changed since the changelog was"""
        return ", ".join(wirecode.state.get("unlogged", [])) or "None."
