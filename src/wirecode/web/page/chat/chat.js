// The chat: the transcript in a scroller that follows its end, and the dock below it.

import { unlessGone } from "../lib/connection.js";
import { h, refill } from "../lib/dom.js";
import { baseName } from "../lib/format.js";
import { icon, iconButton } from "../lib/icons.js";
import { asks } from "./asks.js";
import { Composer } from "./composer.js";
import { dock, working } from "./dock.js";
import { Transcript } from "./transcript.js";

const NEAR_END_PX = 40;
const NEAR_START_PX = 1500;
const REREAD_MS = 3000;

/** @typedef {import("../lib/session.js").Session} Session */

/** @param {import("../views.js").SessionScope} scope */
export function mount(scope) {
  const { session, query, signal } = scope;
  const composer = new Composer(session, signal);
  const transcript = new Transcript({ ...scope, restore: (text) => composer.restore(text) }, "main");
  const content = h("div.column", {}, greeting(session, signal), transcript.element, working(session, signal));
  const scroller = h("div.scroller", { tabindex: 0, role: "region", "aria-label": "Conversation" }, content);
  const toEnd = iconButton("down", "Go to the end", () => follow(true));
  toEnd.classList.add("to-end");
  let following = true;
  let lastTop = 0;

  const follow = (/** @type {boolean} */ on) => {
    following = on;
    toEnd.hidden = on;
    if (on) scroller.scrollTop = scroller.scrollHeight;
  };
  const loadIfNear = () => scroller.scrollTop < NEAR_START_PX && transcript.loadEarlier().catch(unlessGone);
  scroller.onscroll = () => {
    const nearEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PX;
    // Only a move upwards lets go of the end. Growth alone does not.
    following = nearEnd || (following && scroller.scrollTop >= lastTop);
    toEnd.hidden = following;
    lastTop = scroller.scrollTop;
    if (!following) loadIfNear();
  };
  // What the user opens should stay under their finger.
  content.addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("summary") && !session.status?.busy) following = false;
  });
  const resized = new ResizeObserver(() => following && follow(true));
  resized.observe(content);
  resized.observe(scroller);
  const rereading = setInterval(
    () => session.problem?.code === "SESSION_LOCKED" && transcript.reread().catch(unlessGone),
    REREAD_MS,
  );
  signal.addEventListener("abort", () => {
    resized.disconnect();
    clearInterval(rereading);
  });
  composer.onsend = () => follow(true);
  follow(true);

  const at = Number(query.get("at"));
  if (at) {
    transcript.find(at).then((row) => {
      if (!row) return;
      follow(false);
      row.classList.add("found");
      row.scrollIntoView({ block: "center" });
    }, unlessGone);
  }

  const parts = [
    problem(session, signal),
    dock(session, composer, signal),
    asks(session, composer, signal),
    composer.element,
  ];
  return h("div.chat", {}, scroller, h("div.dock", {}, h("div.column", {}, toEnd, parts)));
}

/** @param {Session} session @param {AbortSignal} signal */
function greeting(session, signal) {
  const element = h("div");
  const hint = (/** @type {string} */ sign, /** @type {string} */ text) => h("li", {}, h("kbd", {}, sign), text);
  const draw = () => {
    const status = session.status;
    if (!status || status.title) return refill(element);
    const hints = h(
      "ul",
      {},
      hint("@", "attaches a file"),
      hint("/", "lists the commands"),
      hint("!", "runs your own command"),
    );
    const question = h("h2", {}, `What shall we do in ${baseName(status.ssh || status.cwd)}?`);
    return refill(element, h("div.greeting", {}, h("img", { src: "icon.svg", alt: "" }), question, hints));
  };
  session.on("status", draw, signal);
  draw();
  return element;
}

/** Why the session can only be read. @param {Session} session @param {AbortSignal} signal */
function problem(session, signal) {
  const element = h("div", { role: "status" });
  const draw = () => {
    const error = session.problem;
    if (!error) return refill(element);
    const elsewhere =
      "This session is open in another program, so you can only watch. In a terminal, /web shares it with this page.";
    const setup =
      /MODEL|KEY|CONFIG|AUTH/.test(error.code) &&
      h("a.button", { href: `#/setup?session=${session.id}` }, "Set up a model");
    const text = h("span", {}, error.code === "SESSION_LOCKED" ? elsewhere : error.message);
    return refill(
      element,
      h("div.strip", {}, icon(error.code === "SESSION_LOCKED" ? "terminal" : "alert"), text, setup),
    );
  };
  session.on("status", draw, signal);
  draw();
  return element;
}
