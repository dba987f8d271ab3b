// The changed files, by folder.

import { h } from "../lib/dom.js";
import { baseName } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { size } from "./file.js";

/** Folders before files, at every level. @param {Contract.FileDiff[]} files */
export function inTreeOrder(files) {
  const key = (/** @type {Contract.FileDiff} */ { path }) =>
    path.replace(/([^/]*\/)|[^/]+$/g, (part, folder) => (folder ? 0 : 1) + part);
  return files.toSorted((a, b) => (key(a) < key(b) ? -1 : 1));
}

/**
 * A folder that holds only one other folder shares its row.
 * @param {Contract.FileDiff[]} files in tree order
 * @param {(file: Contract.FileDiff) => unknown} open
 * @param {number} depth of the folder that holds them all
 * @returns {HTMLElement}
 */
export function tree(files, open, depth = 0) {
  const groups = Map.groupBy(files, (file) => folders(file)[depth] ?? "");
  const rows = [...groups].map(([name, members]) => {
    if (!name) return members.map((file) => h("li", {}, leaf(file, open)));
    const names = folders(members[0]);
    let end = depth + 1;
    while (end < names.length && members.every((file) => folders(file)[end] === names[end])) end++;
    const summary = h("summary", {}, icon("chevron"), h("span", {}, names.slice(depth, end).join("/")));
    return h("li", {}, h("details", { open: true }, summary, tree(members, open, end)));
  });
  return h("ul", {}, rows);
}

/** @param {Contract.FileDiff} file */
function folders(file) {
  return file.path.split("/").slice(0, -1);
}

/** @param {Contract.FileDiff} file @param {(file: Contract.FileDiff) => unknown} open */
function leaf(file, open) {
  const attributes = { title: `${file.path}, ${file.status}`, onclick: () => open(file) };
  return h(`button.plain.${file.status}`, attributes, icon("file"), h("span", {}, baseName(file.path)), size(file));
}
