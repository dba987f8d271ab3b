// Pieces that several rows and cards have.

import { codeBlock, whenSeen } from "../lib/code.js";
import { call } from "../lib/connection.js";
import { dialog } from "../lib/dialogs.js";
import { diff } from "../lib/diff.js";
import { fill, h } from "../lib/dom.js";
import { span } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { markdown } from "../lib/markdown.js";

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour codes begin with one
const COLOUR_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;

/** Its content is built when it is first opened. @param {string} label @param {() => import("../lib/dom.js").Child} build */
export function fold(label, build) {
  const body = h("div");
  const ontoggle = () => body.firstChild || fill(body, build());
  return h("details.fold", { ontoggle }, h("summary", {}, icon("chevron"), label), body);
}

/** As a terminal would leave it: no colour codes, and only the last state of a progress bar. @param {string} text */
export function asOnScreen(text) {
  const lines = text.replace(COLOUR_CODES, "").trimEnd().split(/\r?\n/);
  return lines.map((line) => line.slice(line.trimEnd().lastIndexOf("\r") + 1)).join("\n");
}

/** @param {string} text */
export function plainText(text) {
  return h("pre.output", { tabindex: 0 }, asOnScreen(text));
}

/** A preview or a result, without knowing its tool. @param {Contract.Display} display */
export function displayed({ kind, body = "" }) {
  if (!body.trim()) return null;
  if (kind === "diff") return diff(body, { named: false });
  if (kind === "markdown") return markdown(body);
  return kind === "command" ? codeBlock(body, "bash") : plainText(body);
}

/** @param {string} session @param {Contract.Media[]} stored */
export function media(session, stored = []) {
  const one = (/** @type {Contract.Media} */ { mime, blob }) => {
    const isVideo = mime.startsWith("video/");
    const element = isVideo ? h("video", { controls: true }) : h("img", { alt: "An attached image" });
    const enlarge = () => dialog("Image", () => h("img.enlarged", { src: element.src, alt: "" }), { wide: true });
    const frame = isVideo ? h("div", {}, element) : h("button.plain", { onclick: enlarge }, element);
    whenSeen(frame, async () => {
      element.src = `data:${mime};base64,${await call("web.blob", { id: session, name: blob })}`;
    });
    return frame;
  };
  return stored.length > 0 && h("div.media", {}, stored.map(one));
}

/** The time since `began`, which ticks by itself. @param {number} began */
export function stopwatch(began) {
  return h("span.stopwatch", { "data-began": began }, span(Date.now() - began));
}

const stopwatches = document.getElementsByClassName("stopwatch");
setInterval(() => {
  for (const each of [...stopwatches]) each.textContent = span(Date.now() - Number(each.getAttribute("data-began")));
}, 1000);
