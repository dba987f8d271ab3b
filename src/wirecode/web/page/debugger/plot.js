// A canvas on the axis, with the cursor, and what a mouse or fingers do to it.

import { h } from "../lib/dom.js";
import { clamp } from "./figures.js";

const KINDS = ["turn", "step", "tool", "task", "compaction", "wait", "failed", "gone"];
const ZOOM_PER_WHEEL_UNIT = 1.003;

/**
 * @typedef {object} Surface
 * @property {CanvasRenderingContext2D} pen
 * @property {number} width
 * @property {number} height
 * @property {Record<string, string>} colours by kind, and "text"
 */

/**
 * @typedef {object} Picture
 * @property {(surface: Surface) => void} draw
 * @property {(share: number) => number | undefined} rowAt the one that is meant by a click there
 * @property {(point: { share: number, y: number } | null) => void} hover
 */

/** @param {import("./recording.js").Recording} recording @param {import("./axis.js").Axis} axis @param {Picture} picture */
export function plot(recording, axis, picture) {
  const canvas = h("canvas");
  const cursor = h("i");
  const swatches = KINDS.map((kind) => h(`b.${kind}`, { hidden: true }));
  const element = h("div.plot", {}, canvas, cursor, swatches);
  const { signal } = recording.source;

  const point = () => cursor.style.setProperty("left", `${axis.shareOf(recording.at) * 100}%`);
  const draw = () => {
    const { clientWidth: width, clientHeight: height } = canvas;
    const pen = canvas.getContext("2d");
    if (!(pen && width && recording.rows.length)) return;
    const style = getComputedStyle(canvas);
    const hues = swatches.map((swatch) => [swatch.className, getComputedStyle(swatch).color]);
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${style.fontFamily}`;
    picture.draw({ pen, width, height, colours: { text: style.color, ...Object.fromEntries(hues) } });
    point();
  };
  recording.on("move", point);
  recording.on("grow", draw);
  axis.addEventListener("change", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw, { signal });
  const resizes = new ResizeObserver(draw);
  const themes = new MutationObserver(draw);
  resizes.observe(element);
  themes.observe(document.documentElement, { attributeFilter: ["data-theme"] });
  signal.addEventListener("abort", () => {
    resizes.disconnect();
    themes.disconnect();
  });

  const shareAt = (/** @type {MouseEvent} */ event) => {
    const { left, width } = element.getBoundingClientRect();
    return clamp((event.clientX - left) / width, 0, 1);
  };
  const seek = (/** @type {MouseEvent} */ event) => {
    const index = picture.rowAt(shareAt(event));
    if (index !== undefined) recording.seek(index);
  };
  // A mouse seeks while it is held. A finger may mean to scroll, so only its tap seeks.
  /** @type {Map<number, number>} */
  const fingers = new Map();
  element.onclick = seek;
  element.onpointerdown = (event) => {
    if (event.pointerType === "touch") {
      fingers.set(event.pointerId, shareAt(event));
    } else if (event.button === 0) {
      element.setPointerCapture(event.pointerId);
      seek(event);
    }
  };
  element.onpointermove = (event) => {
    if (event.pointerType === "touch") return moveFinger(axis, fingers, event.pointerId, shareAt(event));
    if (element.hasPointerCapture(event.pointerId)) seek(event);
    picture.hover({ share: shareAt(event), y: event.offsetY });
  };
  element.onpointerleave = (event) => {
    fingers.delete(event.pointerId);
    picture.hover(null);
  };
  element.onwheel = (event) => {
    const frame = element.parentElement;
    if (frame && frame.scrollHeight > frame.clientHeight && !event.ctrlKey) return;
    event.preventDefault();
    if (event.deltaY) axis.zoom(ZOOM_PER_WHEEL_UNIT ** event.deltaY, shareAt(event));
    if (event.deltaX) axis.pan(event.deltaX / element.clientWidth);
  };
  return element;
}

/**
 * One finger pans, and two zoom.
 * @param {import("./axis.js").Axis} axis
 * @param {Map<number, number>} fingers the share under each
 * @param {number} id
 * @param {number} share
 */
function moveFinger(axis, fingers, id, share) {
  const before = fingers.get(id);
  if (before === undefined) return;
  const other = [...fingers].find(([each]) => each !== id)?.[1];
  fingers.set(id, share);
  if (other === undefined) axis.pan(before - share);
  else if (share !== other) axis.zoom(Math.abs((before - other) / (share - other)), other);
}
