// The session list, the record list, the controls, and following the log.

import { inspect } from "./inspector.js";
import { $, address, ask, clamp, coalesced, count, duration, get, h, lastUpTo, seek, session, set } from "./page.js";
import { draw, extend, showCursor } from "./timeline.js";

const LINE = 26, POLL_MS = 400;
const KINDS = { // the colour of a record, by the first word of its type
  turn: "turn", step: "step", usage: "step", tool: "tool", agent: "task", task: "task", work: "task", shell: "task",
  full_compaction: "compaction", approval: "wait", question: "wait", rewind: "failed",
};
const { rows, spans } = session;
let matches = null; // the indexes that the search found; null without a search
let searched = { text: "", upTo: 0 };
let following = !address.has("at"), playing = 0, remembering = 0;

addEventListener("unhandledrejection", ({ reason }) => ($("#problem").textContent = reason.message));

// ---- Sessions

async function listSessions() {
  const all = await get("sessions");
  if (!session.id && all.length) return location.replace(`?session=${encodeURIComponent(all[0].id)}`);
  if (!session.id) $("main").append(h("p.empty", "No sessions yet. Run wirecode in a project, then reload."));
  const link = (info) => {
    const when = new Date(info.updatedAt).toLocaleDateString(undefined, { month: "short", day: "numeric" });
    const health = info.pending ? "unfinished" : info.lastTurnReason === "failed" ? "failed" : "";
    const about = h("small", `${info.workDir.split("/").pop()} · ${count(info.turns, "turn")} · ${when}`);
    const element = h("a", h("b", info.title), about, health && h("em", health));
    const title = `${info.id} in ${info.workDir}`, ariaCurrent = info.id === session.id;
    return set(element, { href: `?session=${encodeURIComponent(info.id)}`, title, ariaCurrent });
  };
  const links = all.map(link);
  $("#filter").oninput = () => {
    const text = $("#filter").value.toLowerCase();
    const found = links.filter((link) => `${link.textContent} ${link.title}`.toLowerCase().includes(text));
    $("#sessions").replaceChildren(h("", found));
  };
  $("#filter").oninput();
  $("nav [aria-current=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

// ---- Following the log

async function follow() {
  const known = rows.length, news = await ask("news", { at: known });
  $("#problem").textContent = news.damage.join("\n");
  if (news.rows.length) take(news, known);
  setTimeout(follow, POLL_MS);
}

function take(news, known) {
  for (const row of news.rows) rows.push(row);
  for (const span of news.spans) spans[span.id] = span;
  const undone = new Set(news.undone), turns = spans.filter((span) => span.kind === "turn" && span.agent === "main");
  for (const { start, end = rows.length - 1 } of turns) {
    for (let index = start; index <= end; index++) rows[index].gone = undone.has(rows[start].seq);
  }
  for (const { kind, agent, start, end = rows.length - 1 } of spans) { // a subagent can outlast the turn that began it
    if (kind !== "turn" || agent === "main") continue;
    for (let index = start; index <= end; index++) if (rows[index].agent === agent) rows[index].gone = undone.has(rows[start].seq);
  }
  for (const { agent } of news.rows) {
    if (![...$("#agent").options].some((option) => option.value === agent)) $("#agent").add(new Option(news.agents[agent] ?? agent, agent));
  }
  session.agents = news.agents;
  document.title = $("#title").textContent = news.title || "Untitled session";
  const steps = spans.filter((span) => span.kind === "step").length;
  $("#about").textContent = [news.folder, count(turns.length, "turn"), count(steps, "step"), duration(rows.at(-1).time - rows[0].time)].join(" · ");
  $("#scrub").max = rows.length - 1;
  extend(known);
  search();
  if (following) go(rows.length - 1, true);
  else if (!known) go(lastUpTo(rows, Number(address.get("at")), (row) => row.seq));
}

// ---- Moving through time

const shellWord = (text) => (/^[\w.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function go(index, follow = false) {
  if (!rows.length) return;
  session.at = $("#scrub").value = clamp(index, 0, rows.length - 1);
  $("#live").ariaPressed = following = follow;
  const { seq, time } = rows[session.at];
  $("#position").value = `#${seq} · ${duration(time - rows[0].time)}`;
  $("#fork").textContent = `wirecode session fork ${shellWord(session.id)} --at ${seq}`;
  $("#fork").className = "";
  showCursor();
  showRecords(true);
  inspect();
  clearTimeout(remembering); // browsers limit how often the address may change
  const search = new URLSearchParams(follow ? { session: session.id } : { session: session.id, at: seq });
  remembering = setTimeout(() => history.replaceState(null, "", `?${search}`), 300);
}

/** One record on or back; during a search, one match. */
function step(by) {
  if (!matches) return seek(session.at + by);
  const before = lastUpTo(matches, session.at - (by < 0), (index) => index);
  seek(matches[before + (by > 0)] ?? session.at);
}

function play(on) {
  clearTimeout(playing);
  playing = 0;
  $("#play").ariaPressed = on;
  if (on) tick(session.at === rows.length - 1 ? 0 : session.at + 1);
}

function tick(index) {
  go(index, index >= rows.length - 1);
  if (following) return play(false);
  const wait = clamp(rows[index + 1].time - rows[index].time, 120, 1500) / $("#speed").value;
  playing = setTimeout(() => tick(index + Math.ceil(16 / wait)), Math.max(wait, 16));
}

addEventListener("seek", ({ detail }) => (play(false), go(detail)));
$("#scrub").oninput = () => seek($("#scrub").valueAsNumber);
$("#back").onclick = () => step(-1);
$("#forward").onclick = () => step(1);
$("#play").onclick = () => play(!playing);
$("#live").onclick = () => (play(false), go(rows.length - 1, !following));
$("#fork").onclick = () => navigator.clipboard.writeText($("#fork").textContent).then(() => ($("#fork").className = "copied"));

const KEYS = {
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  Home: () => seek(0),
  End: () => (play(false), go(rows.length - 1, true)),
  " ": () => play(!playing),
  "/": () => $("#search").focus(),
};
addEventListener("keydown", (event) => {
  if (event.target.id === "search" && event.key === "Enter") step(event.shiftKey ? -1 : 1);
  const owners = event.key === " " ? "[type=search], select, button, summary" : "[type=search], select";
  const taken = event.altKey || event.ctrlKey || event.metaKey || event.target.matches(owners);
  if (taken || !KEYS[event.key]) return;
  event.preventDefault();
  KEYS[event.key]();
});

// ---- Records

const search = coalesced(async () => {
  const text = $("#search").value, upTo = rows.length, same = text === searched.text;
  const found = text ? await ask("search", { text, at: same ? searched.upTo : 0 }) : null;
  matches = found && (same ? matches : []).concat(found.filter((index) => index < upTo));
  searched = { text, upTo };
  showRecords(!same || following);
});
$("#search").oninput = search;

/** Only the lines in view exist. */
function showRecords(reveal) {
  const list = $("#records"), sheet = list.firstChild, total = (matches ?? rows).length;
  sheet.style.height = `${total * LINE}px`;
  const top = (matches ? lastUpTo(matches, session.at, (index) => index) : session.at) * LINE;
  const outside = top < list.scrollTop || top + LINE > list.scrollTop + list.clientHeight;
  if (reveal && outside) list.scrollTop = top - Math.floor(list.clientHeight / LINE / 2) * LINE;
  const first = Math.floor(list.scrollTop / LINE), lines = [];
  for (let place = first; place < Math.min(first + list.clientHeight / LINE + 1, total); place++) {
    lines.push(line(matches ? matches[place] : place));
  }
  sheet.style.paddingTop = `${first * LINE}px`;
  sheet.replaceChildren(...lines);
  $("#count").value = (matches ? `${total} of ` : "") + count(rows.length, "record");
}

function line(index) {
  const { seq, type, agent, text, failed, gone } = rows[index];
  const kind = failed ? "failed" : type === "context.append_message" ? "step" : KINDS[type.split(".")[0]] ?? "plain";
  const parts = [h("small", String(seq)), h(`code.${kind}`, type), agent !== "main" && h("em", agent), h("span", text)];
  return set(h(gone ? ".line.gone" : ".line", parts), { ariaCurrent: index === session.at, onpointerdown: () => seek(index) });
}

$("#records").onscroll = () => showRecords(false);
new ResizeObserver(() => showRecords(false)).observe($("#records"));

const root = document.documentElement;
root.style.colorScheme = localStorage.theme ?? "";
$("#theme").onclick = () => {
  const dark = localStorage.theme ? localStorage.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.style.colorScheme = localStorage.theme = dark ? "light" : "dark";
  draw();
};

if (session.id) follow();
listSessions();
