// The debugger as a tab of a session, fed through the socket.

import { call, connection } from "../lib/connection.js";
import { sessionLink } from "../lib/router.js";
import { debuggerOf } from "./debugger.js";

/** @param {import("../views.js").SessionScope} scope */
export function mount({ session: { id }, query, signal }) {
  return debuggerOf({
    id,
    query,
    signal,
    ask: async (view, asked) => {
      await connection.ready();
      return call("web.debug", { id, view, query: { at: 0, agent: "main", last: 1, text: "", ...asked } }, signal);
    },
    media: async ({ mime, blob }) => `data:${mime};base64,${await call("web.blob", { id, name: blob }, signal)}`,
    link: (place) => sessionLink(id, "debugger", place),
  });
}
