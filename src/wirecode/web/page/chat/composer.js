// Where the user writes: the draft, its images, and the settings beside it.

import { Failure } from "../lib/connection.js";
import { toast } from "../lib/dialogs.js";
import { h, refill } from "../lib/dom.js";
import { amount, dollars, dotted } from "../lib/format.js";
import { icon, iconButton } from "../lib/icons.js";
import { recall, remember } from "../lib/storage.js";
import { runCommand } from "./commands.js";
import { Completions } from "./completions.js";
import { Outbox } from "./outbox.js";

const MOST_IMAGES = 10;
const IMAGE_BYTES = 20 * 2 ** 20; // of one prompt
const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const CROWDED = 0.7; // the share of the window from which it is shown as a warning
const hasKeyboard = matchMedia("(pointer: fine)");

/** The draft is stored at each change. What is refused comes back into it. */
export class Composer {
  onsend = () => {};
  #input = h("textarea", { rows: 1, "aria-label": "Message", "data-focus": true });
  #previews = h("div.previews");
  #controls = h("div.controls");
  #picker = h("input", { type: "file", accept: IMAGE_TYPES.join(), multiple: true, hidden: true });
  /** As data URLs. @type {string[]} */
  #images;
  #session;
  #completions;

  /** @param {import("../lib/session.js").Session} session @param {AbortSignal} signal */
  constructor(session, signal) {
    const input = this.#input;
    this.#session = session;
    this.#completions = new Completions(input, session);
    this.outbox = new Outbox(session, ({ text, images }) => this.restore(text, images), signal);
    this.element = h(
      "div.composer",
      {},
      this.#completions.element,
      this.#previews,
      input,
      this.#controls,
      this.#picker,
    );
    input.value = recall(`draft:${session.id}`, "");
    this.#images = recall(`images:${session.id}`, []);
    input.addEventListener("input", () => this.#changed());
    input.onkeydown = (event) => this.#press(event);
    input.onpaste = (event) => this.#receive(event, event.clipboardData);
    this.element.ondragover = (event) => event.preventDefault();
    this.element.ondrop = (event) => this.#receive(event, event.dataTransfer);
    this.#picker.onchange = () => {
      this.#attach([...(this.#picker.files ?? [])]);
      this.#picker.value = "";
    };
    session.on("status", () => this.#drawControls(), signal);
    session.on("item", () => this.#drawControls(), signal);
    this.#setImages(this.#images);
    requestAnimationFrame(() => this.#changed());
  }

  focus() {
    if (hasKeyboard.matches) this.#input.focus();
  }

  /** Put words back, ahead of whatever has been typed since. @param {string} text @param {string[]} images */
  restore(text, images = []) {
    this.#input.value = [text, this.#input.value].filter(Boolean).join("\n\n");
    this.#setImages([...images, ...this.#images]);
    this.#changed();
    this.focus();
  }

  /** False if it is no command, and so is a prompt. @param {string} line */
  run(line) {
    return runCommand({ session: this.#session, restore: (text) => this.restore(text) }, line);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.isComposing || this.#completions.press(event)) return;
    const steers = event.ctrlKey || event.metaKey;
    if (event.key === "Enter" && !event.shiftKey && (hasKeyboard.matches || steers)) this.#send(steers);
    else if (event.key === "Escape" && this.#working) this.#stop();
    else if (event.key === "ArrowUp" && !this.#input.value) this.#recall();
    else return;
    event.preventDefault();
  }

  get #working() {
    const { status, unfinished } = this.#session;
    return (status?.busy && !status.pending) || [...unfinished.values()].some((item) => item.kind === "shell");
  }

  #stop() {
    return this.#session.call("cancel", { hold: true });
  }

  /** The last prompt of the queue, to edit, or else the last that was sent from here. */
  async #recall() {
    const queued = this.#session.status?.queue.at(-1);
    if (!queued) this.restore(recall("last prompt", ""));
    else if (await this.#session.call("unqueue", { id: queued.id })) this.restore(queued.text);
  }

  /** @param {boolean} steers */
  async #send(steers) {
    const text = this.#input.value.trimEnd();
    if (!text && this.#images.length === 0) return;
    this.#input.value = "";
    this.#input.dispatchEvent(new Event("input"));
    remember("last prompt", text);
    this.onsend();
    try {
      if (text.startsWith("/") && (await this.run(text))) return;
      if (/^!\s*\S/.test(text)) {
        await this.#session.call("shell", { command: text.slice(1).trim() });
        return;
      }
    } catch (error) {
      this.restore(text);
      throw error;
    }
    const images = this.#images;
    this.#setImages([]);
    await this.outbox.send(text, images, steers);
  }

  #changed() {
    const input = this.#input;
    remember(`draft:${this.#session.id}`, input.value || null);
    input.style.height = "auto";
    input.style.height = `${input.scrollHeight}px`;
    this.#drawControls();
  }

  /** @param {Event} event @param {DataTransfer | null} data */
  #receive(event, data) {
    // A spreadsheet's cells come as text and as a picture of it.
    if (!data?.files.length || data.types.includes("text/plain")) return;
    event.preventDefault();
    this.#attach([...data.files]);
  }

  /** @param {File[]} files */
  async #attach(files) {
    for (const file of files) {
      if (!IMAGE_TYPES.includes(file.type)) {
        throw new Failure(
          "INVALID",
          `${file.name} is not a PNG, JPEG, GIF or WebP image. Attach a project's files with @.`,
        );
      }
      const bytes = this.#images.reduce((sum, url) => sum + 0.75 * url.length, file.size);
      if (bytes > IMAGE_BYTES || this.#images.length >= MOST_IMAGES) {
        throw new Failure("TOO_LARGE", `A prompt may have ${MOST_IMAGES} images, of ${IMAGE_BYTES >> 20} MiB in all.`);
      }
      const url = await dataUrl(file);
      if (!this.#setImages([...this.#images, url]))
        toast("That image is attached, but is too large to survive a reload.");
    }
  }

  /** Returns whether the browser had room to store them. @param {string[]} images */
  #setImages(images) {
    this.#images = images;
    const preview = (/** @type {string} */ src, /** @type {number} */ number) => {
      const remove = () => this.#setImages(this.#images.toSpliced(number, 1));
      return h(
        "div",
        {},
        h("img", { src, alt: `Image ${number + 1}` }),
        iconButton("close", `Remove image ${number + 1}`, remove),
      );
    };
    refill(this.#previews, images.map(preview));
    this.#drawControls();
    return remember(`images:${this.#session.id}`, images.length ? images : null);
  }

  #drawControls() {
    const { status, problem } = this.#session;
    const written = this.#input.value.trim() !== "" || this.#images.length > 0;
    const busy = Boolean(status?.busy && !status.pending);
    const label = busy ? "Queue" : "Send";
    const send = h(
      "button.primary.square",
      { "aria-label": label, title: label, "data-key": "send", disabled: !written, onclick: () => this.#send(false) },
      icon("up"),
    );
    const stop = h(
      "button.square.stop",
      { "aria-label": "Stop", title: "Stop (Esc)", "data-key": "stop", onclick: () => this.#stop() },
      icon("stop"),
    );
    const steer = h(
      "button",
      { title: "Join the running turn (Ctrl-Enter)", "data-key": "steer", onclick: () => this.#send(true) },
      "Steer",
    );
    this.element.hidden = problem !== null;
    this.#input.placeholder = busy ? "Queue a prompt, or steer this turn" : "Ask for anything";
    refill(
      this.#controls,
      iconButton("image", "Attach images", () => this.#picker.click()),
      h("div.settings", {}, status && this.#settings(status)),
      busy && written && steer,
      this.#working && stop,
      (written || !this.#working) && send,
    );
  }

  /** @param {Contract.SessionStatus} status */
  #settings({ model, effort, mode, badges, sandbox, tokens, window, cost }) {
    const setting = (
      /** @type {string} */ command,
      /** @type {string} */ title,
      /** @type {import("../lib/dom.js").Child} */ label,
    ) => h("button.plain", { title, "data-key": command, onclick: () => this.run(command) }, label);
    const share = tokens / Math.max(1, window);
    const gauge = h(share > CROWDED ? "span.gauge.crowded" : "span.gauge");
    gauge.style.setProperty("--share", `${100 * share}%`);
    return [
      setting("/model", "Switch the model", h("span", {}, dotted(model, effort))),
      setting("/permission", "Choose when to ask", h(`span.mode-${mode}`, {}, mode)),
      [...badges, ...(sandbox ? ["sandbox"] : [])].map((badge) => h("span.badge.running", {}, badge)),
      setting("/context", `Context: ${amount(tokens)} of ${amount(window)} tokens`, [
        gauge,
        `${Math.round(100 * share)}%`,
      ]),
      cost !== null && setting("/usage", "Tokens and cost", dollars(cost)),
    ];
  }
}

/** @param {File} file @returns {Promise<string>} */
function dataUrl(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
