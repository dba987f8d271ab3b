// Elements from data. Strings only ever become text, so nothing that is shown can become markup.

/** @typedef {Node | string | number | null | undefined | false | Children} Child */
/** @typedef {Array<Child>} Children */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

// Control codes, and those that reorder text: either could disguise a command that awaits approval.
const HIDDEN = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** @param {string} text */
export function visible(text) {
  const spell = (/** @type {string} */ code) => `\\u${code.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/\r(\n|$)/g, "$1").replace(HIDDEN, spell);
}

/**
 * As in `h("button.primary", { onclick: send, disabled: false }, "Send")`.
 * @template {string} Tag
 * @param {Tag} tag with its classes
 * @param {Attributes} attributes
 * @param {Children} children
 * @returns {Tag extends `${infer Name}.${string}` ? ElementNamed<Name> : ElementNamed<Tag>}
 */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key.slice(2), value);
    else if (typeof value === "boolean" && !key.startsWith("aria-")) element.toggleAttribute(key, value);
    else if (value !== null && value !== undefined) element.setAttribute(key, String(value));
  }
  return /** @type {any} */ (fill(element, children));
}

/**
 * @template {string} Name
 * @typedef {Name extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[Name] : HTMLElement} ElementNamed
 */

/**
 * Replace what an element holds.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Children} children
 */
export function fill(parent, ...children) {
  const fragment = document.createDocumentFragment();
  add(fragment, children);
  parent.replaceChildren(fragment);
  return parent;
}

/** @param {ParentNode} parent @param {Child} child */
function add(parent, child) {
  if (Array.isArray(child)) for (const each of child) add(parent, each);
  else if (child instanceof Node) parent.append(child);
  else if (child || child === 0) parent.append(visible(String(child)));
}

/**
 * `fill` for what is redrawn while the user may be in it. Nothing is touched if nothing has
 * changed, and the focus stays on the control with the same `data-key`.
 * @param {Element} parent
 * @param {Children} children
 */
export function refill(parent, ...children) {
  const fresh = fill(/** @type {Element} */ (parent.cloneNode()), children);
  if (fresh.isEqualNode(parent)) return;
  const key = parent.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  parent.replaceChildren(...fresh.childNodes);
  const again = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

/** @type {Map<string, Promise<unknown>>} */
const styles = new Map();

/** @param {string} name of a file in `style/` */
export function loadStyle(name) {
  if (!styles.has(name)) {
    const link = h("link", { rel: "stylesheet", href: `style/${name}.css` });
    styles.set(name, new Promise((resolve) => Object.assign(link, { onload: resolve, onerror: resolve })));
    document.head.append(link);
  }
  return styles.get(name);
}

/**
 * A function that has `work` done soon. Calls meanwhile lead to one more run, never to an overlap.
 * @param {() => unknown} work
 * @param {number} pause milliseconds between runs
 */
export function coalesced(work, pause = 0) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await work();
        await sleep(pause);
      }
    } finally {
      running = false;
    }
  };
}

/** @param {number} milliseconds */
export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
