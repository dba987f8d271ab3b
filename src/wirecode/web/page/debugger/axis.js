// The one axis of the timeline and the charts, and the part of it that is in view.

import { clamp, lastUpTo } from "./figures.js";

const LONGEST_GAP_MS = 60_000;
const SMALLEST_VIEW = 20;

/** A "share" is a place in the view, from 0 at its left to 1 at its right. It says "change". */
export class Axis extends EventTarget {
  /** Of each row. @type {number[]} */
  #places = [];
  /** Null for all of it. @type {{ from: number, size: number } | null} */
  #zoomed = null;

  /** @param {import("./recording.js").Recording} recording */
  constructor(recording) {
    super();
    recording.on("grow", () => this.#extend(recording.rows));
    recording.on("move", () => {
      const share = this.shareOf(recording.at);
      if (share < 0 || share > 1) this.pan(share - 0.5);
    });
  }

  /** @param {number} index */
  shareOf(index) {
    return ((this.#places[index] ?? 0) - this.#view.from) / this.#view.size;
  }

  /** @param {number} share */
  rowAt(share) {
    const { from, size } = this.#view;
    const index = lastUpTo(this.#places, from + share * size, (place) => place);
    return Math.max(index, 0);
  }

  /** @param {number} factor below 1 to come closer @param {number} share what stays where it is */
  zoom(factor, share) {
    const { from, size } = this.#view;
    const next = Math.max(size * factor, SMALLEST_VIEW);
    this.#look(from + (size - next) * clamp(share, 0, 1), next);
  }

  /** @param {number} share */
  pan(share) {
    const { from, size } = this.#view;
    this.#look(from + share * size, size);
  }

  fit() {
    this.#look(0, Infinity);
  }

  get #whole() {
    return this.#places.at(-1) || 1;
  }

  get #view() {
    return this.#zoomed ?? { from: 0, size: this.#whole };
  }

  /** @param {number} from @param {number} size */
  #look(from, size) {
    this.#zoomed = size < this.#whole ? { from: clamp(from, 0, this.#whole - size), size } : null;
    this.dispatchEvent(new Event("change"));
  }

  /** @param {import("./recording.js").Row[]} rows */
  #extend(rows) {
    const places = this.#places;
    if (places.length === 0) places.push(0);
    for (let index = places.length; index < rows.length; index++) {
      // A square root keeps a 5 ms read visible beside a 30 s reply, and a lunch break short.
      const gap = clamp(rows[index].time - rows[index - 1].time, 0, LONGEST_GAP_MS);
      places.push(places[index - 1] + 1 + Math.sqrt(gap));
    }
  }
}
