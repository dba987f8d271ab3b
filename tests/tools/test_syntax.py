import pytest


@pytest.mark.parametrize(
    ("name", "text", "old", "new", "line"),
    [
        ("a.py", "def f():\n    return 2\n", "2", "(2", 2),
        ("a.py", "\ufeffdef f():\r\n    x = 1\r\n    return 2\r\n", "    return", "return", 3),
        ("tool", "#!/usr/bin/env python3\nx = 1\n", "1", "", 2),
        ("A.JSON", '{\n"a": 1,\n"b": 2\n}\n', "1,", "1", 3),
        ("tsconfig.json", '{\n/* a\nb */ "a": 1,\n"b": 2,\n}\n', "1,", "1", 4),
        ("a.toml", "a = 1\nb = 2\n", "2", "two", 2),
        ("a.yml", 'a: "{{ x }}"\nb: 2\n', "2", "2: 3", 2),
        ("a.sh", "if true; then\n  echo\nfi\n", "fi", "done", 3),
    ],
)
async def test_an_edit_that_breaks_the_syntax_says_so(call, work, name, text, old, new, line):
    (work / name).write_bytes(text.encode())
    result = await call("Edit", path=name, old_string=old, new_string=new)
    assert f"Syntax error: {name} was saved" in result and f"Line {line}: " in result


async def test_a_new_file_is_judged_and_one_that_was_broken_is_not(call):
    assert "Syntax error" in await call("Write", path="a.py", content="x = (\n")
    assert await call("Edit", path="a.py", old_string="x", new_string="y") == "Edited a.py (+1 -1)."


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tsconfig.app.json", '{\n// why\n"a": "http://x", "b": [1,],\n}\n'),
        (".vscode/settings.json", "// nothing yet\n"),
        ("a.yaml", "a: !Ref b\n---\nc: !!python/name:d\n"),
        ("chart.yaml", "{{- if .Values.on }}\na: {{ .b }}:{{ .c }}\n{{- end }}\n"),
        ("a.json", '{"a": {{ count }}}\n'),
        ("a.py", "{% if cli %}\nimport click\n{% endif %}\n"),
        ("b.py", 'x = "\\d" is 1\n'),
        ("a.sh", "case $1 in @(a|b)) touch ran ;; esac\nx=(1 2)\n"),
        ("z.sh", "#!/bin/zsh\nfor x (a b) echo $x\n"),
    ],
)
async def test_valid_dialects_and_templates_raise_no_alarm(call, recwarn, name, text):
    assert "\n" not in await call("Write", path=name, content=text)
    assert not [each for each in recwarn if each.filename == "<changed file>"]
