"""The methods of a session that need no feature."""
# mypy: disable-error-code="empty-body"

from wirecode.core import views
from wirecode.core.actions import Mode
from wirecode.core.items import Page, Summary
from wirecode.core.records import Scope
from wirecode.llm.messages import ToolSpec
from wirecode.rpc.methods import Count, Remote, method
from wirecode.rpc.views import SessionStatus


class KernelSessionMethods(Remote):
    @method(only_waits=True)
    async def _listen(
        self,
        client: str,
        after: int,
        items: Count | None = None,
        records: bool = True,
        progress: bool = True,
    ) -> None:
        """Stream the records past `after`, then live events. `client` is a name of your choice.

        With `items`, that many of the latest items come first, with those that have changed
        since `after`, and then every change to an item. Without `records`, `caught_up` stands for
        the live ones. Without `progress`, nothing streams, and live items are left out if they say
        only how far work has got.
        """

    @method()
    async def items(
        self,
        *,
        agent: str = "main",
        before: str | None = None,
        limit: Count = 100,
        until: Count | None = None,
    ) -> Page:
        """Internal. An agent's latest items, or those that come before the one with that id.

        With `until`, the log is read only up to that `seq`.
        """

    @method()
    async def _finish_request(self, client: str, id: str, text: str, failed: bool = False) -> None:
        """Internal. Hand in the outcome of a `tools.call_user_tool` or `buffers.call`."""

    @method()
    async def _register_user_tool(
        self, client: str, spec: ToolSpec, read_only: bool = False
    ) -> None:
        """Internal. Offer a tool that this client runs, for as long as it listens."""

    @method()
    async def _share_buffers(self, client: str) -> None:
        """Internal. Have the file tools see this client's unsaved text, while it listens."""

    @method()
    async def prompt(
        self, text: str, *, id: str | None = None, files: list[str] = [], images: list[bytes] = []
    ) -> int | None:
        """Start a turn and return its id, or queue the prompt and return None.

        It is on disk when this returns. Sending an `id` again does nothing.
        """

    @method()
    async def steer(
        self, text: str, *, id: str | None = None, files: list[str] = [], images: list[bytes] = []
    ) -> int | None:
        """Join the running turn between two steps. When none runs, this is `prompt`."""

    @method()
    async def cancel(self, reason: str = "the user interrupted it", *, hold: bool = False) -> None:
        """End the running turn. With `hold`, the queue waits for the next prompt."""

    @method()
    async def recover(self) -> bool:
        """Go on with the turn and queue that a crash left; False if it left none."""

    @method(only_waits=True)
    async def suspend(self) -> None:
        """Internal. Wait until no call runs, then stop so that another process can `recover`.

        Nothing is cancelled but background commands. The session can then only be closed.
        """

    @method(only_waits=True)
    async def _idle(self) -> views.Result:
        """Wait until no turn, queue, goal or background agent is running."""

    @method(only_waits=True)
    async def _result(self, id: str) -> views.Result:
        """Wait until the prompt with this `id`, and all that it caused, has been answered."""

    @method()
    async def compact(self, hint: str = "") -> int | None:
        """Summarise the history, in a turn of its own."""

    @method()
    async def unqueue(self, id: str) -> bool:
        """Internal. Take back waiting input; False if the model has it already."""

    @method()
    async def resume_queue(self) -> None:
        """Internal. Let a held queue run."""

    @method()
    async def approve(self, id: str, scope: Scope = "once") -> bool:
        """Answer an `approval.asked`; False if somebody else was first."""

    @method()
    async def reject(self, id: str, feedback: str = "") -> bool:
        """Answer an `approval.asked`; the model reads `feedback`."""

    @method()
    async def reject_and_stop(self, id: str) -> bool:
        """Internal. Reject a call and end the turn that waits for it, before anything else runs."""

    @method()
    async def answer(self, id: str, answers: list[str] | None) -> bool:
        """Answer a `question.asked`, one string a question; None dismisses it."""

    @method()
    async def to_background(self) -> None:
        """Internal. Make the main agent's running commands background tasks."""

    @method()
    async def stop_task(self, id: str) -> None:
        """Internal. End a background task."""

    @method(only_waits=True)
    async def shell(self, command: str, *, size: tuple[Count, Count] | None = None) -> str:
        """Internal. Run the user's own command, outside the rules. The model sees it later.

        With a `size`, in columns and rows, it has a terminal and no time limit.
        """

    @method()
    async def shell_input(self, keys: bytes) -> None:
        """Internal. Type on the terminal of this client's command."""

    @method()
    async def shell_resize(self, size: tuple[Count, Count]) -> None:
        """Internal. Give that terminal a new size, in columns and rows."""

    @method(only_waits=True)
    async def shell_screen(self) -> bytes:
        """Internal. Wait for what that command next draws on a full screen.

        Empty each time that it gives the screen back, and once it has ended.
        """

    @method()
    async def rewind_points(self) -> list[views.RewindPoint]:
        """Internal. The prompts that can be undone, the latest first."""

    @method(indivisible=True)
    async def rewind(
        self,
        turns: int = 1,
        *,
        files: bool = True,
        conversation: bool = True,
        dry_run: bool = False,
        paths: list[str] | None = None,
    ) -> views.Rewound:
        """Take back the last `turns` prompts and all that followed them.

        With `paths`, absolute or from the project's root, no other file goes back.
        """

    @method()
    async def replaced(self) -> list[views.Replaced]:
        """Internal. What each rewind and redo deleted or overwrote, oldest first."""

    @method(indivisible=True)
    async def bring_back(
        self, number: int, *, paths: list[str] | None = None, dry_run: bool = False
    ) -> views.Rewound:
        """Internal. Put back the files of one entry of `replaced`."""

    @method(indivisible=True)
    async def redo(self, *, dry_run: bool = False) -> views.Rewound:
        """Take back the last rewind."""

    @method(indivisible=True)
    async def finish_rewind(self) -> None:
        """Internal. Complete the rewind or redo that a crash cut short, if there is one."""

    @method()
    async def set_model(self, name: str = "", *, effort: str = "") -> str:
        """Switch the model, the thinking effort or both, and return the model's alias."""

    @method()
    async def set_mode(self, mode: Mode) -> None:
        """Change the permission mode, for subagents too."""

    @method()
    async def set_title(self, title: str) -> None:
        """Internal. Name the session."""

    @method()
    async def add_dir(self, path: str) -> str:
        """Internal. Widen the workspace, and return the folder's real path."""

    @method()
    async def status(self) -> SessionStatus:
        """Where the session stands."""

    @method()
    async def context(self) -> dict[str, int]:
        """Internal. What fills the model's window, in estimated tokens."""

    @method()
    async def inventory(self) -> views.Inventory:
        """Internal. The files that were loaded, and those that were passed over."""

    @method()
    async def commands(self) -> list[views.CommandInfo]:
        """Internal. What `/name` can be: commands, skills and servers' prompts."""

    @method()
    async def run_command(self, text: str) -> views.CommandResult | None:
        """Internal. Run the slash command in `text`; None if it is none, and so is a prompt."""

    @method()
    async def summaries(self) -> list[Summary]:
        """Internal. What features have to say at the end of a run with nobody watching."""

    @method()
    async def task_output(self, id: str) -> str:
        """Internal. A background task's status and latest output."""

    @method()
    async def diff(self, turns: Count = 0) -> str:
        """What the last `turns` prompts changed in the files; all of them for 0."""

    @method(only_waits=True)
    async def changes(
        self,
        of: views.DiffKind = "session",
        *,
        turns: Count = 0,
        turn: int | None = None,
        ref: str | None = None,
    ) -> views.Diff:
        """Internal. A diff by file. `ref` is a branch's base, a commit or a worktree's name.

        A session's is of its last `turns` prompts, or of the one prompt that began this `turn`.
        """

    @method(indivisible=True)
    async def revert_file(
        self,
        path: str,
        of: views.DiffKind = "session",
        *,
        turn: int | None = None,
        ref: str | None = None,
    ) -> None:
        """Internal. Take back one file of these `changes`, in a turn that a rewind undoes."""

    @method(indivisible=True)
    async def commit(self, message: str, paths: list[str]) -> str:
        """Internal. Commit these files of the working tree's `changes`, and name the commit."""

    @method()
    async def worktree(self) -> views.Worktree | None:
        """Internal. The worktree of Wirecode's that this session works in, if any."""

    @method(indivisible=True)
    async def merge_worktree(
        self, name: str | None = None, *, markers: bool = False, prompt: str = ""
    ) -> views.Merged:
        """Internal. Merge a worktree, by default this one, into the checkout that it came from.

        That is a turn of this session, which shows as `prompt` and which a rewind takes back.
        """

    @method()
    async def export(self, format: views.ExportFormat = "markdown") -> bytes:
        """Internal. The conversation without what was undone, in UTF-8; "zip" has the logs."""

    @method(only_waits=True)
    async def patch(self, base: str | None = None) -> str:
        """Internal. The changes since this commit, or else the session's `diff`, without keys."""

    @method(only_waits=True)
    async def run_check(
        self, command: str, timeout: float, *, tidy: bool = False
    ) -> views.CheckOutcome:
        """Internal. Run a command where the session's own run, sandbox included, unlogged.

        With `tidy`, what it changes in the session's worktree is taken back.
        """

    @method()
    async def files(self) -> list[str]:
        """Internal. The workspace's files, without ignored and sensitive ones."""

    @method()
    async def files_as_text(self, tracked: bool = False) -> str:
        """Internal. The same, unsorted and each ended by a NUL, which is faster for many.

        With `tracked`, only those in git's index, which is faster still.
        """

    @method()
    async def early_files(self) -> str:
        """Internal. The same, as listed while the terminal UI loaded. Given once, or else empty."""

    @method()
    async def branch(self) -> str:
        """Internal. The workspace's git branch, if any."""
