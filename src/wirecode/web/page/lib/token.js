// The token, which comes in the address and then lives in this origin's storage.

import { recall, remember } from "./storage.js";

const IN_ADDRESS = /[#?&]token=([\w-]+)/;

export function token() {
  return recall("token", "");
}

export function takeToken() {
  const given = location.hash.match(IN_ADDRESS);
  if (!given) return;
  remember("token", given[1]);
  history.replaceState(null, "", location.pathname + location.hash.replace(IN_ADDRESS, ""));
}

/** A browser does not say why a socket was refused, so this asks whether it was the token. */
export async function leaveIfRefused() {
  const headers = { Authorization: `Bearer ${token()}` };
  const answer = await fetch("enter", { method: "POST", headers }).catch(() => null);
  if (answer?.status === 401) location.replace(`enter${location.hash}`);
}
