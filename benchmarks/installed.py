"""Finds the peers in a folder that npm has installed them in."""

import json
import subprocess
from pathlib import Path

PACKAGES = {
    "Kimi Code": "@moonshot-ai/kimi-code",
    "codex": "@openai/codex",
    "pi": "@earendil-works/pi-coding-agent",
    "Grok Build": "@xai-official/grok",
}
_UNPACK = """const fs = require("fs"), [packed, program] = process.argv.slice(1);
const unpacked = require("zlib").brotliDecompressSync(fs.readFileSync(packed));
fs.writeFileSync(program, unpacked, {mode: 0o755})"""


def version(prefix: Path, name: str) -> str | None:
    """None if it is not installed."""
    manifest = prefix / "node_modules" / PACKAGES[name] / "package.json"
    return json.loads(manifest.read_text())["version"] if manifest.exists() else None


def program(prefix: Path, name: str, scratch: Path) -> Path:
    """The native binary where there is one, since npm's launcher would add Node's start to it."""
    modules = prefix.resolve() / "node_modules"
    match name:
        case "codex":
            return next(modules.glob("@openai/codex-linux-*/vendor/*/bin/codex"))
        case "Grok Build":
            packed = next(modules.glob("@xai-official/grok-linux-*/bin/grok.br"))
            subprocess.run(["node", "-e", _UNPACK, packed, scratch / "grok"], check=True)
            return scratch / "grok"
        case "Kimi Code":
            return modules / ".bin/kimi"
    return modules / ".bin" / name
