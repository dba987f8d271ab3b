// Undo and redo, with a look at the files before anything changes.

import { confirm, dialog, toast } from "./dialogs.js";
import { diff } from "./diff.js";
import { h } from "./dom.js";
import { counted, dotted, relative } from "./format.js";

/** @typedef {import("./session.js").Session} Session */

/**
 * Returns the prompt that was taken back, if the conversation was.
 * @param {Session} session
 * @param {number} turns
 */
export async function undo(session, turns) {
  const change = await session.call("rewind", { turns, dry_run: true });
  const paths = change.restored ?? [];
  const boxes = paths.map(() => h("input", { type: "checkbox", checked: true }));
  const talk = h("input", { type: "checkbox", checked: true });
  const build = (/** @type {(yes: boolean) => void} */ close) => [
    h(
      "label.check",
      {},
      talk,
      h("span", {}, "The conversation", h("small", {}, `back to before “${change.prompt?.slice(0, 200)}”`)),
    ),
    paths.map((path, number) => h("label.check", {}, boxes[number], fileRemark(session, change, path))),
    preview(session, change),
    h(
      "footer.buttons",
      {},
      h("button", { onclick: () => close(false) }, "Cancel"),
      h("button.primary", { autofocus: true, onclick: () => close(true) }, "Undo"),
    ),
  ];
  if (!(await dialog(`Undo ${counted(turns, "turn")}`, build, { wide: paths.length > 0 }))) return "";
  const chosen = paths.filter((_, number) => boxes[number].checked);
  const all = chosen.length === paths.length;
  const files = all || chosen.length > 0;
  if (!(files || talk.checked)) return "";
  const done = await session.call("rewind", {
    turns,
    files,
    conversation: talk.checked,
    paths: all || !files ? null : chosen,
  });
  for (const warning of warnings(session, done)) toast(warning, "warning");
  return talk.checked ? (done.prompt ?? "") : "";
}

/** @param {Session} session */
export async function redo(session) {
  const change = await session.call("redo", { dry_run: true });
  const title = `Redo ${counted(change.turns.length, "turn")}`;
  if (!(await confirm(title, preview(session, change), "Redo", { wide: Boolean(change.diff) }))) return;
  for (const warning of warnings(session, await session.call("redo", {}))) toast(warning, "warning");
}

/** @param {Session} session @param {Contract.Rewound} change @param {string} path */
function fileRemark(session, change, path) {
  const remark = dotted(
    change.deleted?.includes(path) ? "delete" : "restore",
    change.unnamed?.includes(path) && "changed while a command ran",
  );
  return h("span", {}, h("code", {}, relative(path, session.status?.cwd)), h("small", {}, remark));
}

/** @param {Session} session @param {Contract.Rewound} change */
function preview(session, change) {
  return [
    warnings(session, change).map((warning) => h("p.problem", {}, warning)),
    change.diff ? diff(change.diff) : h("p.muted", {}, "No file would change."),
  ];
}

/** @param {Session} session @param {Contract.Rewound} change */
function warnings(session, { skipped = [], reasons = {}, notes = [] }) {
  return [
    ...skipped.map((path) => `${relative(path, session.status?.cwd)} is left alone: ${reasons[path]}.`),
    ...notes,
  ];
}
