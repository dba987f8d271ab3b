// The debugger as `wirecode vis` serves it: read-only, over plain requests, with no engine behind.

import { Failure } from "../lib/connection.js";
import { report } from "../lib/dialogs.js";
import { fill, h, refill, sleep } from "../lib/dom.js";
import { age, baseName, counted, dotted } from "../lib/format.js";
import { iconButton } from "../lib/icons.js";
import { recall, remember } from "../lib/storage.js";
import { debuggerOf } from "./debugger.js";

const LIST_EVERY_MS = 1500;

/**
 * @typedef {Record<"id" | "title" | "workDir" | "lastTurnReason", string>
 *   & { turns: number, updatedAt: number, pending: boolean }} Listed
 */

const query = new URLSearchParams(location.search);
const id = query.get("session");
const heading = h("h1", { id: "title" }, "Debugger");
const main = h("main", {}, h("header.topbar", {}, h("div.topbar-title", {}, heading)));
const filter = h("input", { id: "filter", type: "search", placeholder: "Find a session", "aria-label": "Find" });
const list = h("div.sidebar-list", { id: "sessions" });
/** @type {Listed[]} */
let sessions = [];

/** @param {string} path */
async function get(path) {
  const lost = () => {
    throw new Failure("DISCONNECTED", "There is no connection to `wirecode vis`.");
  };
  const answer = await fetch(path).catch(lost);
  if (!answer.ok) throw new Failure("REFUSED", await answer.text());
  return answer.json().catch(lost);
}

/** @param {Record<string, string | number>} values */
function search(values) {
  return `?${new URLSearchParams(Object.entries(values).map(([name, value]) => [name, String(value)]))}`;
}

/** @param {Listed} listed */
function link({ id: session, title, workDir, turns, updatedAt, pending, lastTurnReason }) {
  const health = pending ? "unfinished" : lastTurnReason === "failed" && "failed";
  const about = h("small", {}, dotted(baseName(workDir), counted(turns, "turn"), age(updatedAt)));
  return h(
    "a.sidebar-link",
    { href: search({ session }), title: `${session} in ${workDir}`, "aria-current": session === id || null },
    h("span", {}, title, about),
    health && h(`em.badge.${health}`, {}, health),
  );
}

function drawList() {
  const text = filter.value.trim().toLowerCase();
  const found = sessions.map(link).filter((each) => `${each.textContent} ${each.title}`.toLowerCase().includes(text));
  refill(list, found, text && found.length === 0 && h("p.muted", {}, "No session matches."));
}

async function watchList() {
  for (;;) {
    if (!document.hidden) sessions = await get("sessions").catch(() => sessions);
    if (!id && sessions.length > 0) return location.replace(search({ session: sessions[0].id }));
    drawList();
    await sleep(LIST_EVERY_MS);
  }
}

/** @param {string} session */
function debug(session) {
  const path = `sessions/${encodeURIComponent(session)}`;
  return debuggerOf({
    id: session,
    query,
    signal: new AbortController().signal,
    ask: (view, asked) => get(`${path}/${view}${search(asked)}`),
    media: async ({ blob }) => `${path}/blobs/${encodeURIComponent(blob)}`,
    link: (place) => search({ session, ...place }),
    onTitle: (title) => {
      document.title = fill(heading, title || "Untitled session").textContent;
    },
  });
}

function switchTheme() {
  const { theme } = document.documentElement.dataset;
  const isDark = theme === "system" ? matchMedia("(prefers-color-scheme: dark)").matches : theme === "dark";
  document.documentElement.dataset.theme = isDark ? "light" : "dark";
  remember("look", document.documentElement.dataset.theme);
}

addEventListener("unhandledrejection", (event) => report(event));
document.documentElement.dataset.theme = recall("look", "system");
filter.oninput = drawList;
main.append(id ? debug(id) : h("p.nothing", {}, "No sessions yet. Run wirecode in a project."));
const brand = h("span.brand", {}, h("img", { src: "icon.svg", alt: "" }), "Wirecode");
const top = h("header", {}, brand, iconButton("contrast", "Light or dark", switchTheme));
document.body.append(h("nav.sidebar", { "aria-label": "Sessions" }, top, filter, list), main);
watchList();
