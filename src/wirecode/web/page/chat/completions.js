// Completion of commands, their arguments and `@file`, offered as the user types.

import { unlessGone } from "../lib/connection.js";
import { fill, h } from "../lib/dom.js";
import { baseName } from "../lib/format.js";
import { withOwn } from "./commands.js";

const MOST_FILES = 50;

/** @typedef {{ text: string, detail?: string }} Offer */

/** What is offered follows the word before the caret. */
export class Completions {
  element = h("div.completions", { id: "completions", role: "listbox", "aria-label": "Completions", hidden: true });
  /** @type {Offer[]} */
  #offers = [];
  #selected = 0;
  #word = "";
  /** @type {string[]} */
  #files = [];
  #commands = withOwn([]);
  #input;
  #session;

  /** @param {HTMLTextAreaElement} input @param {import("../lib/session.js").Session} session */
  constructor(input, session) {
    this.#input = input;
    this.#session = session;
    input.setAttribute("aria-autocomplete", "list");
    input.setAttribute("aria-controls", this.element.id);
    input.addEventListener("input", () => this.#update());
    input.addEventListener("blur", () => this.#show([]));
    session.settled().then(() => (session.attached ? this.#loadCommands() : undefined));
  }

  async #loadCommands() {
    const found = await this.#session.call("commands", {}).catch(unlessGone);
    if (found) this.#commands = withOwn(found);
  }

  /** Whether the key was used up. @param {KeyboardEvent} event */
  press(event) {
    const offers = this.#offers;
    const chosen = offers[this.#selected];
    if (!chosen || event.shiftKey) return false;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      this.#show(offers, (this.#selected + step + offers.length) % offers.length);
    } else if (event.key === "Escape") {
      this.#show([]);
    } else if (
      event.key === "Tab" ||
      (event.key === "Enter" && chosen.text !== this.#word && (this.#word || this.#selected))
    ) {
      this.#accept(chosen);
      // Enter also runs a command that it completes; a file or an argument may have a sequel.
      if (event.key === "Enter" && chosen.text.startsWith("/")) return false;
    } else {
      return false;
    }
    event.preventDefault();
    return true;
  }

  get #before() {
    return this.#input.value.slice(0, this.#input.selectionStart);
  }

  async #update() {
    const earlier = this.#word[0];
    this.#word = this.#before.slice(-300).split(/\s/).pop() ?? "";
    this.#show(this.#find());
    const sign = this.#word[0];
    if (sign === earlier) return;
    if (sign === "@") {
      const files = await this.#session.call("files", {}).catch(unlessGone);
      this.#files = files?.sort((a, b) => a.length - b.length) ?? [];
    } else if (sign === "/") {
      await this.#loadCommands();
    } else {
      return;
    }
    if (document.activeElement === this.#input) this.#show(this.#find());
  }

  /** @returns {Offer[]} */
  #find() {
    const word = this.#word;
    const before = this.#before;
    if (word.startsWith("@")) {
      const paths = filesLike(word.slice(1).replaceAll('"', "").toLowerCase(), this.#files);
      return paths.map((path) => ({ text: path.includes(" ") ? `@"${path}"` : `@${path}` }));
    }
    if (word.startsWith("/") && word === before) return commandsLike(word.slice(1).toLowerCase(), this.#commands);
    const command = this.#commands.find(({ name }) => before === `/${name} ${word}`);
    return (command?.words ?? []).filter((each) => each.startsWith(word)).map((text) => ({ text }));
  }

  /** @param {Offer} offer */
  #accept({ text }) {
    const caret = this.#input.selectionStart;
    this.#input.setRangeText(`${text} `, caret - this.#word.length, caret, "end");
    this.#input.dispatchEvent(new Event("input"));
  }

  /** @param {Offer[]} offers */
  #show(offers, selected = 0) {
    this.#offers = offers;
    this.#selected = selected;
    const rows = offers.map((offer, number) => {
      const onmousedown = (/** @type {Event} */ event) => {
        event.preventDefault(); // the input keeps the focus
        this.#accept(offer);
      };
      const attributes = {
        id: `completion-${number}`,
        role: "option",
        "aria-selected": number === selected,
        onmousedown,
      };
      return h("div", attributes, h("code", {}, offer.text), h("small", {}, offer.detail));
    });
    fill(this.element, rows).hidden = offers.length === 0;
    this.#input.setAttribute("aria-activedescendant", rows[selected]?.id ?? "");
    rows[selected]?.scrollIntoView({ block: "nearest" });
  }
}

/** Those that hold the letters in order: together first, and in a name first. @param {string} query @param {string[]} paths */
function filesLike(query, paths) {
  const inOrder = (/** @type {string} */ path) => {
    let at = 0;
    return [...query].every((letter) => {
      at = path.indexOf(letter, at) + 1;
      return at > 0;
    });
  };
  /** @type {((path: string) => boolean)[]} */
  const tests = [(path) => baseName(path).includes(query), (path) => path.includes(query), inOrder];
  /** @type {Set<string>} */
  const found = new Set();
  for (const test of tests) {
    for (const path of paths) {
      if (found.size >= MOST_FILES) break;
      if (test(path.toLowerCase())) found.add(path);
    }
  }
  return [...found];
}

/** Each by its name, or by the other spelling that is being typed. @param {string} letters @param {Contract.CommandInfo[]} commands */
function commandsLike(letters, commands) {
  const offers = commands.flatMap(({ name, aliases, description }) => {
    const names = [name, ...aliases];
    const spelling = names.find((each) => each === letters) ?? names.find((each) => each.startsWith(letters)) ?? name;
    return spelling.includes(letters) ? [{ text: `/${spelling}`, detail: description }] : [];
  });
  if (!letters) return offers;
  return offers.sort((a, b) => a.text.indexOf(letters) - b.text.indexOf(letters) || a.text.length - b.text.length);
}
