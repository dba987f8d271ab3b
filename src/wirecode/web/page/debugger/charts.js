// The tokens, cache hits and cost of each request.

import { h } from "../lib/dom.js";
import { amount, dotted } from "../lib/format.js";
import { clamp, lastUpTo, price } from "./figures.js";
import { plot } from "./plot.js";

const COLUMN = 4; // pixels

/**
 * @typedef {object} Request
 * @property {number} index of its row
 * @property {boolean} ofSubagent
 * @property {Contract.Usage} usage
 * @property {number | undefined} cost
 * @property {{ input: number, cached: number, cost?: number }} soFar
 */

/** One request, which stands for all in its column. @typedef {{ request: Request, share: number }} Bar */

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {(request: Request) => number} weight the heaviest in a column is shown, so no outlier hides
 * @property {(surface: import("./plot.js").Surface, bars: Bar[], last: Request) => void} draw
 * @property {(request: Request) => string} chosen
 * @property {(request: Request) => string} hovered
 */

/** @param {Request} request */
const tokens = ({ usage }) => (usage.input ?? 0) + (usage.output ?? 0);
/** @param {Request} request */
const hitRate = ({ usage }) => (usage.cache_read ?? 0) / (usage.input || 1);
/** @param {Request} request */
const inAndOut = ({ usage }) => `${amount(usage.input ?? 0)} in · ${amount(usage.output ?? 0)} out`;
/** @param {number} part */
const percent = (part) => `${Math.round(100 * part)}%`;

/** @type {Record<string, Chart>} */
const CHARTS = {
  tokens: {
    title: "Tokens per request",
    weight: tokens,
    draw: (surface, bars) => {
      const most = Math.max(1, ...bars.map((bar) => tokens(bar.request)));
      drawBars(surface, bars, "step", (request) => tokens(request) / most);
    },
    chosen: inAndOut,
    hovered: (request) => dotted(inAndOut(request), request.cost !== undefined && price(request.cost)),
  },
  cache: {
    title: "Cache hits",
    weight: (request) => -hitRate(request),
    draw: (surface, bars) => drawBars(surface, bars, "tool", hitRate),
    chosen: ({ soFar }) => `${percent(soFar.cached / (soFar.input || 1))} so far`,
    hovered: (request) => `${percent(hitRate(request))} of this request`,
  },
  cost: {
    title: "Cost so far",
    weight: (request) => request.cost ?? 0,
    draw: drawCost,
    chosen: ({ soFar }) => price(soFar.cost),
    hovered: ({ cost, soFar }) => dotted(price(soFar.cost), cost !== undefined && `+${price(cost)}`),
  },
};

/** @param {import("./recording.js").Recording} recording @param {import("./axis.js").Axis} axis */
export function charts(recording, axis) {
  /** @type {Request[]} */
  const requests = [];
  let known = 0;
  recording.on("grow", () => {
    for (; known < recording.rows.length; known++) {
      const { usage, cost, agent } = recording.rows[known];
      if (!usage) continue;
      const before = requests.at(-1)?.soFar ?? { input: 0, cached: 0 };
      const soFar = {
        input: before.input + (usage.input ?? 0),
        cached: before.cached + (usage.cache_read ?? 0),
        cost: cost === undefined ? before.cost : (before.cost ?? 0) + cost,
      };
      requests.push({ index: known, ofSubagent: agent !== "main", usage, cost, soFar });
    }
  });

  const figure = (/** @type {[string, Chart]} */ [id, chart]) => {
    const value = h("output", { "aria-live": "off" });
    /** @type {Bar[]} */
    let bars = [];
    const nearest = (/** @type {number} */ share) => {
      const left = lastUpTo(bars, share, (bar) => bar.share);
      const around = bars.slice(Math.max(left, 0), left + 2);
      return around.sort((a, b) => Math.abs(a.share - share) - Math.abs(b.share - share)).at(0)?.request;
    };
    /** @type {Request | undefined} */
    let hovered;
    const caption = () => {
      const chosen = requests[lastUpTo(requests, recording.at, (each) => each.index)];
      if (hovered) value.value = chart.hovered(hovered);
      else value.value = chosen ? chart.chosen(chosen) : "–";
    };
    recording.on("move", caption);
    const picture = plot(recording, axis, {
      draw: (surface) => {
        bars = barsOf(requests, axis, surface.width, chart.weight);
        if (bars.length > 0) chart.draw(surface, bars, requests[requests.length - 1]);
      },
      rowAt: (share) => nearest(share)?.index,
      hover: (point) => {
        hovered = point ? nearest(point.share) : undefined;
        caption();
      },
    });
    return h("figure.card", { id }, h("figcaption", {}, h("span", {}, chart.title), value), picture);
  };
  return h("section", { id: "charts" }, Object.entries(CHARTS).map(figure));
}

/**
 * @param {Request[]} requests
 * @param {import("./axis.js").Axis} axis
 * @param {number} width
 * @param {Chart["weight"]} weight
 * @returns {Bar[]}
 */
function barsOf(requests, axis, width, weight) {
  const inView = requests.filter(({ index }) => axis.shareOf(index) >= 0 && axis.shareOf(index) <= 1);
  const columns = Map.groupBy(inView, ({ index }) => Math.floor((axis.shareOf(index) * width) / COLUMN));
  return [...columns].map(([column, group]) => ({
    request: group.reduce((best, each) => (weight(each) > weight(best) ? each : best)),
    share: Math.min((column + 0.5) * COLUMN, width - 1) / width,
  }));
}

/**
 * Subagents' requests are paler.
 * @param {import("./plot.js").Surface} surface
 * @param {Bar[]} bars
 * @param {string} kind
 * @param {(request: Request) => number} part of the whole height
 */
function drawBars({ pen, width, height, colours }, bars, kind, part) {
  pen.fillStyle = colours[kind];
  for (const { request, share } of bars) {
    const tall = clamp(part(request) * height, 1, height);
    pen.globalAlpha = request.ofSubagent ? 0.4 : 0.8;
    pen.fillRect(share * width - COLUMN / 2, height - tall, COLUMN - 1, tall);
  }
}

/** @type {Chart["draw"]} */
function drawCost({ pen, width, height, colours }, bars, last) {
  const whole = last.soFar.cost;
  if (!whole) return;
  const level = (/** @type {number} */ cost) => height - (cost / whole) * (height - 2);
  const first = bars[0].request;
  let y = level((first.soFar.cost ?? 0) - (first.cost ?? 0));
  pen.moveTo(-2, height);
  pen.lineTo(-2, y);
  for (const { request, share } of bars) {
    pen.lineTo(share * width, y);
    y = level(request.soFar.cost ?? 0);
    pen.lineTo(share * width, y);
  }
  pen.lineTo(width + 2, y);
  pen.fillStyle = colours.compaction;
  pen.strokeStyle = colours.compaction;
  pen.lineWidth = 1.5;
  pen.stroke();
  pen.lineTo(width + 2, height);
  pen.globalAlpha = 0.16;
  pen.fill();
}
