// Calls, the user's own commands and subagents: one line each, which opens to the details.

import { codeBlock } from "../lib/code.js";
import { fill, h, refill } from "../lib/dom.js";
import { amount, counted, dollars, dotted, relative, span } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { entryOf } from "../sessions/listing.js";
import { asOnScreen, displayed, fold, media, plainText, stopwatch } from "./parts.js";

/** @typedef {import("./transcript.js").RowScope} RowScope */
/** @typedef {import("./transcript.js").Row} Row */
/** @typedef {import("../lib/dom.js").Child} Child */
/** @typedef {import("../lib/icons.js").IconName} IconName */

const LIVE_LINES = 12;
/** @type {Record<Contract.Call["tool_kind"], IconName>} */
const ICONS = {
  read: "file",
  edit: "edit",
  search: "search",
  execute: "terminal",
  fetch: "globe",
  think: "list",
  switch_mode: "spark",
  other: "tool",
};

/**
 * @typedef {object} Face
 * @property {IconName} symbol
 * @property {string} state
 * @property {string} name
 * @property {string} subject
 * @property {Child} facts
 * @property {boolean} open unless the user has opened or closed it
 * @property {() => Child} body called only while it is open
 */

/**
 * @template Item
 * @param {(item: Item) => Face} faceOf
 * @returns {Row}
 */
function card(faceOf) {
  const summary = h("summary");
  const body = h("div.call-body");
  const element = h("details.call", {}, summary, body);
  let chosen = false;
  /** @type {Face["body"] | null} */
  let undrawn = null;
  const drawBody = () => {
    if (!(element.open && undrawn)) return;
    const content = undrawn();
    if (content !== body.firstChild) fill(body, content);
    undrawn = null;
  };
  summary.onclick = () => {
    chosen = true;
  };
  element.ontoggle = drawBody;
  const update = (/** @type {Item} */ item) => {
    const face = faceOf(item);
    const symbol = face.state === "running" ? h("span.spinner") : icon(face.state === "failed" ? "alert" : face.symbol);
    element.dataset.state = face.state;
    refill(
      summary,
      symbol,
      h("strong", {}, face.name),
      h("span.subject", {}, face.subject),
      h("span.facts", {}, face.facts),
    );
    if (!chosen) element.open = face.open;
    undrawn = face.body;
    drawBody();
  };
  return { element, update };
}

/** @param {string} output */
function tail(output) {
  return output && h("pre.output", {}, asOnScreen(output).split("\n").slice(-LIVE_LINES).join("\n"));
}

/** @param {string} written */
function indented(written) {
  try {
    return JSON.stringify(JSON.parse(written), null, 2);
  } catch {
    return written; // a model's slip, shown as it came
  }
}

/** @param {RowScope} scope */
export function callRow({ session }) {
  return card((/** @type {Contract.Call} */ item) => {
    const { state, output = "", display, proposal } = item;
    const isDiff = state === "done" && display?.kind === "diff";
    const summary = display?.summary || (state === "failed" ? "failed" : "");
    const result = () => [
      item.tool_kind === "execute" && item.headline && codeBlock(item.headline, "bash"),
      proposal && displayed({ kind: "markdown", body: proposal }),
      state !== "asking" && (display?.body ? displayed(display) : output && plainText(output)),
      media(session.id, item.media),
      !(isDiff || proposal) && fold("Arguments", () => codeBlock(indented(item.arguments), "json")),
    ];
    return {
      symbol: ICONS[item.tool_kind],
      state,
      name: proposal ? "Plan" : item.name,
      subject: proposal ? "" : relative(item.headline, session.status?.cwd ?? entryOf(session.id)?.cwd),
      facts: {
        waiting: "waiting",
        asking: "needs you",
        running: stopwatch(item.began ?? item.time),
        done: summary,
        failed: summary,
      }[state],
      open: isDiff || Boolean(proposal || item.media) || (state === "running" && output !== ""),
      body: state === "running" && output ? () => tail(output) : result,
    };
  });
}

export function shellRow() {
  return card((/** @type {Contract.Shell} */ { state, command, began, time, output = "" }) => ({
    symbol: "terminal",
    state,
    name: "You ran",
    subject: command,
    facts: state === "running" ? stopwatch(began) : dotted(state === "failed" && "failed", span(time - began)),
    open: output !== "",
    body: () => (state === "running" ? tail(output) : plainText(output)),
  }));
}

/** @param {RowScope} scope */
export function subagentRow({ session, signal, nested }) {
  const doing = h("p.doing");
  /** @type {Contract.Subagent} */
  let latest;
  /** @type {HTMLElement | undefined} */
  let transcript;
  const inner = card((/** @type {Contract.Subagent} */ item) => {
    const { state, totals, reason } = item;
    const work =
      totals &&
      dotted(
        totals.calls ? counted(totals.calls, "call") : "",
        `${amount(totals.usage.input + totals.usage.output)} tokens`,
        dollars(totals.cost),
      );
    const progress = item.waiting ? "waiting" : state === "running" && stopwatch(item.began);
    // The line above a team's members says what they share.
    const [, number, part] = (item.part && item.description.match(new RegExp(` (#${item.part}) (.*)`))) || [];
    return {
      symbol: item.waiting ? "ring" : number && state === "completed" ? "done" : "agent",
      state: item.waiting ? "waiting" : state,
      name: number ?? item.profile,
      subject: part ?? dotted(item.description, item.background && "in the background"),
      facts: state === "running" ? progress : state === "completed" ? work : dotted(state, reason),
      open: false,
      body: () => {
        transcript ??= h("div.nested", {}, nested(item.agent_id));
        return transcript;
      },
    };
  });
  const element = h("div", {}, inner.element, doing);
  const hear = (/** @type {Contract.AnyItem} */ item) => {
    if (item.agent !== latest.agent_id || latest.state !== "running") return;
    if (item.kind === "call") fill(doing, `${item.name} ${relative(item.headline, session.status?.cwd)}`);
    if (item.kind === "reply" && item.text) fill(doing, item.text.slice(-200).trim().split("\n").pop());
  };
  session.on("item", hear, signal);
  const update = (/** @type {Contract.Subagent} */ item) => {
    latest = item;
    inner.update(item);
    element.classList.toggle("member", Boolean(item.part));
    if (item.state !== "running") fill(doing);
  };
  return { element, update };
}
