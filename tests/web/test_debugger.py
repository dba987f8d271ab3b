"""The debugger as a view of the web client. `tests/vis` has it as `wirecode vis` serves it."""

import re
import shutil

from playwright.async_api import expect

from tests.support import logged, session_folder
from tests.web.checks import accessible
from wirecode.core import records as r
from wirecode.testing import Call, Fail, Reply

LONG_PATH = "deeply/" * 12 + "nested/cart.py"
# Where the chart's canvas is painted in its top row, as a share of its width.
TALLEST = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 1, canvas.width, 1);
  return (data.findIndex((value, at) => at % 4 === 3 && value) / 4 + 1) / canvas.width;
}"""


async def test_from_an_item_to_its_record_and_on(web, visit, model, home, configure):
    configure("price = { input = 10, output = 0 }")
    session = await web.harness.create_session(mode="auto")
    model.add(Call("Write", {"path": LONG_PATH, "content": "total = 0\n"}))
    for number in range(12):
        usage = {"input": 90_000 if number == 5 else 1000}
        model.add(Reply(calls=[Call("Glob", {"pattern": f"*.{number}"})], usage=usage))
    model.add(Fail(400, "The provider said no."))
    await session.prompt("Work")
    await session.idle()
    events = logged(home, r.LoopEvent)
    page = await visit(web.link(session.id))
    panel, position = page.locator("#panel"), page.locator("#position")

    row = page.locator(".row-call").first
    await row.hover()
    await row.get_by_role("link", name="Open in Debugger").click()
    await expect(position).to_contain_text(f"#{events[1].seq} ")
    await page.get_by_role("tab", name="diffs").click()
    heading = await panel.locator(".edited > button span").bounding_box()
    assert heading["y"] + heading["height"] <= (await panel.locator(".diff").bounding_box())["y"]
    await accessible(page)

    chart = page.locator("#tokens .plot")
    width = (await chart.bounding_box())["width"]
    tallest = {"x": await chart.locator("canvas").evaluate(TALLEST) * width, "y": 20}
    await chart.click(position=tallest)
    costly = next(each for each in logged(home, r.UsageRecord) if each.usage.input == 90_000)
    await expect(position).to_contain_text(f"#{costly.seq} ")
    await expect(page.locator("#tokens output")).to_have_text(re.compile(r"90k in .* \$0\.9000"))

    await page.get_by_role("tab", name="context").click()
    await page.fill("#search", "glob *.11")
    await expect(page.locator("#count")).to_contain_text("3 of ")
    for _ in range(5):  # once round, and on to the second
        await page.press("#search", "Enter")
    await expect(position).to_contain_text(f"#{events[-2].seq} ")
    await expect(panel.locator("article").last).to_contain_text("Running")
    await page.press("#search", "Escape")
    for _ in range(2):
        await page.keyboard.press("ArrowRight")
    await expect(page.locator(".line[aria-current=true]")).to_contain_text("step 14")

    await panel.get_by_text("System prompt").click()
    for key in ("Home", "ArrowLeft"):
        await page.keyboard.press(key)
    await expect(panel).to_have_attribute("data-at", str(events[-1].seq - 1))
    await expect(panel.locator("details pre").first).to_be_in_viewport()

    await page.click("#live")
    await page.get_by_role("tab", name="state").click()
    await page.select_option("#agent", "main")
    await page.wait_for_url(re.compile("agent=main"))
    await page.reload()
    await expect(panel).to_contain_text("The provider said no.")
    await expect(page.locator("#agent")).to_have_value("main")
    await expect(page.locator("#search")).to_have_value("glob *.11")

    await session.close()
    shutil.rmtree(session_folder(home) / "agents")
    await expect(page.locator("#problem")).to_have_text(f"Session {session.id} has been deleted.")


async def test_a_finger_scrolls_and_only_a_tap_seeks(web, visit, model):
    session = await web.harness.create_session()
    model.add([Call("Glob", {"pattern": f"*.{number}"}) for number in range(12)], "Done.")
    await session.run("Look")
    page = await visit(web.link(session.id), phone=True, color_scheme="dark")
    await page.get_by_role("link", name="Debugger", exact=True).click()
    await expect(page.locator("#panel")).to_contain_text("Done.")
    await accessible(page)
    box = await page.locator("#cache .plot").bounding_box()
    touch = await page.context.new_cdp_session(page)
    for kind, rise in [("touchStart", 0), ("touchMove", 40), ("touchMove", 120)]:
        points = [{"x": 100, "y": box["y"] + 20 - rise}]
        await touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    await touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    await expect(page.locator(".debugger")).not_to_have_js_property("scrollTop", 0)
    await expect(page.locator("#live")).to_have_attribute("aria-pressed", "true")
    await page.locator("#records .line").nth(3).tap()
    await expect(page.locator("#live")).to_have_attribute("aria-pressed", "false")
