from tests.login import stand_in
from tests.support import wait_for

vendors = stand_in.vendors


def test_a_first_launch_logs_in_and_a_key_is_pasted_unseen(terminal, vendors, model, env, tmp_path):
    page = stand_in.record_pages(env, tmp_path)
    model.script = vendors.plan("On the plan.")
    ui = terminal()
    ui.see("Wirecode needs a model")
    ui.press("3")
    ui.see("Log in to which provider?", "Continue with ChatGPT")
    ui.press("Enter")
    ui.see("Waiting for the browser")
    wait_for(page.exists)
    stand_in.come_back(stand_in.browse(page.read_text().strip()))
    ui.see("Logged in to chatgpt", "chatgpt/gpt-5.5")
    ui.send("hello", "On the plan.")
    ui.send("/login groq", "The API key for groq")
    ui.send("pasted-0123456789", "The model is now groq/")
    assert b"pasted-0123456789" not in ui.output
    ui.send("/logout groq", "Logged out of groq.")
