// Telling the user that a session needs them: in the tab's title, and by the system.

import { call, Failure } from "../lib/connection.js";
import { toast } from "../lib/dialogs.js";
import { baseName, dotted } from "../lib/format.js";
import { currentRoute, go, sessionLink } from "../lib/router.js";
import { recall, remember } from "../lib/storage.js";
import { grouped, listing } from "./listing.js";

let title = "";
/** Each waiting session, with the time at which it began to. @type {Set<string> | null} */
let known = null;

/** @param {string} text */
export function setTitle(text) {
  title = text;
  const waiting = grouped().waiting.length;
  document.title = `${waiting ? `(${waiting}) ` : ""}${dotted(title, "Wirecode")}`;
}

export function startNotifications() {
  listing.addEventListener("change", follow);
  if (!navigator.serviceWorker) return; // plain HTTP, beyond this machine
  // The one script address that the page's policy lets a program name.
  const policy = /** @type {any} */ (window).trustedTypes?.createPolicy("worker", {
    createScriptURL: () => "worker.js",
  });
  // Without it, as under a certificate that was only clicked through, the rest still works.
  navigator.serviceWorker.register(policy?.createScriptURL("") ?? "worker.js").catch(console.warn);
  navigator.serviceWorker.addEventListener("message", (message) => go(message.data));
}

export function notificationsOn() {
  return recall("notifications", false) && window.Notification?.permission === "granted";
}

/** @param {boolean} on */
export async function setNotifications(on) {
  const allowed = !on || (await window.Notification?.requestPermission()) === "granted";
  const worker = await navigator.serviceWorker?.getRegistration();
  if (!worker || !window.Notification) {
    throw new Failure(
      "USAGE",
      "Notifications need HTTPS or localhost. On an iPhone, first add this page to the Home Screen.",
    );
  }
  if (!allowed) throw new Failure("USAGE", "The browser does not allow this page to notify you.");
  remember("notifications", on);
  const earlier = await worker.pushManager?.getSubscription();
  if (earlier) {
    await call("web.unsubscribe", { endpoint: earlier.endpoint });
    await earlier.unsubscribe();
  }
  if (!on) return toast("Notifications are off.");
  try {
    const applicationServerKey = await call("web.push_key", {});
    const { endpoint } = await worker.pushManager.subscribe({ userVisibleOnly: true, applicationServerKey });
    await call("web.subscribe", { endpoint });
    toast("Notifications are on, also while this page is closed.");
  } catch {
    toast("Notifications are on while this page is open. This browser has no push service.", "warning");
  }
}

async function follow() {
  if (!listing.sessions) return;
  const { waiting } = grouped();
  const key = (/** @type {Contract.SessionEntry} */ entry) => `${entry.id} ${entry.time}`;
  const fresh = waiting.filter((entry) => known && !known.has(key(entry)));
  known = new Set(waiting.map(key));
  setTitle(title);
  const worker = await navigator.serviceWorker?.getRegistration();
  if (!(notificationsOn() && worker?.active)) return;
  for (const shown of await worker.getNotifications()) {
    if (!waiting.some((entry) => entry.id === shown.tag || shown.tag === "push")) shown.close();
  }
  for (const entry of fresh) {
    if (document.hasFocus() && currentRoute().session === entry.id) continue;
    const body = dotted(baseName(entry.project), entry.line);
    await worker.showNotification(`Needs you: ${entry.title}`, { body, tag: entry.id, data: sessionLink(entry.id) });
  }
}
