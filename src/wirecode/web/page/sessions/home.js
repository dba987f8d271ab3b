// The view of all sessions, and the search of their content.

import { call, unlessGone, whenConnected } from "../lib/connection.js";
import { moveByArrows } from "../lib/dialogs.js";
import { fill, h, refill, sleep } from "../lib/dom.js";
import { baseName, dotted, fromHome, shortened, unmarked } from "../lib/format.js";
import { icon, iconButton, iconLink } from "../lib/icons.js";
import { sessionLink } from "../lib/router.js";
import { newSession, sessionMenu } from "./actions.js";
import { badge, entryOf, grouped, listing } from "./listing.js";
import { setTitle } from "./notifications.js";
import { settings } from "./settings.js";

const FIRST_SHOWN = 6; // of a project
const MOST_HITS = 100;
const TYPING_PAUSE_MS = 200;

/** @param {import("../views.js").Scope} scope */
export function mount({ query, signal }) {
  const archived = query.has("archived");
  const label = "Search all that was said and done";
  const search = h("input", {
    id: "search",
    type: "search",
    placeholder: label,
    "aria-label": label,
    "data-focus": true,
  });
  const welcome = h("div");
  const list = h("div.groups");
  const hits = h("div.groups", { hidden: true });
  /** @type {Set<string>} */
  const expanded = new Set();
  let searching = new AbortController();

  const draw = () => refill(list, listing.sessions && groups(archived, expanded, draw));
  search.oninput = () => {
    searching.abort();
    searching = new AbortController();
    const text = search.value.trim();
    list.hidden = text !== "";
    hits.hidden = !list.hidden;
    if (text) find(hits, text, AbortSignal.any([signal, searching.signal])).catch(unlessGone);
  };
  whenConnected(async () => fill(welcome, (await call("models", {})).length === 0 && needsModel()), signal);
  listing.addEventListener("change", draw, { signal });
  setTitle("");
  draw();

  const options = iconButton("settings", "Settings", settings);
  options.classList.add("narrow-only");
  const schedules = iconLink("clock", "Schedules", "#/schedules");
  schedules.classList.add("narrow-only");
  const create = h("button.primary", { onclick: () => newSession() }, icon("plus"), "New session");
  const head = h("header.page-head", {}, h("h1", {}, archived ? "Archived" : "Sessions"), schedules, options, create);
  const body = h("div", { onkeydown: moveByArrows }, h("label.search", {}, icon("search"), search), list, hits);
  return h("div.page", {}, h("div.column", {}, head, welcome, body));
}

function needsModel() {
  const text = h(
    "div",
    {},
    h("h2", {}, "Wirecode needs a model"),
    h("p", {}, "Use a key, an account or a server on this machine."),
  );
  return h("section.card.callout", {}, text, h("a.button.primary", { href: "#/setup" }, "Set up a model"));
}

/** @param {boolean} archived @param {Set<string>} expanded @param {() => void} redraw */
function groups(archived, expanded, redraw) {
  const { waiting, projects } = grouped(archived);
  const inArchive = listing.sessions?.filter((entry) => entry.archived).length;
  const project = (/** @type {[string, Contract.SessionEntry[]]} */ [folder, entries]) => {
    const shown = expanded.has(folder) ? entries : entries.slice(0, FIRST_SHOWN);
    const expand = () => expanded.add(folder) && redraw();
    const more =
      shown.length < entries.length && h("button.plain.show-all", { onclick: expand }, `Show all ${entries.length}`);
    const create =
      folder.startsWith("/") && iconButton("plus", `New session in ${baseName(folder)}`, () => newSession(folder));
    const head = h("header", {}, h("h2", {}, baseName(folder)), h("small", {}, fromHome(folder)), create);
    return h("section", {}, head, h("div.card", {}, shown.map(row), more));
  };
  return [
    waiting.length > 0 &&
      h(
        "section",
        {},
        h("header", {}, h("h2.attention", {}, "Waiting for you")),
        h("div.card.urgent", {}, waiting.map(row)),
      ),
    projects.map(project),
    waiting.length + projects.length === 0 &&
      empty(archived ? "Nothing is archived." : "No sessions yet. Those from the terminal show up here too."),
    listing.more && h("p.muted", {}, "Older sessions are not listed, but the search finds them."),
    archived
      ? h("a.muted", { href: "#/" }, "Back to the sessions")
      : Boolean(inArchive) && h("a.muted", { href: "#/?archived" }, `Archived (${inArchive})`),
  ];
}

/** @param {string} text */
function empty(text) {
  return h("div.empty", {}, icon("chat"), h("p", {}, text));
}

/** @param {Contract.SessionEntry} entry */
function row(entry) {
  const inWorktree = entry.cwd !== entry.project && `worktree ${baseName(entry.cwd)}`;
  const line = dotted(
    entry.state === "waiting" && baseName(entry.project),
    inWorktree,
    unmarked(shortened(entry.line, entry.cwd)),
  );
  const text = h("span", {}, h("strong", {}, entry.title), h("small", {}, line));
  const link = h("a", { href: sessionLink(entry.id), "data-key": entry.id }, text, badge(entry));
  const actions = iconButton("more", `Actions for ${entry.title}`, () => sessionMenu(entry.id));
  actions.dataset.key = `actions of ${entry.id}`;
  return h("div.entry", {}, link, actions);
}

/** @param {HTMLElement} target @param {string} text @param {AbortSignal} signal */
async function find(target, text, signal) {
  await sleep(TYPING_PAUSE_MS);
  if (signal.aborted) return;
  const named = (listing.sessions ?? []).filter((entry) => entry.title.toLowerCase().includes(text.toLowerCase()));
  const titles =
    named.length > 0 &&
    h("section", {}, h("header", {}, h("h2", {}, "By title")), h("div.card", {}, named.slice(0, MOST_HITS).map(row)));
  fill(target, titles, h("p.muted", { role: "status" }, "Searching…"));
  const [hits, warnings] = await call("search_sessions", { text, everywhere: true, limit: MOST_HITS }, signal);
  const sessions = [...Map.groupBy(hits, (hit) => hit.session)].map(([id, found]) => {
    const entry = entryOf(id);
    const head = h("header", {}, h("h2", {}, entry?.title ?? id), h("small", {}, baseName(entry?.project ?? "")));
    return h(
      "section",
      {},
      head,
      h(
        "div.card",
        {},
        found.map((hit) => hitRow(hit, text)),
      ),
    );
  });
  fill(
    target,
    titles,
    sessions,
    !titles && hits.length === 0 && empty(`Nothing holds “${text}”.`),
    hits.length === MOST_HITS && h("p.muted", {}, `These are the first ${MOST_HITS} matches.`),
    warnings.map((warning) => h("p.problem", {}, warning)),
  );
}

/** @param {Contract.SearchHit} hit @param {string} text */
function hitRow({ session, seq, label, excerpt }, text) {
  const start = excerpt.toLowerCase().indexOf(text.toLowerCase());
  const end = start + text.length;
  const marked =
    start < 0 ? excerpt : [excerpt.slice(0, start), h("mark", {}, excerpt.slice(start, end)), excerpt.slice(end)];
  return h(
    "div.entry.hit",
    {},
    h("a", { href: sessionLink(session, "chat", { at: seq }) }, h("span", {}, h("small", {}, label), marked)),
  );
}
