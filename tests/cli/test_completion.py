import shutil
import subprocess

import pytest

from wirecode.cli.main import COMMANDS

# Each loads the script, and prints the words that Tab would offer for each line that it is given.
TAB = {
    "bash": """
        source ./script; complete=$(complete -p wirecode); complete=${complete#*-F }
        for line; do
            read -ra COMP_WORDS <<<"$line"; [[ $line != *" " ]] || COMP_WORDS+=("")
            COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_LINE=$line COMP_POINT=${#line}
            ${complete%% *}; echo "${COMPREPLY[@]}"
        done
    """,
    "fish": """
        source ./script
        for line in $argv; echo (complete -C $line | cut -f1); end
    """,
}


@pytest.fixture
def shell_with_script(wirecode, env, work):
    def run(shell, program, *arguments):
        if not shutil.which(shell):
            pytest.skip(f"{shell} is not installed")
        (work / "script").write_text(wirecode("completion", shell).stdout)
        (work / "program").write_text(program)
        argv = [shutil.which(shell), "program", *arguments]
        return subprocess.run(argv, cwd=work, env=env, capture_output=True, text=True).stdout

    return run


@pytest.mark.parametrize("shell", TAB)
def test_tab_offers_commands_flags_choices_and_folders(shell_with_script, work, shell):
    (work / "library").mkdir()
    lines = ("", "--sand", "--permission-mode ", "mcp log", "trust --rev", "--add-dir li")
    said = shell_with_script(shell, TAB[shell], *(f"wirecode {line}" for line in lines))

    commands, *rest = [{word.rstrip("/") for word in line.split()} for line in said.splitlines()]
    assert commands >= set(COMMANDS)
    assert rest == [
        {"--sandbox"},
        {"manual", "edits", "yolo", "auto"},
        {"login", "logout"},
        {"--revoke"},
        {"library"},
    ]


def test_zsh_loads_its_script(shell_with_script):
    program = """
        autoload compinit; compinit -uD; eval "$(<script)"
        for hook in $precmd_functions; $hook  # as before the first prompt
        echo $_comps[wirecode]
    """
    assert shell_with_script("zsh", program) == "_shtab_wirecode\n"
