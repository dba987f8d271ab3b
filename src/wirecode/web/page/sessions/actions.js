// What the user can do to a session as a whole.

import { call } from "../lib/connection.js";
import { confirm, copy, enter, menu, toast } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { currentRoute, go, sessionLink } from "../lib/router.js";
import { remember } from "../lib/storage.js";
import { entryOf, refreshSessions } from "./listing.js";

/** @param {string} [folder] to suggest */
export async function newSession(folder) {
  await (await import("./create.js")).askForSession(folder);
}

/** @param {string} id @param {string} [title] */
export async function sessionMenu(id, title = entryOf(id)?.title) {
  const archived = entryOf(id)?.archived ?? false;
  await menu(title || "This session", [
    { label: "Rename", run: () => rename(id, title) },
    { label: "Fork", detail: "Go on in a copy", run: () => fork(id, false) },
    { label: "Fork into a worktree", detail: "A copy with files of its own", run: () => fork(id, true) },
    { label: "Download as Markdown", run: () => download(id) },
    { label: "Copy the terminal's command", detail: `wirecode attach ${id}`, run: () => copy(`wirecode attach ${id}`) },
    { label: archived ? "Unarchive" : "Archive", run: () => call("web.archive", { id, archived: !archived }) },
    { label: "Delete", danger: true, run: () => remove(id, title) },
  ]);
  await refreshSessions();
}

/** @param {string} id @param {string | undefined} old */
async function rename(id, old) {
  const title = await enter("Rename the session", old);
  if (title) await call("web.rename", { id, title });
}

/** @param {string} id @param {boolean} worktree */
async function fork(id, worktree) {
  go(sessionLink(await call("fork_session", { id, worktree })));
}

/** @param {string} id */
async function download(id) {
  const data = await call("export_session", { id });
  h("a", { href: `data:text/markdown;base64,${data}`, download: `wirecode-${id}.md` }).click();
}

/** @param {string} id @param {string | undefined} title */
async function remove(id, title) {
  const body = h("p", {}, `“${title || id}” and its checkpoints go for good. Your files stay as they are.`);
  if (!(await confirm("Delete this session?", body, "Delete", { danger: true }))) return;
  if (currentRoute().session === id) go("#/"); // the page lets go of it
  const warning = await call("web.delete", { id });
  remember(`draft:${id}`, null);
  toast(`Deleted. ${warning}`, warning ? "warning" : "info");
}
