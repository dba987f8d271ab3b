// The address of a view: `#/NAME?query`, or `#/session/ID/NAME?query`.

export function currentRoute() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [first, id, view = "chat"] = path.split("/");
  const session = first === "session" && id ? id : undefined;
  return { session, view: session ? view : first, query: new URLSearchParams(query) };
}

/** @param {string} id @param {string} view @param {Record<string, string | number>} query */
export function sessionLink(id, view = "chat", query = {}) {
  const search = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]));
  return `#/session/${id}/${view}${search.size ? `?${search}` : ""}`;
}

/** @param {string} link */
export function go(link) {
  location.hash = link;
}
