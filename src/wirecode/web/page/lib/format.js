// Figures, times and paths as people read them.

import { about } from "./connection.js";

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} tokens */
export function amount(tokens) {
  return COMPACT.format(tokens).replace("K", "k");
}

/** @param {number | null | undefined} cost */
export function dollars(cost) {
  return typeof cost === "number" ? `$${cost.toFixed(cost >= 0.1 ? 2 : 3)}` : "";
}

/** @param {number} number @param {string} noun */
export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} milliseconds */
export function span(milliseconds) {
  const seconds = Math.max(0, milliseconds / 1000);
  /** @type {[string, number][]} */
  const units = [
    ["d", 86_400],
    ["h", 3600],
    ["min", 60],
  ];
  const [unit, size] = units.find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.floor(seconds / size)} ${unit}`;
}

/** @param {number} time */
export function age(time) {
  const passed = Date.now() - time;
  return passed < 120_000 ? "now" : span(passed);
}

/** In the browser's time zone. @param {number} time */
export function moment(time) {
  const date = new Date(time);
  const isThisYear = date.getFullYear() === new Date().getFullYear();
  const year = isThisYear ? undefined : "numeric";
  return date.toLocaleString([], {
    weekday: "short",
    day: "numeric",
    month: "short",
    year,
    hour: "numeric",
    minute: "2-digit",
  });
}

/** The start of an answer, without the marks of Markdown. @param {string} text */
export function unmarked(text) {
  return text.replace(/ ```.*|\*\*|`|^#+ /g, "");
}

/** The parts that say something, in one row. @param {(string | false | null | undefined)[]} parts */
export function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}

/** @param {string} path */
export function baseName(path) {
  return path.replace(/\/+$/, "").split("/").pop() || path;
}

/** @param {string} path */
export function fromHome(path) {
  return `${path}/`.startsWith(`${about.user_home}/`) ? `~${path.slice(about.user_home.length)}` : path;
}

/** @param {string} path @param {string | undefined} folder */
export function relative(path, folder) {
  return folder && path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path;
}

/** A sentence without the folder that its paths are in. @param {string} text @param {string | undefined} folder */
export function shortened(text, folder) {
  return folder ? text.replaceAll(` ${folder}/`, " ") : text;
}

/** Not `randomUUID`, which a page on plain HTTP lacks. */
export function uniqueId() {
  return [...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join("");
}
