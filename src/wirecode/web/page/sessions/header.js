// The bar above a session's views: its title, its tabs and its menu.

import { h, refill } from "../lib/dom.js";
import { baseName, fromHome } from "../lib/format.js";
import { icon, iconButton, iconLink } from "../lib/icons.js";
import { sessionLink } from "../lib/router.js";
import { SESSION_VIEWS } from "../views.js";
import { sessionMenu } from "./actions.js";
import { entryOf, grouped, listing } from "./listing.js";
import { setTitle } from "./notifications.js";

/** @param {import("../lib/session.js").Session} session @param {string} view @param {AbortSignal} signal */
export function sessionHeader(session, view, signal) {
  const header = h("header.topbar");
  const draw = () => {
    const entry = entryOf(session.id);
    const status = session.status;
    const title = status ? status.title || "New session" : (entry?.title ?? "");
    const folder = status?.ssh || status?.cwd || entry?.cwd;
    const othersWait = grouped().waiting.some((each) => each.id !== session.id);
    const back = iconLink("back", othersWait ? "All sessions; another one needs you" : "All sessions", "#/");
    back.classList.add("narrow-only");
    back.classList.toggle("marked", othersWait);
    const place = h(
      "p",
      {},
      folder && h("span", { title: fromHome(folder) }, icon("folder"), baseName(folder)),
      session.branch && h("span", {}, icon("branch"), session.branch),
    );
    setTitle(title);
    refill(
      header,
      back,
      h("div.topbar-title", {}, h("h1", {}, title || "Session"), place),
      tabs(session.id, view),
      iconButton("more", "Session menu", () => sessionMenu(session.id, session.status?.title)),
    );
  };
  session.on("status", draw, signal);
  listing.addEventListener("change", draw, { signal });
  draw();
  return header;
}

/** @param {string} id @param {string} current */
function tabs(id, current) {
  const links = Object.entries(SESSION_VIEWS).map(([name, view]) => {
    const attributes = {
      href: sessionLink(id, name),
      "aria-current": name === current ? "page" : null,
      "data-key": name,
    };
    return h("a", attributes, icon(view.icon), h("span", {}, view.label));
  });
  return links.length > 1 && h("nav.tabs", { "aria-label": "Views" }, links);
}
