// The review: what a turn, the session or the branch has changed. It follows the session.

import { Failure, failedWith, unlessGone, whenConnected } from "../lib/connection.js";
import { enter, moveByArrows } from "../lib/dialogs.js";
import { coalesced, fill, h, refill } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { go, sessionLink } from "../lib/router.js";
import { isUnfinished } from "../lib/session.js";
import { recall, remember } from "../lib/storage.js";
import { redo, undo } from "../lib/undo.js";
import { commit, merge, revert } from "./actions.js";
import { Comments } from "./comments.js";
import { fileCard, size } from "./file.js";
import { inTreeOrder, tree } from "./tree.js";

const MOST_FILES = 1000;
const WHOLES = { session: "This session", working: "Not committed", branch: "This branch" };
const isWide = matchMedia("(min-width: 1100px)");

/** @typedef {import("./actions.js").Which} Which */

/** Its address has `turn`, or `of` and perhaps a branch's `ref`. @param {import("../views.js").SessionScope} scope */
export function mount({ session, query, signal }) {
  return new Review(session, query, signal).element;
}

/** A file whose patch is the same keeps its card, and with it the user's place and focus. */
class Review {
  #picker = h("select", { "aria-label": "Changes to show", "data-focus": true });
  #summary = h("p.review-size");
  #actions = h("div.review-actions");
  #tree = h("nav", { "aria-label": "Changed files", onkeydown: moveByArrows });
  #files = h("details.file-tree", { hidden: true }, h("summary", {}, icon("chevron"), "Files"), this.#tree);
  #remarks = h("div.stack", { role: "status" }, h("p.muted", {}, "Reading the changes…"));
  #list = h("div.stack");
  #footer = h("footer.review-footer");
  /** By patch. @type {Map<string, HTMLElement>} */
  #cards = new Map();
  /** @type {Which} */
  #which = { of: "session" };
  #about = "";
  #session;
  #query;
  #signal;
  #comments;

  /** @param {import("../lib/session.js").Session} session @param {URLSearchParams} query @param {AbortSignal} signal */
  constructor(session, query, signal) {
    this.#session = session;
    this.#query = query;
    this.#signal = signal;
    this.#comments = new Comments(session.id);
    const bar = h("div.review-bar", {}, this.#picker, this.#summary, this.#actions);
    const body = h("div.review-body", {}, this.#files, h("div.review-files", {}, this.#remarks, this.#list));
    this.element = h("div.review", {}, bar, body, this.#footer);
    this.#picker.onchange = () => this.#choose(new URLSearchParams(this.#picker.value));
    this.#files.open = isWide.matches;
    isWide.addEventListener("change", () => this.#files.toggleAttribute("open", isWide.matches), { signal });
    this.#comments.addEventListener("change", () => this.#drawFooter());
    session.on("status", () => this.#drawFooter(), signal);
    session.on(
      "item",
      (item) => ["turn.end", "shell"].includes(item.kind) && !isUnfinished(item) && this.#refresh(),
      signal,
    );
    session.on("reset", () => this.#refresh(), signal);
    addEventListener("focus", () => this.#refresh(), { signal }); // the user may have been in an editor
    whenConnected(() => this.#refresh(), signal);
    this.#drawFooter();
  }

  /** @param {URLSearchParams} query */
  #choose(query) {
    this.#query = query;
    history.replaceState(null, "", sessionLink(this.#session.id, "review", Object.fromEntries(query)));
    return this.#refresh();
  }

  #refresh = coalesced(async () => {
    try {
      const points = await this.#session.call("rewind_points", {}, this.#signal);
      this.#which = chosen(this.#query, points);
      this.#drawPicker(points);
      const showing = this.#session.call("changes", this.#which, this.#signal).then((diff) => this.#show(diff));
      await Promise.all([showing, this.#drawActions(points)]);
    } catch (error) {
      if (failedWith(error, "DISCONNECTED", "ABORTED", "CLOSED")) return;
      if (!(error instanceof Failure)) throw error;
      this.#show({ about: "", files: [], added: 0, removed: 0, notes: [] }, error.message);
    }
  });

  /** @param {Contract.RewindPoint[]} points */
  #drawPicker(points) {
    const wholes = Object.entries(WHOLES).map(([of, label]) => h("option", { value: `of=${of}` }, label));
    const turns = points
      .filter((point) => point.changed_files || point.turn === this.#which.turn)
      .map(({ turn, prompt }) => h("option", { value: `turn=${turn}` }, `Turn ${turn}: ${prompt.slice(0, 60)}`));
    refill(this.#picker, wholes, turns.length > 0 && h("optgroup", { label: "One turn" }, turns));
    this.#picker.value = this.#which.turn ? `turn=${this.#which.turn}` : `of=${this.#which.of}`;
  }

  /** @param {Contract.RewindPoint[]} points */
  async #drawActions(points) {
    const session = this.#session;
    const [branch, worktree, undone] = await Promise.all([
      session.call("branch", {}),
      session.call("worktree", {}),
      session.call("redo", { dry_run: true }).catch(() => null),
    ]);
    /** @param {import("../lib/icons.js").IconName} symbol @param {string} label @param {() => Promise<unknown>} act */
    const button = (symbol, label, act) =>
      h("button", { "data-key": label, onclick: () => act().finally(this.#refresh) }, icon(symbol), label);
    refill(
      this.#actions,
      points.length > 0 && button("undo", "Undo", () => this.#undo()),
      undone && button("redo", "Redo", () => redo(session)),
      branch && button("commit", "Commit", () => commit(session)),
      worktree && button("branch", "Merge", () => merge(session, worktree)),
    );
  }

  /** Back to before the turn that is shown, or else before the last. Its prompt returns to the draft. */
  async #undo() {
    const points = await this.#session.call("rewind_points", {});
    const prompt = await undo(this.#session, points.findIndex((point) => point.turn === this.#which.turn) + 1 || 1);
    const key = `draft:${this.#session.id}`;
    if (prompt) remember(key, [prompt, recall(key, "")].filter(Boolean).join("\n\n"));
  }

  /** @param {Contract.Diff} diff @param {string} [problem] */
  #show(diff, problem) {
    const files = inTreeOrder(diff.files).slice(0, MOST_FILES);
    const card = (/** @type {Contract.FileDiff} */ file) => {
      const takeBack = () => revert(this.#session, this.#which, this.#about, file);
      return this.#cards.get(file.patch) ?? fileCard(file, this.#comments, takeBack);
    };
    const cards = new Map(files.map((file) => [file.patch, card(file)]));
    const same = cards.size === this.#cards.size && files.every((file) => this.#cards.has(file.patch));
    this.#cards = cards;
    this.#about = diff.about;
    this.#files.hidden = files.length === 0;
    if (!same) {
      const focused = document.activeElement;
      fill(
        this.#tree,
        tree(files, (file) => this.#open(file)),
      );
      fill(this.#list, [...cards.values()]);
      if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
    }
    const base = h("button.plain", { "data-key": "base", onclick: () => this.#askForBase() }, "Compare with…");
    refill(
      this.#summary,
      files.length > 0 && [counted(diff.files.length, "file"), size(diff)],
      this.#which.of === "branch" && base,
    );
    const left = diff.files.length - files.length;
    refill(
      this.#remarks,
      [...diff.notes, left > 0 && `The last ${counted(left, "file")} are not shown.`].map(
        (note) => note && h("p.attention", {}, note),
      ),
      files.length === 0 &&
        h(
          "div.nothing",
          {},
          icon(problem ? "alert" : "done"),
          h("p", {}, problem ?? `Nothing has changed in ${diff.about}.`),
        ),
    );
  }

  async #askForBase() {
    const ref = await enter("Compare this branch with", this.#which.ref ?? "", "Compare");
    if (ref) await this.#choose(new URLSearchParams({ of: "branch", ref: ref.trim() })).catch(unlessGone);
  }

  /** @param {Contract.FileDiff} file */
  #open(file) {
    const card = this.#cards.get(file.patch);
    card?.scrollIntoView();
    card?.focus({ preventScroll: true });
  }

  #drawFooter() {
    const { status, id } = this.#session;
    const count = this.#comments.written.length;
    const toChat = h(
      "button.attention",
      { "data-key": "chat", onclick: () => go(sessionLink(id)) },
      icon("bell"),
      "The session needs you",
    );
    const hint = status?.busy
      ? "A turn is running. Its changes show here when it ends."
      : "Choose a line's number to comment on it.";
    const send = h(
      "button.primary",
      { "data-key": "send", onclick: () => this.#comments.send() },
      `Send ${counted(count, "comment")}`,
    );
    refill(this.#footer, status?.asks.length ? toChat : h("p.muted", {}, hint), count > 0 && send);
  }
}

/** A turn that no prompt began goes with the prompt before it. @param {URLSearchParams} query @param {Contract.RewindPoint[]} points @returns {Which} */
function chosen(query, points) {
  const of = query.get("of");
  if (of === "working") return { of };
  if (of === "branch") return { of, ref: query.get("ref") ?? undefined };
  return { of: "session", turn: points.find((point) => point.turn <= Number(query.get("turn")))?.turn };
}
