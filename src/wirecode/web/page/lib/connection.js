// The socket. It comes back by itself, and says so with the events "open" and "close".

import { sleep } from "./dom.js";
import { leaveIfRefused, token } from "./token.js";

const LONGEST_FRAME = 32 * 2 ** 20;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 8000;
const PROBE_EVERY_MS = 20_000;
const PROBE_PATIENCE_MS = 8000;

export class Failure extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {unknown} error @param {string[]} codes */
export function failedWith(error, ...codes) {
  return error instanceof Failure && codes.includes(error.code);
}

/** For `catch`, where the work is done again on reconnecting, or is no longer wanted. @param {unknown} error */
export function unlessGone(error) {
  if (!failedWith(error, "DISCONNECTED", "ABORTED", "CLOSED")) throw error;
  return undefined;
}

/** @typedef {{ signal?: AbortSignal, onEvents?: (events: any[]) => void }} Extras */
/** @typedef {Extras & { resolve: (result: any) => void, reject: (error: Failure) => void }} Pending */

/** Where the gateway runs. It is known from the first "open" on. @type {Contract.About} */
export const about = { version: "", cwd: "", user_home: "", banner: "" };

/** Every request gets its answer, or fails with DISCONNECTED. */
class Connection extends EventTarget {
  open = false;
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {Map<number, Pending>} */
  #pending = new Map();
  #lastId = 0;
  #heard = 0;
  #retryMs = FIRST_RETRY_MS;
  #retry = 0;

  start() {
    // A phone that was locked has a socket that looks open and is dead.
    addEventListener("online", () => this.#probe());
    document.addEventListener("visibilitychange", () => document.hidden || this.#probe());
    setInterval(() => this.#probe(), PROBE_EVERY_MS);
    this.#connect();
  }

  /** Resolves once there is a connection. */
  async ready() {
    if (!this.open) await new Promise((resolve) => this.addEventListener("open", resolve, { once: true }));
  }

  /**
   * @param {string} method
   * @param {string} session
   * @param {object} params
   * @param {Extras} extras
   * @returns {Promise<any>}
   */
  request(method, session, params, extras = {}) {
    const id = ++this.#lastId;
    const socket = this.#socket;
    const frame = JSON.stringify({ id, method, session, params }, wellFormed);
    const cancel = () => {
      if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ id, method: "$cancel" }));
      this.#pending.get(id)?.reject(new Failure("ABORTED", ""));
    };
    return new Promise((resolve, reject) => {
      if (extras.signal?.aborted) throw new Failure("ABORTED", "");
      if (socket?.readyState !== WebSocket.OPEN) throw disconnected();
      if (new Blob([frame]).size > LONGEST_FRAME) {
        throw new Failure("TOO_LARGE", `A message may have ${LONGEST_FRAME >> 20} MiB.`);
      }
      this.#pending.set(id, { ...extras, resolve, reject });
      extras.signal?.addEventListener("abort", cancel);
      socket.send(frame);
    }).finally(() => {
      this.#pending.delete(id);
      extras.signal?.removeEventListener("abort", cancel);
    });
  }

  #connect() {
    clearTimeout(this.#retry);
    const address = new URL("socket", location.href).href.replace(/^http/, "ws");
    const socket = new WebSocket(address, ["wirecode", `token.${token()}`]);
    this.#socket = socket;
    socket.onmessage = (message) => this.#receive(JSON.parse(message.data));
    socket.onclose = () => this.#lose();
    socket.onopen = async () => {
      const found = await this.request("web.about", "", {}).catch(unlessGone);
      if (!found) return;
      Object.assign(about, found);
      this.open = true;
      this.#retryMs = FIRST_RETRY_MS;
      this.dispatchEvent(new Event("open"));
    };
  }

  /** @param {{ id: number, result?: unknown, error?: Contract.Failure, events?: unknown[] }} response */
  #receive({ id, result, error, events }) {
    this.#heard += 1;
    const pending = this.#pending.get(id);
    if (error) pending?.reject(new Failure(error.code, error.message));
    else if (events) pending?.onEvents?.(events);
    else pending?.resolve(result);
  }

  #lose() {
    if (!this.#socket) return;
    Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
    this.#socket = null;
    if (!this.open) leaveIfRefused();
    this.open = false;
    for (const pending of this.#pending.values()) pending.reject(disconnected());
    this.dispatchEvent(new Event("close"));
    this.#retry = setTimeout(() => this.#connect(), this.#retryMs);
    this.#retryMs = Math.min(2 * this.#retryMs, LONGEST_RETRY_MS);
  }

  async #probe() {
    const socket = this.#socket;
    if (!socket) return this.#connect();
    if (socket.bufferedAmount) return; // an upload on a slow line would keep the answer waiting
    const heard = this.#heard;
    this.request("web.about", "", {}).catch(unlessGone);
    await sleep(PROBE_PATIENCE_MS);
    if (socket === this.#socket && heard === this.#heard) this.#lose();
  }
}

/** Half of a surrogate pair would make the whole frame invalid. @param {string} _ @param {unknown} value */
function wellFormed(_, value) {
  return typeof value === "string" ? value.toWellFormed() : value;
}

function disconnected() {
  return new Failure("DISCONNECTED", "There is no connection to Wirecode.");
}

export const connection = new Connection();

/**
 * Call a method of the app, or one of the gateway's own. A session's go through `Session.call`.
 * @template {keyof Contract.AppMethods} Name
 * @param {Name} method
 * @param {Contract.AppMethods[Name]["params"]} params
 * @param {AbortSignal} [signal]
 * @returns {Promise<Contract.AppMethods[Name]["result"]>}
 */
export function call(method, params, signal) {
  return connection.request(method, "", params, { signal });
}

/**
 * Do `work` as soon as there is a connection, and again each time that it comes back.
 * @param {() => Promise<unknown>} work
 * @param {AbortSignal} [signal]
 */
export function whenConnected(work, signal) {
  const run = () => work().catch(unlessGone);
  connection.addEventListener("open", run, { signal });
  if (connection.open) run();
}
