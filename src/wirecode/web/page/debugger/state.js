// The tab that shows an agent's state.

import { h } from "../lib/dom.js";
import { amount, dotted } from "../lib/format.js";
import { price } from "./figures.js";
import { json } from "./moment.js";

const LONGEST_VALUE = 300;

/** @param {any} data @param {import("./inspector.js").Moment} moment */
export function state(data, { agent, fold }) {
  const { ledger, turn, ended } = data;
  const work = (/** @type {string} */ kind) =>
    Object.values(ledger.work)
      .filter((each) => each.kind === kind)
      .map((each) => [each.status ?? each.phase, dotted(each.id, each.description, each.reason)]);
  const calls = Object.values(data.calls).map(({ phase, call }) => [phase, `${call.name} ${call.arguments}`]);
  const waiting = Object.values(data.inbox).map((input) => [input.origin ?? "user", input.input[0]?.text]);
  const checks = data.checklist.map((/** @type {Contract.Check} */ check) => [spaced(check.status), check.title]);
  const grants = ledger.grants.map((/** @type {string} */ rule) => ["allow", rule]);
  const outcome = ended && [ended.status, dotted(`turn ${ended.turn}`, ended.error?.message, ended.reason)];
  return [
    h(
      "div.figures",
      {},
      figure(agent, turn ? `turn ${turn.id}, ${data.phase}` : "idle"),
      figure("model", data.setup.model?.alias),
      figure("mode", dotted(ledger.mode?.mode, ...data.badges)),
      figure("tokens in", amount(ledger.usage.input ?? 0)),
      figure("tokens out", amount(ledger.usage.output ?? 0)),
      figure("cost", price(ledger.cost)),
    ),
    list("Last turn", outcome ? [outcome] : []),
    list("Calls", calls),
    list(data.held ? "Waiting input, held" : "Waiting input", waiting),
    list("Checklist", checks),
    list("Subagents", work("agent")),
    list("Background tasks", work("process")),
    list("The user's commands", work("shell")),
    list("Granted", grants),
    list("Limits", named(ledger.limits)),
    list("Features", named(data.features)),
    fold("As JSON", "without the history and the lists of ids", () => json(data)),
  ];
}

/** @param {string} name */
function spaced(name) {
  return name.replaceAll("_", " ");
}

/** @param {Record<string, unknown>} values */
function named(values) {
  return Object.entries(values).map(([name, value]) => [spaced(name), JSON.stringify(value)]);
}

/** @param {string} name @param {string | undefined} value */
function figure(name, value) {
  return h("div", {}, h("small", {}, name), h("strong", {}, value || "–"));
}

/** @param {string} title @param {string[][]} entries each a word and a text */
function list(title, entries) {
  const rows = entries.map(([word, text = ""]) => h("p", {}, h("em", {}, word), text.slice(0, LONGEST_VALUE)));
  return rows.length > 0 && h("section", {}, h("h2", {}, title), rows);
}
