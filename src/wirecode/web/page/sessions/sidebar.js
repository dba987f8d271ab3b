// The sessions beside every view, on a wide screen.

import { moveByArrows } from "../lib/dialogs.js";
import { h, refill } from "../lib/dom.js";
import { baseName, fromHome } from "../lib/format.js";
import { icon, iconButton } from "../lib/icons.js";
import { currentRoute, go, sessionLink } from "../lib/router.js";
import { newSession } from "./actions.js";
import { badge, grouped, listing } from "./listing.js";
import { settings } from "./settings.js";

const MOST_PER_PROJECT = 8;
const MOST_PROJECTS = 20;

export function sidebar() {
  const list = h("div.sidebar-list", { onkeydown: moveByArrows });
  const draw = () => {
    const { waiting, projects } = grouped();
    refill(
      list,
      waiting.length > 0 && h("section", {}, h("h2.attention", {}, "Waiting for you"), waiting.map(link)),
      projects.slice(0, MOST_PROJECTS).map(([folder, entries]) => project(folder, entries)),
    );
  };
  listing.addEventListener("change", draw);
  addEventListener("hashchange", draw);
  addEventListener("keydown", (event) => {
    if (!((event.ctrlKey || event.metaKey) && event.key === "k") || document.querySelector("dialog")) return;
    event.preventDefault();
    go("#/");
    document.getElementById("search")?.focus();
  });
  const brand = h("a.brand", { href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "Wirecode");
  return h(
    "nav.sidebar",
    { "aria-label": "Sessions" },
    h("header", {}, brand, iconButton("settings", "Settings", settings)),
    h("button.sidebar-link", { onclick: () => newSession() }, icon("plus"), h("span", {}, "New session")),
    h("a.sidebar-link", { href: "#/" }, icon("search"), h("span", {}, "All sessions"), h("kbd", {}, "Ctrl K")),
    h("a.sidebar-link", { href: "#/schedules" }, icon("clock"), h("span", {}, "Schedules")),
    list,
  );
}

/** @param {string} folder @param {Contract.SessionEntry[]} entries */
function project(folder, entries) {
  const current = currentRoute().session;
  const shown = entries.filter((entry, number) => number < MOST_PER_PROJECT || entry.id === current);
  return h("section", {}, h("h2", { title: fromHome(folder) }, baseName(folder)), shown.map(link));
}

/** @param {Contract.SessionEntry} entry */
function link(entry) {
  const current = entry.id === currentRoute().session ? "page" : null;
  const attributes = { href: sessionLink(entry.id), title: entry.title, "aria-current": current, "data-key": entry.id };
  return h("a.sidebar-link", attributes, h("span", {}, entry.title), badge(entry));
}
