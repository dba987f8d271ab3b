// The four views of one moment: the context, the record, the state and the diffs so far.

import { $, ask, coalesced, compact, count, dollars, h, seek, session, sessionPath, set } from "./page.js";

const PAGE = 20;
const VIEWS = { context, record, state, diffs };
const opened = new Set(); // the folds that the user opened, which stay open while scrubbing
let tab = "context", last = PAGE, keepPlace = false;

export const inspect = coalesced(async () => {
  const { at } = session, shown = tab, panel = $("#panel");
  const agent = $("#agent").value || session.rows[at].agent;
  const children = VIEWS[shown](await ask(shown, { at, agent, last }), agent, at);
  const below = keepPlace ? panel.scrollHeight - panel.scrollTop : 0;
  panel.replaceChildren(h("", ...children));
  panel.scrollTop = shown === "context" || shown === "diffs" ? panel.scrollHeight - below : 0;
  panel.dataset.at = at;
  keepPlace = false;
  for (const button of $("#tabs").children) button.ariaSelected = button.textContent === shown;
});

for (const name in VIEWS) {
  const onclick = () => {
    [tab, last] = [name, PAGE];
    inspect();
  };
  $("#tabs").append(set(h("button", name), { role: "tab", onclick }));
}
$("#agent").onchange = inspect;

function context(data, agent) {
  const tools = () => data.tools.map((tool) => fold(tool.name, "", () => [h("pre", tool.description), json(tool.parameters)]));
  const size = `${count(data.count, "message")} · about ${compact(data.tokens)} of ${compact(data.window)} tokens`;
  return [
    h(".gauge", h("b", agent), size, set(h("progress"), { max: data.window || 1, value: data.tokens })),
    fold("System prompt", count(data.system.length, "character"), () => h("pre", data.system)),
    fold("Tools", String(data.tools.length), tools),
    earlier(data, "message"),
    data.last.map(message),
    data.open.map(({ id, name, phase }) => h("article.wait", h("header", name, h("small", id)), h("pre", phase))),
  ];
}

function record(data, agent, at) {
  const row = session.rows[at];
  return [
    h(".gauge", h("b", row.type), `${row.agent} · ${new Date(row.time).toLocaleString()}`, row.gone && h("em", "rewound")),
    readable(data, row),
    json(data),
  ];
}

/** What a record holds for people. Fields are trusted only in the types that are known to have them. */
function readable(data, row) {
  const change = (display) => display?.kind === "diff" && diff(display.body);
  switch (data.type) {
    case "turn.prompt":
    case "turn.steer":
      return message({ role: "user", content: data.input });
    case "context.append_message":
      return message(data.message);
    case "context.append_loop_event": {
      const { id, content, display } = data.event;
      return content && [change(display), message({ role: "tool", content, call_id: id, is_error: row.failed })];
    }
    case "approval.asked":
      return change(data.preview);
    case "full_compaction.complete":
      return h("pre", data.summary);
    case "shell.ended":
      return data.output && h("pre", data.output);
  }
}

function state(data, agent) {
  const { ledger, turn } = data, { usage } = ledger;
  const fact = (name, value) => h(".fact", h("small", name), h("b", value || "–"));
  const list = (title, items) => items.length > 0 && h("section", h("h2", title), items.map(([status, text]) => h(".item", h("em", status), text)));
  const work = (kind) => Object.values(ledger.work).filter((work) => work.kind === kind).map((work) => [work.status ?? work.phase, `${work.id} · ${work.description}`]);
  return [
    h(".facts",
      fact(agent, turn ? `turn ${turn.id}, ${data.phase}` : "idle"),
      fact("model", data.setup.model?.alias),
      fact("mode", [ledger.mode?.mode, ...data.badges].filter(Boolean).join(" · ")),
      fact("tokens in", compact(usage.input)),
      fact("tokens out", compact(usage.output)),
      fact("cost", dollars(ledger.cost))),
    list("Calls", Object.values(data.calls).map(({ phase, call }) => [phase, `${call.name} ${call.arguments.slice(0, 200)}`])),
    list(data.held ? "Waiting input, held" : "Waiting input", Object.values(data.inbox).map((item) => [item.origin ?? "user", item.input[0]?.text])),
    list("Checklist", data.checklist.map((check) => [check.status.replace("_", " "), check.title])),
    list("Subagents", work("agent")),
    list("Background tasks", work("process")),
    list("The user's commands", work("shell")),
    list("Granted", ledger.grants.map((rule) => ["allow", rule])),
    list("Limits", Object.entries(ledger.limits).map(([name, value]) => [name.replaceAll("_", " "), String(value)])),
    list("Features", Object.entries(data.features).map(([name, slice]) => [name, JSON.stringify(slice).slice(0, 300)])),
    fold("As JSON", "without the history and the lists of ids", () => json(data)),
  ];
}

function diffs(data) {
  const change = ([index, { event }]) => {
    const row = session.rows[index];
    const title = set(h("button", `#${row.seq} ${row.text}`, row.gone && h("em", "rewound")), { onclick: () => seek(index) });
    return h(row.gone ? ".change.gone" : ".change", title, diff(event.display.body));
  };
  return data.count ? [earlier(data, "diff"), data.last.map(change)] : [h("p.empty", "No file was edited up to this record.")];
}

function earlier(data, noun) {
  const hidden = data.count - data.last.length;
  const onclick = () => {
    [last, keepPlace] = [last * 4, true];
    inspect();
  };
  return hidden > 0 && set(h("button.earlier", `Show more of the ${count(hidden, `earlier ${noun}`)}`), { onclick });
}

function fold(title, note, body) {
  const details = h("details", h("summary", title, h("small", note)));
  const fill = () => details.children.length > 1 || details.append(h("", body()));
  if (opened.has(title)) set(details, { open: true }), fill();
  details.ontoggle = () => (details.open ? (opened.add(title), fill()) : opened.delete(title));
  return details;
}

function message({ role, content, origin, call_id, is_error }) {
  const kind = is_error ? "failed" : origin === "summary" ? "compaction" : { user: "turn", assistant: "step" }[role] ?? "tool";
  return h(`article.${kind}`, h("header", role, h("small", call_id ?? (origin !== role && origin))), content.map(part));
}

function part(part) {
  if (part.type === "text") return h("pre", part.text);
  if (part.type === "think") return h("pre.think", part.text);
  if (part.type === "tool_call") return h("pre.call", h("b", part.name), " ", part.arguments, h("small", part.id));
  if (part.type !== "media") return json(part);
  const src = `${sessionPath}/blobs/${encodeURIComponent(part.blob)}`;
  return set(h(part.mime.startsWith("video/") ? "video" : "img"), { src, alt: part.mime, controls: true });
}

function diff(text = "") {
  const kinds = { "+": ".added", "-": ".removed", "@": ".hunk" };
  const lines = text.replace(/\n$/, "").split("\n");
  const namesFile = (index) => lines[index]?.startsWith("--- ") && lines[index + 1]?.startsWith("+++ ");
  const line = (text, index) => h(namesFile(index) || namesFile(index - 1) ? ".hunk" : kinds[text[0]] ?? "", text || " ");
  return h("pre.diff", lines.map(line));
}

function json(value) {
  const pieces = JSON.stringify(value, null, 2).split(/(?<=^ *)("[^"\n]*")(?=: )/m);
  return h("pre.json", pieces.map((piece, index) => (index % 2 ? h("span", piece) : piece)));
}
