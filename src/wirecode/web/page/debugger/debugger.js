// The debugger: its parts, its keys, and its place in the address.

import { copy } from "../lib/dialogs.js";
import { fill, h } from "../lib/dom.js";
import { counted, dotted } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { Axis } from "./axis.js";
import { charts } from "./charts.js";
import { controls } from "./controls.js";
import { duration } from "./figures.js";
import { inspector } from "./inspector.js";
import { Recording } from "./recording.js";
import { records } from "./records.js";
import { timeline } from "./timeline.js";

const ADDRESS_PAUSE_MS = 200; // browsers limit how often it may change

/** @param {import("./recording.js").Source} source */
export function debuggerOf(source) {
  const recording = new Recording(source);
  const axis = new Axis(recording);
  const player = controls(recording, axis);
  const problem = h("p.problem", { id: "problem", role: "alert" });
  const element = h(
    "div.debugger",
    { "aria-busy": "true" },
    problem,
    summary(recording),
    h("section.card", {}, player.element, timeline(recording, axis)),
    charts(recording, axis),
    h("section.panes", {}, records(recording), inspector(recording)),
  );
  recording.on("problem", () => fill(problem, recording.problem));
  recording.on("grow", () => element.removeAttribute("aria-busy"));
  keepAddress(recording);
  listenForKeys(recording, player.toggle);
  recording.follow();
  return element;
}

/** @param {Recording} recording */
function summary(recording) {
  const { rows, spans, source } = recording;
  const about = h("small", { id: "about" });
  const command = h("code");
  const title = "Copy the command that forks the session at this record";
  const fork = h(
    "button.plain",
    { id: "fork", title, onclick: () => copy(command.textContent) },
    command,
    icon("copy"),
  );
  const id = /^[\w.-]+$/.test(source.id) ? source.id : `'${source.id.replaceAll("'", "'\\''")}'`;
  recording.on("move", () => fill(command, `wirecode session fork ${id} --at ${recording.row.seq}`));
  recording.on("grow", () => {
    const turns = spans.filter((span) => span.kind === "turn" && span.agent === "main").length;
    const steps = spans.filter((span) => span.kind === "step").length;
    const taken = duration(rows[recording.last].time - rows[0].time);
    fill(about, dotted(recording.folder, counted(turns, "turn"), counted(steps, "step"), taken));
  });
  return h("header", {}, about, fork);
}

/** @param {Recording} recording */
function keepAddress(recording) {
  const { link, signal } = recording.source;
  let timer = 0;
  const write = () => {
    timer = 0;
    const place = { at: !recording.following && recording.rows[recording.at]?.seq, ...recording.choices };
    const given = Object.entries(place).filter(([, value]) => value);
    const values = Object.fromEntries(given.map(([name, value]) => [name, String(value)]));
    if (!signal.aborted) history.replaceState(null, "", link(values));
  };
  const soon = () => {
    if (!timer) timer = setTimeout(write, ADDRESS_PAUSE_MS);
  };
  recording.on("move", soon);
  recording.on("choose", soon);
}

/** @param {Recording} recording @param {() => void} togglePlay */
function listenForKeys(recording, togglePlay) {
  const fields = "input:not([type=range]), select, dialog";
  /** What each key does, and where it has its usual meaning instead. @type {Record<string, [() => unknown, string]>} */
  const keys = {
    ArrowLeft: [() => recording.seek(recording.at - 1), fields],
    ArrowRight: [() => recording.seek(recording.at + 1), fields],
    Home: [() => recording.seek(0), `${fields}, #panel`],
    End: [() => recording.seek(recording.last, true), `${fields}, #panel`],
    " ": [togglePlay, `${fields}, #panel, button`],
    "/": [() => document.getElementById("search")?.focus(), fields],
  };
  const hear = (/** @type {KeyboardEvent} */ event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || !Object.hasOwn(keys, event.key)) return;
    const [act, elsewhere] = keys[event.key];
    if (event.target instanceof Element && event.target.closest(elsewhere)) return;
    event.preventDefault();
    act();
  };
  addEventListener("keydown", hear, { signal: recording.source.signal });
}
