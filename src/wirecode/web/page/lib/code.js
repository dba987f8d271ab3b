// Code, shown at once and coloured by the gateway when it comes into view.

import { call, unlessGone } from "./connection.js";
import { copy } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { iconButton } from "./icons.js";

const LONGEST_COLOURED = 100_000;

/** @typedef {[kind: string, text: string][]} Tokens of one line */

/** @type {WeakMap<Element, () => unknown>} */
const waiting = new WeakMap();
const observer = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      observer.unobserve(target);
      waiting.get(target)?.();
    }
  },
  { rootMargin: "600px", scrollMargin: "600px" },
);

/** @param {Element} element @param {() => unknown} work */
export function whenSeen(element, work) {
  waiting.set(element, work);
  observer.observe(element);
}

/**
 * Null where the code stays plain.
 * @param {string} code
 * @param {string} language a name, or a file's path
 * @returns {Promise<Tokens[] | null>}
 */
export async function highlight(code, language) {
  if (!language || code.length > LONGEST_COLOURED) return null;
  return (await call("web.highlight", { code, language }).catch(unlessGone)) ?? null;
}

/** @param {Tokens} tokens */
export function coloured(tokens) {
  return tokens.map(([kind, text]) => (kind ? h(`span.token-${kind}`, {}, text) : text));
}

/** @param {string} code @param {string} language @param {{ plain?: boolean }} options */
export function codeBlock(code, language = "", { plain = false } = {}) {
  const body = h("code", {}, code);
  const pre = h("pre", { tabindex: 0 }, body);
  if (language && !plain) {
    whenSeen(pre, async () => {
      const lines = await highlight(code, language);
      if (lines)
        fill(
          body,
          lines.map((line, number) => [number > 0 && "\n", coloured(line)]),
        );
    });
  }
  return h(
    "div.code",
    {},
    pre,
    iconButton("copy", "Copy the code", () => copy(code)),
  );
}
