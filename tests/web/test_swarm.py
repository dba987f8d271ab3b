from playwright.async_api import expect

from wirecode.testing import Call
from wirecode.testing.script import Held


async def test_each_child_shows_while_it_works(web, visit, model, configure):
    configure("[subagent]\nmax_concurrent = 2")
    held = Held("Halfway through the work.")
    arguments = {"description": "Mend", "prompt_template": "{{item}}", "items": list("abc")}
    model.add(Call("AgentSwarm", arguments))
    model.script = lambda request: "All mended." if request.results else held
    session = await web.harness.create_session()
    await session.prompt("/swarm mend all")
    page = await visit(web.link(session.id))
    rows = page.locator(".row-subagent")
    await expect(rows).to_contain_text(["#1a", "#2b", "#3cwaiting"])
    held.release()
    await expect(rows).to_contain_text(["tokens"] * 3)
    await page.locator("summary", has_text="AgentSwarm").click()
    await expect(page.get_by_text("completed: 3")).to_be_visible()
