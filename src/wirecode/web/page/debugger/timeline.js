// The timeline: a bar for everything that took time, in a lane for each agent.

import { h } from "../lib/dom.js";
import { duration } from "./figures.js";
import { plot } from "./plot.js";

const ROW = 19;
const RULER = 22;
const GAP = 8;
const TICK_EVERY = 130;
const LABEL_FROM = 30;
const LEGEND = {
  turn: "turn",
  step: "model",
  tool: "tool",
  task: "background",
  compaction: "compaction",
  wait: "waiting",
  failed: "failed",
  gone: "rewound",
};

/** @typedef {import("./recording.js").Span} Span */
/** @typedef {import("./plot.js").Surface} Surface */

/** @param {import("./recording.js").Recording} recording @param {import("./axis.js").Axis} axis */
export function timeline(recording, axis) {
  const { rows, spans } = recording;
  const hovered = h("output", { id: "hover", "aria-live": "off" });
  /** Of each span. @type {number[]} */
  let tops = [];
  const endOf = (/** @type {Span} */ span) => span.end ?? recording.last;
  const nameOf = (/** @type {Span} */ span) =>
    (span.kind === "turn" && span.agent !== "main" && recording.agents.get(span.agent)) || span.label;

  const drawRuler = (/** @type {Surface} */ { pen, width, height, colours }) => {
    pen.fillStyle = colours.text;
    for (let left = 0; left < width - TICK_EVERY / 2; left += TICK_EVERY) {
      pen.globalAlpha = 0.07;
      pen.fillRect(left, 4, 1, height);
      pen.globalAlpha = 0.7;
      pen.fillText(duration(rows[axis.rowAt(left / width)].time - rows[0].time), left + 5, 14);
    }
  };
  const drawSpans = (/** @type {Surface} */ surface) => {
    const { width } = surface;
    /** The last pixel of each line, since thousands of spans can share one. @type {Map<number, number>} */
    const painted = new Map();
    for (const span of spans) {
      const top = tops[span.id];
      const left = Math.max(axis.shareOf(span.start) * width, -4);
      const right = Math.min(axis.shareOf(endOf(span)) * width, width + 4);
      const failed = span.end && rows[span.end].failed;
      const isCovered = right < (painted.get(top) ?? 0) && !failed && span.kind !== "compaction";
      if (right < 0 || left > width || isCovered) continue;
      painted.set(top, Math.ceil(right) + 1);
      const gone = recording.isGone(span.start);
      const label = gone && span.kind === "turn" ? `rewound · ${nameOf(span)}` : nameOf(span);
      const kind = failed ? "failed" : span.kind;
      drawBar(surface, { left, top, size: Math.max(right - left - 1, 1.5), kind: gone ? "gone" : kind, label });
    }
  };

  recording.on("grow", () => {
    const arranged = arrange(spans);
    tops = arranged.tops;
    element.style.height = `${arranged.height}px`;
  });
  const element = plot(recording, axis, {
    draw: (surface) => {
      drawRuler(surface);
      drawSpans(surface);
    },
    rowAt: (share) => axis.rowAt(share),
    hover: (point) => {
      const index = point ? axis.rowAt(point.share) : -1;
      const isUnder = (/** @type {Span} */ span) => Math.floor(((point?.y ?? 0) - tops[span.id]) / ROW) === 0;
      const span = spans.findLast((each) => each.start <= index && index < (each.end ?? Infinity) && isUnder(each));
      hovered.value = span ? `${duration(rows[endOf(span)].time - rows[span.start].time)} · ${nameOf(span)}` : "";
    },
  });
  element.id = "timeline";
  const keys = Object.entries(LEGEND).map(([kind, name]) => h(`span.${kind}`, {}, name));
  const lanes = h("div", { id: "lanes", tabindex: 0, role: "img", "aria-label": "Timeline" }, element);
  return [lanes, h("div", { id: "legend" }, keys, hovered)];
}

/**
 * A lane has turns on top and what they ran below. Subagents reuse a lane once it is free.
 * @param {Span[]} spans
 */
function arrange(spans) {
  /** `ends` has the row at which each of its lines is free again. @typedef {{ ends: number[], top: number }} Lane */
  const newLane = () => /** @type {Lane} */ ({ ends: [], top: 0 });
  const main = newLane();
  const commands = newLane();
  /** @type {Lane[]} */
  const children = [];
  const lanes = new Map().set("main", main).set("", commands);
  const places = spans.map((span) => {
    if (!lanes.has(span.agent) || (span.kind === "turn" && span.agent !== "main")) {
      const free = children.find((lane) => lane.ends[0] <= span.start) ?? children[children.push(newLane()) - 1];
      lanes.set(span.agent, free);
    }
    /** @type {Lane} */
    const lane = lanes.get(span.agent);
    let line = span.kind === "turn" || span.kind === "task" ? 0 : 1;
    while (lane.ends[line] > span.start) line++;
    lane.ends[line] = span.end ?? Infinity;
    return { lane, line };
  });
  let height = RULER;
  for (const lane of [main, ...children, commands].filter(({ ends }) => ends.length > 0)) {
    lane.top = height;
    height += lane.ends.length * ROW + GAP;
  }
  return { height, tops: places.map(({ lane, line }) => lane.top + line * ROW) };
}

/** @param {Surface} surface @param {Record<"left" | "top" | "size", number> & Record<"kind" | "label", string>} bar */
function drawBar({ pen, colours }, { left, top, size, kind, label }) {
  pen.fillStyle = colours[kind];
  pen.globalAlpha = size > LABEL_FROM ? 0.22 : 0.75;
  pen.beginPath();
  pen.roundRect(left, top, size, ROW - 3, size > 8 ? 3 : 0);
  pen.fill();
  if (size <= LABEL_FROM) return;
  pen.save();
  pen.clip();
  pen.globalAlpha = 1;
  pen.fillRect(left, top, 2.5, ROW);
  pen.fillStyle = colours[kind === "gone" ? "gone" : "text"];
  const fits = Math.floor((label.length * (size - 8)) / pen.measureText(label).width);
  pen.fillText(fits < label.length ? `${label.slice(0, fits - 2)}…` : label, left + 6, top + 12);
  pen.restore();
}
