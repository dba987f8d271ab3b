// Prompts on their way to a session.

import { Failure, failedWith } from "../lib/connection.js";
import { coalesced } from "../lib/dom.js";
import { uniqueId } from "../lib/format.js";
import { recall, remember } from "../lib/storage.js";

/** @typedef {{ id: string, text: string, files: string[], images: string[], steers: boolean }} Unsent with images as data URLs */

/** For another view: the chat sends it when it opens. @param {string} session @param {string} text */
export function leaveInOutbox(session, text) {
  const prompt = { id: uniqueId(), text, files: [], images: [], steers: false };
  if (!remember(`outbox:${session}`, [...recall(`outbox:${session}`, []), prompt])) {
    throw new Failure("TOO_LARGE", "The browser has no room to keep this prompt.");
  }
}

/**
 * A prompt is stored until the session has confirmed it, and sent again after a lost connection
 * or a reload. Its `id` stays the same, so it runs once. The event "change" follows `waiting`.
 */
export class Outbox extends EventTarget {
  /** @type {Unsent[]} */
  waiting;
  #session;
  #key;
  #refused;

  /**
   * @param {import("../lib/session.js").Session} session
   * @param {(prompt: Unsent) => void} refused gets a prompt back that the session will not take
   * @param {AbortSignal} signal
   */
  constructor(session, refused, signal) {
    super();
    this.#session = session;
    this.#key = `outbox:${session.id}`;
    this.#refused = refused;
    this.waiting = recall(this.#key, []);
    session.on("status", () => this.waiting.length && this.#deliver(), signal);
    this.#deliver();
  }

  /** @param {string} text @param {string[]} images @param {boolean} steers */
  send(text, images, steers) {
    this.#keep([...this.waiting, { id: uniqueId(), text, files: mentions(text), images, steers }]);
    return this.#deliver();
  }

  #deliver = coalesced(async () => {
    while (this.#session.attached && this.waiting.length > 0) {
      const [prompt] = this.waiting;
      const { id, text, files, steers } = prompt;
      const images = prompt.images.map((url) => url.slice(url.indexOf(",") + 1));
      try {
        await this.#session.call(steers ? "steer" : "prompt", { id, text, images, files });
      } catch (error) {
        if (failedWith(error, "DISCONNECTED", "CLOSED")) return;
        this.#keep(this.waiting.slice(1));
        this.#refused(prompt);
        throw error;
      }
      this.#keep(this.waiting.slice(1));
    }
  });

  /** @param {Unsent[]} waiting */
  #keep(waiting) {
    this.waiting = waiting;
    remember(this.#key, waiting.length ? waiting : null);
    this.dispatchEvent(new Event("change"));
  }
}

/** The paths written as `@path` or `@"a path"`. @param {string} text */
function mentions(text) {
  const found = [...text.matchAll(/(?<!\S)@(?:"([^"\n]+)"|(\S+))/g)];
  return found.map(([, quoted, bare]) => quoted ?? bare.replace(/[.,;:!?)]+$/, ""));
}
