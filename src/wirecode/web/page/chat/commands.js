// Slash commands: those that the page does itself, and how it shows the results of the others.

import { Failure } from "../lib/connection.js";
import { choose, copy, dialog, toast } from "../lib/dialogs.js";
import { diff } from "../lib/diff.js";
import { h } from "../lib/dom.js";
import { go, sessionLink } from "../lib/router.js";
import { createSession } from "../lib/session.js";
import { redo, undo } from "../lib/undo.js";
import { plainText } from "./parts.js";

/** @typedef {{ session: import("../lib/session.js").Session, restore: (text: string) => void }} CommandScope */
/** @typedef {{ description: string, aliases?: string[], run: (scope: CommandScope, argument: string) => unknown }} Own */

/** @type {[string, string][]} */
const KEYS = [
  ["Enter", "Send, or queue while a turn runs"],
  ["Shift-Enter", "Begin a new line"],
  ["Ctrl-Enter", "Steer the running turn"],
  ["Esc", "Stop the turn"],
  ["↑", "Edit the last queued prompt, or recall the last one sent"],
  ["Shift-Tab", "Go to the approval or question above the input"],
  ["Ctrl-K", "Search all sessions"],
];

/** @type {Record<string, Own>} */
const OWN = {
  help: { description: "list the commands and keys", run: help },
  new: { description: "start a new session in this folder", aliases: ["clear"], run: startAnother },
  sessions: {
    description: "open another session",
    aliases: ["resume"],
    run: (_, id) => go(id ? sessionLink(id) : "#/"),
  },
  login: {
    description: "log in to a provider, or add a model",
    run: ({ session }) => go(`#/setup?session=${session.id}`),
  },
  copy: { description: "copy the last answer, or its last code block", run: copyAnswer },
  exit: { description: "leave; the session goes on", aliases: ["quit", "q", "detach"], run: () => go("#/") },
};

/** @param {Contract.CommandInfo[]} ofEngine @returns {Contract.CommandInfo[]} */
export function withOwn(ofEngine) {
  const own = Object.entries(OWN).map(([name, { description, aliases = [] }]) => ({
    name,
    description,
    aliases,
    words: [],
    prompts: false,
  }));
  return [...own, ...ofEngine.filter(({ name }) => !Object.hasOwn(OWN, name))];
}

/** False if the engine takes the line for a prompt. @param {CommandScope} scope @param {string} line @returns {Promise<boolean>} */
export async function runCommand(scope, line) {
  const [word] = line.split(/\s/);
  const name = word.slice(1).toLowerCase();
  const argument = line.slice(word.length).trim();
  const own = Object.entries(OWN).find(([key, { aliases }]) => key === name || aliases?.includes(name));
  if (own) {
    await own[1].run(scope, argument);
  } else if (name === "undo" && /^\d{1,9}$/.test(argument)) {
    scope.restore(await undo(scope.session, Number(argument)));
  } else if (name === "redo" && !argument) {
    await redo(scope.session);
  } else {
    const result = await scope.session.call("run_command", { text: line });
    if (!result) return false;
    if (name === "model" && !argument)
      result.choices = [
        ...(result.choices ?? []),
        { label: "Add a model…", command: "/login", detail: "", current: false },
      ];
    await show(scope, word, result);
  }
  return true;
}

/** @param {CommandScope} scope @param {string} command @param {Contract.CommandResult} result */
async function show(scope, command, { title, rows = [], text = "", diff: patch, choices = [], session }) {
  const isRemark = !text.includes("\n") && rows.length === 0 && !patch && choices.length === 0;
  const body = [
    rows.length > 0 && table(rows),
    text && (text.includes("\n") ? plainText(text) : h("p", {}, text)),
    patch && diff(patch),
  ];
  scope.session.refresh();
  if (session) go(sessionLink(session));
  if (choices.length > 0) {
    const choice = await choose(title || command, choices, body);
    if (choice) await runCommand(scope, choice.command);
  } else if (!isRemark) {
    await dialog(title || command, () => body, { wide: Boolean(patch) || text.includes("\n") });
  } else if (title || text) {
    toast(text || title || "");
  }
}

/** @param {[string, string][]} rows */
function table(rows) {
  return h(
    "dl",
    {},
    rows.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/** @param {CommandScope} scope */
async function help({ session }) {
  const commands = withOwn(await session.call("commands", {}));
  await dialog(
    "Keys and commands",
    () => [table(KEYS), table(commands.map((each) => [`/${each.name}`, each.description]))],
    { wide: true },
  );
}

/** @param {CommandScope} scope */
async function startAnother({ session }) {
  const { cwd, ssh } = await session.call("status", {});
  if (ssh) throw new Failure("USAGE", "Start a session over SSH in the terminal, with --ssh.");
  go(sessionLink(await createSession({ cwd })));
}

/** @param {CommandScope} scope @param {string} argument */
async function copyAnswer({ session }, argument) {
  const { items } = await session.page({});
  const answer =
    items.flatMap((item) => (item.kind === "reply" && item.text && !item.undone ? [item.text] : [])).pop() ?? "";
  const text = argument ? [...answer.matchAll(/^(`{3,}).*\n([\s\S]*?)\n\1$/gm)].pop()?.[2] : answer;
  if (!text) throw new Failure("USAGE", `There is no ${argument ? "code block" : "answer"} to copy.`);
  await copy(text);
}
