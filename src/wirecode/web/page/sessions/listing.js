// The list of all sessions, kept up to date. It says so with the event "change".

import { call, whenConnected } from "../lib/connection.js";
import { h } from "../lib/dom.js";
import { age } from "../lib/format.js";

const AGES_EVERY_MS = 60_000;
const BADGES = { waiting: "Needs you", running: "Working", interrupted: "Interrupted", failed: "Failed" };

export const listing = Object.assign(new EventTarget(), {
  /** Null until it is known. @type {Contract.SessionEntry[] | null} */
  sessions: null,
  more: false,
});

export function watchSessions() {
  setInterval(() => listing.dispatchEvent(new Event("change")), AGES_EVERY_MS);
  whenConnected(async () => {
    let known = null;
    for (;;) known = take(await call("web.sessions", { known }));
  });
}

/** After a change of the user's own, which should show at once. */
export async function refreshSessions() {
  take(await call("web.sessions", {}));
}

/** @param {Contract.Listing} found */
function take({ version, sessions, more }) {
  Object.assign(listing, { sessions, more });
  listing.dispatchEvent(new Event("change"));
  return version;
}

/** @param {string} id */
export function entryOf(id) {
  return listing.sessions?.find((entry) => entry.id === id);
}

/** Those that wait come first, even if archived; the others by project. @param {boolean} archived */
export function grouped(archived = false) {
  const all = listing.sessions ?? [];
  const waiting = archived ? [] : all.filter((entry) => entry.state === "waiting").reverse();
  const others = all.filter((entry) => entry.archived === archived && !waiting.includes(entry));
  return { waiting, projects: [...Map.groupBy(others, (entry) => entry.project)] };
}

/** Its state, or its age if there is nothing to say. @param {Contract.SessionEntry} entry */
export function badge({ state, time }) {
  return state === "idle" || state === "closed"
    ? h("span.age", {}, age(time))
    : h(`span.badge.${state}`, {}, BADGES[state]);
}
