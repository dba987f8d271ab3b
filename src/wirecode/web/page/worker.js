// The service worker. It shows what is pushed, and leads from a notification to its session.
// It caches nothing, so the page is never older than the gateway.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("activate", (event) => event.waitUntil(worker.clients.claim()));
worker.addEventListener("push", (event) => event.waitUntil(notify()));
worker.addEventListener("notificationclick", (event) => event.waitUntil(open(event.notification)));

/** A push is empty, so that the browser's push service learns nothing of the session. */
function notify() {
  return worker.registration.showNotification("A session needs you", { tag: "push", data: "#/" });
}

/** @param {Notification} notification */
async function open(notification) {
  notification.close();
  const [page] = await worker.clients.matchAll({ type: "window" });
  if (!page) return worker.clients.openWindow(`./${notification.data}`);
  page.postMessage(notification.data);
  return page.focus();
}
