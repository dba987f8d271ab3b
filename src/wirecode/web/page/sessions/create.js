// The dialog for a new session.

import { about, call, Failure, failedWith, unlessGone } from "../lib/connection.js";
import { confirm, dialog, form, moveByArrows } from "../lib/dialogs.js";
import { coalesced, fill, h } from "../lib/dom.js";
import { baseName, fromHome } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { currentRoute, go, sessionLink } from "../lib/router.js";
import { createSession } from "../lib/session.js";
import { entryOf, grouped } from "./listing.js";

const MOST_RECENT = 6;

/** @param {string} [suggested] */
export async function askForSession(suggested = entryOf(currentRoute().session ?? "")?.project ?? about.cwd) {
  const input = h("input", { value: fromHome(suggested), autofocus: true, autocapitalize: "off", spellcheck: "false" });
  const worktree = h("input", { type: "checkbox" });
  const folders = h("div.choices.folders");
  const look = coalesced(async () => {
    const found = await call("web.folders", { typed: input.value.trim() }).catch(unlessGone);
    const parent = found?.path?.replace(/[^/]+$/, "");
    const up = parent && found?.path !== "/" && choice(parent, "..");
    fill(
      folders,
      up,
      found?.matches.map((path) => choice(path, baseName(path))),
    );
  });
  const pick = (/** @type {string} */ path) => {
    input.value = fromHome(path);
    if (matchMedia("(pointer: fine)").matches) input.focus();
    look();
  };
  const choice = (/** @type {string} */ path, /** @type {string} */ label) =>
    h(
      "button.choice",
      { type: "button", tabindex: -1, onclick: () => pick(path) },
      icon("folder"),
      h("span", {}, label),
    );
  const recent = [...new Set([about.cwd, ...grouped().projects.map(([path]) => path)])]
    .filter((path) => path.startsWith("/"))
    .slice(0, MOST_RECENT)
    .map((path) => h("button.chip", { type: "button", title: path, onclick: () => pick(path) }, baseName(path)));
  input.oninput = look;
  look();
  await dialog("New session", (close) =>
    form(
      async () => {
        const link = await start(input.value.trim(), worktree.checked);
        close(null);
        go(link);
      },
      recent.length > 1 && h("div.chips", {}, recent),
      h("div.stack", { onkeydown: moveByArrows }, h("label", {}, "Folder", input), folders),
      h(
        "label.check",
        {},
        worktree,
        h("span", {}, "In a new worktree", h("small", {}, "Its own branch and files, to merge later")),
      ),
      h("footer.buttons", {}, h("button.primary", {}, "Start")),
    ),
  );
}

/** Returns where to go next. @param {string} typed @param {boolean} worktree */
export async function start(typed, worktree) {
  const { path: cwd } = await call("web.folders", { typed });
  if (!cwd) throw new Failure("INVALID", `${typed} is not a folder.`);
  await askForTrust(cwd);
  try {
    return sessionLink(await createSession({ cwd, worktree }));
  } catch (error) {
    if (failedWith(error, "NO_MODEL")) return "#/setup";
    throw error;
  }
}

/** @param {string} cwd */
async function askForTrust(cwd) {
  const project = await call("web.project", { cwd });
  if (!project.needs_trust) return;
  const body = [
    h("p", {}, `The configuration in ${fromHome(project.root)} runs or reaches:`),
    h("pre.output", {}, project.commands.join("\n") || "nothing"),
    h("p.muted", {}, "If you cancel, the session starts without it."),
  ];
  if (await confirm("Trust this project's configuration?", body, "Trust it", { danger: true })) {
    await call("web.trust", { cwd, digest: project.digest });
  }
}
