// What stays around the input: the current wait, the todos, background tasks and the queue.

import { h, refill } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { icon, iconButton } from "../lib/icons.js";
import { stopwatch } from "./parts.js";

/** @typedef {import("../lib/session.js").Session} Session */
/** @typedef {import("./composer.js").Composer} Composer */

const CHECKS = { done: "Done", in_progress: "In progress", pending: "To do" };

/** The line at the end of the transcript while a turn runs. @param {Session} session @param {AbortSignal} signal */
export function working(session, signal) {
  const element = h("div.working");
  let began = 0;
  const draw = () => {
    const status = session.status;
    if (!status?.busy || status.pending || status.asks.length > 0) return refill(element);
    const commandRuns = [...session.unfinished.values()].some(
      (item) => item.kind === "call" && !item.agent && item.state === "running" && item.tool_kind === "execute",
    );
    const detach = h(
      "button.plain",
      { "data-key": "detach", onclick: () => session.call("to_background", {}) },
      "Run in the background",
    );
    return refill(
      element,
      h("span.pulse"),
      session.activity || "Working",
      began > 0 && stopwatch(began),
      commandRuns && detach,
    );
  };
  const hear = (/** @type {Contract.AnyItem} */ item) => {
    if (item.kind === "turn.start" && !item.agent) began = item.time;
  };
  session.on("item", hear, signal);
  session.on("status", draw, signal);
  draw();
  return element;
}

/** @param {Session} session @param {Composer} composer @param {AbortSignal} signal */
export function dock(session, composer, signal) {
  const summary = h("summary");
  const checks = h("ul");
  const todos = h("details.todos", {}, summary, checks);
  const strips = h("div.strips");
  const draw = () => {
    const status = session.status;
    const list = status?.checklist ?? [];
    const next = list.find((check) => check.status === "in_progress") ?? list.find((check) => check.status !== "done");
    const done = list.filter((check) => check.status === "done").length;
    todos.hidden = !next;
    refill(
      summary,
      icon("list"),
      h("strong", {}, `${done} of ${list.length}`),
      h("span", {}, next?.title),
      icon("chevron"),
    );
    refill(checks, list.map(checkRow));
    refill(
      strips,
      status && [recovery(session, status), tasks(composer, status), queue(session, composer, status)],
      unsent(composer),
    );
  };
  session.on("status", draw, signal);
  composer.outbox.addEventListener("change", draw, { signal });
  draw();
  return h("div.around", {}, todos, strips);
}

/** @param {Contract.Check} check */
function checkRow({ title, status }) {
  return h(
    `li.${status}`,
    {},
    icon(status === "done" ? "done" : "ring"),
    h("span.unseen", {}, `${CHECKS[status]}: `),
    title,
  );
}

/** @param {string} label @param {string} key @param {() => unknown} onclick */
function action(label, key, onclick) {
  return h("button.plain", { "data-key": `${label} ${key}`, onclick }, label);
}

/** @param {Session} session @param {Contract.SessionStatus} status */
function recovery(session, { pending }) {
  const text = h("span", {}, "A crash left this turn unfinished. Nothing that may have run is repeated.");
  return (
    pending &&
    h(
      "div.strip",
      {},
      icon("alert"),
      text,
      action("Go on", "", () => session.call("recover", {})),
    )
  );
}

/** @param {Composer} composer @param {Contract.SessionStatus} status */
function tasks(composer, status) {
  return status.tasks
    .filter((task) => task.status === "running")
    .map(({ id, description }) =>
      h(
        "div.strip.line",
        {},
        h("span.spinner"),
        h("small", {}, "Background"),
        h("span", {}, description),
        action("Output", id, () => composer.run(`/tasks ${id}`)),
        action("Stop", id, () => composer.run(`/tasks stop ${id}`)),
      ),
    );
}

/** @param {Session} session @param {Composer} composer @param {Contract.SessionStatus} status */
function queue(session, composer, { queue, held, busy }) {
  const rows = queue.map(({ id, text, steers }) => {
    const takeOut = () => session.call("unqueue", { id });
    const remove = iconButton("close", "Remove from the queue", takeOut);
    remove.dataset.key = `remove ${id}`;
    return h(
      "div.strip.line",
      {},
      h("small", {}, steers ? "Steering" : held ? "Held" : "Queued"),
      h("span", {}, text),
      busy && !steers && action("Steer now", id, async () => (await takeOut()) && composer.outbox.send(text, [], true)),
      action("Edit", id, async () => (await takeOut()) && composer.restore(text)),
      remove,
    );
  });
  const resume = action("Run the queue", "", () => session.call("resume_queue", {}));
  return [
    rows,
    held &&
      queue.length > 0 &&
      h("div.strip", {}, h("span", {}, `${counted(queue.length, "prompt")} on hold.`), resume),
  ];
}

/** @param {Composer} composer */
function unsent({ outbox }) {
  return outbox.waiting.map(({ text }) =>
    h("div.strip.line.unsent", {}, h("small", {}, "Sending"), h("span", {}, text)),
  );
}
