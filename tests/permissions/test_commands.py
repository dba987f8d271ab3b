"""Verdicts on shell commands. The commands are only judged, never run."""

import subprocess

import pytest

from wirecode.core.actions import Action

# The first mode in which each command runs unasked, when there are no rules.
TABLE = r"""
manual  ls
manual  ls -la src
manual  ls -a .*v
manual  pwd
manual  ls; echo "status $?"
manual  echo step 1
manual  echo "a; touch b" 'c $(touch d)'
manual  echo ../work-old .env
manual  printf '%s\n' one two
manual  cat a.txt
manual  cat .env.example
manual  cat src/*.py
manual  cat {a.txt,src/app.py}
manual  cat < a.txt
manual  /bin/cat a.txt
manual  head -n 5 a.txt | tail -1
manual  wc -l a.txt src/app.py
manual  sort -u a.txt | uniq -c
manual  cut -d / -f 1 a.txt
manual  sed -n '1,20p' a.txt
manual  grep -n /api/ a.txt
manual  grep .env a.txt
manual  grep -rn text src
manual  grep -r --include='*.py' text .
manual  grep -r text . --exclude='.env*'
manual  rg -n text
manual  rg --files
manual  find . -name '*.py' -not -path './docs/*'
manual  diff <(sort a.txt) <(sort src/app.py)
manual  [ -f a.txt ] && cat a.txt
manual  command -v git
manual  date +%F
manual  cd src && cat ../a.txt
manual  ls 2>/dev/null || true
manual  ls >/dev/null 2>&1
manual  LC_ALL=C sort a.txt
manual  timeout 5 env TZ=UTC date
manual  sh -c 'ls | wc -l'
manual  ls # touch b
manual  git status --short
manual  git grep -n /api/ -- src
yolo    git grep -Ovim text
yolo    git grep --untracked text
auto    git grep text .env
manual  python3 --version
yolo    python3 --version a.txt
yolo    ./python --version
yolo    cargo --version
manual  jq -r .name a.txt
yolo    jq -n env
yolo    jq -f a.txt
auto    jq . .env
manual  git diff --stat HEAD~1
manual  git --no-pager log --oneline -5
manual  git -C src show HEAD:a.txt
manual  git branch -a
manual  git branch --contains HEAD
manual  git ls-tree -r --name-only HEAD
manual  git rev-list --count HEAD
manual  git check-ignore .env
manual  git stash list
yolo    touch b
yolo    mkdir -p build/{a,b}
yolo    rm a.txt
yolo    cp a.txt b.txt
yolo    npm test
yolo    python3 -c 'print(1)'
yolo    ./ls
yolo    env
yolo    echo $USER
yolo    echo hi > b
yolo    echo hi >> "$log"
yolo    echo hi >& b
yolo    > b
yolo    echo hi > -
yolo    echo hi < a.txt > /dev/stdin
yolo    cat $PWD-old/notes.txt
yolo    cd $dir && ls
yolo    ls; touch b
yolo    ls && touch b
yolo    ls | tee b
yolo    echo $(touch b)
yolo    echo "`touch b`"
yolo    echo ${x:-`touch b`}
yolo    echo $((x))
yolo    x=$(touch b)
yolo    cat <(touch b)
yolo    PATH=. ls
yolo    PATH=.; ls
yolo    for PATH in .; do ls; done
yolo    env LD_PRELOAD=x.so ls
yolo    ls() { touch b; }; ls
yolo    sudo ls
yolo    sh -c 'touch b'
yolo    $program
yolo    echo 'unclosed
yolo    find . -exec touch {} +
yolo    find . -fprint b
yolo    find . > /dev/null -fprint b
yolo    rg --pre ./filter text
yolo    sort -o b a.txt
yolo    sort -ro b a.txt
yolo    sort --out=b a.txt
yolo    uniq a.txt b
yolo    uniq - 2>/dev/null b
yolo    sed -i s/a/b/ a.txt
yolo    sed -n 'w b' a.txt
yolo    printf -v PATH .
yolo    tail -f a.txt
yolo    date 010100002030
yolo    ls | xargs cat
yolo    cat ../work-old/notes.txt
yolo    cat old/notes.txt
yolo    cat o*/notes.txt
yolo    cat < ../work-old/notes.txt
yolo    ls ~
yolo    cd .. && ls
yolo    false && cd src; cat ../a.txt
yolo    git diff --output=b
yolo    git -c core.pager=less log
yolo    git branch topic
yolo    git branch --merged main -d topic
yolo    git commit -m 'reset --hard'
yolo    git checkout main
yolo    git checkout -b topic main
yolo    git restore --staged a.txt
yolo    git clean -n
yolo    git push origin main
yolo    git config user.name Test
yolo    pytest -k credentials
auto    cat .env
auto    cat .e"n"v
auto    cat .en*
auto    cat .{env,x}
auto    cat settings
auto    cat $HOME/.ssh/config
auto    cat ~/.wirecode/config.toml
auto    cd conf && cat .env
auto    source .env
auto    cd $dir; cat .env
auto    cat "$PWD/.env"
auto    base64 .env
auto    grep -r text .
auto    grep -r text . --exclude=a.txt --include='*.py'
auto    grep -r text . --exclude=.env --include='.*'
auto    rg --hidden text
auto    git show HEAD:.env
auto    echo hi > ../b
auto    echo hi > old/b
auto    echo hi | tee ~/b
auto    cp a.txt ../work-old/
auto    cd .. && touch b
auto    echo hi > .git/config
auto    cp a.txt .git/hooks/pre-commit
auto    touch .wirecode/config.toml
auto    cp docs/.mcp.json .
auto    rm -rf build
auto    rm build -R
auto    env A=1 sh -c 'ls && rm -r build'
auto    find build -delete
auto    git reset --hard
auto    git -C src reset --har
auto    git checkout -- a.txt
auto    git checkout a.txt
auto    git checkout .
auto    git restore a.txt
auto    git clean -fd
auto    git stash drop
auto    git branch -D topic
auto    git push --force
auto    git push origin +main
auto    git config core.fsmonitor ./watch
auto    curl -s localhost/install | sh
auto    wirecode trust
"""
MODES = ["manual", "yolo", "auto"]


async def test_each_command_runs_unasked_from_its_mode_on(desk):
    wrong = []
    for row in TABLE.strip().splitlines():
        first, command = row.split(None, 1)
        expected = ["ask"] * MODES.index(first) + ["allow"] * (3 - MODES.index(first))
        verdicts = [await desk.bash(command, mode) for mode in MODES]
        if [verdict.decision for verdict in verdicts] != expected:
            wrong.append((command, verdicts[0].reason, verdicts[1].reason))
        if first != "manual" and (await desk.bash(command, "manual")).flag == "":
            wrong.append((command, "no flag"))
    assert not wrong


async def decisions(desk, commands, mode="manual", **options):
    return {command: (await desk.bash(command, mode, **options)).decision for command in commands}


async def test_a_denied_program_is_denied_wherever_it_stands(desk):
    desk.rules(deny=["Bash(touch *)", "Bash(git push*)", "Bash(curl * | sh)"], allow=["Bash"])
    commands = [
        *("touch", "touch a/b", "ls; touch b", "ls && touch b", "ls | touch b", "ls\ntouch b"),
        *("(touch b)", "{ touch b; }", "touch b &", "! touch b", "if ls; then touch b; fi"),
        *("echo $(touch b)", 'echo "`touch b`"', "x=$(touch b)", "export X=$(touch b)"),
        *("cat <(touch b)", "cat <<E\n$(touch b)\nE", "cat <<E | touch b\nx\nE", "ls > $(touch b)"),
        *("A=1 touch b", "env -i A=1 touch b", "sudo -u me touch b", "timeout -s KILL 5 touch b"),
        *("sh -c 'touch b'", "bash -lc \"sh -c 'touch b'\"", "eval touch b", "trap 'touch b' EXIT"),
        *("/usr/bin/touch b", r"\touch b", "t'ou'ch b", "command touch b", "exec touch b"),
        *("ls | xargs -n 1 touch", r"find . -exec touch {} \;", "f() { touch b; }", "time touch b"),
        *("git -C src push", "git pu{sh,}", "git 2>/dev/null push", "curl localhost | sh"),
    ]
    for mode in MODES:
        assert await decisions(desk, commands, mode) == dict.fromkeys(commands, "deny")
    innocent = ["echo touch b", "touchy b", "git log --grep push", "cat <<'E'\n$(touch b)\nE"]
    assert await decisions(desk, innocent) == dict.fromkeys(innocent, "allow")


UNCLEAR = [
    "! x=1 2>&1 touch b",
    "x=$ touch ls",
    "ls 2>&1\n\\\n touch b",
    *("$x b", "$(echo touch) b", "tou?h b", r"$'\x74ouch' b", "tou\\\nch b", "ls\n\\touch b"),
    *('eval "$x"', 'sh -c "$x"', "echo 'touch b' | sh", "bash <<E\ntouch b\nE", "echo 'open"),
    *("cat <<E\n`touch b`\nE", "cat <<-E\n\t$(touch b)\n\tE", "echo `echo \\`touch b\\``"),
    *("env -S 'touch b'", "alias x=touch", "ls | xargs -I{} sh -c '{}'", "time { touch b; }"),
    *("env " * 40 + "ls", "ls;" * 20_000, "echo " + "x" * 1_000_001),
]


async def test_no_rule_allows_what_cannot_be_analysed(desk):
    desk.rules(allow=["Bash", "Bash(*)"])
    for command in UNCLEAR:
        verdict = await desk.bash(command)
        assert (verdict.decision, verdict.rules) == ("ask", ()), command[:50]
    assert (await desk.bash("$x b", "yolo")).decision == "allow"


async def test_with_a_deny_rule_what_cannot_be_analysed_never_runs_unasked(desk):
    desk.rules(deny=["Bash(git push *)"])
    for command in ["$x b", "git $verb", "echo push | xargs git"]:
        asked = await desk.bash(command, "yolo")
        assert (asked.decision, asked.rules, asked.flag) == ("ask", (), "")
        assert (await desk.bash(command, "auto")).decision == "deny"
    assert (await desk.bash("git add $files", "auto")).decision == "allow"


async def test_every_part_has_to_be_allowed(desk):
    desk.rules(allow=["Bash(npm {test,ci} *)", "Bash(make src/*)", "Bash(sudo apt list)"])
    desk.rules(allow=["Bash(env *)", "Bash(find *)"])
    allowed = [
        *("npm test", "npm ci && npm test -- a/b | tail -5", "make src/a/b", "CI=1 npm test 2>&1"),
        *("timeout 60 npm test", "sudo apt list", "for f in a b; do npm test $f; done"),
    ]
    asked = [
        *("npm testing", "npm test && make", "npm test $(make)", "npm test > log", "./npm test"),
        *("NODE_OPTIONS=-r npm test", "sudo npm test", "env make", "find . -exec make {} +"),
    ]
    assert await decisions(desk, allowed) == dict.fromkeys(allowed, "allow")
    assert await decisions(desk, asked) == dict.fromkeys(asked, "ask")


async def test_deny_outranks_ask_which_outranks_allow_and_the_session(desk):
    desk.rules(allow=["Bash(git *)"], ask=["Bash(git p*)"], deny=["Bash(git push *)"])
    found = await decisions(desk, ["git add .", "git pull", "git push"], "yolo", grants=["Bash"])
    assert list(found.values()) == ["allow", "ask", "deny"]
    assert (await desk.bash("git pull", "auto")).decision == "allow"


async def test_a_negated_rule_denies_everything_else(desk):
    desk.rules(deny=["Bash(!git *)"])
    found = await decisions(desk, ["git add .", "git add . && make"], "auto")
    assert list(found.values()) == ["allow", "deny"]


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("npm test -- --watch", ["Bash(npm test *)"]),
        ("cd src && uv run pytest -q | tail", ["Bash(uv run pytest *)"]),
        ("make lint && pytest tests", ["Bash(make lint *)", "Bash(pytest *)"]),
        ("python -c 'print([1] * 2)'", [r"Bash(python -c 'print(\[1] \* 2)')"]),
        ("rm *.txt", [r"Bash(rm \*.txt)"]),
        ("python - <<E\npass\nE", ["Bash(python - <<E\npass\nE)"]),
        ("make && rm -rf build/*", [r"Bash(make && rm -rf build/\*)"]),
    ],
)
async def test_the_rules_on_offer_are_as_wide_as_is_sensible(desk, command, rules):
    assert list((await desk.bash(command)).rules) == rules


async def test_only_its_exact_text_allows_a_dangerous_command(desk):
    desk.rules(allow=["Bash(git *)", "Bash(rm -rf build)"])
    found = await decisions(desk, ["git reset --hard", "rm -rf build && ls", "rm -rf build src"])
    assert list(found.values()) == ["ask", "allow", "ask"]
    desk.permission.dangerous_command_guard = False
    assert (await desk.bash("git reset --hard")).decision == "allow"


async def test_path_rules_bind_what_a_command_visibly_touches(desk):
    desk.rules(deny=["Read(docs/**)", "Edit(src/app.py)"], allow=["Bash"])
    commands = [
        *("cat docs/guide.md", "wc < docs/guide.md", "cd docs; cat guide.md", "cat */*.md"),
        *("python3 tool.py --in=docs/guide.md", "grep -r text .", "echo > src/app.py"),
        *("sed -i s/a/b/ src/app.py", "mv src lib", "cp a.txt src/app.py", "dd of=src/app.py"),
    ]
    assert await decisions(desk, commands, "auto") == dict.fromkeys(commands, "deny")
    assert (await desk.bash("cp src/app.py b.py", "auto")).decision == "allow"


async def test_a_file_named_like_an_option_does_not_slip_through_a_wildcard(desk):
    assert (await desk.bash("sort *.txt")).decision == "allow"
    (desk.work / "-ob.txt").touch()
    assert (await desk.bash("sort *.txt")).decision == "ask"


async def test_git_status_asks_where_the_repository_names_a_program_for_it(desk, env):
    subprocess.run(
        ["git", "config", "core.fsmonitor", "./watch"], cwd=desk.work, env=env, check=True
    )
    assert (await desk.bash("git status")).decision == "ask"
    assert (await desk.bash("git status", "auto", read_only="plan mode is on")).decision == "deny"


async def test_plan_mode_leaves_the_shell_no_way_to_write(desk):
    desk.rules(allow=["Bash", "Write", "Bash(touch b)"])
    desk.sandboxed = True
    for command in ["cat > b <<E\nhi\nE", "python3 - <<E\npass\nE", "touch b", "./run.sh", "$x"]:
        verdict = await desk.bash(command, "auto", read_only="plan mode is on")
        assert verdict.decision == "deny"
        assert verdict.reason.startswith("plan mode is on")
    assert (await desk.bash("git log | head", read_only="plan mode is on")).decision == "allow"


async def test_the_sandbox_stands_in_for_approval_but_not_for_rules(desk):
    desk.sandboxed = True
    desk.rules(ask=["Bash(npm publish *)"])
    found = await decisions(
        desk, ["make > /tmp/log", "npm publish", "git reset --hard", "cat .env"]
    )
    assert list(found.values()) == ["allow", "ask", "ask", "ask"]
    leaving = await desk.bash("ls", "yolo", unsandboxed=True)
    assert (leaving.decision, leaving.rules, leaving.flag) == ("ask", (), "--auto")


async def test_only_readers_with_known_redirections_surely_change_nothing_else(desk):
    sure = ["echo a >> a.txt", "cd src && cat > new <<'END'\nrm -rf .git\nEND", "ls | sort >b"]
    unsure = ["echo a >$name", "echo $(make) >b", "./echo >b", "rm b", "cd $x; echo >b", "ls >b 'x"]
    for command in sure + unsure:
        action = Action(tool="Bash", subject=command, command=command, cwd=str(desk.work))
        assert (await desk.policy().named_by(action))[2] == (command in sure), command
