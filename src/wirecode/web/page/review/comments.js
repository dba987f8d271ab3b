// Comments on lines, kept in this browser until they are sent together as one prompt.

import { leaveInOutbox } from "../chat/outbox.js";
import { dialog, form, toast } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { iconButton } from "../lib/icons.js";
import { go, sessionLink } from "../lib/router.js";
import { recall, remember } from "../lib/storage.js";

const MOST_QUOTED = 12; // lines
const LONGEST_QUOTE = 300; // characters of each
const SIGNS = { same: " ", added: "+", removed: "-", note: " " };

/** @typedef {import("../lib/diff.js").Line} Line */
/** @typedef {{ path: string, lines: Line[], text: string }} Comment it stands below the last of its lines */

/** A session's comments, across all of its diffs. The event "change" follows each edit. */
export class Comments extends EventTarget {
  /** @type {Comment[]} */
  #all;
  #session;

  /** @param {string} session */
  constructor(session) {
    super();
    this.#session = session;
    this.#all = recall(`comments:${session}`, []);
  }

  /** In the order of files and lines, without the empty ones. */
  get written() {
    const number = (/** @type {Comment} */ { lines }) => lines[0].new ?? lines[0].old ?? 0;
    const all = this.#all.filter((each) => each.text.trim());
    return all.sort((a, b) => a.path.localeCompare(b.path) || number(a) - number(b));
  }

  /** A line that has moved or changed is another line. @param {string} path @param {Line} line */
  below(path, line) {
    return this.#all.find((each) => {
      const last = each.lines[each.lines.length - 1];
      const samePlace = last.new === line.new && (line.new !== undefined || last.old === line.old);
      return each.path === path && samePlace && last.text === line.text;
    });
  }

  /** @param {string} path @param {Line[]} lines */
  begin(path, lines) {
    const comment = this.below(path, lines[lines.length - 1]) ?? { path, lines, text: "" };
    if (lines.length > 1) comment.lines = lines;
    if (!this.#all.includes(comment)) this.#all.push(comment);
    this.#keep();
    return comment;
  }

  /** @param {Comment} comment @param {string} text */
  write(comment, text) {
    comment.text = text;
    this.#keep();
  }

  /** @param {Comment} comment */
  remove(comment) {
    this.#all = this.#all.filter((each) => each !== comment);
    this.#keep();
    this.dispatchEvent(new CustomEvent("remove", { detail: comment }));
  }

  /** Lists them all, also those whose lines are not on the screen, and sends them. */
  async send() {
    const note = h("textarea", { rows: 2 });
    const row = (/** @type {Comment} */ comment) => {
      const remove = () => {
        this.remove(comment);
        element.remove();
      };
      const words = h("div", {}, h("code", {}, place(comment)), h("p", {}, comment.text));
      const element = h("li", {}, words, iconButton("close", `Remove the comment on ${place(comment)}`, remove));
      return element;
    };
    await dialog(`Send ${counted(this.written.length, "comment")}`, (close) =>
      form(
        () => {
          close(null);
          if (this.written.length === 0 && !note.value.trim()) return;
          leaveInOutbox(this.#session, prompt(this.written, note.value.trim()));
          remember(`comments:${this.#session}`, null);
          go(sessionLink(this.#session));
        },
        h("ul.comment-list", {}, this.written.map(row)),
        h("label", {}, "Anything else to say", note),
        h("footer.buttons", {}, h("button.primary", { autofocus: true }, "Send")),
      ),
    );
  }

  #keep() {
    const written = this.written;
    if (!remember(`comments:${this.#session}`, written.length ? written : null)) {
      toast("The browser has no room for these comments, so send them before you leave.", "warning");
    }
    this.dispatchEvent(new Event("change"));
  }
}

/** As `a.py:3-5`. Only lines that are all removed go by their old numbers. @param {Comment} comment */
export function place({ path, lines }) {
  const present = lines.flatMap((line) => line.new ?? []);
  const numbers = present.length ? present : lines.flatMap((line) => line.old ?? []);
  const range = numbers.length > 1 ? `${numbers[0]}-${numbers.at(-1)}` : numbers[0];
  return `${path}:${range}${present.length ? "" : " (removed)"}`;
}

/** The lines are quoted, since the file may have changed since. @param {Comment[]} comments @param {string} note */
function prompt(comments, note) {
  const parts = comments.map((comment) => {
    const quoted = comment.lines.map(({ kind, text }) => `> ${SIGNS[kind]}${text.slice(0, LONGEST_QUOTE).trimEnd()}`);
    const rest = quoted.length > MOST_QUOTED ? ["> …"] : [];
    return [place(comment), ...quoted.slice(0, MOST_QUOTED), ...rest, comment.text.trim()].join("\n");
  });
  return [parts.length > 0 && "Please address my comments on these lines.", ...parts, note]
    .filter(Boolean)
    .join("\n\n");
}
