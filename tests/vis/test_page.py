import pytest
from PIL import Image
from playwright.async_api import async_playwright, expect

from tests.support import logged, session_folder
from wirecode.core import records as r
from wirecode.testing import Call, Reply

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
MARKUP = "<img src=x onerror=\"document.title='broken'\"><script>alert(1)</script><u>hi</u>"

expect.set_options(timeout=30_000)


def is_error(line):
    return line.type == "error" and "ERR_FAILED" not in line.text  # a test drops one request


@pytest.fixture
async def page(chromium_program, env):
    """A page in Chromium, which must end without an error or a breach of its policy."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=chromium_program, args=QUIET, env=env
        )
        page = await browser.new_page(permissions=["clipboard-read", "clipboard-write"])
        errors = []
        page.on("pageerror", errors.append)
        page.on("console", lambda line: is_error(line) and errors.append(line.text))
        yield page
        await browser.close()
        assert errors == []


async def test_travelling_through_a_session(story, serve, page, home, wirecode):
    records = logged(home)
    panel = page.locator("#panel")
    await page.goto(serve())
    await expect(page.locator("nav a")).to_contain_text("first prompt")
    await expect(panel).to_contain_text("the last answer")
    await expect(panel.locator("article.compaction")).to_contain_text("what happened so far")
    await expect(panel).not_to_contain_text("a bad idea")

    await page.fill("#search", "+OMEGA")
    await expect(page.locator("#count")).to_have_text(f"1 of {len(records)} records")
    await page.click(".line.gone")
    await expect(panel).to_contain_text("a bad idea")
    edit = next(x for x in logged(home, r.LoopEvent) if "+omega" in repr(x))
    await page.click("#fork")
    copied = await page.evaluate("navigator.clipboard.readText()")
    assert copied == f"wirecode session fork {story.id} --at {edit.seq}"
    assert wirecode(*copied.split()[1:]).returncode == 0
    await page.get_by_role("tab", name="diffs").click()
    await expect(panel.locator(".gone .added")).to_contain_text("omega")
    await page.get_by_role("tab", name="state").click()
    await expect(panel).to_contain_text("fix alpha")
    await page.select_option("#agent", "agent-0")
    await page.get_by_role("tab", name="context").click()
    await expect(panel).to_contain_text("look around")

    await page.fill("#search", "")
    await expect(page.locator("#count")).to_have_text(f"{len(records)} records")
    await page.click("#timeline", position={"x": 0, "y": 5})
    await page.keyboard.press("ArrowRight")
    await expect(page.locator("#position")).to_contain_text("#2 ")
    await page.fill("#scrub", "9")
    await expect(page.locator(".line[aria-current=true] small")).to_have_text("10")
    await page.select_option("#speed", "32")
    await page.click("#play")
    await expect(page.locator("#position")).to_contain_text(f"#{records[-1].seq} ")


async def test_markup_stays_text_in_every_view(harness, model, work, serve, page):
    Image.new("RGB", (30, 20), "red").save(work / "red.png")
    session = await harness.create_session(mode="auto")
    model.add(
        Call("Write", {"path": "page.html", "content": MARKUP}),
        Call("TodoList", {"todos": [{"title": MARKUP, "status": "done"}]}),
        [Call("Read", {"path": "page.html"}), Call("ReadMediaFile", {"path": "red.png"})],
        MARKUP,
    )
    await session.run(MARKUP)
    await page.goto(serve())
    await expect(page.locator("#panel img")).to_have_js_property("naturalWidth", 30)
    await expect(page.locator("article.tool").nth(2)).to_contain_text(MARKUP)
    await page.fill("#search", MARKUP)
    await expect(page.locator("#count")).to_contain_text(" of ")
    await page.press("#search", "Shift+Enter")
    for tab in ("record", "state", "diffs", "context"):
        await page.get_by_role("tab", name=tab).click()
        await expect(page.get_by_role("tab", selected=True)).to_have_text(tab)
        await expect(page.locator("#panel")).to_contain_text(MARKUP)
        await expect(page.locator("body :is(u, script, [onerror])")).to_have_count(0)
    assert await page.title() == MARKUP


async def test_following_a_session_that_runs(configure, harness, model, serve, page, home):
    configure("price = { input = 10, output = 0, cache_read = 10 }")
    await page.goto(serve())
    await expect(page.get_by_text("No sessions yet")).to_be_visible()
    session = await harness.create_session()
    first = model.hold(Reply("first answer", usage={"input": 2000, "cache_read": 1500}))
    await session.prompt("take your time")
    await expect(page.locator(".line[aria-current=true]")).to_contain_text("step.begin")
    first.release()
    await expect(page.locator("#panel")).to_contain_text("first answer")
    await expect(page.locator("#tokens output")).to_contain_text("2k in")
    await expect(page.locator("#cache output")).to_have_text("75% so far")
    await expect(page.locator("#cost output")).to_have_text("$0.0200")

    await page.keyboard.press("Home")
    model.add("second answer")
    await session.run("more")
    await expect(page.locator("#count")).to_have_text(f"{len(logged(home))} records")
    await expect(page.locator("#position")).to_contain_text("#1 ")
    await page.click("#live")
    await expect(page.locator("nav a")).to_contain_text("2 turns")
    await page.fill("#filter", "nothing like it")
    await expect(page.locator("nav")).to_contain_text("No session matches.")
    await page.route("**/news?*", lambda route: route.abort(), times=1)
    await expect(page.locator("#problem")).to_contain_text("Trying again")
    await expect(page.locator("#panel")).to_contain_text("second answer")

    with open(session_folder(home) / "agents/main/wire.jsonl", "a") as log:
        log.write("not a record\n")
    await expect(page.locator("#problem")).to_contain_text("skipped line")
