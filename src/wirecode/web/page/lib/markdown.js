// Markdown. The gateway parses it into a tree, of which only the tags named here become elements.

import { codeBlock } from "./code.js";
import { call, unlessGone } from "./connection.js";
import { coalesced, fill, h } from "./dom.js";

const TAGS = new Set("blockquote br code em h1 h2 h3 h4 h5 h6 hr li p s strong tbody thead tr ul".split(" "));
const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const STREAM_PAUSE_MS = 50;

/** Parsed ahead, so that a page of items appears in one piece. @type {Map<string, Contract.Node[]>} */
let prepared = new Map();

/** @param {string[]} texts */
export async function prepare(texts) {
  const wanted = [...new Set(texts)];
  const documents = wanted.length ? await call("web.markdown", { texts: wanted }) : [];
  prepared = new Map(documents.map(({ blocks }, number) => [wanted[number], blocks]));
}

/** A text that may grow. While it does, only its last block is parsed again. */
export class Markdown {
  element = h("div.prose");
  #text = "";
  #growing = false;
  /** The beginning of the text, whose blocks are complete, and how many those are. */
  #settled = { text: "", blocks: 0 };

  /** @param {string} text @param {boolean} growing */
  set(text, growing = false) {
    if (text === this.#text && growing === this.#growing) return this;
    this.#text = text;
    this.#growing = growing;
    const blocks = prepared.get(text);
    if (blocks && !growing) {
      fill(
        this.element,
        blocks.map((block) => build(block, false)),
      );
    } else {
      if (!this.element.firstChild) fill(this.element, h("p.unparsed", {}, text));
      this.#parse();
    }
    return this;
  }

  #parse = coalesced(async () => {
    const text = this.#text.replace(/\r\n?/g, "\n");
    const growing = this.#growing;
    // The finished text is parsed whole, since a later line can define an earlier link.
    const settled = growing && text.startsWith(this.#settled.text) ? this.#settled : { text: "", blocks: 0 };
    const rest = text.slice(settled.text.length);
    const parsed = await call("web.markdown", { texts: [rest] }).catch(unlessGone);
    const { blocks, last_line } = parsed?.[0] ?? { blocks: [{ tag: "p", children: [rest] }], last_line: 0 };
    for (const stale of [...this.element.children].slice(settled.blocks)) stale.remove();
    this.element.append(...blocks.map((block, number) => build(block, growing && number === blocks.length - 1)));
    const lines = rest.split("\n").slice(0, last_line);
    this.#settled = {
      text: settled.text + lines.map((line) => `${line}\n`).join(""),
      blocks: settled.blocks + Math.max(0, blocks.length - 1),
    };
  }, STREAM_PAUSE_MS);
}

/** @param {string} text */
export function markdown(text) {
  return new Markdown().set(text).element;
}

/** @param {Contract.Node} node @param {boolean} growing @returns {HTMLElement} */
function build({ tag, children = [], detail = "" }, growing) {
  if (tag === "pre") return codeBlock(children.join(""), detail, { plain: growing });
  const inner = children.map((child) => (typeof child === "string" ? child : build(child, growing)));
  switch (tag) {
    case "a":
      if (!SAFE_LINK.test(detail)) return h("span", { title: detail }, inner);
      return h("a", { href: detail, title: detail, target: "_blank", rel: "noopener noreferrer" }, inner);
    case "ol":
      return h("ol", { start: detail || null }, inner);
    case "table":
      return h("div.table", { tabindex: 0 }, h("table", {}, inner));
    case "td":
    case "th":
      return h(tag, { "data-align": detail || null }, inner);
    default:
      return h(TAGS.has(tag) ? tag : "span", {}, inner);
  }
}
