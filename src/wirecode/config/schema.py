"""The shape of `config.toml`."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from wirecode.core.actions import Mode
from wirecode.llm.model import LoginRef, ProviderType

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(ge=0)]
Dollars = Annotated[float, Meta(ge=0)]

HOOK_EVENTS = (
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "PermissionResult",
    "UserPromptSubmit",
    "UserPromptQueued",
    "TurnStarted",
    "Stop",
    "StopFailure",
    "Interrupt",
    "SessionStart",
    "SessionEnd",
    "SessionHeartbeat",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
    "Notification",
    "TaskStarted",
)


class Provider(Struct):
    type: ProviderType | None = None  # by default that of the preset with the same name
    base_url: str = ""
    api_key: str = ""
    api_key_env: str = ""
    api_key_command: str = ""
    custom_headers: dict[str, str] = {}
    env: dict[str, str] = {}  # the preset's variables, given here instead of in the shell
    oauth: dict[str, Any] | None = None  # a Kimi Code login, known only so as to explain it
    first_byte_timeout_s: Seconds = 0
    idle_timeout_s: Seconds = 0


class LoggedIn(Provider, kw_only=True):
    """A provider whose key comes from `wirecode login`. No file can describe one."""

    login: LoginRef
    offered: list[str] = []  # models
    refresh_token: str | None = None


class ModelEntry(Struct):
    provider: str
    model: str
    aliases: list[str] = []
    base_model: str = ""  # the model behind a name that does not tell, such as a deployment's
    protocol: ProviderType | None = None
    base_url: str = ""
    api_key: str = ""
    max_context_size: Count = 0  # 0 is what we know of the model
    max_input_size: Count = 0
    max_output_size: Count = 0
    capabilities: list[str] = []
    support_efforts: list[str] = []
    default_effort: str = ""
    off_effort: str | None = None
    reasoning_key: str | None = None
    adaptive_thinking: bool | None = None
    temperature: float | None = None
    top_p: float | None = None
    price: dict[Literal["input", "output", "cache_read", "cache_write"], Dollars] | None = None
    extra_body: dict[str, Any] | None = None
    prompt_cache: bool | None = None
    stream_usage: bool | None = None
    finish_optional: bool | None = None
    tool_calls: Literal["auto", "native", "constrained"] = "auto"
    small: bool | None = None
    guided: bool | None = None


class ThinkingConfig(Struct):
    enabled: bool = True
    effort: str = ""
    keep: str | int | bool = "all"


class Rule(Struct, frozen=True):
    decision: Literal["allow", "ask", "deny"]
    pattern: str  # `Tool` or `Tool(argument)`
    reason: str = ""


class Permission(Struct):
    rules: list[Rule] = []
    dangerous_command_guard: bool = True


class Hook(Struct, frozen=True):
    event: str
    command: str
    matcher: str = ""
    timeout: Annotated[float, Meta(gt=0, le=600)] = 30
    fail_closed: bool = False
    env: dict[str, str] = {}  # further variables for the command
    style: Literal["wirecode", "claude"] = "wirecode"  # whose matchers, payloads and answers
    condition: str = ""  # `Tool(pattern)`: it runs only for such calls
    background: bool = False  # nothing waits for it, so it decides nothing


class CheckConfig(Struct, frozen=True):
    glob: Annotated[str, Meta(min_length=1)]
    command: Annotated[str, Meta(min_length=1)]  # `{file}` stands for the file that changed
    timeout: Annotated[float, Meta(gt=0, le=600)] = 30


class SandboxConfig(Struct):
    enabled: bool = False
    network: bool = False


class LoopControl(Struct):
    max_steps_per_turn: Count = 0  # 0 is no limit
    max_attempts_per_step: Count = 0  # 0 is 3, or 16 for rate limits and overload
    reserved_context_size: Count = 50_000
    compaction_trigger_ratio: Annotated[float, Meta(ge=0.5, le=0.99)] = 0.85
    repeat_limit: Count = 8  # identical steps that stop a turn; 0 turns the check off


class SubagentConfig(Struct):
    max_concurrent: Positive = 16
    max_depth: Count = 1
    max_total: Count = 256  # in one session
    timeout_ms: Count = 7_200_000  # 0 is no limit


class BackgroundConfig(Struct):
    max_running_tasks: Positive = 32
    bash_auto_background_on_timeout: bool = True
    bash_task_timeout_s: Count = 600


class Mcp(Struct):
    startup_timeout_ms: Positive = 30_000
    tool_timeout_ms: Positive = 60_000


class Tools(Struct):
    enabled: list[str] | None = None
    disabled: list[str] = []


class Read(Struct):
    default_max_chars: Positive = 100_000
    max_chars: Positive = 500_000


class Image(Struct):
    max_edge_px: Positive = 2000
    read_byte_budget: Positive = 262_144


class Service(Struct):
    base_url: str = ""
    api_key: str = ""
    custom_headers: dict[str, str] = {}


class ServicesConfig(Struct):
    moonshot_search: Service | None = None


class CheckpointsConfig(Struct):
    enabled: bool = True
    max_files: Count = 200_000
    max_file_mb: Count = 50
    max_store_mb: Count = 2000


class Config(Struct):
    default_model: str = ""
    fallback_models: list[str] = []
    default_permission_mode: Mode | None = None
    default_plan_mode: bool = False
    extra_skill_dirs: list[str] = []
    extra_agent_dirs: list[str] = []
    providers: dict[str, Provider] = {}
    models: dict[str, ModelEntry] = {}
    thinking: ThinkingConfig = field(default_factory=ThinkingConfig)
    loop_control: LoopControl = field(default_factory=LoopControl)
    permission: Permission = field(default_factory=Permission)
    hooks: list[Hook] = []
    checks: list[CheckConfig] = []
    sandbox: SandboxConfig = field(default_factory=SandboxConfig)
    subagent: SubagentConfig = field(default_factory=SubagentConfig)
    background: BackgroundConfig = field(default_factory=BackgroundConfig)
    mcp: Mcp = field(default_factory=Mcp)
    tools: Tools = field(default_factory=Tools)
    read: Read = field(default_factory=Read)
    image: Image = field(default_factory=Image)
    services: ServicesConfig = field(default_factory=ServicesConfig)
    checkpoints: CheckpointsConfig = field(default_factory=CheckpointsConfig)
