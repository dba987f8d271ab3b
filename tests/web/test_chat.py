import asyncio
import base64
import io

from PIL import Image
from playwright.async_api import expect

from tests.support import REPORT, bash, logged, until
from tests.web.checks import accessible
from wirecode.core import records as r
from wirecode.testing import Call, Reply

MARKUP = "<img src=x onerror=\"document.title='broken'\"><script>alert(1)</script>"
ANSWER = f"""## Found it

{MARKUP} [run](javascript:alert(1)) ![chart](http://remote.invalid/a.png)

```python
def half(n):

    return n / 2
```

| a | b |
|---|--:|
| 1 | 2 |
"""
PASTE = """(input, data) => {
  const clipboardData = new DataTransfer();
  const bytes = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
  clipboardData.items.add(new File([bytes], "shot.png", { type: "image/png" }));
  input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""


def png():
    Image.new("RGB", (40, 30), "teal").save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


SHOW_NEXT_ROOM = """() => {
  const room = document.querySelector(".transcript > :not(.chunk)");
  room?.scrollIntoView();
  return Boolean(room);
}"""


async def test_a_far_item_opens_alone_and_the_gap_after_it_is_filled(web, visit, model, work):
    session = await web.harness.create_session()
    names = [f"file-{number}" for number in range(560)]
    for name in names:
        (work / name).write_text("x")
    model.add(
        *([Call("Read", {"path": n}) for n in names[at : at + 40]] for at in range(0, 560, 40))
    )
    model.add("Seen.")
    await session.run("Read them all.")
    page = await visit(web.link(session.id))
    await page.evaluate("id => (location.hash = `/session/${id}/chat?at=10`)", session.id)
    await expect(page.locator(".found")).to_be_visible()
    await page.evaluate("document.querySelector('.gap').scrollIntoView()")
    await expect(page.locator(".gap")).to_have_count(0)
    while await page.evaluate(SHOW_NEXT_ROOM):
        await page.wait_for_timeout(20)
    subjects = await page.locator(".call .subject").all_text_contents()
    assert subjects == names


async def test_a_conversation_by_keyboard_alone(web, visit, model, work, home):
    (work / "calc.py").write_text("x = 1\n")
    page = await visit(web.link((await web.harness.create_session(approvals=True)).id))
    keys = page.keyboard
    message = page.get_by_label("Message")
    await expect(page.get_by_text("What shall we do in work?")).to_be_visible()
    assert "token" not in page.url

    todos = Call("TodoList", {"todos": [{"title": "Mend calc", "status": "in_progress"}]})
    edit = Call("Edit", {"path": "calc.py", "old_string": "1", "new_string": "2"})
    options = [{"label": "Red"}, {"label": "Blue"}]
    question = Call("AskUserQuestion", {"questions": [{"question": "Which?", "options": options}]})
    model.add(Reply("Looking.", thinking="It is the one.", calls=[todos, edit]), question)
    held = model.hold(Reply(ANSWER, delay=0.005))
    await keys.type("mend @ca")
    await expect(page.get_by_role("option")).to_have_text("@calc.py")
    await keys.press("Tab")
    await message.evaluate(PASTE, png())
    await expect(page.get_by_alt_text("Image 1")).to_be_visible()
    await keys.press("Enter")

    ask = page.locator(".ask")
    await expect(ask.locator(".added code")).to_have_text("x = 2")
    await expect(page.locator(".todos summary")).to_contain_text("Mend calc")
    await expect(page.locator(".bubble img")).to_have_js_property("naturalWidth", 40)
    await expect(page.locator(".thinking p").first).to_have_text("It is the one.")
    assert b"x = 1" in model.requests[0].body and b"data:image/png" in model.requests[0].body
    await accessible(page)
    while not await page.evaluate("document.activeElement.textContent === 'Allow'"):
        await keys.press("Shift+Tab")
    await keys.press("Enter")
    await expect(ask).to_contain_text("Which?")
    await page.get_by_label("Blue").press("Space")
    await keys.press("Enter")

    # The reply is still open, so this is what streaming shows.
    prose = page.locator(".prose").last
    await expect(prose.locator("td")).to_have_text(["1", "2"])
    await expect(prose.locator(".token-keyword")).to_have_text(["def", "return"])
    await expect(prose).to_contain_text(f"{MARKUP} [run](javascript:alert(1)) Image: chart")
    assert await prose.locator("img, script, [href^=javascript]").count() == 0
    assert "Blue" in model.requests[-1].results[-1] and (work / "calc.py").read_text() == "x = 2\n"
    streamed = await prose.inner_text()
    for text, key in (("later", "Enter"), ("and this", "Control+Enter")):
        await message.fill(text)
        await message.press(key)
    await expect(page.locator(".strip:not(.unsent) small")).to_have_text(["Queued", "Steering"])
    model.add("Steered.")
    interrupted = model.hold("Half of")
    held.release()
    await expect(page.get_by_text("Half of")).to_be_visible()
    assert await page.locator(".prose", has_text="Found it").inner_text() == streamed
    await keys.press("Escape")
    await expect(page.locator(".turn-end").last).to_contain_text("Stopped")
    interrupted.release()

    await keys.type("/permis\n")
    await expect(page.get_by_role("dialog")).to_contain_text("When should Wirecode ask?")
    await keys.press("ArrowUp")
    await keys.press("Enter")
    await expect(page.locator(".settings")).to_contain_text("auto")
    await keys.type("/undo 2\n")
    await expect(page.get_by_role("dialog").locator(".added code")).to_have_text("x = 1")
    await accessible(page)
    await keys.press("Enter")
    await expect(page.locator(".row")).to_have_text(["Undid 2 turns.Redo"])
    await expect(message).to_have_value("mend @calc.py")
    assert (work / "calc.py").read_text() == "x = 1\n"
    assert [each.status for each in logged(home, r.TurnEnded)] == ["completed", "cancelled"]


async def test_work_is_followed_on_a_phone_that_loses_its_connection(web, visit, model, work, home):
    session = await web.harness.create_session(mode="yolo")
    page = await visit(web.link(session.id), phone=True, color_scheme="dark")
    line = {"is_up": True, "loses_answers": False}
    sockets = []

    def connect(socket):
        if not line["is_up"]:
            return asyncio.ensure_future(socket.close())
        sockets.append(socket)
        server = socket.connect_to_server()
        return server.on_message(lambda frame: line["loses_answers"] or socket.send(frame))

    await page.route_web_socket("**/socket", connect)
    message = page.get_by_label("Message")
    await message.fill("a draft")
    await page.reload()
    await expect(message).to_have_value("a draft")

    waits = "echo begun; while [ ! -e go ]; do sleep 0.02; done; echo ended"
    serves = bash("sleep 100", description="A server", run_in_background=True)
    scout = Call("Agent", {"prompt": "look around", "description": "scout"})
    model.add([serves, bash(waits)], scout, REPORT, "All done.", "Once.")
    await page.get_by_role("button", name="Send").tap()
    await expect(page.locator(".call[data-state=running] .output")).to_have_text("begun")
    await expect(page.locator(".strip", has_text="Background")).to_contain_text("A server")
    await page.locator(".bubble").evaluate("bubble => (bubble.dataset.kept = 'yes')")

    # The prompt arrives, its answer does not, and the turn ends while the phone is away.
    line["loses_answers"] = True
    await message.fill("run once")
    await page.get_by_role("button", name="Queue").tap()
    await until(lambda: len(logged(home, r.TurnPrompt)) == 2)
    line["is_up"] = False
    await sockets[-1].close()
    await expect(page.get_by_text("No connection")).to_be_visible()
    (work / "go").touch()
    await session.idle()
    line.update(is_up=True, loses_answers=False)
    await page.evaluate("dispatchEvent(new Event('online'))")
    await expect(page.locator(".prose:visible")).to_have_text(["All done.", "Once."])
    await expect(page.locator(".unsent")).to_have_count(0)
    await expect(page.locator(".bubble")).to_have_text(["a draft", "run once"])
    await expect(page.locator(".bubble[data-kept]")).to_have_count(1)  # it was not drawn anew
    assert len([each for each in logged(home, r.TurnPrompt) if each.agent == r.MAIN]) == 2

    await page.locator(".row-subagent summary").tap()
    await expect(page.locator(".nested")).to_contain_text(REPORT.strip())
    await accessible(page)
    assert await page.evaluate("document.documentElement.scrollWidth") == 390
    model.script = lambda request: "Noted."
    await page.get_by_role("button", name="Stop", exact=True).tap()
    await expect(page.locator(".strip")).to_have_count(0)
