// One file of a diff. Its line numbers are buttons that begin a comment.

import { whenSeen } from "../lib/code.js";
import { diffLines, LINES_AT_ONCE, parseDiff, plainRow } from "../lib/diff.js";
import { fill, h } from "../lib/dom.js";
import { icon, iconButton } from "../lib/icons.js";
import { place } from "./comments.js";

const LINE_HEIGHT_PX = 21;

/** @typedef {import("../lib/diff.js").Line} Line */
/** @typedef {import("./comments.js").Comments} Comments */
/** @typedef {import("./comments.js").Comment} Comment */

/** @param {{ added: number, removed: number }} change */
export function size({ added, removed }) {
  const part = (/** @type {string} */ tag, /** @type {string} */ sign, /** @type {number} */ count) =>
    count > 0 && h(tag, {}, sign, count.toLocaleString("en"));
  return h("span.size", {}, part("span.more", "+", added), part("span.fewer", "−", removed));
}

/**
 * Its lines are built when it comes into view.
 * @param {Contract.FileDiff} file
 * @param {Comments} comments
 * @param {() => unknown} revert
 */
export function fileCard(file, comments, revert) {
  const body = h("div");
  const toggle = h(
    "button.plain.file-name",
    { "aria-expanded": true },
    icon("chevron"),
    h("code", {}, file.old_path && `${file.old_path} → `, file.path),
  );
  toggle.onclick = () => {
    body.hidden = !body.hidden;
    toggle.ariaExpanded = String(!body.hidden);
  };
  const status = file.status !== "modified" && h("small", {}, file.status);
  const head = h("header", {}, toggle, status, size(file), iconButton("undo", `Revert ${file.path}`, revert));
  const card = h("section.diff.file", { "aria-label": file.path, tabindex: -1 }, head, body);
  body.style.height = `${LINE_HEIGHT_PX * Math.min(file.added + file.removed + 6, LINES_AT_ONCE)}px`;
  whenSeen(card, () => {
    body.style.height = "";
    fill(body, content(file, comments));
  });
  return card;
}

/** @param {Contract.FileDiff} file @param {Comments} comments */
function content({ path, patch, binary }, comments) {
  const all = parseDiff(patch).flatMap((each) => each.lines);
  const lines = all.filter((line) => !(line.kind === "note" && line.text.startsWith("rename ")));
  if (binary || lines.length === 0)
    return h("p.muted.no-lines", {}, binary ? "A binary file." : "No line has changed.");
  /** Where a range begins. @type {Line | null} */
  let anchor = null;
  const firstLine = lines.find((line) => line.kind !== "note");

  const rowOf = (/** @type {Line} */ line, /** @type {HTMLElement} */ code) => {
    if (line.kind === "note") return plainRow(line, code);
    const number = line.new ?? line.old;
    const label = `Comment on ${line.kind === "removed" ? "removed " : ""}line ${number}`;
    const button = h("button.number", { "aria-label": label, tabindex: line === firstLine ? 0 : -1 }, number);
    const row = h(`div.line.${line.kind}`, {}, button, code);
    const show = (/** @type {Comment} */ comment) => {
      row.querySelector(".comment")?.remove();
      return row.appendChild(editor(comment, comments, button));
    };
    button.onclick = ({ shiftKey }) => {
      const first = shiftKey && anchor ? lines.indexOf(anchor) : -1;
      const last = lines.indexOf(line);
      const extended = anchor && first >= 0 && first < last && comments.below(path, anchor);
      const range = first >= 0 && first < last ? lines.slice(first, last + 1) : [line];
      const comment = comments.begin(
        path,
        range.filter((each) => each.kind !== "note"),
      );
      if (extended && !comment.text) {
        comments.write(comment, extended.text);
        comments.remove(extended);
      }
      anchor = line;
      show(comment).querySelector("textarea")?.focus();
    };
    const present = comments.below(path, line);
    if (present) show(present);
    return row;
  };
  return h("div", { onkeydown: moveBetweenLines }, diffLines(path, lines, rowOf));
}

/** Saved as it is typed. @param {Comment} comment @param {Comments} comments @param {HTMLElement} opener */
function editor(comment, comments, opener) {
  const where = place(comment);
  const input = h("textarea", { rows: 2, "aria-label": `Comment on ${where}`, placeholder: "What should change?" });
  const remove = () => {
    opener.focus();
    comments.remove(comment);
  };
  const head = h("header", {}, h("small", {}, where), iconButton("close", "Remove this comment", remove));
  const element = h("div.comment", {}, head, input);
  input.value = comment.text;
  input.oninput = () => comments.write(comment, input.value);
  input.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey) && comments.written.length > 0) comments.send();
    else if (key === "Escape" && input.value.trim()) opener.focus();
    else if (key === "Escape") remove();
  };
  comments.addEventListener(
    "remove",
    (event) => /** @type {CustomEvent} */ (event).detail === comment && element.remove(),
  );
  return element;
}

/** A file is one stop for Tab, and the arrows go from line to line. @param {KeyboardEvent} event */
function moveBetweenLines(event) {
  const { target, currentTarget, key } = event;
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (!(step && target instanceof HTMLButtonElement && currentTarget instanceof Element)) return;
  const buttons = [...currentTarget.querySelectorAll("button")].filter((each) => each.matches(".number"));
  const next = buttons.includes(target) && buttons[buttons.indexOf(target) + step];
  if (!next) return;
  for (const each of buttons) each.tabIndex = each === next ? 0 : -1;
  next.focus();
  event.preventDefault();
}
