// The tabs that show what was said and changed: the context, the record and the diffs so far.

import { diff } from "../lib/diff.js";
import { h } from "../lib/dom.js";
import { amount, counted } from "../lib/format.js";

/** @typedef {import("./inspector.js").Moment} Moment */
/** @typedef {import("./recording.js").Source} Source */
/** @typedef {{ role: string, content: any[], origin?: string, call_id?: string, is_error?: boolean }} Message */

/** @type {Record<string, string>} */
const KINDS = { user: "turn", assistant: "step", tool: "tool" };

/**
 * @param {Record<"count" | "tokens" | "window", number> & { system: string, tools: any[], last: Message[],
 *   open: Record<"id" | "name" | "phase", string>[] }} data
 * @param {Moment} moment
 */
export function context(data, { recording, agent, fold, earlier }) {
  const size = `${counted(data.count, "message")} · about ${amount(data.tokens)} of ${amount(data.window)} tokens`;
  const gauge = h("progress", { max: data.window || 1, value: data.tokens, "aria-label": "Use of the window" });
  const tool = (/** @type {any} */ { name, description, parameters }) =>
    fold(name, "", () => [h("pre", {}, description), json(parameters)]);
  return [
    h("div.caption", {}, h("b", {}, agent), size, gauge),
    fold("System prompt", counted(data.system.length, "character"), () => h("pre", {}, data.system)),
    fold("Tools", String(data.tools.length), () => data.tools.map(tool)),
    earlier(data, "message"),
    data.last.map((each) => message(each, recording.source)),
    data.open.map(({ id, name, phase }) =>
      h("article.wait", {}, h("header", {}, name, h("small", {}, id)), phase[0].toUpperCase() + phase.slice(1)),
    ),
  ];
}

/** @param {any} data @param {Moment} moment */
export function record(data, { recording, at }) {
  const { type, agent, time, failed } = recording.rows[at];
  const rewound = recording.isGone(at) && h("em", {}, "rewound");
  return [
    h("div.caption", {}, h("b", {}, type), `${agent} · ${new Date(time).toLocaleString()}`, rewound),
    readable(data, failed, recording.source),
    json(data),
  ];
}

/** @param {{ count: number, last: [number, any][] }} data @param {Moment} moment */
export function diffs(data, { recording, earlier }) {
  const change = (/** @type {[number, any]} */ [index, { event }]) => {
    const { seq, text } = recording.rows[index];
    const gone = recording.isGone(index);
    const words = [h("span", {}, `#${seq} ${text}`), gone && h("em", {}, "rewound")];
    const title = h("button.plain", { onclick: () => recording.seek(index) }, words);
    return h(gone ? "div.edited.gone" : "div.edited", {}, title, changed(event.display, text.includes("…")));
  };
  if (data.count === 0) return h("p.nothing", {}, "No file was edited up to this record.");
  return [earlier(data, "diff"), data.last.map(change)];
}

/** @param {unknown} value */
export function json(value) {
  const pieces = JSON.stringify(value, null, 2).split(/(?<=^ *)("[^"\n]*")(?=: )/m);
  const marked = pieces.map((piece, number) => (number % 2 ? h("b", {}, piece) : piece));
  return h("pre.json", {}, marked);
}

/**
 * What a record holds for people. Fields are trusted only in the types that are known to have them.
 * @param {any} data
 * @param {boolean | undefined} failed
 * @param {Source} source
 */
function readable(data, failed, source) {
  switch (data.type) {
    case "turn.prompt":
    case "turn.steer":
      return message({ role: "user", content: data.input }, source);
    case "context.append_message":
      return message(data.message, source);
    case "context.append_loop_event": {
      const { id, content, display } = data.event;
      return content && [changed(display), message({ role: "tool", content, call_id: id, is_error: failed }, source)];
    }
    case "approval.asked":
      return changed(data.preview);
    case "full_compaction.complete":
      return h("pre", {}, data.summary);
    case "shell.ended":
      return data.output && h("pre", {}, data.output);
  }
}

/** @param {Contract.Display | undefined} display @param {boolean} named with its whole path */
function changed(display, named = true) {
  return display?.kind === "diff" && diff(display.body ?? "", { named });
}

/** @param {Message} message @param {Source} source */
function message({ role, content, origin, call_id, is_error }, source) {
  const kind = origin === "summary" ? "compaction" : KINDS[role];
  const header = h("header", {}, role, h("small", {}, call_id ?? (origin !== role && origin)));
  const parts = content.map((each) => part(each, source));
  return h(`article.${is_error ? "failed" : kind}`, {}, header, parts);
}

/** @param {any} part @param {Source} source */
function part(part, source) {
  switch (part.type) {
    case "text":
      return h("pre", {}, part.text);
    case "think":
      return h("pre.reasoning", {}, part.text);
    case "tool_call":
      return h("pre.json", {}, h("b", {}, part.name), " ", part.arguments, h("small", {}, part.id));
    case "media": {
      const element = part.mime.startsWith("video/") ? h("video", { controls: true }) : h("img", { alt: part.mime });
      source.media(part).then(
        (address) => element.setAttribute("src", address),
        (error) => element.replaceWith(h("small", {}, `${part.mime}: ${error.message}`)),
      );
      return element;
    }
    default:
      return json(part);
  }
}
