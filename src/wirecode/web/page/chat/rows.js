// How each kind of item looks. A kind that is not in the table is left out.

import { copy } from "../lib/dialogs.js";
import { fill, h, refill } from "../lib/dom.js";
import { amount, counted, dotted, span } from "../lib/format.js";
import { icon, iconButton } from "../lib/icons.js";
import { Markdown, markdown } from "../lib/markdown.js";
import { redo, undo } from "../lib/undo.js";
import { callRow, shellRow, subagentRow } from "./calls.js";
import { fold, media, plainText } from "./parts.js";

/** @typedef {import("./transcript.js").RowScope} RowScope */
/** @typedef {import("./transcript.js").Row} Row */

/** @type {{ [Kind in Contract.AnyItem["kind"]]?: (scope: RowScope) => Row }} */
const ROWS = {
  prompt: redrawn(prompt),
  reply: replyRow,
  call: callRow,
  shell: shellRow,
  subagent: subagentRow,
  retry: redrawn(retry),
  compaction: redrawn(compaction),
  notice: redrawn(notice),
  rewind: redrawn(rewound),
  "turn.end": redrawn(turnEnd),
};

/** @param {Contract.AnyItem} item @param {RowScope} scope @returns {Row | null} */
export function rowFor(item, scope) {
  const inner = ROWS[item.kind]?.(scope);
  if (!inner) return null;
  const links = h("div.row-links");
  const element = h(`div.row.row-${item.kind.replace(".", "-")}`, {}, inner.element, links);
  const update = (/** @type {Contract.AnyItem} */ latest) => {
    inner.update(latest);
    element.hidden = inner.element.hidden;
    refill(links, scope.linksFrom(latest));
  };
  update(item);
  return { element, update };
}

/**
 * A row that keeps no state of its own.
 * @template Item
 * @param {(item: Item, scope: RowScope) => import("../lib/dom.js").Child} draw
 * @returns {(scope: RowScope) => Row}
 */
function redrawn(draw) {
  return (scope) => {
    const element = h("div");
    const update = (/** @type {Item} */ item) => {
      refill(element, draw(item, scope));
      element.hidden = !element.firstChild;
    };
    return { element, update };
  };
}

/** @param {Contract.Prompt} item @param {RowScope} scope */
function prompt({ text, origin, attached = [], media: images }, { session }) {
  return h(
    "div.bubble",
    {},
    origin !== "user" && h("small", {}, origin),
    media(session.id, images),
    text && h("p", {}, text),
    attached.length > 0 && fold(counted(attached.length, "attachment"), () => attached.map((each) => plainText(each))),
  );
}

/** @param {RowScope} scope @returns {Row} */
function replyRow({ session }) {
  const text = new Markdown();
  const label = h("span");
  const thought = h("p");
  const thinking = h("details.fold.thinking", {}, h("summary", {}, icon("chevron"), label), thought);
  const extras = h("div");
  const element = h("div", {}, thinking, text.element, extras);
  let wasThinking = false;
  const update = (/** @type {Contract.Reply} */ item) => {
    const streams = item.state === "streaming";
    const isThinking = streams && Boolean(item.thinking) && !item.text;
    element.hidden = item.state === "discarded" || !(item.text?.trim() || item.thinking || item.media || item.warning);
    thinking.hidden = !item.thinking;
    if (isThinking !== wasThinking) thinking.open = isThinking;
    wasThinking = isThinking;
    fill(label, isThinking ? "Thinking" : "Reasoning");
    refill(thought, item.thinking?.trim());
    text.set(item.text ?? "", streams);
    if (!streams) fill(extras, media(session.id, item.media), item.warning && remark("warning", item.warning));
  };
  return { element, update };
}

/** @param {"info" | "change" | "warning" | "error"} level @param {import("../lib/dom.js").Children} content */
function remark(level, ...content) {
  return h(`p.remark.${level}`, {}, ["warning", "error"].includes(level) && icon("alert"), content);
}

/** @param {Contract.Retry} item */
function retry({ error, attempt, max_attempts, delay_ms }) {
  return remark(
    "warning",
    `${error.message} Attempt ${attempt + 1} of ${max_attempts} follows after ${span(delay_ms)}.`,
  );
}

/** @param {Contract.Compaction} item */
function compaction({ state, summary = "", tokens_before = 0, tokens_after = 0 }) {
  if (state !== "done") return state === "running" && remark("info", "Summarising the history…");
  return fold(`Compacted from ${amount(tokens_before)} to ${amount(tokens_after)} tokens`, () => markdown(summary));
}

/** @param {Contract.Notice} item */
function notice({ level, title, text }) {
  if (level === "message") return h("blockquote.message", {}, h("small", {}, title), h("p", {}, text));
  return remark(level, title ? `${title}: ${text}` : text);
}

/** @param {Contract.RewoundItem} item @param {RowScope} scope */
function rewound(item, { session }) {
  const what = `${item.files_only ? "the files of " : ""}${counted(item.turns.length, "turn")}`;
  const button = !item.redo && h("button.plain.redo", { onclick: () => redo(session) }, "Redo");
  return remark("change", icon("undo"), `${item.redo ? "Redid" : "Undid"} ${what}.`, button);
}

/** @param {Contract.TurnEnd} item @param {RowScope} scope */
function turnEnd(item, { session, itemOf, restore }) {
  if (item.stopping || item.agent) return item.error && remark("error", item.error.message);
  const start = itemOf(item.id.replace(".end", ".0"));
  const outcome = { completed: "Done", cancelled: `Stopped: ${item.reason}`, failed: "Failed" }[item.status];
  const takeBack = async () => {
    const points = await session.call("rewind_points", {});
    const turns = points.findIndex((point) => point.turn <= (item.turn ?? 0)) + 1;
    restore(await undo(session, turns || 1));
  };
  return [
    item.error && remark("error", item.error.message),
    h(
      "div.turn-end",
      {},
      h("span", {}, dotted(outcome, start && span(item.time - start.time))),
      item.answer && iconButton("copy", "Copy the answer", () => copy(item.answer ?? "")),
      iconButton("undo", "Undo back to before this turn", takeBack),
    ),
  ];
}
