"""Opening an SSH connection as the user's own `ssh` would, but never asking a question."""

import asyncio
import getpass
import os
import re
import socket
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import asyncssh
from asyncssh.config import SSHClientConfig
from asyncssh.misc import parse_time_interval

ADDRESS = re.compile(r"(?:([^/]+)@)?(?:\[([\w:.%]+)\]|(\w[\w.-]*))(?::(\d{1,5}))?")
KEYS = [f"~/.ssh/id_{kind}" for kind in ("ed25519", "ecdsa", "rsa")]
CONNECT_TIMEOUT = 20
KEEPALIVE = 15


async def login(address: str, env: Mapping[str, str]) -> asyncssh.SSHClientConnection:
    """Connect to `[user@]host[:port]`. Every failure is an `OSError` of one line."""
    try:
        return await _login(address, env)
    except (OSError, ValueError, asyncssh.Error) as error:
        cause = str(error).partition("\n")[0] or "timed out"
        raise OSError(f"cannot connect to {address}: {cause}") from None


async def _login(
    address: str, env: Mapping[str, str], via: str = "", beyond: tuple[str, ...] = ()
) -> asyncssh.SSHClientConnection:
    """`via` lists the jump hosts before this one, and `beyond` those that it leads to."""
    match = ADDRESS.fullmatch(address)
    if not match or int(match[4] or 0) > 65535:
        raise OSError(f"{address} is not [user@]host[:port]")
    if address in beyond:
        raise OSError(f"ProxyJump goes in a circle at {address}")
    name = match[2] or match[3]
    config = await asyncio.to_thread(_config, env, match[1], name, port=match[4])
    unreadable: list[str] = []
    options = await asyncio.to_thread(_options, env, config, name, unreadable)
    jump = None
    if via := via or config.get("ProxyJump"):
        earlier, _, last = via.rpartition(",")
        if last.startswith("ssh://"):
            last = unquote(last.removeprefix("ssh://").rstrip("/"))
        jump = options["tunnel"] = await _login(last, env, earlier, beyond=(*beyond, address))
    elif config.get("ProxyCommand"):
        command = config.fill_in(config.get("ProxyCommand"))
        options["sock"], theirs = socket.socketpair()
        with theirs:  # asyncssh would hand the command this process's environment, keys and all
            end = theirs.fileno()
            await asyncio.create_subprocess_shell(command, stdin=end, stdout=end, env=env)
    try:
        connection = await asyncssh.connect(**options)
    except BaseException as error:
        if jump:
            jump.close()
        if isinstance(error, asyncssh.PermissionDenied):
            raise OSError(_about_keys(options, name, unreadable)) from None
        if isinstance(error, asyncssh.HostKeyNotVerifiable):
            raise OSError(_about_host(options, name, config)) from None
        raise
    connection.set_tunnel(jump)
    return connection


def _expand(path: str, env: Mapping[str, str]) -> str:
    return re.sub(r"^(~|%d)(?=/)", lambda _: env.get("HOME", "/nonexistent"), path)


def _config(env: Mapping[str, str], user: str | None, host: str, port: str | None) -> Any:
    class SshConfig(SSHClientConfig):
        """Takes the home folder and variables from `env`, where asyncssh asks the process."""

        def _include(self, option: str, args: list[str]) -> None:
            paths = [os.path.join(_expand("~/.ssh", env), _expand(arg, env)) for arg in args]
            super()._include(option, paths)
            args.clear()

        def _match(self, option: str, args: list[str]) -> None:
            """Each `exec` is run here, and replaced by a condition with the same outcome."""
            for at, word in enumerate(args[:-1]):
                if word.lower() in ("exec", "!exec"):
                    super()._match(option, args[:at])
                    passed = self._matching and _succeeds(self.fill_in(args[at + 1]), env)
                    args[at] = word.lower().replace("exec", "host")
                    args[at + 1] = "*" if passed else ""
            super()._match(option, args)

        def _set_time(self, option: str, args: list[str]) -> None:
            value = args.pop(0).lower()
            if value != "none" and not re.fullmatch(r"(\d+[smhdw])*\d*", value):
                self._error(f"Invalid {option} time: {value}")
            self._options.setdefault(option, 0 if value == "none" else parse_time_interval(value))

        def fill_in(self, command: str) -> str:
            """Expand a shell command's `%` tokens, and leave its variables to the shell."""
            self._set_tokens()
            return re.sub("%.", lambda token: self._expand_val(token[0], shell=True), command)

        def _expand_token(self, token: str) -> str:
            return env.get("HOME", "") if token == "d" else super()._expand_token(token)

        def _expand_env(self, var: str) -> str:  # type: ignore[override]
            return env.get(var, "")

        _percent_expand = SSHClientConfig._percent_expand - {"ProxyCommand", "RemoteCommand"}
        _handlers: Any = SSHClientConfig._handlers | {
            "connecttimeout": ("ConnectTimeout", _set_time),
            "serveraliveinterval": ("ServerAliveInterval", _set_time),
            "include": ("Include", _include),
            "match": ("Match", _match),
            "proxycommand": ("ProxyCommand", SSHClientConfig._set_string),
        }

    paths = list(filter(os.path.isfile, [_expand("~/.ssh/config", env)]))
    given = (user or (), host, int(port) if port else ())
    # `load` takes the names that follow these only by position.
    reload = canonical = False
    final = True
    return SshConfig.load(None, paths, reload, canonical, final, _local_user(env), *given)


def _succeeds(command: str, env: Mapping[str, str]) -> bool:
    quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return not subprocess.call(command, shell=True, env=env, **quiet)


def _local_user(env: Mapping[str, str]) -> str:
    return env.get("USER") or getpass.getuser()


def _options(
    env: Mapping[str, str], config: Any, name: str, unreadable: list[str]
) -> dict[str, Any]:
    """Like `ssh`, this passes over a bad identity file. Its path is added to `unreadable`."""

    def present(option: str, default: list[str], *suffixes: str) -> list[str]:
        paths = [_expand(path, env) for path in config.get(option) or default]
        return [path for path in paths if any(os.path.isfile(path + s) for s in ("", *suffixes))]

    known = present("UserKnownHostsFile", ["~/.ssh/known_hosts"])
    known += present("GlobalKnownHostsFile", ["/etc/ssh/ssh_known_hosts"])
    identities: list[str] = []
    for path in present("IdentityFile", KEYS, ".pub"):
        (identities if _is_identity(path) else unreadable).append(path)
    private = [path for path in identities if os.path.isfile(path) and not path.endswith(".pub")]
    agent = config.get("IdentityAgent", "SSH_AUTH_SOCK") or ""
    if agent == "SSH_AUTH_SOCK" or agent.startswith("$"):
        agent = env.get(agent.removeprefix("$"), "")
    return {
        "config": None,
        "host": config.get("Hostname", name),
        "port": config.get("Port", 22),
        "username": config.get("User") or _local_user(env),
        "host_key_alias": config.get("HostKeyAlias"),
        "known_hosts": _known_hosts(known),
        # Given no key, asyncssh would look in the process's home; a throwaway one prevents that.
        "client_keys": private or [asyncssh.generate_private_key("ssh-ed25519")],
        "client_certs": present("CertificateFile", []),
        "ignore_encrypted": True,
        "agent_path": _expand(agent, env),
        "agent_identities": (
            asyncssh.public_key.load_identities(identities, True)
            if config.get("IdentitiesOnly")
            else None
        ),
        "agent_forwarding": config.get("ForwardAgent", False),
        "preferred_auth": "publickey",
        "gss_host": None,
        "x509_trusted_certs": None,
        "connect_timeout": config.get("ConnectTimeout") or CONNECT_TIMEOUT,
        "keepalive_interval": config.get("ServerAliveInterval", KEEPALIVE),
    }


def _is_identity(path: str) -> bool:
    try:
        if path.endswith(".pub") or not os.path.isfile(path):
            asyncssh.read_public_key(f"{path.removesuffix('.pub')}.pub")
        else:
            asyncssh.load_keypairs([path], ignore_encrypted=True)
    except (OSError, ValueError):
        return False
    return True


def _known_hosts(paths: list[str]) -> asyncssh.SSHKnownHosts:
    """Like `ssh`, this passes over a malformed line."""
    known = asyncssh.SSHKnownHosts()
    for path in paths:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            for line in file:
                with suppress(ValueError):
                    known.load(line)
    return known


def _command(options: dict[str, Any], name: str) -> str:
    return f"ssh -p {options['port']} {options['username']}@{name}"


def _about_keys(options: dict[str, Any], name: str, unreadable: list[str]) -> str:
    skipped = f" ({', '.join(unreadable)} could not be read as a key)" if unreadable else ""
    return (
        f"no key was accepted for {options['username']}{skipped}; add yours with ssh-add, "
        f"and try `{_command(options, name)}`"
    )


def _about_host(options: dict[str, Any], name: str, config: Any) -> str:
    host = options["host_key_alias"] or options["host"]
    port = options["port"]
    command = _command(options, name)
    if any(options["known_hosts"].match(host, "", None if port == 22 else port)):
        entry = host if port == 22 else f"[{host}]:{port}"
        return (
            f"the host key of {name} has changed, so somebody may be intercepting; if you "
            f"expected that, run `ssh-keygen -R '{entry}'` and then `{command}`"
        )
    if config.get("UserKnownHostsFile") == ["/dev/null"]:
        return (
            f"the host key of {name} is unknown, and UserKnownHostsFile in ~/.ssh/config keeps "
            f"none; name a real file there for this host, and run `{command}` once"
        )
    return f"the host key of {name} is unknown; run `{command}` once to check and save it"
