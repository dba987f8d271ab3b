"""Finding a mistake in many sessions' options before any of them is opened."""

from collections.abc import Mapping

from wirecode.config import load, models


class ModelCheck:
    """Reads the user's configuration once, asks no server, and tries each name only once."""

    def __init__(
        self,
        home: str,
        env: Mapping[str, str],
        base_url: str | None,
        added: tuple[list[str], list[str]],
    ) -> None:
        """`added` is from `Harness.added_models`. Only a session can check those names."""
        self._config, _ = load.load(home, env)
        self._env = env
        self._base_url = base_url
        self._added_providers = set(added[0])
        self._usable = set(added[1])

    def require(self, name: str) -> None:
        """Raises what opening a session with this model would."""
        if name not in self._usable and name.partition("/")[0] not in self._added_providers:
            models.resolve(self._config, self._env, name, base_url=self._base_url)
            self._usable.add(name)
