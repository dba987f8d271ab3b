"""Shell scripts in which git runs none of a repository's own programs.

This loads before the libraries do, so it imports nothing.
"""

# A bare environment drops the user's GIT_* variables. The system's folders lead PATH, so that the
# workspace cannot supply `find`.
_FIRST = "/usr/bin:/bin"
_FIXED = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": ""}
# Runs its argument in that environment, on a machine whose own we do not know.
SHELL = (
    f'PATH={_FIRST}:$PATH; exec env -i PATH="$PATH" HOME="$HOME" XDG_CONFIG_HOME="$XDG_CONFIG_HOME"'
    f' {" ".join(map("=".join, _FIXED.items()))} /bin/sh -c "$1"'
)
SETTINGS = (
    "-c core.fsmonitor= -c core.hooksPath=/dev/null -c core.quotePath=false -c color.ui=false"
    " -c core.splitIndex=false -c log.showSignature=false -c submodule.recurse=false"
)
# Filters have no switch, so each one that is configured is overridden by name.
NO_FILTERS = """
n=0
while IFS= read -r key; do
  [ -n "$key" ] || continue
  export "GIT_CONFIG_KEY_$n=$key" "GIT_CONFIG_VALUE_$n="
  n=$((n + 1))
done <<END
$(git config --name-only --get-regexp '^filter[.]' 2>/dev/null)
END
export GIT_CONFIG_COUNT=$n
"""
# Prints the repository's folder, HEAD's commit, the branch, and each changed or ignored path.
STATUS = f"""
git rev-parse --show-toplevel --revs-only HEAD & top=$!
{NO_FILTERS}
wait $top; printf '\\0'
git status --porcelain -z --branch --no-ahead-behind --no-renames --untracked-files=normal \\
  --ignored=matching --ignore-submodules=dirty
"""


def environment(usual: dict[str, str]) -> dict[str, str]:
    """The bare one, given this machine's."""
    kept = {name: usual.get(name, "") for name in ("HOME", "XDG_CONFIG_HOME")}
    return {"PATH": f"{_FIRST}:{usual.get('PATH', _FIRST)}", **kept, **_FIXED}


def quote(*words: str) -> str:
    return " ".join("'" + word.replace("'", "'\\''") + "'" for word in words)


def wrapped(script: str, git: str, cwd: str) -> str:
    """For a shell in the bare environment. In `script`, `git` stands for the given command."""
    # The braces keep a script that was cut short on its way from running at all.
    return f'git() {{ {git} "$@"; }}\n{{ set -e; cd {quote(cwd)}\n{script}\n}}'
