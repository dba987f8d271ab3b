from playwright.async_api import expect

from tests.web.checks import accessible
from wirecode.testing import Fail, Reply


async def test_the_list_shows_each_runs_outcome_and_cost(web, visit, model, configure):
    configure("price = { input = 10, output = 0 }")
    model.add(Fail(400, "No such thing."), Reply("All <b>green</b>.", usage={"input": 25_000}))
    page = await visit(web.link(), phone=True)
    await page.get_by_role("link", name="Schedules").click()
    await expect(page.get_by_text("Nothing is scheduled")).to_be_visible()
    added, _ = await web.harness.schedule_add("Check the build", cron="0 9 1 1 *")
    await web.harness.schedule_run(added["id"])
    await page.get_by_role("button", name="Run now").click()
    runs = page.locator(".schedule .entry")
    await expect(runs).to_contain_text(["$0.25", "Failed"])
    await expect(runs.first).to_contain_text("All <b>green</b>.")
    await accessible(page)
    await runs.first.click()
    await expect(page.locator("main h1")).to_have_text("Check the build")
    await page.go_back()
    await page.get_by_role("button", name="Remove").click()
    await page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    await expect(page.get_by_text("Nothing is scheduled")).to_be_visible()
