// Which words differ between a removed line and the added one that takes its place.

const WORD = /[\p{L}\p{M}\p{N}_]+|\s+|./gsu;
const MOST_WORDS = 200; // of a line; a longer one gets no marks
const CANDIDATES = 4; // added lines that are tried for each removed one
const LEAST_ALIKE = 0.4; // below this share, marks would cover all and tell nothing

/** @typedef {[from: number, to: number]} Range */
/** @typedef {import("./diff.js").Line} Line */

/** @param {Line[]} lines @returns {Map<Line, Range[]>} */
export function changedWords(lines) {
  /** @type {Map<Line, Range[]>} */
  const found = new Map();
  for (const { removed, added } of replacements(lines)) {
    for (const old of removed) {
      const tries = added.slice(0, CANDIDATES).map((line) => ({ line, ...compare(old.text, line.text) }));
      const [best] = tries.sort((a, b) => b.alike - a.alike);
      if (!best || best.alike < LEAST_ALIKE) continue;
      found.set(old, best.before).set(best.line, best.after);
      added.splice(0, added.indexOf(best.line) + 1);
    }
  }
  return found;
}

/** Each run of removed lines, with the added ones that follow it. @param {Line[]} lines */
function replacements(lines) {
  /** @type {{ removed: Line[], added: Line[] }[]} */
  const runs = [{ removed: [], added: [] }];
  for (const line of lines) {
    if (line.kind === "same" || line.kind === "note") runs.push({ removed: [], added: [] });
    else runs[runs.length - 1][line.kind].push(line);
  }
  return runs;
}

/** By the longest sequence of words that both have. @param {string} old @param {string} fresh */
function compare(old, fresh) {
  const a = old.match(WORD) ?? [];
  const b = fresh.match(WORD) ?? [];
  if (Math.max(a.length, b.length) > MOST_WORDS) return { alike: 0, before: [], after: [] };
  const shared = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      shared[i][j] = a[i] === b[j] ? shared[i + 1][j + 1] + 1 : Math.max(shared[i + 1][j], shared[i][j + 1]);
    }
  }
  const [keptOfA, keptOfB] = [new Set(), new Set()];
  let letters = 0;
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) {
      letters += a[i].trim().length;
      keptOfA.add(i++);
      keptOfB.add(j++);
    } else if (shared[i + 1][j] >= shared[i][j + 1]) i++;
    else j++;
  }
  const alike = (2 * letters) / Math.max(1, (old + fresh).replace(/\s/g, "").length);
  return { alike, before: ranges(a, keptOfA), after: ranges(b, keptOfB) };
}

/** Changed words with only spaces between them are one range. @param {string[]} words @param {Set<number>} kept */
function ranges(words, kept) {
  /** @type {Range[]} */
  const found = [];
  let at = 0;
  let joins = false;
  words.forEach((word, number) => {
    if (kept.has(number)) {
      joins &&= word.trim() === "";
    } else {
      if (joins) found[found.length - 1][1] = at + word.length;
      else found.push([at, at + word.length]);
      joins = true;
    }
    at += word.length;
  });
  return found;
}
