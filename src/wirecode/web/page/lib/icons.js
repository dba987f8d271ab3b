// Line icons on a grid of 24, and buttons that show one.

import { h } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";
const PATHS = {
  agent: "M5 9h14v10H5zM12 9V5m-1 0h2M9 13v2m6-2v2M2 13v2m20-2v2",
  alert: "M12 4l9 16H3zM12 10v4m0 3v.01",
  back: "M15 5l-7 7 7 7",
  bell: "M5 17h14l-2-3v-4a5 5 0 0 0-10 0v4zM10 20h4",
  branch: "M7 3v12m0 0a3 3 0 1 0 0 6 3 3 0 0 0 0-6M17 4a3 3 0 1 0 0 6 3 3 0 0 0 0-6M17 10c0 4-4 5-7 7",
  chat: "M4 5h16v11h-9l-4 4v-4H4z",
  check: "M5 13l4 4L19 7",
  chevron: "M9 6l6 6-6 6",
  clock: `${RING}M12 7v5l3 2`,
  close: "M6 6l12 12M18 6L6 18",
  commit: "M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8M2 12h6m8 0h6",
  contrast: `${RING}M12 3v18M12 8h7.5M12 12h9M12 16h7.5`,
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  diff: "M12 4v9M7.5 8.5h9M7.5 19h9",
  done: `${RING}M8 12.5l3 3 5-6`,
  down: "M12 5v14m-6-6l6 6 6-6",
  edit: "M4 20l1-5L16 4l4 4L9 19zM13 7l4 4",
  file: "M6 3h8l5 5v13H6zM13 3v6h6",
  folder: "M3 6h6l2 2h10v11H3z",
  globe: `${RING}M3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18`,
  image: "M4 5h16v14H4zM4 16l5-5 7 8m-2-3l2-2 4 4M15 9v.01",
  list: "M9 6h11M9 12h11M9 18h11M4 6h.01M4 12h.01M4 18h.01",
  minus: "M5 12h14",
  more: "M5 11.5a.5.5 0 1 0 .01 0M12 11.5a.5.5 0 1 0 .01 0M19 11.5a.5.5 0 1 0 .01 0",
  pause: "M9 6v12M15 6v12",
  play: "M8 5l11 7-11 7z",
  plus: "M12 5v14M5 12h14",
  pulse: "M3 12h4l3-7 4 14 3-7h4",
  redo: "M15 5l5 5-5 5m5-5H9a5 5 0 0 0 0 10h3",
  ring: RING,
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M16 16l5 5",
  settings: "M4 7h9m4 0h3M4 17h3m4 0h9M15 5v4M9 15v4",
  spark: "M12 3l2 7 7 2-7 2-2 7-2-7-7-2 7-2z",
  stop: "M7 7h10v10H7z",
  terminal: "M5 7l5 5-5 5m8 1h6",
  tool: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM12 10a2 2 0 1 0 .01 0",
  undo: "M9 5L4 10l5 5M4 10h11a5 5 0 0 1 0 10h-3",
  up: "M12 19V5m-6 6l6-6 6 6",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}

/** @param {IconName} name @param {string} label @param {(event: MouseEvent) => unknown} onclick */
export function iconButton(name, label, onclick) {
  const attributes = { type: "button", title: label, "aria-label": label, "data-key": label, onclick };
  return h("button.plain.square", attributes, icon(name));
}

/** @param {IconName} name @param {string} label @param {string} href */
export function iconLink(name, label, href) {
  return h("a.button.plain.square", { href, title: label, "aria-label": label, "data-key": label }, icon(name));
}
