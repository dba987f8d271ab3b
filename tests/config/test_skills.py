import pytest
from msgspec.structs import replace

from wirecode.config.skills import Skill, discover

PROSE = r"""Ask above $5,000. A unit is $0.10. Use =A1*$B$6, `awk '{print $1}'` and "\$2"."""


@pytest.fixture
def found(host, home, work):
    return lambda extra=(), only=(): discover(host, host, str(home), str(work), extra, only)


def skill(name, description="Does it.", more=""):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\nBody.\n"


@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n"), ("\n", " \n"), ("", "\r")])
async def test_a_skill_loads_however_it_was_saved(found, work, put, start, end):
    more = "when-to-use: Au réveil\ndisable_model_invocation: Yes\narguments: size milk\n"
    text = skill("Café", ">\n  Makes\n  coffee", more)
    path = put(work / ".agents/skills/my café/SKILL.md", start + text.replace("\n", end))
    loaded = Skill("Café", "Makes coffee", "Au réveil", False, str(path), "Body.", ("size", "milk"))
    assert await found() == ({"café": replace(loaded, in_project=True)}, [])


async def test_the_nearest_skill_wins(found, home, work, tmp_path, put):
    extra = tmp_path / "extra"
    folders = [extra, home.parent / ".agents/skills", home.parent / ".kimi-code/skills"]
    folders += [home / "skills", *(work / n / "skills" for n in (".kimi-code", ".wirecode"))]
    for number, folder in enumerate(folders):
        put(folder / "a/SKILL.md", skill("a", number))
        put(folder / "a.md", "A flat file loses to a folder.")
        assert (await found([str(extra)]))[0]["a"].description == str(number)
    assert (await found(only=[str(extra)]))[0]["a"].description == "0"
    assert "cannot be read" in (await found(only=[str(tmp_path / "absent")]))[1][0]


async def test_flat_files_groups_links_and_sub_skills(found, home, tmp_path, put):
    top = home / "skills"
    put(top / "no.md", "# Says no\nPolitely.")
    put(top / "README.md", "Not a skill.")
    put(top / "group/deep/skill.md", skill("deep", more="type: flow\n"))
    put(top / "group/deep/notes.md", "Reference.")
    put(top / "group/deep/example/SKILL.md", skill("example"))
    put(top / "db/SKILL.md", skill("db", more="has-sub-skill: true\n"))
    put(top / "db/migrate/SKILL.md", skill("migrate"))
    (top / "linked").symlink_to(put(tmp_path / "far/SKILL.md", skill("far")).parent)
    (top / "loop").symlink_to(top)
    skills, warnings = await found()
    assert (list(skills), warnings) == (["db", "db.migrate", "deep", "far", "no"], [])
    assert skills["no"].description == "Says no"
    assert not skills["deep"].model_invocable


@pytest.mark.parametrize(
    "text, cause",
    [
        (skill("a", "[x]"), "description must be text"),
        ("---\n" + "[" * 7000 + "]" * 7000 + "\n---\nBody.", "not valid YAML"),
        (skill("a", more="type: script\n"), 'type "script"'),
        (skill("a", more="disableModelInvocation: maybe\n"), "true or false"),
        ("---\nname: a\nBody.", "no closing ---"),
        ("---\n- a\n---\nBody.", "key: value"),
        (skill("é").encode("latin-1"), "line 2 is not UTF-8"),
        ("", "is empty"),
    ],
    ids=lambda value: ascii(value[:16]),
)
async def test_a_broken_skill_is_named_and_the_rest_load(found, home, put, text, cause):
    path = put(home / "skills/a/SKILL.md", text)
    put(home / "skills/b/SKILL.md", skill("b"))
    skills, [warning] = await found()
    assert list(skills) == ["b"]
    assert warning.startswith(f"{path}: ")
    assert cause in warning


@pytest.mark.parametrize(
    "body, arguments, expanded",
    [
        ("Do $ARGUMENTS.", r"it's $0 \1", r"Do it's $0 \1."),
        ("$1|$ARGUMENTS[0]|$7", '"a b" c', "c|a b|$7"),
        (PROSE, "", PROSE),
        ("$0.10 and $B$1 for $10", "a b", "$0.10 and $B$1 for $10\n\nARGUMENTS: a b"),
        (r"\$0 is $0", "a", "$0 is a"),
        ("$ARGUMENTS", "!`rm x`", "!`rm x`"),
        ("`hi!` or `x` ${CLAUDE_SKILL_DIR}", "", "`hi!` or `x` /s"),
        ("$file $files $HOME", "x.py", "x.py $files $HOME"),
        ("Run ${KIMI_SKILL_DIR}/go", "now", "Run /s/go\n\nARGUMENTS: now"),
        ("Plain.", " ", "Plain."),
    ],
)
def test_arguments_fill_the_body(body, arguments, expanded):
    made = Skill("s", "", path="/s/SKILL.md", body=body, parameters=("file",))
    assert made.expand(arguments) == expanded


@pytest.mark.parametrize(
    "description", ["Ship it: build, then tag.", "`ship` it", '"Ship" it', "[beta] Ship: now"]
)
async def test_prose_that_is_not_yaml_is_taken_as_text(found, work, put, description):
    put(work / ".claude/skills/a/SKILL.md", skill("a", description, "arguments: [x, y]\n"))
    skills, warnings = await found()
    assert (skills["a"].description, skills["a"].parameters) == (description, ("x", "y"))
    assert warnings == []


async def test_commands_are_named_by_their_path(found, home, work, put):
    put(home.parent / ".claude/commands/mine.md", "Say $0, then $1 in ${CLAUDE_PROJECT_DIR}")
    hint = "argument-hint: [issue] [priority]\n"
    put(work / ".claude/commands/git/fix.md", skill("Git: Fix", more=hint) + "$1 at $2")
    skills, warnings = await found()
    assert (list(skills), warnings) == (["git:fix", "mine"], [])
    assert skills["git:fix"].expand("123 high") == "Body.\n123 at high"
    assert skills["mine"].expand("a b") == f"Say a, then b in {work}"
