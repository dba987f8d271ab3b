// One agent's items, the latest first loaded and earlier ones on demand.

import { whenSeen } from "../lib/code.js";
import { failedWith, unlessGone } from "../lib/connection.js";
import { fill, h, sleep } from "../lib/dom.js";
import { prepare } from "../lib/markdown.js";
import { isUnfinished } from "../lib/session.js";
import { rowFor } from "./rows.js";

const PAGE = 150;
const PAGE_WHEN_SEEKING = 1500;
const AROUND = 400; // records after one that is sought, whose items come with it
const ROWS_IN_A_CHUNK = 60;
const USUAL_ITEM_PX = 16; // many are not shown
const RETRY_MS = 500;

/**
 * `restore` puts words back into the draft.
 * @typedef {import("../views.js").SessionScope & { restore: (text: string) => void }} ChatScope
 */

/**
 * What a row may ask of its surroundings.
 * @typedef {ChatScope & { itemOf: (id: string) => Contract.AnyItem | undefined, nested: (agent: string) => HTMLElement }} RowScope
 */

/** @typedef {{ before?: string, until?: number, limit: number }} Wanted */
/** @typedef {{ element: HTMLElement, update: (item: any) => void }} Row */

/**
 * Shows the latest form of each item, whichever of a page and the live feed brings it first.
 * Rows lie in chunks that the browser skips while they are out of view.
 */
export class Transcript {
  #chunks = h("div.transcript");
  #earlier = h("button.plain.earlier", { hidden: true, onclick: () => this.loadEarlier() }, "Show earlier messages");
  element = h("div", {}, this.#earlier, this.#chunks);
  /** @type {Map<string, { item: Contract.AnyItem, row: Row | null, draw?: () => void }>} */
  #known = new Map();
  /** What has changed since the last frame, or while a page was on its way. @type {Map<string, Contract.AnyItem>} */
  #changed = new Map();
  /** @type {Contract.AnyItem | undefined} */
  #first;
  /** @type {Promise<void> | null} */
  #loading = null;
  #generation = 0;
  #scope;
  #agent;

  /** @param {ChatScope} scope @param {string} agent */
  constructor(scope, agent) {
    this.#agent = agent;
    /** @type {RowScope} */
    this.#scope = {
      ...scope,
      itemOf: (id) => this.#known.get(id)?.item,
      nested: (other) => new Transcript(scope, other).element,
    };
    scope.session.on("item", (item) => this.#hear(item), scope.signal);
    scope.session.on("reset", () => this.#start(), scope.signal);
    this.#start();
  }

  async loadEarlier(limit = PAGE) {
    if (this.#loading || this.#earlier.hidden) return;
    await this.#load({ before: this.#first?.id, limit }, (page) => {
      keepInPlace(this.#chunks.firstElementChild, () => this.#prepend(page, limit > PAGE));
    });
  }

  /** For a session that another program holds, and that therefore sends no events. */
  async reread() {
    if (this.#loading) return;
    await this.#load({ limit: PAGE }, (page) => {
      const rewound = page.items.some((item) => item.kind === "rewind" && !this.#known.has(item.id));
      if (rewound || !this.#known.has(page.items[0]?.id)) this.#replace(page);
      else for (const item of page.items) this.#show(item);
    });
  }

  /** The row that a record belongs to. @param {number} seq */
  async find(seq) {
    while (this.#loading) await this.#loading;
    if (this.#scope.session.attached && this.#first && this.#first.seq > seq + AROUND) {
      await this.#leap(this.#first, seq + AROUND);
    }
    while (this.#loading || (!this.#earlier.hidden && (this.#first?.seq ?? 0) > seq)) {
      if (this.#scope.signal.aborted) return undefined;
      await (this.#loading ?? this.loadEarlier(PAGE_WHEN_SEEKING));
    }
    const near = [...this.#known.values()].filter(
      ({ item }) => item.updated === seq || Math.abs(item.seq - seq) < PAGE,
    );
    for (const { draw } of near) draw?.();
    const shown = [...this.#known.values()].filter(({ item, row }) => row && !row.element.hidden && item.seq <= seq);
    const exact = shown.find(({ item }) => item.seq === seq || item.updated === seq);
    return (exact ?? shown.sort((a, b) => b.item.seq - a.item.seq)[0])?.row?.element;
  }

  /** Loads a far page, and leaves a gap that is filled when it comes into view. @param {Contract.AnyItem} next @param {number} until */
  #leap(next, until) {
    return this.#load({ until, limit: 2 * AROUND }, (page) => {
      const gap = h("p.muted.gap", { role: "status" }, "Loading the messages in between…");
      this.#chunks.prepend(gap);
      this.#prepend(page, true);
      whenSeen(gap, () => this.#fill(gap, page.items[0]?.seq ?? 0, next).catch(unlessGone));
    });
  }

  /** @param {HTMLElement} gap @param {number} from where the far page begins @param {Contract.AnyItem} next the item after the gap */
  async #fill(gap, from, next) {
    let before = next.id;
    while (gap.isConnected && !this.#scope.signal.aborted) {
      await (this.#loading ??
        this.#load({ before, limit: PAGE_WHEN_SEEKING }, ({ items, more }) => {
          for (const item of items) if (this.#known.has(item.id)) this.#show(item);
          const fresh = items.filter((item) => item.seq >= from && !this.#known.has(item.id));
          const isAbove = gap.getBoundingClientRect().top < 0;
          keepInPlace(isAbove ? gap.nextElementSibling : null, () => gap.after(...this.#placeholders(fresh)));
          if (more && items[0].seq > from) before = items[0].id;
          else gap.remove();
        }));
    }
  }

  #start() {
    this.#generation += 1;
    const live = this.#scope.session.unfinished;
    this.#load({ limit: PAGE }, (page) => {
      this.#replace(page);
      for (const item of live.values()) this.#hear(item);
    }).catch((error) => {
      if (!this.#scope.session.problem) throw error; // the chat says what the problem is
    });
  }

  /** @param {Wanted} wanted @param {(page: Contract.Page) => void} use */
  #load(wanted, use) {
    const generation = this.#generation;
    const loading = this.#fetch(wanted)
      .then((page) => {
        if (page && generation === this.#generation) use(page);
      })
      .finally(() => {
        if (this.#loading === loading) this.#loading = null;
        this.#flush();
      });
    this.#loading = loading;
    return loading;
  }

  /** @param {Wanted} wanted */
  async #fetch(wanted) {
    while (!this.#scope.signal.aborted) {
      try {
        const page = await this.#scope.session.page({ agent: this.#agent, ...wanted });
        await prepare(
          (wanted.limit > PAGE ? [] : page.items).flatMap((item) =>
            item.kind === "reply" && item.text && !item.undone ? [item.text] : [],
          ),
        );
        return page;
      } catch (error) {
        if (!failedWith(error, "DISCONNECTED", "CLOSED")) throw error;
        await sleep(RETRY_MS);
      }
    }
    return null;
  }

  /** @param {Contract.Page} page */
  #replace(page) {
    this.#known.clear();
    fill(this.#chunks);
    for (const [id, item] of this.#changed) {
      if (item.updated <= page.seq && !isUnfinished(item)) this.#changed.delete(id);
    }
    this.#prepend(page);
  }

  /** @param {Contract.Page} page @param {boolean} passing on the way to an earlier item */
  #prepend({ items, more }, passing = false) {
    const fresh = items.filter((item) => !this.#known.has(item.id));
    const rows = passing ? [] : fresh.flatMap((item) => this.#add(item) ?? []);
    const chunks = [];
    while (rows.length) chunks.push(this.#chunk(rows.splice(0, ROWS_IN_A_CHUNK)));
    if (passing) chunks.push(...this.#placeholders(fresh));
    this.#chunks.prepend(...chunks);
    this.#first = items[0];
    this.#earlier.hidden = !more;
  }

  /** @param {Contract.AnyItem[]} items */
  #placeholders(items) {
    const rooms = [];
    for (let at = 0; at < items.length; at += PAGE) rooms.push(this.#placeholder(items.slice(at, at + PAGE)));
    return rooms;
  }

  /** Room for these items, which are drawn when it comes into view. @param {Contract.AnyItem[]} items */
  #placeholder(items) {
    const room = h("div");
    const draw = () => {
      if (!room.isConnected) return;
      const rows = items.flatMap((item) => this.#add(this.#known.get(item.id)?.item ?? item) ?? []);
      room.replaceWith(this.#chunk(rows));
    };
    room.style.height = `${USUAL_ITEM_PX * items.length}px`;
    for (const item of items) this.#known.set(item.id, { item, row: null, draw });
    whenSeen(room, draw);
    return room;
  }

  /** @param {HTMLElement[]} rows */
  #chunk(rows) {
    const chunk = h("div.chunk", {}, rows);
    // Only once it has been laid out does the browser know how much room to keep for it.
    requestAnimationFrame(() => requestAnimationFrame(() => chunk.classList.add("measured")));
    return chunk;
  }

  /** @param {Contract.AnyItem} item */
  #add(item) {
    const row = item.undone ? null : rowFor(item, this.#scope);
    this.#known.set(item.id, { item, row });
    if (item.kind === "subagent" && !item.part) {
      // Its card stands for the call that started it.
      this.#known.get(`${this.#agent}/${item.call_id}`)?.row?.element.classList.add("replaced");
    }
    return row?.element;
  }

  /** @param {Contract.AnyItem} item */
  #hear(item) {
    if ((item.agent ?? "main") !== this.#agent) return;
    if (this.#changed.size === 0) requestAnimationFrame(() => this.#flush());
    this.#changed.set(item.id, item);
  }

  #flush() {
    if (this.#loading) return;
    for (const item of this.#changed.values()) this.#show(item);
    this.#changed.clear();
  }

  /** @param {Contract.AnyItem} item */
  #show(item) {
    const known = this.#known.get(item.id);
    if (known) {
      if (item.updated < known.item.updated) return;
      known.item = item;
      known.row?.update(item);
    } else if (this.#earlier.hidden || item.seq >= (this.#first?.seq ?? 0)) {
      const element = this.#add(item);
      const last = this.#chunks.lastElementChild;
      if (!element) return;
      if (last && last.childElementCount < ROWS_IN_A_CHUNK) last.append(element);
      else this.#chunks.append(this.#chunk([element]));
    }
  }
}

/** Not every browser keeps the view in place when content is added above it. @param {Element | null} anchor @param {() => void} change */
function keepInPlace(anchor, change) {
  const top = anchor?.getBoundingClientRect().top ?? 0;
  change();
  anchor?.closest(".scroller")?.scrollBy(0, anchor.getBoundingClientRect().top - top);
}
