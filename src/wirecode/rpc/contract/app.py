"""The methods that need no session, and no feature."""
# mypy: disable-error-code="empty-body"

from wirecode.core import views
from wirecode.core.items import AnyItem, Page
from wirecode.rpc.frames import ServerStatus
from wirecode.rpc.methods import Count, Remote, method
from wirecode.rpc.views import Options


class KernelAppMethods(Remote):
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
    async def server_status(self) -> ServerStatus:
        """Internal. The server's process, and the sessions that it hosts or lately hosted."""

    @method()
    async def stop_server(self) -> None:
        """Internal. Have the server cancel its turns, close its sessions and exit."""
