// The bar that steps, plays, follows and zooms.

import { fill, h } from "../lib/dom.js";
import { icon, iconButton } from "../lib/icons.js";
import { clamp, duration } from "./figures.js";

const FRAME_MS = 16;
const SHORTEST_WAIT_MS = 120;
const LONGEST_WAIT_MS = 1500;

/** @param {import("./recording.js").Recording} recording @param {import("./axis.js").Axis} axis */
export function controls(recording, axis) {
  const { rows } = recording;
  const speeds = [1, 4, 32].map((value) => h("option", { value }, `${value}×`));
  const speed = h("select", { id: "speed", "aria-label": "Speed" }, speeds);
  const scrub = h("input", { id: "scrub", type: "range", min: 0, "aria-label": "Record" });
  const position = h("output", { id: "position", "aria-live": "off" });
  const play = h("button.primary.square", { id: "play", title: "Play or pause (space)", "aria-label": "Play" });
  const live = h("button.plain", { id: "live", title: "Stay on the newest record (End)" }, "Follow");
  let timer = 0;

  const setPlaying = (/** @type {boolean} */ on) => {
    clearTimeout(timer);
    play.ariaPressed = String(on);
    fill(play, icon(on ? "pause" : "play"));
  };
  const tick = (/** @type {number} */ index) => {
    recording.move(index, index >= recording.last);
    if (recording.following || recording.source.signal.aborted) return setPlaying(false);
    const wait =
      clamp(rows[index + 1].time - rows[index].time, SHORTEST_WAIT_MS, LONGEST_WAIT_MS) / Number(speed.value);
    timer = setTimeout(() => tick(index + Math.ceil(FRAME_MS / wait)), Math.max(wait, FRAME_MS));
  };
  const toggle = () => {
    const starts = play.ariaPressed === "false" && rows.length > 0;
    setPlaying(starts);
    if (starts) tick(recording.at === recording.last ? 0 : recording.at + 1);
  };

  setPlaying(false);
  play.onclick = toggle;
  live.onclick = () => recording.seek(recording.last, !recording.following);
  scrub.oninput = () => recording.seek(scrub.valueAsNumber);
  recording.on("seek", () => setPlaying(false));
  recording.on("grow", () => scrub.setAttribute("max", String(recording.last)));
  recording.on("move", () => {
    scrub.valueAsNumber = recording.at;
    live.ariaPressed = String(recording.following);
    position.value = `#${recording.row.seq} · ${duration(recording.row.time - rows[0].time)}`;
  });

  const back = iconButton("back", "Previous record", () => recording.seek(recording.at - 1));
  const forward = iconButton("chevron", "Next record", () => recording.seek(recording.at + 1));
  const element = h(
    "div.bar",
    {},
    Object.assign(back, { id: "back" }),
    play,
    Object.assign(forward, { id: "forward" }),
    speed,
    h("div.scrubber", {}, scrub, position),
    iconButton("minus", "Zoom out", () => axis.zoom(2, axis.shareOf(recording.at))),
    iconButton("plus", "Zoom in", () => axis.zoom(0.5, axis.shareOf(recording.at))),
    h("button.plain", { id: "fit", title: "Show the whole session", onclick: () => axis.fit() }, "Fit"),
    live,
  );
  return { element, toggle };
}
