"""Every method of the contract, declared once. The SDK inherits them, and the engine serves them.

A name that begins with an underscore is wrapped by the SDK, and travels without the underscore.
A method is public, and kept for good, unless its docstring begins with "Internal."
"""
# mypy: disable-error-code="empty-body"

from typing import Annotated, Any, Literal

from msgspec import Meta

from wirecode.core import views
from wirecode.core.actions import Mode
from wirecode.core.items import AnyItem, Page, Summary
from wirecode.core.records import Scope
from wirecode.llm.messages import ToolSpec
from wirecode.rpc.frames import ServerStatus
from wirecode.rpc.methods import Remote, method
from wirecode.rpc.views import Options, SessionStatus

Count = Annotated[int, Meta(ge=0)]


class AppMethods(Remote):
    @method()
    async def _hello(self, cwd: str, env: dict[str, str]) -> str:
        """The first request: where this client's sessions run. Returns the engine's version."""

    @method()
    async def _open_session(self, id: str | None, options: Options) -> views.Opened:
        """Open a stored session ("" is this folder's latest), or a new one for None."""

    @method()
    async def _close_session(self, id: str, hold: int | None = None) -> int:
        """Let go of a session, and return the `seq` of its latest record."""

    @method()
    async def list_sessions(
        self, *, everywhere: bool = False, limit: Count | None = None
    ) -> list[views.SessionInfo]:
        """This folder's stored sessions, or every folder's; the latest first."""

    @method()
    async def fork_session(
        self,
        id: str = "",
        *,
        at: int | None = None,
        model: str = "",
        worktree: bool | str = False,
    ) -> str:
        """Copy a session up to the record numbered `at`, and return the copy's id."""

    @method()
    async def delete_session(self, id: str) -> str:
        """Internal. Delete a closed session and its checkpoints; return any warning."""

    @method()
    async def diff_session(self, id: str = "", *, turns: int = 0, turn: int | None = None) -> str:
        """Internal. A session's `diff`, whether it is closed or open, here or elsewhere.

        With `turn`, it is of the one prompt that began this turn.
        """

    @method(only_waits=True)
    async def session_versions(self, id: str = "") -> list[views.Version]:
        """Internal. The states of the files that a session's checkpoints hold, oldest first."""

    @method(only_waits=True)
    async def try_version(
        self, id: str, snapshot: str, command: str, timeout: float
    ) -> views.Trial:
        """Internal. Run a command on one of those, in a scratch copy."""

    @method()
    async def export_session(self, id: str = "", format: views.ExportFormat = "markdown") -> bytes:
        """Internal. A session's `export`, whether it is closed or open, here or elsewhere."""

    @method()
    async def find_session(self, id: str = "") -> str:
        """Internal. The whole id of the session that begins so, or of this folder's latest."""

    @method()
    async def describe_session(self, id: str = "") -> views.SessionFacts:
        """Internal. A stored session's settings, and what it has spent."""

    @method()
    async def session_items(self, id: str = "", *, agent: str = "main") -> list[AnyItem]:
        """Internal. All items of one agent of a stored session, the undone ones too."""

    @method()
    async def session_page(
        self, id: str, *, agent: str = "main", before: str | None = None, limit: Count = 100
    ) -> Page:
        """Internal. A stored session's `items`, whether it is closed or open, here or elsewhere."""

    @method(only_waits=True)
    async def search_sessions(
        self, text: str, *, everywhere: bool = False, limit: Count | None = None
    ) -> tuple[list[views.SearchHit], list[str]]:
        """Internal. Find plain text in stored sessions; return the hits, and warnings."""

    @method()
    async def verify_session(self, id: str = "") -> views.Verification:
        """Internal. Check a stored session's logs and blobs."""

    @method()
    async def session_request(
        self, id: str = "", *, agent: str = "main", step: Count | None = None
    ) -> views.RebuiltRequest:
        """Internal. The body of an agent's Nth or last request, rebuilt from its log."""

    @method(only_waits=True)
    async def examine(self) -> list[views.Finding]:
        """Internal. Check the configuration, keys and programs that sessions here would use."""

    @method(only_waits=True)
    async def live_begin(self, options: Options) -> views.LivePlan:
        """Internal. Plan real requests to the model that `options` name; none is sent yet."""

    @method(only_waits=True)
    async def live_next(self) -> views.LiveResult:
        """Internal. Run the next check of that plan."""

    @method(only_waits=True)
    async def check_out(self, name: str, *, repo: str, ref: str = "") -> str:
        """Internal. Clone afresh into the home's `batches/checkouts/NAME`; return the commit."""

    @method()
    async def live_sessions(self) -> list[views.LiveSession]:
        """Internal. The sessions that any process has open, those that wait for an answer first."""

    @method(indivisible=True)
    async def create_worktree(
        self, name: str | None = None, *, present: bool = False, cwd: str = ""
    ) -> views.Worktree:
        """Internal. From HEAD, or with the `present` files, of the repository around `cwd`."""

    @method()
    async def list_worktrees(self, *, cwd: str = "") -> list[views.Worktree]:
        """Internal. Those that Wirecode has made of the repository."""

    @method(only_waits=True)
    async def worktree_diff(self, name: str, *, cwd: str = "") -> views.Diff:
        """Internal. All that a worktree has changed since it began, committed or not."""

    @method(only_waits=True)
    async def preview_merge(self, name: str, *, cwd: str = "") -> views.Merged:
        """Internal. What a session's `merge_worktree` would do now."""

    @method(indivisible=True)
    async def remove_worktree(self, name: str, *, force: bool = False, cwd: str = "") -> str | None:
        """Internal. Refuses to lose work. Returns its branch, if that has commits and so stays."""

    @method()
    async def models(self) -> list[str]:
        """Internal. The names that `set_model` is known to accept."""

    @method()
    async def find_models(self, text: str = "") -> views.ModelList:
        """Internal. Models with `text` in their name, for which each server is asked."""

    @method()
    async def added_models(self) -> tuple[list[str], list[str]]:
        """Internal. The names of the providers and of the models that extensions bring here."""

    @method()
    async def providers(self) -> list[views.KnownProvider]:
        """Internal. The providers that `save_model` knows by name."""

    @method()
    async def save_model(
        self, provider: str, model: str, *, api_key: str = "", base_url: str = ""
    ) -> str:
        """Internal. Add a model to config.toml as the default, and return its alias."""

    @method()
    async def login_options(self, provider: str = "") -> list[views.LoginOption]:
        """Internal. The providers that can be logged in to, or only the one that is named."""

    @method()
    async def login_with_key(self, provider: str, key: str) -> views.LoginOutcome:
        """Internal. Store a provider's key."""

    @method(only_waits=True)
    async def login_begin(self, provider: str, *, open_browser: bool = True) -> str:
        """Internal. Begin a login in a browser, and return the URL for the user to visit."""

    @method(only_waits=True)
    async def login_finish(self, pasted: str = "") -> views.LoginOutcome:
        """Internal. Wait for that login to end, after handing in any pasted redirect."""

    @method()
    async def login_cancel(self) -> None:
        """Internal. Give that login up, if it has not ended."""

    @method()
    async def logout(self, provider: str = "", *, forget: bool = False) -> str:
        """Internal. Delete a login, and say what became of it."""

    @method()
    async def project(self, *, ssh: str = "") -> views.ProjectTrust:
        """Internal. This folder's project configuration, and whether it is trusted."""

    @method()
    async def trust(self, digest: str | None, *, ssh: str = "") -> None:
        """Internal. Trust the configuration that `project` showed; None revokes all trust in it."""

    @method()
    async def sandbox_works(self) -> bool:
        """Internal. Whether a session in this folder could run in the sandbox."""

    @method()
    async def enable_sandbox(self) -> None:
        """Internal. Turn the sandbox on in config.toml."""

    @method()
    async def check_permission(
        self,
        tool: str,
        argument: str = "",
        *,
        options: Options | None = None,
    ) -> views.Judgement:
        """Internal. What the rules say about a call."""

    @method()
    async def mcp_list(self) -> tuple[list[views.ServerState], list[str]]:
        """Internal. Connect to each configured server; return their states, and warnings."""

    @method()
    async def mcp_add(self, name: str, words: list[str], *, fields: dict[str, Any] = {}) -> None:
        """Internal. Add a server to mcp.json: a URL or a command line, and further fields."""

    @method()
    async def mcp_remove(self, name: str) -> None:
        """Internal. Remove a server from mcp.json."""

    @method(only_waits=True)
    async def mcp_login(self, name: str, *, open_browser: bool = True) -> str:
        """Internal. Begin an OAuth login, and return the URL for the user to visit."""

    @method(only_waits=True)
    async def mcp_login_finish(self, name: str, redirect: str = "") -> None:
        """Internal. Wait for that login to end, after handing in any pasted redirect."""

    @method()
    async def mcp_logout(self, name: str) -> None:
        """Internal. Forget a server's tokens."""

    @method()
    async def schedule_add(
        self,
        prompt: str,
        *,
        cron: str | None = None,
        after: str | None = None,
        at: str | None = None,
        options: dict[str, Any] = {},
    ) -> tuple[dict[str, Any], list[str]]:
        """Internal. Schedule a prompt here, and start the server; return it, and warnings."""

    @method()
    async def schedule_list(self, id: str = "") -> tuple[list[dict[str, Any]], list[str]]:
        """Internal. Every folder's schedules or just one, with their runs; and warnings."""

    @method()
    async def schedule_remove(self, id: str) -> str:
        """Internal. Delete a schedule, and say what became of it."""

    @method()
    async def schedule_run(self, id: str) -> dict[str, Any]:
        """Internal. Run a schedule now, in this engine, and return how that ended."""

    @method(only_waits=True)
    async def schedule_catch_up(self) -> list[str]:
        """Internal. Lend the server this environment; return how each run that was due ended."""

    @method()
    async def server_status(self) -> ServerStatus:
        """Internal. The server's process, and the sessions that it hosts or lately hosted."""

    @method()
    async def stop_server(self) -> None:
        """Internal. Have the server cancel its turns, close its sessions and exit."""


class SessionMethods(Remote):
    @method(only_waits=True)
    async def _listen(self, client: str, after: int, items: Count | None = None) -> None:
        """Stream the records past `after`, then live events. `client` is a name of your choice.

        With `items`, that many of the latest items come first, with those that have changed
        since `after`, and then every change to an item.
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
    async def set_plan(self, active: bool) -> None:
        """Turn plan mode on or off."""

    @method()
    async def next_mode(self) -> Mode | None:
        """Internal. Step through manual, edits and plan. Returns the mode, if that changed."""

    @method()
    async def set_title(self, title: str) -> None:
        """Internal. Name the session."""

    @method()
    async def add_dir(self, path: str) -> str:
        """Internal. Widen the workspace, and return the folder's real path."""

    @method()
    async def start_goal(self, objective: str, *, until: str = "", replace: bool = False) -> None:
        """Internal. Keep turns coming until this goal is settled and the command `until` passes."""

    @method()
    async def control_goal(self, action: Literal["pause", "resume", "cancel"]) -> None:
        """Internal. Pause, resume or drop the goal."""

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
    async def branch(self) -> str:
        """Internal. The workspace's git branch, if any."""

    @method()
    async def mcp_status(
        self, *, reload: bool = False, restart: str = ""
    ) -> list[views.ServerState]:
        """Internal. `reload` follows mcp.json, retries failures and reconnects `restart`."""
