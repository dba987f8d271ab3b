// The view of all schedules, with the outcome and cost of each run.

import { call, unlessGone, whenConnected } from "./lib/connection.js";
import { confirm, toast } from "./lib/dialogs.js";
import { h, refill, sleep } from "./lib/dom.js";
import { counted, dotted, fromHome, moment, span, unmarked } from "./lib/format.js";
import { icon, iconLink } from "./lib/icons.js";
import { sessionLink } from "./lib/router.js";
import { setTitle } from "./sessions/notifications.js";

const REFRESH_MS = 1000;
const FIRST_RUNS = 3;
/** @type {Record<string, string>} */
const TONES = { scheduled: "quiet", done: "quiet", completed: "good", running: "running", failed: "failed" };

/** @typedef {Record<"status" | "spent" | "remarks" | "text", string> & { started: number, session: string | null }} Run */
/**
 * @typedef {Record<"id" | "prompt" | "state" | "when" | "cwd", string>
 *   & { due: number | null, next: string | null, note: string | null, runs: Run[] }} Schedule
 */

/** @param {import("./views.js").Scope} scope */
export function mount({ signal }) {
  const list = h("div.groups");
  /** @type {Set<string>} */
  const expanded = new Set();
  const refresh = async () => {
    const [found, warnings] = await call("schedule_list", {}, signal);
    const cards = /** @type {Schedule[]} */ (found).map((each) => card(each, expanded, refresh));
    const problems = warnings.map((text) => h("p.problem", {}, text));
    refill(
      list,
      problems,
      cards.length ? [cards.reverse(), h("p.muted", {}, "To add one, write /schedule add in a session.")] : nothing(),
    );
  };
  whenConnected(async () => {
    for (;;) {
      if (!document.hidden || signal.aborted) await refresh();
      await sleep(REFRESH_MS);
    }
  }, signal);
  setTitle("Schedules");
  const back = iconLink("back", "All sessions", "#/");
  back.classList.add("narrow-only");
  return h("div.page", {}, h("div.column", {}, h("header.page-head", {}, back, h("h1", {}, "Schedules")), list));
}

function nothing() {
  const example = h("code", {}, '/schedule add --cron "0 9 * * 1-5" Sum up the latest commits');
  return h("div.empty", {}, icon("clock"), h("p", {}, "Nothing is scheduled. In a session, write:"), example);
}

/** @param {Schedule} schedule @param {Set<string>} expanded @param {() => Promise<void>} refresh */
function card({ id, prompt, state, when, due, next, cwd, note, runs }, expanded, refresh) {
  const runNow = async () => {
    const ended = await call("schedule_run", { id }).catch(unlessGone);
    if (ended) toast(`The run has ${ended.status === "cancelled" ? "been cancelled" : ended.status}.`);
  };
  const remove = async () => {
    if (!(await confirm("Remove this schedule?", h("p", {}, prompt), "Remove", { danger: true }))) return;
    toast(await call("schedule_remove", { id }));
    await refresh();
  };
  const buttons = h(
    "div.chips",
    {},
    h("button", { onclick: runNow, disabled: state === "running", "data-key": `run ${id}` }, "Run now"),
    h("button.plain", { onclick: remove, "data-key": `remove ${id}` }, "Remove"),
  );
  const about = h(
    "div.stack",
    {},
    h("div.headline", {}, h("h2", { title: prompt }, prompt), badge(state)),
    h("p.when", {}, icon("clock"), dotted(when, due && due > Date.now() ? `next in ${span(due - Date.now())}` : "")),
    h("small", {}, dotted(next, fromHome(cwd), id)),
    note && h("small.attention", {}, note),
    buttons,
  );
  const shown = expanded.has(id) ? runs : runs.slice(0, FIRST_RUNS);
  const expand = () => expanded.add(id) && refresh();
  const more =
    shown.length < runs.length &&
    h("button.plain.show-all", { onclick: expand }, `Show ${counted(runs.length, "run")}`);
  return h("section.card.schedule", {}, about, shown.map(run), more);
}

/** @param {Run} run */
function run({ status, started, spent, remarks, text, session }) {
  const when = moment(started);
  const words = h(
    "span",
    {},
    h("strong", {}, unmarked(text) || when),
    h("small", {}, dotted(text && when, spent, remarks)),
  );
  const link = { href: session && sessionLink(session), title: text, "data-key": `${session} ${started}` };
  return h("div.entry", {}, h("a", link, words, badge(status)));
}

/** @param {string} state */
function badge(state) {
  return h(`span.badge.${TONES[state] ?? "waiting"}`, {}, state[0].toUpperCase() + state.slice(1));
}
