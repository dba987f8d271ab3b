// One session as the page follows it.

import { call, connection, Failure, failedWith, unlessGone, whenConnected } from "./connection.js";
import { toast } from "./dialogs.js";
import { coalesced, sleep } from "./dom.js";
import { uniqueId } from "./format.js";

const ATTENDED = { approvals: true, questions: true };
const STATUS_PAUSE_MS = 120;
const RETRY_MS = 3000;
const KEPT_OUTPUT = 16_000;

/**
 * @typedef {object} Events
 * @property {undefined} status `status`, `problem`, `branch` or `activity` has changed
 * @property {Contract.AnyItem} item it is new, has changed or has grown
 * @property {undefined} reset items that were shown may no longer hold, as after an undo
 */

/** The holds of sessions that were just created, until they are shown. @type {Map<string, Contract.Opened>} */
const created = new Map();

/** @param {Contract.Options} options */
export async function createSession(options) {
  const opened = await call("open_session", { id: null, options: { ...options, ...ATTENDED } });
  created.set(opened.id, opened);
  connection.addEventListener("close", () => created.clear(), { once: true });
  return opened.id;
}

/**
 * Holds the session open until `close`. After a lost connection it goes on from its last `seq`,
 * so that listeners miss no change. One that cannot be opened has a `problem`, and can be read.
 */
export class Session {
  /** @type {Contract.SessionStatus | null} */
  status = null;
  /** @type {Failure | null} */
  problem = null;
  branch = "";
  /** What the turn is doing, where no item shows it. */
  activity = "";
  /** The items that are still going to change, with all that has streamed. @type {Map<string, Contract.AnyItem>} */
  unfinished = new Map();
  attached = false;
  /** @type {number | null} */
  #seq = null;
  #events = new EventTarget();
  #closed = new AbortController();

  /** @param {string} id */
  constructor(id) {
    this.id = id;
    whenConnected(() => this.#follow(), this.#closed.signal);
  }

  close() {
    this.#closed.abort();
  }

  /**
   * @template {keyof Events} Name
   * @param {Name} name
   * @param {(detail: Events[Name]) => unknown} listener
   * @param {AbortSignal} signal
   */
  on(name, listener, signal) {
    const hear = (/** @type {Event} */ event) => listener(/** @type {CustomEvent} */ (event).detail);
    this.#events.addEventListener(name, hear, { signal });
  }

  /** Resolves once the session is attached, or is known to have a problem. */
  async settled() {
    while (!(connection.open && (this.attached || this.problem))) {
      await new Promise((resolve) => this.#events.addEventListener("status", resolve, { once: true }));
    }
  }

  /**
   * @template {keyof Contract.SessionMethods} Name
   * @param {Name} method
   * @param {Contract.SessionMethods[Name]["params"]} params
   * @param {AbortSignal} [signal]
   * @returns {Promise<Contract.SessionMethods[Name]["result"]>}
   */
  async call(method, params, signal) {
    if (connection.open) await this.settled();
    if (this.problem) throw this.problem;
    return connection.request(method, this.id, params, { signal });
  }

  /** An agent's items, whether or not the session could be opened. @param {Contract.SessionMethods["items"]["params"]} params */
  async page(params) {
    await this.settled();
    return this.attached ? this.call("items", params) : call("session_page", { id: this.id, ...params });
  }

  refresh = coalesced(async () => {
    const status = this.attached && (await this.call("status", {}).catch(unlessGone));
    if (!status) return;
    this.status = status;
    this.#emit("status");
  }, STATUS_PAUSE_MS);

  async #follow() {
    const { signal } = this.#closed;
    const lost = new AbortController();
    connection.addEventListener("close", () => lost.abort(), { once: true });
    while (!(signal.aborted || lost.signal.aborted)) {
      try {
        await this.#attach();
      } catch (error) {
        if (failedWith(error, "DISCONNECTED", "ABORTED") || !(error instanceof Failure)) throw error;
        this.problem = error;
        this.status = null;
        this.#emit("status");
      }
      await sleep(RETRY_MS);
    }
  }

  /** Until the session, the connection or the page's interest ends. */
  async #attach() {
    const { signal } = this.#closed;
    const opened = created.get(this.id) ?? (await call("open_session", { id: this.id, options: ATTENDED }));
    created.delete(this.id);
    try {
      if (signal.aborted) return;
      const wasOnlyRead = this.problem !== null;
      if (this.#seq === null) for (const notice of opened.notices) toast(notice, "warning");
      this.id = opened.id;
      this.#seq ??= opened.seq;
      this.problem = null;
      this.unfinished.clear();
      const params = { client: uniqueId(), after: this.#seq, items: 0 };
      const onEvents = (/** @type {Contract.Heard[]} */ events) => this.#hear(events);
      const listening = connection.request("listen", this.id, params, { signal, onEvents });
      this.attached = true;
      this.#emit(wasOnlyRead ? "reset" : "status");
      this.refresh();
      this.#findBranch();
      await listening;
    } finally {
      this.attached = false;
      call("close_session", { id: opened.id, hold: opened.hold }).catch(unlessGone);
    }
  }

  async #findBranch() {
    this.branch = (await this.call("branch", {}).catch(unlessGone)) ?? this.branch;
    this.#emit("status");
  }

  /** @param {Contract.Heard[]} events */
  #hear(events) {
    for (const event of events) {
      if (event.seq) {
        this.#seq = event.seq;
        this.refresh();
      } else {
        this.#hearTransient(event);
      }
    }
  }

  /** @param {Contract.Heard} event */
  #hearTransient(event) {
    const agent = event.agent ?? "main";
    switch (event.type) {
      case "item":
        return this.#take(event.item);
      case "assistant.delta":
      case "thinking.delta":
      case "tool.progress":
        return this.#extend(agent, event);
      case "tool.call.delta":
        return this.#doing(agent, `Writing a call to ${event.name}`);
      case "waiting":
        return this.#doing(agent, event.text && `Waiting for ${event.text}`);
      case "notice":
        return toast(event.text, "warning");
    }
  }

  /** @param {Contract.AnyItem} item */
  #take(item) {
    if (isUnfinished(item)) this.unfinished.set(item.id, item);
    else this.unfinished.delete(item.id);
    if (item.kind === "reply") this.#doing(item.agent ?? "main", "");
    if (item.kind === "turn.end" && !item.agent) {
      this.#doing("main", "");
      this.#findBranch();
    }
    this.#emit("item", item);
    if (item.kind === "rewind") this.#emit("reset");
  }

  /** @param {string} agent @param {Contract.AssistantDelta | Contract.ThinkingDelta | Contract.ToolProgress} event */
  #extend(agent, event) {
    for (const item of this.unfinished.values()) {
      if ((item.agent ?? "main") !== agent) continue;
      if (event.type === "tool.progress") {
        if (!((item.kind === "call" || item.kind === "shell") && item.call_id === event.call_id)) continue;
        item.output = ((item.output ?? "") + event.text).slice(-KEPT_OUTPUT);
      } else if (item.kind === "reply") {
        const part = event.type === "thinking.delta" ? "thinking" : "text";
        item[part] = (item[part] ?? "") + event.text;
      } else {
        continue;
      }
      this.#emit("item", item);
    }
  }

  /** @param {string} agent @param {string} activity */
  #doing(agent, activity) {
    if (agent !== "main" || activity === this.activity) return;
    this.activity = activity;
    this.#emit("status");
  }

  /** @param {keyof Events} name @param {unknown} [detail] */
  #emit(name, detail) {
    this.#events.dispatchEvent(new CustomEvent(name, { detail }));
  }
}

/** @param {Contract.AnyItem} item */
export function isUnfinished(item) {
  return "state" in item && ["streaming", "waiting", "asking", "running"].includes(item.state);
}
