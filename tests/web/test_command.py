"""`wirecode web` and `wirecode demo --web`, as they are installed."""

import signal
from urllib.parse import urlsplit

import httpx2
from playwright.async_api import expect


def status_of(link):
    url, _, token = link.partition("#token=")
    return httpx2.get(
        url, headers={"Authorization": f"Bearer {token}"}, trust_env=False
    ).status_code


def test_the_command_serves_joins_rotates_and_ends_with_the_server(wirecode):
    serving = wirecode.start("web", "--port", 0, "--no-open")
    try:
        link = serving.stdout.readline().strip()
        assert urlsplit(link).hostname == "127.0.0.1" and status_of(link) == 200
        joined = wirecode("web", "--no-open")
        assert joined.stdout.strip() == link and "▀" in joined.stderr
        rotated = wirecode("web", "--rotate-token").stdout.strip()
        assert (status_of(link), status_of(rotated)) == (401, 200)
    finally:
        wirecode("serve", "--stop")
    assert serving.wait(30) == 0


async def test_the_demo_plays_in_a_browser_without_a_key(wirecode, visit, home):
    (home / "config.toml").unlink()
    demo = wirecode.start("demo", "--web", "--no-open")
    page = await visit(demo.stdout.readline().strip())
    await expect(page.locator(".banner").first).to_contain_text("scripted")
    await expect(page.get_by_text("I'll start by running the tests")).to_be_visible()
    demo.send_signal(signal.SIGINT)
    assert "demo is over" in demo.communicate(timeout=30)[0]
