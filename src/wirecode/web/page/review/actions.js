// What a review can end in: a file reverted, a commit, or a worktree merged.

import { Failure } from "../lib/connection.js";
import { confirm, dialog, form, toast } from "../lib/dialogs.js";
import { diff } from "../lib/diff.js";
import { h } from "../lib/dom.js";
import { baseName, counted, fromHome } from "../lib/format.js";
import { recall, remember } from "../lib/storage.js";
import { size } from "./file.js";

const MOST_PREVIEWED = 30; // files

/** @typedef {import("../lib/session.js").Session} Session */
/** @typedef {{ of: "session" | "working" | "branch", turn?: number, ref?: string }} Which */

/** @param {Session} session @param {Which} which @param {string} about @param {Contract.FileDiff} file */
export async function revert(session, which, about, { path, status, patch }) {
  const effect = status === "added" ? "The file is deleted" : `These changes of ${about} are taken back`;
  const body = [h("p", {}, `${effect}, and the agent is told.`), diff(patch, { named: false })];
  if (!(await confirm(`Revert ${path}?`, body, "Revert", { wide: true }))) return;
  await session.call("revert_file", { path, ...which });
  toast(`Reverted ${path}.`);
}

/** The message is kept until a commit succeeds. @param {Session} session */
export async function commit(session) {
  const { files } = await session.call("changes", { of: "working" });
  if (files.length === 0) return toast("Everything is committed.");
  const key = `commit:${session.id}`;
  const message = h("textarea", { rows: 3, required: true, autofocus: true });
  const boxes = files.map(() => h("input", { type: "checkbox", checked: true }));
  const rows = files.map((file, number) => h("label.check", {}, boxes[number], h("code", {}, file.path), size(file)));
  message.value = recall(key, "");
  message.oninput = () => remember(key, message.value || null);
  await dialog(session.branch ? `Commit to ${session.branch}` : "Commit", (close) =>
    form(
      async () => {
        const paths = files.filter((_, number) => boxes[number].checked).map((file) => file.path);
        const name = await session.call("commit", { message: message.value, paths });
        remember(key, null);
        close(null);
        toast(`Committed ${counted(paths.length, "file")} as ${name}.`);
      },
      h("label", {}, "Message", message),
      h("div.commit-files", {}, rows),
      h("footer.buttons", {}, h("p.muted", {}, "Your git hooks run."), h("button.primary", {}, "Commit")),
    ),
  );
}

/** @param {Session} session @param {Contract.Worktree} worktree */
export async function merge(session, { name, origin }) {
  const { files } = await session.call("changes", { of: "worktree" });
  if (files.length === 0) return toast("Nothing has changed in this worktree.");
  const patches = files.slice(0, MOST_PREVIEWED).map((file) => file.patch);
  const body = [
    h("p", {}, `The changes to ${counted(files.length, "file")} go into ${fromHome(origin)}, uncommitted.`),
    diff(patches.join("")),
    files.length > MOST_PREVIEWED && h("p.muted", {}, `And ${files.length - MOST_PREVIEWED} more.`),
  ];
  if (!(await confirm(`Merge ${name} into ${baseName(origin)}?`, body, "Merge", { wide: true }))) return;
  let merged = await session.call("merge_worktree", {});
  if (conflicts(merged).length > 0) {
    const clashes = [
      h("p", {}, "Nothing was merged."),
      conflicts(merged).map((line) => h("p.problem", {}, line)),
      h("p.muted", {}, "Merge anyway to get both versions between conflict markers, for you to resolve."),
    ];
    if (!(await confirm("The merge has conflicts", clashes, "Merge anyway", { danger: true }))) return;
    merged = await session.call("merge_worktree", { markers: true });
  }
  if (conflicts(merged).length > 0)
    throw new Failure("CONFLICT", `Nothing was merged. ${conflicts(merged).join("; ")}`);
  if (merged.marked.length > 0) toast(`Resolve the conflict markers in ${merged.marked.join(", ")}.`, "warning");
  const into = fromHome(merged.into);
  toast(
    merged.applied && merged.files.length
      ? `Merged ${counted(merged.files.length, "file")} into ${into}.`
      : `${into} has it all already.`,
  );
}

/** @param {Contract.Merged} merged */
function conflicts(merged) {
  return Object.entries(merged.conflicts).map(([path, why]) => `${path}: ${why}`);
}
