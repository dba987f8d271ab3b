// The list of records, and their search. Only the lines in view exist.

import { unlessGone } from "../lib/connection.js";
import { coalesced, h, refill } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { lastUpTo } from "./figures.js";

const LINE = 26;
/** The colour of a record, by the first word of its type. @type {Record<string, string>} */
const KINDS = {
  turn: "turn",
  step: "step",
  usage: "step",
  tool: "tool",
  agent: "task",
  task: "task",
  work: "task",
  shell: "task",
  full_compaction: "compaction",
  approval: "wait",
  question: "wait",
  rewind: "failed",
};

/** @param {import("./recording.js").Recording} recording */
export function records(recording) {
  const { rows, choices, source } = recording;
  const label = "Search the records";
  const box = h("input", { id: "search", type: "search", placeholder: `${label} (/)`, "aria-label": label });
  const count = h("output", { id: "count" });
  const sheet = h("div");
  const list = h("div", { id: "records", tabindex: 0, role: "group", "aria-label": "Records" }, sheet);
  /** Null without a search. @type {number[] | null} */
  let matches = null;
  let searched = { text: "", upTo: 0 };
  /** The matches, and the chosen record among them. @type {number[] | null} */
  let shown = null;
  let hasStepped = false; // since the search began

  const drawLines = () => {
    const total = (shown ?? rows).length;
    const first = Math.floor(list.scrollTop / LINE);
    const length = Math.min(Math.ceil(list.clientHeight / LINE) + 1, total - first);
    const indexes = Array.from({ length }, (_, number) => shown?.[first + number] ?? first + number);
    sheet.style.paddingTop = `${first * LINE}px`;
    const lines = indexes.map((index) => line(recording, index));
    refill(sheet, lines, matches?.length === 0 && h("p.nothing", {}, "No record matches."));
  };
  const draw = (/** @type {boolean} */ reveal) => {
    const before = lastUpTo(matches ?? [], recording.at, (index) => index);
    const isBeside = matches && matches.length > 0 && matches[before] !== recording.at && hasStepped;
    shown = isBeside ? (matches?.toSpliced(before + 1, 0, recording.at) ?? null) : matches;
    sheet.style.height = `${(shown ?? rows).length * LINE}px`;
    const top = (shown ? lastUpTo(shown, recording.at, (index) => index) : recording.at) * LINE;
    const isOutside = top < list.scrollTop || top + LINE > list.scrollTop + list.clientHeight;
    if (reveal && isOutside) list.scrollTop = top - Math.floor(list.clientHeight / LINE / 2) * LINE;
    count.value = `${matches ? `${matches.length.toLocaleString("en")} of ` : ""}${counted(rows.length, "record")}`;
    drawLines();
  };

  const find = async () => {
    const text = choices.search;
    const upTo = rows.length;
    const isSame = text === searched.text;
    /** @type {number[] | null} */
    const found = text ? await source.ask("search", { text, at: isSame ? searched.upTo : 0 }) : null;
    matches = found && (isSame ? (matches ?? []) : []).concat(found.filter((index) => index < upTo));
    searched = { text, upTo };
    hasStepped &&= isSame;
    draw(!isSame || recording.following);
  };
  const searchAgain = coalesced(() => find().catch(unlessGone));
  /** Resolves once the matches are up to date. */
  let searching = Promise.resolve();
  const search = () => {
    const next = searchAgain();
    searching = searching.then(
      () => next,
      () => next,
    );
  };
  const toMatch = async (/** @type {boolean} */ backwards) => {
    await searching;
    if (!matches?.length) return;
    const before = lastUpTo(matches, backwards ? recording.at - 1 : recording.at, (index) => index);
    recording.seek(matches.at(backwards ? before : before + 1) ?? matches[0]);
  };

  box.value = choices.search;
  box.oninput = () => recording.choose({ search: box.value });
  box.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Enter") toMatch(event.shiftKey);
    if (event.key !== "Escape") return;
    event.preventDefault(); // the search stays
    list.focus();
  };
  list.onkeydown = (event) => {
    if (event.key === "Enter") toMatch(event.shiftKey);
  };
  list.onscroll = drawLines;
  const resizes = new ResizeObserver(drawLines);
  resizes.observe(list);
  source.signal.addEventListener("abort", () => resizes.disconnect());
  recording.on("grow", search);
  recording.on("choose", search);
  recording.on("seek", () => {
    hasStepped = true;
  });
  recording.on("move", () => draw(true));
  return h("div.card", {}, h("div.bar", {}, box, count), list);
}

/** @param {import("./recording.js").Recording} recording @param {number} index */
function line(recording, index) {
  const { seq, type, agent, text, failed } = recording.rows[index];
  const kind = type === "context.append_message" ? "step" : (KINDS[type.split(".")[0]] ?? "other");
  const element = h(
    recording.isGone(index) ? "div.line.gone" : "div.line",
    { "aria-current": index === recording.at, onclick: () => recording.seek(index) },
    h("small", {}, seq),
    h(`code.${failed ? "failed" : kind}`, {}, type),
    agent !== "main" && h("em", {}, agent),
    h("span", {}, text),
  );
  // In a session that runs, the line may be gone before the button is up again.
  element.onpointerdown = (event) => event.pointerType === "mouse" && recording.seek(index);
  return element;
}
