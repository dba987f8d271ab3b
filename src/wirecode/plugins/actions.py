"""What `wirecode plugin` and `/plugins` do and say."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from msgspec import Struct

from wirecode.config import keys, load
from wirecode.config.files import line
from wirecode.config.profiles import Profile
from wirecode.config.skills import Skill
from wirecode.core.errors import WirecodeError
from wirecode.core.text import counted, one_line
from wirecode.plugins import consent, install, markets, sources
from wirecode.plugins.contents import Contents, contents_of
from wirecode.plugins.install import Staged
from wirecode.plugins.plugin import Plugin
from wirecode.plugins.sources import Listed, Source
from wirecode.plugins.store import Installed, Store


class Actions(Struct, frozen=True, kw_only=True):
    """They block, so call them outside an event loop. One that returns False did not finish."""

    home: str
    env: Mapping[str, str]
    cwd: str
    show: Callable[[str], None]
    agree: Callable[[Staged], bool]  # asked once the commands have been shown

    @property
    def _store(self) -> Store:
        return Store(self.home)

    def install(self, text: str) -> bool:
        return self._install(sources.parse(text, self.cwd, self.env), updating=None)

    def update(self, name: str | None) -> bool:
        """One plugin, or all. One that fails keeps its copy, and stops no other."""
        index = self._store.read()
        if not (name or index.plugins):
            self._say("No plugin is installed.")
        chosen = {_bare(name): index.plugin(_bare(name))} if name else index.plugins
        fresh = set()
        finished = True
        for each, record in chosen.items():
            try:
                if isinstance(record.source, Listed) and record.source.market not in fresh:
                    market = index.market(record.source.market)
                    markets.add(self._store, market.source, self._git_env())
                    fresh.add(record.source.market)
                finished &= self._install(record.source, updating=each)
            except WirecodeError as error:
                if name:
                    raise
                self._say(f"{each} was not updated: {error}")
                finished = False
        return finished

    def list_installed(self) -> None:
        plugins = self._store.read().plugins
        width = max(map(len, plugins), default=0)
        for name, record in sorted(plugins.items()):
            state = "enabled" if record.enabled else "disabled"
            try:
                about = install.read_installed(self._store, name, record).version or "-"
            except WirecodeError as error:
                about = f"broken: {error}"
            self._say(f"{name:<{width}}  {state:<8}  {about}  {_origin(record)}")
        if not plugins:
            self._say("No plugin is installed. Add one with `wirecode plugin install SOURCE`.")

    def info(self, name: str) -> None:
        name = _bare(name)
        record = self._store.read().plugin(name)
        plugin = install.read_installed(self._store, name, record)
        contents = self._describe(plugin, record)
        self._say(f"It is {'enabled' if record.enabled else 'disabled'}, and in {plugin.root}.")
        if record.commit:
            self._say(f"Commit: {record.commit}")
        for skill in contents.skills.values():
            self._say(f"  /{skill.name}  {one_line(skill.description, 80)}")
        for profile in contents.profiles.values():
            self._say(f"  agent {profile.name}  {one_line(profile.description, 80)}")

    def switch(self, name: str, enabled: bool) -> None:
        with self._store.editing() as index:
            index.plugin(_bare(name)).enabled = enabled
        self._say(f"{'Enabled' if enabled else 'Disabled'} {_bare(name)} for new sessions.")

    def remove(self, name: str) -> None:
        name = _bare(name)
        install.remove(self._store, name)
        self._say(f"Removed {name}.")
        if os.path.isdir(data := self._store.data(name)):
            self._say(f"Its data stays in {data}.")

    def add_market(self, text: str) -> None:
        source = sources.parse(text, self.cwd, self.env)
        if isinstance(source, Listed):
            raise WirecodeError("PLUGIN", f"{text} is not a folder, a git URL or owner/repo.")
        found = markets.add(self._store, source, self._git_env())
        self._say(f"Added the marketplace {found.name}: {counted(len(found.entries), 'plugin')}.")
        self._say(f"`wirecode plugin marketplace list {found.name}` shows them.")

    def list_markets(self, name: str | None) -> None:
        if name:
            for each, entry in markets.catalogue(self._store, name.lower()).entries.items():
                about = one_line(str(entry.get("description", "")), 100)
                self._say(f"{each}@{name.lower()}  {about}")
            return
        known = self._store.read().markets
        for each, market in sorted(known.items()):
            self._say(f"{each}  {market.source}")
        if not known:
            self._say("There is no marketplace. `wirecode plugin marketplace add SOURCE` adds one.")

    def remove_market(self, name: str) -> None:
        markets.remove(self._store, name.lower())
        self._say(f"Removed the marketplace {name}. Plugins that came from it stay installed.")

    def _install(self, source: Source, updating: str | None) -> bool:
        with install.stage(self._store, source, self._git_env()) as staged:
            name = staged.plugin.name
            earlier = staged.earlier
            if updating not in (None, name):
                problem = f"{source} now calls itself {name}; remove {updating} and install it."
                raise WirecodeError("PLUGIN", problem)
            if earlier and earlier.source != source:
                problem = f"{name} is already installed from {earlier.source}; remove it first."
                raise WirecodeError("PLUGIN", problem)
            if staged.needs_consent or not earlier:
                self._describe(staged.plugin, staged.record)
            if earlier and staged.needs_consent:
                new = [each for each in staged.record.agreed if each not in earlier.agreed]
                for each in new + staged.changed_scripts:
                    self._say(f"New or changed: {each}")
            if staged.needs_consent and not self.agree(staged):
                self._say(f"{name} was not {'updated' if earlier else 'installed'}.")
                return False
            install.finish(self._store, staged)
        if not earlier:
            self._say(f"Installed {name} for new sessions.")
        elif earlier.commit and earlier.commit == staged.record.commit:
            self._say(f"{name} is up to date.")
        else:
            self._say(f"Updated {name} from {_origin(staged.record)}.")
        return True

    def _describe(self, plugin: Plugin, record: Installed) -> Contents:
        contents = contents_of(plugin)
        title = f"{plugin.name} {plugin.version}".rstrip()
        self._say(f"{title} ({plugin.format} format), from {_origin(record)}")
        if plugin.description:
            self._say(one_line(plugin.description, 300))
        counts = {
            "skill": len(contents.skills),
            "agent profile": len(contents.profiles),
            "hook": len(plugin.hooks),
            "MCP server": len(plugin.servers),
            "prompt section": len(contents.sections),
        }
        parts = ", ".join(counted(count, kind) for kind, count in counts.items() if count)
        self._say(f"It has {parts or 'nothing that Wirecode can use'}.")
        fields = _unheeded(contents.skills.values(), "skill")
        fields += _unheeded(contents.profiles.values(), "agent profile")
        for note in (*record.left_out, *plugin.passed_over, *contents.warnings, *fields):
            self._say(f"Passed over: {note.replace(f'{plugin.root}/', '')}")
        commands = consent.commands(plugin) + consent.allowances(plugin, contents.skills)
        self._say("In a session it runs or reaches:" if commands else "It runs nothing by itself.")
        for command in commands:
            self._say(f"  {command}")
        return contents

    def _git_env(self) -> dict[str, str]:
        config, _ = load.load(self.home, self.env)
        return keys.child_env(config, self.env)

    def _say(self, text: str) -> None:
        self.show(line(text))


def _unheeded(parts: Iterable[Skill | Profile], kind: str) -> list[str]:
    counts = Counter(field for part in parts for field in part.unheeded)
    return [f"{field} in {counted(count, kind)}" for field, count in counts.items()]


def _bare(name: str) -> str:
    return name.lower().partition("@")[0]


def _origin(record: Installed) -> str:
    return f"{record.source} at {record.commit[:12]}" if record.commit else str(record.source)
