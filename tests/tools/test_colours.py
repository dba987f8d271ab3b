from wirecode.tools.colours import restored


def test_each_line_gets_its_own_colours_back():
    written = "\x1b[32mok\x1b[0m\r\n\x1b[31mfirst\nok\x1b[m\n1%\r\x1b[K\x1b[1mdone\x1b[0m\n"
    assert restored("ok\nfirst\nok\ndone\n[Exit code 1.]", written).split("\n") == [
        "\x1b[32mok\x1b[0m",
        "\x1b[31mfirst",
        "\x1b[31mok\x1b[m",
        "\x1b[1mdone\x1b[0m",
        "[Exit code 1.]",
    ]


def test_a_key_that_colours_have_split_does_not_come_back():
    assert restored("key [redacted]", "key sk-\x1b[31mabc\x1b[0mdef") == "key [redacted]"
