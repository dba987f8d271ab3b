import pytest
from playwright.async_api import expect

from tests.support import KEY, bash
from tests.web.checks import accessible
from wirecode.testing import Call

LOADED = "performance.getEntries().reduce((sum, each) => sum + (each.decodedBodySize ?? 0), 0)"
NOTIFIED = """async () => {
  const worker = await navigator.serviceWorker.ready;
  for (;;) {
    const [first] = await worker.getNotifications();
    if (first) return [first.title, first.body];
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}"""


# The headless shell has no notifications, and cannot install a page.
@pytest.mark.parametrize("chromium_program", ["chromium"], indirect=True)
async def test_sessions_are_listed_live_searched_and_managed(web, visit, model):
    # The match lies before the first page of items.
    model.add("The needle is here.", [Call("Nothing", {"n": n}) for n in range(150)], "Ok.")
    old = await web.harness.create_session()
    await old.run("old work")
    await old.run("more")
    model.add(bash("touch it"))
    page = await visit(web.link(), permissions=["notifications"])
    titles = page.locator(".groups:visible .entry strong")
    await expect(titles).to_have_text(["old work"])
    browser = await page.context.new_cdp_session(page)
    problems = (await browser.send("Page.getInstallabilityErrors"))["installabilityErrors"]
    assert {each["errorId"] for each in problems} <= {"in-incognito"}

    await page.evaluate("localStorage.notifications = true; navigator.serviceWorker.ready")
    await (await web.harness.create_session(approvals=True)).prompt("new work")
    await expect(page.locator(".urgent")).to_contain_text("touch it")
    await expect(titles).to_have_text(["new work", "old work"])
    await expect(page).to_have_title("(1) Wirecode")
    assert await page.evaluate(NOTIFIED) == ["Needs you: new work", "work · Bash touch it"]
    await accessible(page)

    async def choose(title, action):
        await page.get_by_label(f"Actions for {title}").first.press("Enter")
        await page.get_by_role("dialog").get_by_role("button", name=action).first.press("Enter")

    await page.keyboard.type("NEEDLE")
    await page.locator(".hit a").press("Enter")
    await expect(page.locator(".found .prose")).to_have_text("The needle is here.")
    assert 50_000 < await page.evaluate(LOADED) < 300_000
    await page.keyboard.press("Control+k")
    await choose("old work", "Rename")
    await page.keyboard.type("kept\n")
    await choose("kept", "Archive")
    await expect(titles).to_have_text(["new work"])
    await page.get_by_role("link", name="Archived (1)").press("Enter")
    await choose("kept", "Fork")
    await expect(page.locator(".prose").last).to_have_text("Ok.")
    assert len(await web.harness.list_sessions()) == 3
    await page.get_by_label("Session menu").press("Enter")
    for _ in ("choose", "confirm"):
        await page.get_by_role("button", name="Delete").press("Enter")
    await expect(page.get_by_text("Deleted.")).to_be_visible()
    assert {each.title for each in await web.harness.list_sessions()} == {"kept", "new work"}


async def test_a_first_visit_sets_up_a_model(web, visit, model, home):
    (home / "config.toml").unlink()
    model.add("Hello.")
    page = await visit(web.link())
    await page.get_by_role("link", name="Set up a model").press("Enter")
    await page.get_by_label("Provider").select_option("custom")
    await page.get_by_label("Base URL").fill(model.url)
    await page.get_by_label("API key").fill(KEY)
    await page.get_by_label("Model", exact=True).fill("scripted")
    await accessible(page)
    await page.keyboard.press("Enter")
    await page.get_by_role("main").get_by_role("button", name="New session").press("Enter")
    await page.get_by_label("Folder").press("Enter")
    await page.get_by_label("Message").fill("hi")
    await page.keyboard.press("Enter")
    await expect(page.locator(".prose")).to_have_text("Hello.")
    assert KEY in (home / "config.toml").read_text()
