"""Wirecode as a Harbor agent. It runs in Harbor's own Python, so it imports nothing of ours.

PYTHONPATH=benchmarks harbor run --agent harbor_agent:Wirecode -m MODEL -d DATASET
"""

import json
import shlex
import shutil
import tempfile
from pathlib import Path

from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext

CHECKOUT = Path(__file__).resolve().parent.parent
NEEDED = ("src", "scripts", "install.sh", "pyproject.toml", "uv.lock", "README.md", "LICENSE")
SOURCE = "/tmp/wirecode-source"
COMMAND = '"$HOME/.local/bin/wirecode"'
EVENTS = "wirecode.jsonl"
# Where Harbor's name for a provider is not ours.
PROVIDERS = {"gemini": "google", "vertex_ai": "vertexai", "moonshot": "kimi"}
# The start of a provider's variables, where that is not its name alone.
PREFIXES = {"google": ("GOOGLE", "GEMINI"), "kimi": ("KIMI", "MOONSHOT")}


class Wirecode(BaseInstalledAgent):
    """Installs this checkout in the task's container, and runs `wirecode -p` there."""

    @staticmethod
    def name() -> str:
        return "wirecode"

    def get_version_command(self) -> str:
        return f"{COMMAND} --version"

    def parse_version(self, stdout: str) -> str:
        return stdout.strip().removeprefix("wirecode ")

    async def install(self, environment: BaseEnvironment) -> None:
        await self.ensure_system_dependencies(environment, ("bash", "curl", "git"))
        with tempfile.TemporaryDirectory() as folder:
            for name in NEEDED:
                copy = shutil.copytree if (CHECKOUT / name).is_dir() else shutil.copy
                copy(CHECKOUT / name, Path(folder, name))
            await environment.upload_dir(folder, SOURCE)
        # Many images have no Python that is new enough, and uv brings its own.
        await self.exec_as_agent(
            environment,
            'set -e; export PATH="$HOME/.local/bin:$PATH"; '
            "command -v uv || curl -LsSf https://astral.sh/uv/install.sh | sh; "
            f'own=$(mktemp -d); cp -R {SOURCE}/. "$own"; sh "$own/install.sh"',
        )

    @with_prompt_template
    async def run(
        self, instruction: str, environment: BaseEnvironment, context: AgentContext
    ) -> None:
        provider, _, name = (self.model_name or "").partition("/")
        if not name:
            raise ValueError("Name the model as provider/model, such as anthropic/claude-opus-5.")
        provider = PROVIDERS.get(provider, provider)
        variables = [
            f"{prefix}_{ending}"
            for prefix in PREFIXES.get(provider, (provider.upper(),))
            for ending in ("API_KEY", "BASE_URL")
        ]
        env = {variable: value for variable in variables if (value := self._get_env(variable))}
        logs = self.environment_logs_dir
        env["WIRECODE_HOME"] = f"{logs}/home"
        # The container is the boundary, and its tasks write all over it.
        flags = ["--auto", "--output-format", "events", "-m", f"{provider}/{name}"]
        arguments = shlex.join([*flags, f"--prompt={instruction}"])
        events = shlex.quote(f"{logs}/{EVENTS}")
        await self.exec_as_agent(environment, f"{COMMAND} {arguments} </dev/null >{events}", env)

    def populate_context_post_run(self, context: AgentContext) -> None:
        """Sum the requests, since a run that Harbor stopped has no last line with the total."""
        path = self.logs_dir / EVENTS
        if not path.exists():
            return
        events = map(json.loads, path.read_bytes().split(b"\n")[:-1])
        requests = [event for event in events if event["type"] == "usage.record"]
        context.n_input_tokens = sum(each["usage"].get("input", 0) for each in requests)
        context.n_cache_tokens = sum(each["usage"].get("cache_read", 0) for each in requests)
        context.n_output_tokens = sum(each["usage"].get("output", 0) for each in requests)
        costs = [each["cost"] for each in requests if each.get("cost") is not None]
        context.cost_usd = sum(costs) if costs else None
