// The pane that shows one moment in four ways.

import { unlessGone } from "../lib/connection.js";
import { coalesced, fill, h, refill } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { context, diffs, record } from "./moment.js";
import { state } from "./state.js";

const PAGE = 20;
const NEAR_END = 8; // pixels

/**
 * What a tab is given.
 * @typedef {object} Moment
 * @property {import("./recording.js").Recording} recording
 * @property {number} at
 * @property {string} agent
 * @property {(title: string, note: string, build: () => import("../lib/dom.js").Child) => Element} fold
 * @property {(data: { count: number, last: unknown[] }, noun: string) => import("../lib/dom.js").Child} earlier
 */

/** @type {Record<string, { show: (data: any, moment: Moment) => import("../lib/dom.js").Child, growsDown?: boolean }>} */
const TABS = {
  context: { show: context, growsDown: true },
  record: { show: record },
  state: { show: state },
  diffs: { show: diffs, growsDown: true },
};

/** @param {import("./recording.js").Recording} recording */
export function inspector(recording) {
  const { choices } = recording;
  const tabs = h("div", { id: "tabs", role: "tablist" });
  const agents = h("select", { id: "agent", "aria-label": "Agent" });
  const panel = h("div", { id: "panel", role: "tabpanel", tabindex: 0, "aria-label": "This moment" });
  /** The folds that the user opened, which stay open from record to record. @type {Set<string>} */
  const opened = new Set();
  let last = PAGE;
  let drawn = { tab: "", at: -1, agent: "", last };

  /** @type {Moment["fold"]} */
  const fold = (title, note, build) => {
    const body = h("div", {}, opened.has(title) && build());
    const summary = h("summary", {}, title, h("small", {}, note));
    const details = h("details", { open: opened.has(title) }, summary, body);
    summary.onclick = () => {
      if (!opened.delete(title)) opened.add(title);
      if (!body.firstChild) fill(body, build());
    };
    return details;
  };
  /** @type {Moment["earlier"]} */
  const earlier = (data, noun) => {
    const hidden = data.count - data.last.length;
    const onclick = () => {
      last *= 4;
      inspect();
    };
    return hidden > 0 && h("button", { onclick }, `Show more of the ${counted(hidden, `earlier ${noun}`)}`);
  };

  const draw = async () => {
    const { at, row } = recording;
    const tab = Object.hasOwn(TABS, choices.tab) ? choices.tab : "context";
    const agent = recording.agents.has(choices.agent) ? choices.agent : row?.agent;
    const wanted = { tab, at, agent, last };
    if (!row || JSON.stringify(wanted) === JSON.stringify(drawn)) return;
    const data = await recording.source.ask(tab, { at, agent, last });
    const { scrollTop, scrollHeight, clientHeight } = panel;
    const hadFocus = panel.contains(document.activeElement);
    fill(panel, h("div", {}, TABS[tab].show(data, { recording, at, agent, fold, earlier })));
    if (hadFocus) panel.focus({ preventScroll: true });
    // A reader keeps their place. Only one who is at the end is taken along to the new end.
    const isAtEnd = scrollHeight - scrollTop - clientHeight < NEAR_END && !(opened.size && scrollTop === 0);
    if (tab !== drawn.tab) panel.scrollTop = TABS[tab].growsDown ? panel.scrollHeight : 0;
    else if (wanted.last > drawn.last) panel.scrollTop = panel.scrollHeight - (scrollHeight - scrollTop);
    else panel.scrollTop = TABS[tab].growsDown && isAtEnd ? panel.scrollHeight : scrollTop;
    drawn = wanted;
    panel.dataset.at = String(at);
    refill(tabs, Object.keys(TABS).map(button));
  };
  const inspect = coalesced(() => draw().catch(unlessGone));
  const button = (/** @type {string} */ tab) => {
    const onclick = () => {
      last = PAGE;
      recording.choose({ tab });
    };
    return h("button.plain", { role: "tab", "aria-selected": tab === drawn.tab, "data-key": tab, onclick }, tab);
  };

  agents.onchange = () => recording.choose({ agent: agents.value });
  recording.on("move", inspect);
  recording.on("choose", inspect);
  recording.on("grow", () => {
    const all = [["", "This record's agent"], ...recording.agents].slice(agents.length);
    agents.append(...all.map(([value, label]) => h("option", { value, selected: value === choices.agent }, label)));
  });
  return h("div.card", {}, h("div.bar", {}, tabs, agents), panel);
}
