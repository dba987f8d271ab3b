// Unified diffs: read into files and lines, and shown with line numbers, colours and word marks.

import { coloured, highlight, whenSeen } from "./code.js";
import { fill, h } from "./dom.js";
import { counted } from "./format.js";
import { changedWords } from "./words.js";

export const LINES_AT_ONCE = 400;
const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const BOOKKEEPING = /^(index|similarity index|new file mode|deleted file mode) /;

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
      if ((files.at(-1)?.lines.at(-1)?.kind ?? "note") !== "note") add({ kind: "note", text: "⋯" });
      hasHeader = false;
    } else if (line.startsWith("diff --git ")) {
      begin(line.replace(/^.* "?b\//, ""));
      hasHeader = true;
    } else if (/^(---|\+\+\+) /.test(line)) {
      if (!hasHeader) begin("");
      hasHeader = true;
      const path = line.slice(4).replace(/^[ab]\/|\t$/g, "");
      if (path !== "/dev/null") files[files.length - 1].path = path;
    } else if (line && !BOOKKEEPING.test(line)) {
      add({ kind: "note", text: line });
    }
  }
  return files;
}

/** @param {string} patch @param {{ named?: boolean }} options without `named`, a single file has no heading */
export function diff(patch, { named = true } = {}) {
  const files = parseDiff(patch);
  return files.map(({ path, lines }) =>
    h("div.diff", {}, path && (named || files.length > 1) && h("p.diff-path", {}, path), diffLines(path, lines)),
  );
}

/**
 * The first lines, and a button for the rest.
 * @param {string} path
 * @param {Line[]} lines
 * @param {(line: Line, code: HTMLElement) => HTMLElement} rowOf
 * @returns {HTMLElement}
 */
export function diffLines(path, lines, rowOf = plainRow) {
  const shown = lines.slice(0, LINES_AT_ONCE);
  const rest = lines.slice(LINES_AT_ONCE);
  const cells = shown.map((line) => h("code", {}, line.text));
  const rows = shown.map((line, number) => rowOf(line, cells[number]));
  const more = h("button.plain");
  more.onclick = () => more.replaceWith(diffLines(path, rest, rowOf));
  const element = h("div", {}, rows, rest.length > 0 && fill(more, `Show ${counted(rest.length, "more line")}`));
  whenSeen(element, async () => {
    const changed = changedWords(shown);
    const code = shown.map((line) => (line.kind === "note" ? "" : line.text)).join("\n");
    const colours = await highlight(code, path);
    shown.forEach((line, number) => {
      if (line.kind !== "note") fill(cells[number], marked(colours?.[number] ?? [["", line.text]], changed.get(line)));
    });
  });
  return element;
}

/** @param {Line} line @param {HTMLElement} code */
export function plainRow(line, code) {
  return h(`div.line.${line.kind}`, {}, h("span.number", {}, line.new ?? line.old), code);
}

/** @param {import("./code.js").Tokens} tokens of one line @param {import("./words.js").Range[]} ranges */
function marked(tokens, ranges = []) {
  const between = (/** @type {number} */ from, to = Infinity) => {
    let end = 0;
    /** @type {import("./code.js").Tokens} */
    const cut = tokens.map(([kind, text]) => {
      const start = end;
      end += text.length;
      return [kind, text.slice(Math.max(0, from - start), Math.max(0, to - start))];
    });
    return cut.filter(([, text]) => text);
  };
  const pieces = ranges.map(([from, to], number) => {
    const words = between(from, to).map(([, text]) => text);
    return [coloured(between(ranges[number - 1]?.[1] ?? 0, from)), h("mark", {}, words)];
  });
  return [pieces, coloured(between(ranges.at(-1)?.[1] ?? 0))];
}
