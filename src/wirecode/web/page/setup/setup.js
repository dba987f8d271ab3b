// The view that sets up a model: by a key, by an account, or from a server on this machine.

import { about, call, unlessGone, whenConnected } from "../lib/connection.js";
import { dialog, form, toast } from "../lib/dialogs.js";
import { fill, h } from "../lib/dom.js";
import { icon, iconLink } from "../lib/icons.js";
import { go, sessionLink } from "../lib/router.js";
import { setTitle } from "../sessions/notifications.js";

/** @type {Contract.Provider} */
const CUSTOM = { name: "custom", base_url: "", asks_url: true, asks_key: true, key_variable: null, default_model: "" };

/** @typedef {(text: string) => void} Done */

/** @param {import("../views.js").Scope} scope */
export function mount({ query, signal }) {
  const body = h("div.groups");
  const session = query.get("session");
  const back = session ? sessionLink(session) : "#/";
  /** @type {Done} */
  const done = (text) => {
    toast(text);
    go(back);
  };
  whenConnected(async () => {
    if (body.firstChild) return; // the user may have left to fetch a key, and typed the rest
    const [providers, logins, models] = await Promise.all([
      call("web.providers", {}),
      call("login_options", {}),
      call("models", {}),
    ]);
    const local = models.filter((name) => providers.some((each) => !each.asks_key && name.startsWith(`${each.name}/`)));
    const accounts = logins.filter((each) => each.in_browser);
    fill(
      body,
      local.length > 0 &&
        section(
          "On this machine",
          local.map((name) => option(name, "Needs no key", () => useLocal(name, done))),
        ),
      section("With a key or your own server", withKey([...providers, CUSTOM], done)),
      section(
        "With an account",
        accounts.map((each) =>
          option(each.label, each.logged_in ? "Logged in" : each.provider, () => logIn(each, done)),
        ),
      ),
      h("p.muted", {}, "To look around without a model, run ", h("code", {}, "wirecode demo --web"), "."),
    );
  }, signal);
  setTitle("Set up a model");
  const head = h("header.page-head", {}, iconLink("back", "Back", back), h("h1", {}, "Set up a model"));
  return h("div.page", {}, h("div.column", {}, head, body));
}

/** @param {string} title @param {import("../lib/dom.js").Child} content */
function section(title, content) {
  return h("section", {}, h("header", {}, h("h2", {}, title)), h("div.card", {}, content));
}

/** @param {string} label @param {string} detail @param {() => unknown} onclick */
function option(label, detail, onclick) {
  return h("button.choice", { onclick }, h("span", {}, label, h("small", {}, detail)), icon("chevron"));
}

/** @param {string} name @param {Done} done */
async function useLocal(name, done) {
  const [provider, ...model] = name.split("/");
  done(`${await call("web.save_model", { provider, model: model.join("/") })} is now the default.`);
}

/** @param {Contract.Provider[]} providers @param {Done} done */
function withKey(providers, done) {
  const name = (/** @type {Contract.Provider} */ each) =>
    each === CUSTOM ? "Any OpenAI-compatible server" : each.name;
  const select = h(
    "select",
    {},
    providers.map((each) => h("option", { value: each.name }, name(each))),
  );
  const url = h("input", { type: "url", placeholder: "https://…/v1" });
  const key = h("input", { type: "password", autocomplete: "off" });
  const model = h("input", { required: true, autocapitalize: "off", spellcheck: "false" });
  const urlField = h("label", {}, "Base URL", url);
  const keyField = h("label", {}, "API key", key);
  select.onchange = () => {
    const provider = providers[select.selectedIndex];
    urlField.hidden = !provider.asks_url;
    url.required = provider.asks_url;
    url.value = provider.asks_url ? provider.base_url : "";
    keyField.hidden = !provider.asks_key;
    key.value = "";
    key.placeholder = provider.key_variable
      ? `Leave empty to use $${provider.key_variable}`
      : "Leave empty if it needs none";
    model.value = provider.default_model;
  };
  select.dispatchEvent(new Event("change"));
  const save = async () => {
    const given = { provider: select.value, model: model.value.trim(), key: key.value.trim(), url: url.value.trim() };
    done(`${await call("web.save_model", given)} is now the default.`);
  };
  const note = h("p.muted", {}, `It is saved in config.toml, which only you can read. ${about.banner}`);
  const buttons = h("footer.buttons", {}, note, h("button.primary", {}, "Save"));
  return form(save, h("label", {}, "Provider", select), urlField, keyField, h("label", {}, "Model", model), buttons);
}

/** @param {Contract.LoginOption} account @param {Done} done */
async function logIn({ provider, label }, done) {
  const address = await call("login_begin", { provider, open_browser: false });
  const pasted = h("input", { required: true, autocomplete: "off" });
  const waiting = new AbortController();
  /** @type {Contract.LoginOutcome | null} */
  const outcome = await dialog(label, (close) => {
    call("login_finish", {}, waiting.signal).then(close, unlessGone);
    return form(
      async () => close(await call("login_finish", { pasted: pasted.value }, waiting.signal)),
      h(
        "a.button.primary",
        { href: address, target: "_blank", rel: "noopener noreferrer", autofocus: true },
        "Open the login page",
      ),
      h("label", {}, "On another device, the login ends at a page that does not load. Paste its address here.", pasted),
      h("footer.buttons", {}, h("button", {}, "Finish")),
    );
  });
  waiting.abort();
  await call("login_cancel", {});
  if (outcome) done(outcome.text);
}
