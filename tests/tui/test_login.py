from tests.login import stand_in
from tests.support import wait_for

vendors = stand_in.vendors


def test_a_first_launch_logs_in_and_a_key_is_pasted_unseen(terminal, vendors, model, env, tmp_path):
    page = tmp_path / "page"
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" >{page}.new; mv {page}.new {page}\n')
    browser.chmod(0o755)
    env["BROWSER"] = str(browser)
    model.script = vendors.plan("On the plan.")
    ui = terminal(ready="Wirecode needs a model")
    ui.press("3")
    ui.see("Log in to which provider?", "Continue with ChatGPT")
    ui.press("1")
    ui.see("Waiting for the browser")
    wait_for(page.exists)
    stand_in.come_back(stand_in.browse(page.read_text().strip()))
    ui.see("Logged in to chatgpt", "chatgpt/gpt-5.5")
    ui.send("hello", "On the plan.")
    ui.send("/login groq", "The API key for groq")
    ui.send("pasted-0123456789", "The model is now groq/")
    assert b"pasted-0123456789" not in ui.output
    ui.send("/logout groq", "Logged out of groq.")
