// Dialogs, menus and passing messages.

import { Failure } from "./connection.js";
import { fill, h } from "./dom.js";
import { icon, iconButton } from "./icons.js";

const TOAST_MS = { info: 4000, warning: 12_000 };
const SEARCH_FROM = 9; // choices

// A popover, so that it also shows above a dialog.
const toasts = document.body.appendChild(h("div.toasts", { role: "status", popover: "manual" }));
toasts.showPopover();

/** @param {string} text @param {"info" | "warning"} level */
export function toast(text, level = "info") {
  const note = h(`p.toast.${level}`, {}, level === "warning" && icon("alert"), text);
  note.onclick = () => note.remove();
  toasts.append(note);
  if (document.querySelector("dialog")) {
    toasts.hidePopover();
    toasts.showPopover();
  }
  setTimeout(() => note.remove(), TOAST_MS[level]);
}

/** Tell the user of a failure that nothing has handled. @param {PromiseRejectionEvent} event */
export function report(event) {
  const error = event.reason;
  if (error instanceof Failure) event.preventDefault(); // anything else is a bug, for the console too
  if (error?.code !== "ABORTED") toast(error?.message ?? String(error), "warning");
}

/**
 * Resolves with what `build` passes to `close`, or with null if the user dismisses it.
 * @template Result
 * @param {string} title
 * @param {(close: (result: Result | null) => void) => import("./dom.js").Child} build
 * @param {{ wide?: boolean }} options
 * @returns {Promise<Result | null>}
 */
export function dialog(title, build, { wide = false } = {}) {
  return new Promise((resolve) => {
    const element = h(wide ? "dialog.wide" : "dialog", { "aria-label": title });
    const close = (/** @type {Result | null} */ result) => {
      element.close();
      element.remove();
      resolve(result);
    };
    element.addEventListener("close", () => close(null));
    element.addEventListener("mousedown", (event) => event.target === element && close(null));
    const head = h(
      "header",
      {},
      h("h2", {}, title),
      iconButton("close", "Close", () => close(null)),
    );
    document.body.append(fill(element, head, h("div.dialog-body", { tabindex: 0 }, build(close))));
    element.showModal();
  });
}

/**
 * @param {string} title
 * @param {import("./dom.js").Child} body
 * @param {string} action
 * @param {{ danger?: boolean, wide?: boolean }} options
 */
export async function confirm(title, body, action, { danger = false, wide = false } = {}) {
  const build = (/** @type {(yes: boolean) => void} */ close) => [
    body,
    h(
      "footer.buttons",
      {},
      h("button", { autofocus: danger, onclick: () => close(false) }, "Cancel"),
      h(danger ? "button.danger" : "button.primary", { autofocus: !danger, onclick: () => close(true) }, action),
    ),
  ];
  return (await dialog(title, build, { wide })) === true;
}

/**
 * A form that calls `submit` in place of loading a page. It shows a failure, and keeps its input.
 * @param {() => unknown} submit
 * @param {import("./dom.js").Children} children
 */
export function form(submit, ...children) {
  const problem = h("p.problem", { role: "alert" });
  const element = h("form.stack", {}, children, problem);
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(problem);
    try {
      await submit();
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      fill(problem, error.message);
    } finally {
      element.ariaBusy = null;
    }
  };
  return element;
}

/** @param {string} title @param {string} value @param {string} action @returns {Promise<string | null>} */
export function enter(title, value = "", action = "Save") {
  const input = h("input", { value, autofocus: true, required: true, "aria-label": title });
  input.select();
  const buttons = h("footer.buttons", {}, h("button.primary", {}, action));
  return dialog(title, (close) => form(() => close(input.value), input, buttons));
}

/** @typedef {{ label: string, detail?: string, current?: boolean, danger?: boolean }} Choice */

/**
 * @template {Choice} Each
 * @param {string} title
 * @param {Each[]} choices
 * @param {import("./dom.js").Child} [above]
 * @returns {Promise<Each | null>}
 */
export function choose(title, choices, above) {
  return dialog(title, (/** @type {(choice: Each) => void} */ close) => {
    const searchable = choices.length >= SEARCH_FROM;
    const first = searchable ? null : (choices.find((choice) => choice.current) ?? choices[0]);
    const buttons = choices.map((choice) =>
      h(
        choice.danger ? "button.choice.risky" : "button.choice",
        { autofocus: choice === first, "aria-current": choice.current, onclick: () => close(choice) },
        h("span", {}, choice.label, choice.detail && h("small", {}, choice.detail)),
        choice.current && icon("check"),
      ),
    );
    const search = h("input", { type: "search", autofocus: true, placeholder: "Filter", "aria-label": "Filter" });
    search.oninput = () => {
      for (const each of buttons) each.hidden = !each.textContent.toLowerCase().includes(search.value.toLowerCase());
    };
    search.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      buttons.find((each) => !each.hidden)?.click();
    };
    return [above, h("div.choices", { onkeydown: moveByArrows }, searchable && search, buttons)];
  });
}

/** @param {string} title @param {(Choice & { run: () => unknown })[]} actions */
export async function menu(title, actions) {
  await (await choose(title, actions))?.run();
}

/** A `keydown` listener that lets the arrow keys move between an element's controls. @param {KeyboardEvent} event */
export function moveByArrows(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !(event.currentTarget instanceof Element)) return;
  /** @type {NodeListOf<HTMLElement>} */
  const all = event.currentTarget.querySelectorAll("a, button:not(.square), input");
  const controls = [...all].filter((each) => each.offsetParent);
  const at = controls.indexOf(/** @type {HTMLElement} */ (document.activeElement));
  controls.at((at + step) % controls.length)?.focus();
  event.preventDefault();
}

/** @param {string} text */
export async function copy(text) {
  if (!navigator.clipboard) throw new Failure("USAGE", "The browser allows copying only over HTTPS.");
  await navigator.clipboard.writeText(text);
  toast("Copied.");
}
