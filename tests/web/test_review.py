from playwright.async_api import expect

from tests.support import bash, git, logged
from tests.web.checks import accessible
from wirecode.core import records as r

FIRST = "sed -i 's/cents + tip/cents + tax/' src/app/pay.py; echo '<b>@pay</b>' >notes.md"


def repository(work):
    (work / "src/app").mkdir(parents=True)
    (work / "src/app/pay.py").write_text("def pay(cents):\n    return cents + tip\n# end\n")
    git(work, "init", "-qb", "main")
    git(work, "config", "user.name", "Test")
    git(work, "config", "user.email", "test@example.com")
    git(work, "add", ".")
    git(work, "commit", "-qm", "first")


async def test_changes_are_commented_on_reverted_and_committed(web, visit, model, work, home):
    repository(work)
    session = await web.harness.create_session(mode="yolo")
    model.add(bash(FIRST), "Done.", bash("echo 1 >later"), "Done.", "Will do.")
    await session.run("tax it")
    page = await visit(web.link(session.id), color_scheme="dark")
    keys = page.keyboard
    files = page.locator(".file-name")
    dialog = page.get_by_role("dialog")
    await page.get_by_label("Open in Review").press("Enter")
    await expect(files).to_have_text(["src/app/pay.py", "notes.md"])
    await expect(page.locator(".file-tree nav summary")).to_have_text(["src/app"])
    await expect(page.locator(".file mark")).to_have_text(["tip", "tax"])

    await page.get_by_title("pay.py, modified").press("Enter")
    for key in ("Tab", "Tab", "Tab", "ArrowDown", "ArrowDown", "Enter"):
        await keys.press(key)
    await keys.insert_text("Which tax?")
    for key in ("Escape", "ArrowDown", "Shift+Enter"):
        await keys.press(key)
    await expect(page.locator(".comment small")).to_have_text(["src/app/pay.py:2-3"])
    await page.get_by_label("Comment on removed line 2").press("Enter")
    await keys.insert_text("Keep this.")
    await page.get_by_label("Comment on line 1").last.press("Enter")
    await keys.insert_text("No markup.")
    await accessible(page)

    # The view follows the session, and comments outlast the diff that they were written in.
    await page.get_by_label("Changes to show").select_option("of=session")
    await session.run("more")
    await expect(files).to_have_text(["src/app/pay.py", "later", "notes.md"])
    await page.reload()
    await page.get_by_label("Comment on notes.md:1").press("Control+Enter")
    await dialog.get_by_role("button", name="Send").press("Enter")
    await expect(page.get_by_text("Will do.")).to_be_visible()
    assert logged(home, r.TurnPrompt)[-1].input[0].text.split("\n\n")[1:] == [
        "notes.md:1\n> +<b>@pay</b>\nNo markup.",
        "src/app/pay.py:2-3\n> +    return cents + tax\n>  # end\nWhich tax?",
        "src/app/pay.py:2 (removed)\n> -    return cents + tip\nKeep this.",
    ]

    async def do(button, confirmation):
        await page.get_by_role("button", name=button, exact=True).press("Enter")
        await expect(dialog.locator(".line code")).to_have_text(["1"])
        await dialog.get_by_role("button", name=confirmation).press("Enter")

    await page.get_by_role("link", name="Review", exact=True).press("Enter")
    await do("Revert later", "Revert")
    await expect(files).to_have_count(2)
    await do("Undo", "Undo")
    await expect(files).to_have_count(3)
    await do("Redo", "Redo")
    await expect(files).to_have_count(2)
    assert not (work / "later").exists() and await page.locator(".comment").count() == 0

    await page.get_by_label("Changes to show").select_option("of=working")
    await page.get_by_role("button", name="Commit").press("Enter")
    await dialog.get_by_label("Message").fill("Add the tax")
    await dialog.get_by_label("notes.md").press("Space")
    await dialog.get_by_role("button", name="Commit").press("Enter")
    await expect(files).to_have_text(["notes.md"])
    assert git(work, "show", "--format=%s", "--name-only") == "Add the tax\n\nsrc/app/pay.py\n"


async def test_a_worktree_is_started_and_merged_on_a_phone(web, visit, model, work):
    repository(work)
    model.add(bash(FIRST), "Done.")
    page = await visit(web.link(), phone=True)
    dialog = page.get_by_role("dialog")
    await page.get_by_role("button", name="New session").tap()
    await dialog.get_by_label("In a new worktree").check()
    await dialog.get_by_role("button", name="Start").tap()
    await page.get_by_label("Message").fill("tax it")
    await page.get_by_role("button", name="Send").tap()
    await page.locator(".ask:not(.deaf) .primary").tap()
    await page.get_by_label("Open in Review").tap()
    await page.get_by_label("Changes to show").select_option("of=branch")
    await expect(page.locator(".review-size")).to_contain_text("Compare with")
    await expect(page.locator(".file mark")).to_have_text(["tip", "tax"])
    await accessible(page)
    assert await page.evaluate("document.documentElement.scrollWidth") == 390

    (work / "src/app/pay.py").write_text("def pay(cents):\n    return cents + fee\n# end\n")
    await page.get_by_role("button", name="Merge").tap()
    await dialog.get_by_role("button", name="Merge").tap()
    await expect(dialog).to_contain_text("Nothing was merged.src/app/pay.py")
    assert not (work / "notes.md").exists()
    await dialog.get_by_role("button", name="Merge anyway").tap()
    await expect(page.get_by_text("Merged 2 files")).to_be_visible()
    assert "<<<<<<<" in (work / "src/app/pay.py").read_text()
