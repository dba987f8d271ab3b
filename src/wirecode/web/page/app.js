// Builds the page, and shows the view that the address names.

import { about, connection } from "./lib/connection.js";
import { report } from "./lib/dialogs.js";
import { h, loadStyle } from "./lib/dom.js";
import { iconLink } from "./lib/icons.js";
import { currentRoute, sessionLink } from "./lib/router.js";
import { Session } from "./lib/session.js";
import { takeToken } from "./lib/token.js";
import { sessionHeader } from "./sessions/header.js";
import { watchSessions } from "./sessions/listing.js";
import { startNotifications } from "./sessions/notifications.js";
import { applyTheme } from "./sessions/settings.js";
import { sidebar } from "./sessions/sidebar.js";
import { APP_VIEWS, SESSION_VIEWS } from "./views.js";

const main = h("main", { tabindex: -1 });
const banner = h("p.banner", { hidden: true });
const offline = h("p.banner.warning", { role: "status" });
let showing = new AbortController();
/** It stays open while the user moves between its tabs. @type {Session | null} */
let session = null;

async function show() {
  takeToken();
  showing.abort();
  showing = new AbortController();
  const { signal } = showing;
  const route = currentRoute();
  if (session?.id !== route.session) {
    session?.close();
    session = route.session ? new Session(route.session) : null;
  }
  const scope = { query: route.query, signal };
  if (session) {
    const name = Object.hasOwn(SESSION_VIEWS, route.view) ? route.view : "chat";
    const { mount } = await load(SESSION_VIEWS[name]);
    if (signal.aborted) return;
    main.replaceChildren(sessionHeader(session, name, signal), mount({ ...scope, session, linksFrom }));
  } else {
    const { mount } = await load(APP_VIEWS[Object.hasOwn(APP_VIEWS, route.view) ? route.view : ""]);
    if (signal.aborted) return;
    main.replaceChildren(mount(scope));
  }
  // On a touch screen, the keyboard would cover what the user came to read.
  const first = matchMedia("(pointer: fine)").matches && main.querySelector("[data-focus]");
  (first instanceof HTMLElement ? first : main).focus({ preventScroll: true });
}

/**
 * @template Given
 * @param {import("./views.js").View<Given>} view
 */
async function load(view) {
  const [module] = await Promise.all([view.load(), ...view.styles.map(loadStyle)]);
  return module;
}

/** @param {Contract.AnyItem} item */
function linksFrom(item) {
  return Object.entries(SESSION_VIEWS).map(([name, view]) => {
    const query = view.fromItem?.(item);
    return query && session && iconLink(view.icon, `Open in ${view.label}`, sessionLink(session.id, name, query));
  });
}

// No action fails in silence, and none needs a handler of its own to say so.
addEventListener("unhandledrejection", (event) => report(event));
addEventListener("hashchange", show);
connection.addEventListener("close", () => {
  offline.textContent = "No connection. Trying again…";
});
connection.addEventListener("open", () => {
  offline.textContent = "";
  banner.textContent = about.banner;
  banner.hidden = !about.banner;
});

applyTheme();
takeToken();
const skip = h("button.skip", { onclick: () => main.focus() }, "Skip to the content");
document.body.append(skip, sidebar(), h("div.stage", {}, banner, offline, main));
connection.start();
watchSessions();
startNotifications();
show();
