// Unified diffs: read into files and lines, and shown with line numbers and colours.

import { coloured, highlight, whenSeen } from "./code.js";
import { fill, h } from "./dom.js";
import { counted } from "./format.js";

const LINES_AT_ONCE = 400;
const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;

/** @typedef {{ kind: "same" | "added" | "removed" | "note", text: string, old?: number, new?: number }} Line */
/** @typedef {{ path: string, lines: Line[] }} File */

/** @param {string} patch @returns {File[]} */
export function parseDiff(patch) {
  /** @type {File[]} */
  const files = [];
  // Counting what a hunk has left tells a removed line "-- x" from the header "--- x".
  let hunk = { old: 0, new: 0, oldLeft: 0, newLeft: 0 };
  let hasHeader = false;
  const begin = (/** @type {string} */ path) => files.push({ path, lines: [] });
  const add = (/** @type {Line} */ line) => files[(files.length || begin("")) - 1].lines.push(line);
  for (const line of patch.replace(/\n$/, "").split("\n")) {
    const text = line.slice(1);
    const numbers = line.match(HUNK);
    if (line[0] === "+" && hunk.newLeft > 0) {
      add({ kind: "added", text, new: hunk.new++ });
      hunk.newLeft--;
    } else if (line[0] === "-" && hunk.oldLeft > 0) {
      add({ kind: "removed", text, old: hunk.old++ });
      hunk.oldLeft--;
    } else if ((line[0] ?? " ") === " " && hunk.oldLeft > 0) {
      add({ kind: "same", text, old: hunk.old++, new: hunk.new++ });
      hunk.oldLeft--;
      hunk.newLeft--;
    } else if (numbers) {
      const [, old, oldLeft = 1, fresh, newLeft = 1] = numbers;
      hunk = { old: +old, new: +fresh, oldLeft: +oldLeft, newLeft: +newLeft };
      if (files.at(-1)?.lines.length) add({ kind: "note", text: "⋯" });
      hasHeader = false;
    } else if (line.startsWith("diff --git ")) {
      begin(line.replace(/^.* "?b\//, ""));
      hasHeader = true;
    } else if (/^(---|\+\+\+) /.test(line)) {
      if (!hasHeader) begin("");
      hasHeader = true;
      const path = line.slice(4).replace(/^[ab]\/|\t$/g, "");
      if (path !== "/dev/null") files[files.length - 1].path = path;
    } else if (line && !line.startsWith("index ")) {
      add({ kind: "note", text: line });
    }
  }
  return files;
}

/** @param {string} patch @param {{ named?: boolean }} options without `named`, a single file has no heading */
export function diff(patch, { named = true } = {}) {
  const files = parseDiff(patch);
  return files.map(({ path, lines }) =>
    h("div.diff", {}, path && (named || files.length > 1) && h("p.diff-path", {}, path), part(path, lines)),
  );
}

/** The first lines, and a button for the rest. @param {string} path @param {Line[]} lines @returns {HTMLElement} */
function part(path, lines) {
  const shown = lines.slice(0, LINES_AT_ONCE);
  const rest = lines.slice(LINES_AT_ONCE);
  const cells = shown.map((line) => h("code", {}, line.text));
  const rows = shown.map(({ kind, old, new: fresh }, number) =>
    h(`div.line.${kind}`, {}, h("span.number", {}, fresh ?? old), cells[number]),
  );
  const more = h("button.plain");
  more.onclick = () => more.replaceWith(part(path, rest));
  const element = h("div", {}, rows, rest.length > 0 && fill(more, `Show ${counted(rest.length, "more line")}`));
  whenSeen(element, async () => {
    const code = shown.map((line) => (line.kind === "note" ? "" : line.text)).join("\n");
    (await highlight(code, path))?.forEach((tokens, number) => {
      if (shown[number] && shown[number].kind !== "note") fill(cells[number], coloured(tokens));
    });
  });
  return element;
}
