// The table of views. A view is a module that exports `mount`, and one line here.

/**
 * What a view is given. It ends its listeners and requests when `signal` aborts.
 * @typedef {object} Scope
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal
 */

/**
 * @typedef {object} OfSession
 * @property {import("./lib/session.js").Session} session
 * @property {(item: Contract.AnyItem) => import("./lib/dom.js").Child} linksFrom to the item in other views
 */

/** @typedef {Scope & OfSession} SessionScope */

/**
 * @template Given
 * @typedef {object} View
 * @property {string} label
 * @property {import("./lib/icons.js").IconName} icon
 * @property {() => Promise<{ mount: (scope: Given) => HTMLElement }>} load
 * @property {string[]} styles files in `style/`, without their ending
 * @property {(item: Contract.AnyItem) => Record<string, string | number> | null} [fromItem]
 *   the query of a link from an item in the chat to this view, if it has one
 */

/** Each is at `#/NAME`. @type {Record<string, View<Scope>>} */
export const APP_VIEWS = {
  "": { label: "Sessions", icon: "list", styles: ["home"], load: () => import("./sessions/home.js") },
  schedules: { label: "Schedules", icon: "clock", styles: ["home", "schedules"], load: () => import("./schedules.js") },
  setup: { label: "Models", icon: "spark", styles: ["home"], load: () => import("./setup/setup.js") },
};

/** Each is a tab of a session, at `#/session/ID/NAME`. @type {Record<string, View<SessionScope>>} */
export const SESSION_VIEWS = {
  chat: { label: "Chat", icon: "chat", styles: ["chat", "dock"], load: () => import("./chat/chat.js") },
  review: {
    label: "Review",
    icon: "diff",
    styles: ["review"],
    load: () => import("./review/review.js"),
    fromItem: (item) => (item.kind === "turn.end" && !item.agent && item.turn ? { turn: item.turn } : null),
  },
  debugger: {
    label: "Debugger",
    icon: "pulse",
    styles: ["debugger", "inspector"],
    load: () => import("./debugger/view.js"),
    fromItem: (item) => ({ at: item.updated }),
  },
};
