"""Rules against what a command does not spell out. The commands are only judged, never run."""

import subprocess

import pytest

# The verdict in yolo mode, with `Edit(*.lock)`, `Read(secret/**)` and `Bash(git push *)` denied.
TABLE = r"""
deny   git rm uv.lock
deny   git -C src rm ../uv.lock
deny   git mv uv.lock old.txt
deny   git mv a.txt new.lock
ask    git rm 'uv.*'
allow  git rm --cached uv.lock
allow  git rm a.txt
allow  git add uv.lock
deny   patch uv.lock a.txt
deny   gzip uv.lock
allow  gzip -c uv.lock
allow  gzip a.txt
deny   chmod -R 600 .
deny   cp uv.lock src
allow  cp uv.lock backup
deny   cp -r secret copy
deny   tar czf all.tgz .
deny   tar czf uv.lock src
deny   tar -C src -cf uv.lock .
allow  tar tf uv.lock
allow  tar cf - src
deny   zip -r uv.lock src
ask    sed -n 's/a/b/w uv.lock' a.txt
ask    sed '1r secret/key' a.txt
ask    sed -f script.sed a.txt
allow  sed -i 's/r x/w y/' a.txt
ask    black uv.lock
allow  jq . uv.lock
ask    git diff
ask    git diff .
ask    git -C src diff
ask    git diff --stat -p
ask    git diff --patience
allow  git diff --stat
allow  git diff --cached
ask    git add . && git diff --cached
allow  git diff src
allow  git diff -- ':!secret'
ask    git show
ask    git show --oneline --format=%s
ask    cd src && git show HEAD:secret/key
allow  git show HEAD:a.txt
ask    git log -p --graph
allow  git log --oneline -5
allow  git log -p -- src
ask    git grep text
allow  git grep text -- src
ask    git cat-file -p 1234abc
ask    git archive HEAD
ask    git stash
allow  git stash push -- src
allow  git stash list
allow  git checkout -b topic
ask    git apply change.diff
allow  git apply --check change.diff
ask    patch -p1 < a.txt
ask    tar xf all.tgz
ask    for f in *.lock; do echo x > $f; done
ask    for f in secret/*; do cat "$f"; done
ask    find . -name '*.lock' -exec sed -i s/a/b/ {} +
ask    ls | xargs sed -i s/a/b/
ask    ls | xargs black
ask    cd "$dir" && rm a.txt
ask    env -C secret cat key
ask    $program
ask    python3 -c 'print(1)'
ask    python3 tool.py
ask    sh tool.sh
ask    ./tool
ask    uv run python tool.py
ask    uv run tool.py
ask    awk '{print > "x"}' a.txt
allow  awk '$1 > 2 {print $1}' a.txt
deny   git p
deny   git again origin
deny   git shell
deny   git -c alias.q=push q
deny   git subtree push --prefix src origin main
ask    git loop
allow  git st
ask    git $verb uv.lock
allow  git add . && git maintenance run
deny   uv run git push
deny   uv run rm uv.lock
deny   ionice -c3 git push
ask    taskset 1 git push
ask    some-wrapper --flag git push
ask    script -qc 'git push' log
ask    git submodule foreach git push
ask    git rebase -x 'git push' HEAD
allow  uv run cat uv.lock
allow  uv run pytest -q src
allow  python3 -m pytest
allow  source .venv/bin/activate && .venv/bin/pytest
allow  npm test && make
allow  git commit -m "$(cat a.txt)"
allow  git commit -m 'git push later'
allow  echo $HOME git push
allow  kill $pid
"""
ROWS = [row.split(None, 1) for row in TABLE.strip().splitlines()]


@pytest.fixture
def repository(desk, env):
    script = """
        mkdir secret; echo old | tee secret/key >uv.lock
        git add a.txt src secret uv.lock
        git -c user.name=Test -c user.email=test@example.com commit -qm first
        echo new | tee secret/key uv.lock >src/app.py
        git config alias.p push; git config alias.again p; git config alias.loop loop
        git config alias.shell '!git push'; git config alias.st status
    """
    subprocess.run(["sh", "-ec", script], cwd=desk.work, env=env, check=True)
    return desk


@pytest.mark.parametrize("sandboxed", [False, True])
async def test_rules_see_through_each_command(repository, sandboxed):
    repository.sandboxed = sandboxed
    repository.rules(deny=["Edit(*.lock)", "Read(secret/**)", "Bash(git push *)"])
    verdicts = [(await repository.bash(command, "yolo"), want, command) for want, command in ROWS]
    assert [(text, got.reason) for got, want, text in verdicts if got.decision != want] == []


async def test_without_rules_none_of_them_asks(repository):
    verdicts = {command: await repository.bash(command, "yolo") for _, command in ROWS}
    assert [command for command in verdicts if verdicts[command].decision != "allow"] == []


async def test_a_rule_about_writing_leaves_reading_alone(repository):
    repository.rules(deny=["Edit(*.lock)"])
    for command in ["git diff", "ls | xargs cat", 'grep x "$file"']:
        assert (await repository.bash(command, "yolo")).decision == "allow"
    assert (await repository.bash('rm "$file"', "auto")).decision == "deny"


async def test_an_alias_that_the_line_itself_defines_is_not_believed(repository):
    repository.rules(deny=["Bash(git push *)"])
    assert (await repository.bash("git config alias.q push; git q", "auto")).decision == "deny"


async def test_tests_that_may_not_be_edited_can_still_be_run(repository):
    repository.rules(deny=["Edit(src/**)"])
    for command in ["pytest src", "uv run python -m pytest src/app.py", "ruff check src"]:
        assert (await repository.bash(command, "yolo")).decision == "allow"
    for command in ["ruff check --fix src", "python -m black src"]:
        assert (await repository.bash(command, "yolo")).decision == "ask"


async def test_the_sandbox_does_not_stand_in_for_a_rule_that_it_cannot_enforce(desk):
    desk.sandboxed = True
    desk.rules(deny=["Edit(docs/**)"])
    assert (await desk.bash("make")).decision == "allow"
    desk.rules(deny=["Edit(!src/**)"])
    assert (await desk.bash("make")).decision == "ask"


async def test_only_a_rule_that_names_a_script_answers_for_it(repository):
    repository.rules(deny=["Edit(*.lock)"], allow=["Bash", "Bash(*)", "Bash(python3 tool.py *)"])
    assert (await repository.bash("python3 tool.py -v")).decision == "allow"
    assert (await repository.bash("python3 other.py")).decision == "ask"


async def test_folders_in_the_scratch_folder_may_be_removed(desk):
    scratch = desk.work.parent / "scratch"
    scratch.mkdir()
    (scratch / "link").symlink_to(desk.work)
    for command in [f"rm -rf {scratch}/a {scratch}/b", f"cd {scratch} && rm -r a"]:
        assert (await desk.bash(command, "yolo")).decision == "allow"
    for operands in ["{0}/a src", "{0}/../work", "{0}/link/", "{0}/$name"]:
        assert (await desk.bash(f"rm -rf {operands.format(scratch)}", "yolo")).decision == "ask"
