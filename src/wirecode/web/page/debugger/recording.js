// A session's records as the debugger knows them, and the one that is chosen.

import { Failure, failedWith } from "../lib/connection.js";
import { sleep } from "../lib/dom.js";
import { clamp, lastUpTo } from "./figures.js";

const POLL_MS = 400;
const RETRY_MS = 1000;

/**
 * Where the debugger is shown, and how it reaches the logs from there.
 * @typedef {object} Source
 * @property {string} id
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal
 * @property {(view: string, query: Record<string, string | number>) => Promise<any>} ask
 * @property {(media: { mime: string, blob: string }) => Promise<string>} media its address
 * @property {(place: Record<string, string>) => string} link
 * @property {(title: string) => void} [onTitle]
 */

/**
 * @typedef {Record<"agent" | "type" | "text", string> & Record<"seq" | "time", number>
 *   & { part_of?: number, failed?: boolean, usage?: Contract.Usage, cost?: number }} Row
 */
/** @typedef {Record<"agent" | "kind" | "label", string> & { id: number, start: number, end?: number }} Span */

/**
 * It only grows. Its events are "grow", "move", "choose" and "problem", and "seek" before a move
 * that the user made.
 */
export class Recording {
  /** @type {Row[]} */
  rows = [];
  /** @type {Span[]} */
  spans = [];
  /** The label of each agent that has a record. @type {Map<string, string>} */
  agents = new Map();
  folder = "";
  problem = "";
  at = 0;
  /** @type {Set<number | undefined>} */
  #undone = new Set();
  #events = new EventTarget();

  /** @param {Source} source */
  constructor(source) {
    const { query } = source;
    this.source = source;
    this.following = !query.has("at");
    this.choices = { tab: query.get("tab") ?? "", agent: query.get("agent") ?? "", search: query.get("search") ?? "" };
  }

  get row() {
    return this.rows[this.at];
  }

  get last() {
    return this.rows.length - 1;
  }

  /** Whether a rewind took it back. @param {number} index */
  isGone(index) {
    return this.#undone.has(this.rows[index].part_of);
  }

  /** @param {"grow" | "move" | "seek" | "choose" | "problem"} name @param {() => unknown} listener */
  on(name, listener) {
    this.#events.addEventListener(name, listener, { signal: this.source.signal });
  }

  /** @param {Partial<Recording["choices"]>} changes */
  choose(changes) {
    Object.assign(this.choices, changes);
    this.#tell("choose");
  }

  /** @param {number} index */
  seek(index, following = false) {
    this.#tell("seek");
    this.move(index, following);
  }

  /** @param {number} index */
  move(index, following = false) {
    if (this.rows.length === 0) return;
    this.at = clamp(index, 0, this.last);
    this.following = following;
    this.#tell("move");
  }

  /** Until the view is left. After a failure it says why, and tries again. */
  async follow() {
    let hasFailed = false;
    while (!this.source.signal.aborted) {
      try {
        const news = await this.source.ask("news", { at: this.rows.length });
        this.#report(news.damage.join("\n"));
        if (news.rows.length > 0) this.#take(news);
        else if (hasFailed) this.#tell("choose"); // what was asked meanwhile got no answer
        hasFailed = false;
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        this.#report(failedWith(error, "DISCONNECTED") ? `${error.message} Trying again…` : error.message);
        hasFailed = true;
      }
      await sleep(hasFailed ? RETRY_MS : POLL_MS);
    }
  }

  /** @param {{ rows: Row[], spans: Span[], undone: number[], agents: Record<string, string> } & Record<"title" | "folder", string>} news */
  #take(news) {
    const isFirst = this.rows.length === 0;
    for (const row of news.rows) {
      this.rows.push(row);
      this.agents.set(row.agent, news.agents[row.agent] ?? row.agent);
    }
    for (const span of news.spans) this.spans[span.id] = span;
    this.#undone = new Set(news.undone);
    this.folder = news.folder;
    this.source.onTitle?.(news.title);
    this.#tell("grow");
    if (this.following) this.move(this.last, true);
    else if (isFirst) this.move(lastUpTo(this.rows, Number(this.source.query.get("at")), (row) => row.seq));
  }

  /** @param {string} problem */
  #report(problem) {
    if (problem === this.problem) return;
    this.problem = problem;
    this.#tell("problem");
  }

  /** @param {string} name */
  #tell(name) {
    this.#events.dispatchEvent(new Event(name));
  }
}
