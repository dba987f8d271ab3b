// The card for the oldest approval, plan or question. It goes when any client has answered.

import { enter, form, menu, toast } from "../lib/dialogs.js";
import { fill, h } from "../lib/dom.js";
import { dotted, relative, shortened } from "../lib/format.js";
import { displayed } from "./parts.js";

// A card that appears under a finger or a second click must not be answered by it.
const DEAF_MS = 400;

/** @typedef {import("../lib/session.js").Session} Session */

/** @param {Session} session @param {import("./composer.js").Composer} composer @param {AbortSignal} signal */
export function asks(session, composer, signal) {
  const element = h("div.asks", { "aria-live": "polite" });
  /** @type {string | undefined} */
  let shown;
  const draw = () => {
    const ask = session.status?.asks[0];
    if (ask?.id === shown) return;
    shown = ask?.id;
    const hadFocus = element.contains(document.activeElement);
    if (!ask) {
      fill(element);
      if (hadFocus) composer.focus();
      return;
    }
    const content = ask.type === "approval.asked" ? approval(session, ask) : questions(session, ask);
    const card = h("section.ask.deaf", { tabindex: -1, "aria-label": "Your answer is needed" }, content);
    fill(element, card);
    setTimeout(() => card.classList.remove("deaf"), DEAF_MS);
    if (hadFocus) card.focus();
  };
  session.on("status", draw, signal);
  draw();
  return element;
}

/** @param {Promise<boolean>} answering */
async function first(answering) {
  if (!(await answering)) toast("That was answered already.");
}

/** @param {Session} session @param {Contract.ApprovalAsked} ask */
function approval(session, { id, agent, tool, subject, reason, preview, rules = [], offers_edits }) {
  const isPlan = preview?.kind === "markdown";
  const named = preview?.kind === "command" ? "" : relative(subject, session.status?.cwd);
  const allow = (/** @type {Contract.SessionMethods["approve"]["params"]["scope"]} */ scope) => () =>
    first(session.call("approve", { id, scope }));
  const remember = () =>
    menu(`Allow ${rules.join(", ")}`, [
      { label: "For this session", run: allow("session") },
      { label: "Always in this project", run: allow("always") },
      { label: "Always and everywhere", detail: "Saved to config.toml", run: allow("everywhere") },
    ]);
  const rememberEdits = () =>
    menu("Allow from now on", [
      { label: "This file, for this session", run: allow("session") },
      { label: "This file, always", run: allow("always") },
      { label: "All edits in this project", detail: "Its sessions start in edits mode", run: allow("always_edits") },
    ]);
  const explain = async () => {
    const feedback = await enter("What should it do instead?", "", "Reject");
    if (feedback) await first(session.call("reject", { id, feedback }));
  };
  return [
    h("h2", {}, isPlan ? "Go ahead with this plan?" : ["Allow ", tool, named && [" ", h("code", {}, named)], "?"]),
    h(
      "p.muted",
      {},
      dotted(agent, !isPlan && preview?.summary, !isPlan && shortened(reason ?? "", session.status?.cwd)),
    ),
    preview && !isPlan && h("div.ask-body", { tabindex: 0 }, displayed(preview)),
    h(
      "div.buttons.answers",
      {},
      h("button.primary", { onclick: allow("once") }, isPlan ? "Go ahead" : "Allow"),
      offers_edits && h("button", { onclick: allow("edits") }, "Allow all edits"),
      rules.length > 0 && h("button", { onclick: offers_edits ? rememberEdits : remember }, "Allow from now on…"),
      h("button", { onclick: () => first(session.call("reject_and_stop", { id })) }, "Reject and stop"),
      h("button", { onclick: explain }, "Reject and say why…"),
    ),
  ];
}

/** @param {Session} session @param {Contract.QuestionAsked} ask */
function questions(session, { id, agent, questions }) {
  const fields = questions.map((question, number) => field(question, `question-${number}`));
  const send = async () => {
    const missing = fields.find((each) => !each.answer());
    if (missing) return missing.demand();
    return first(session.call("answer", { id, answers: fields.map((each) => each.answer()) }));
  };
  const dismiss = () => first(session.call("answer", { id, answers: null }));
  return form(
    send,
    agent && h("p.muted", {}, agent),
    h(
      "div.ask-body.stack",
      {},
      fields.map((each) => each.element),
    ),
    h(
      "div.buttons.answers",
      {},
      h("button.primary", {}, "Answer"),
      h("button", { type: "button", onclick: dismiss }, "Dismiss"),
    ),
  );
}

/** @param {Contract.Question} question @param {string} name */
function field({ question, options = [], multi_select }, name) {
  const boxes = options.map(({ label }) =>
    h("input", { type: multi_select ? "checkbox" : "radio", name, value: label }),
  );
  const own = h("input", {
    placeholder: options.length ? "Something else" : "Your answer",
    "aria-label": "Your own answer",
  });
  const labels = options.map(({ label, description }, number) =>
    h("label.check", {}, boxes[number], h("span", {}, label, description && h("small", {}, description))),
  );
  const oninput = (/** @type {Event} */ { target }) => {
    own.required = false;
    if (multi_select) return;
    if (target !== own) own.value = "";
    else for (const box of boxes) box.checked = false;
  };
  return {
    element: h("fieldset", { oninput }, h("legend", {}, question), labels, own),
    answer: () =>
      [...boxes.filter((box) => box.checked).map((box) => box.value), own.value.trim()].filter(Boolean).join(", "),
    demand: () => {
      own.required = true;
      own.reportValidity();
    },
  };
}
