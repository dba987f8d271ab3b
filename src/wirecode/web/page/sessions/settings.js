// What the user can set in this browser.

import { about } from "../lib/connection.js";
import { menu } from "../lib/dialogs.js";
import { go } from "../lib/router.js";
import { recall, remember } from "../lib/storage.js";
import { notificationsOn, setNotifications } from "./notifications.js";

const THEMES = { system: "As the system", light: "Light", dark: "Dark" };

export function applyTheme() {
  document.documentElement.dataset.theme = recall("theme", "system");
}

export function settings() {
  const on = notificationsOn();
  return menu(`Wirecode ${about.version}`, [
    {
      label: `Turn notifications ${on ? "off" : "on"}`,
      detail: "When a session needs you",
      run: () => setNotifications(!on),
    },
    {
      label: "Appearance",
      detail: THEMES[recall("theme", /** @type {keyof typeof THEMES} */ ("system"))],
      run: chooseTheme,
    },
    { label: "Add a model", run: () => go("#/setup") },
    { label: "Archived sessions", run: () => go("#/?archived") },
  ]);
}

function chooseTheme() {
  const choices = Object.entries(THEMES).map(([theme, label]) => ({
    label,
    current: theme === recall("theme", "system"),
    run: () => remember("theme", theme) && applyTheme(),
  }));
  return menu("Appearance", choices);
}
