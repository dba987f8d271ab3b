// Small sums, and figures in more detail than the other views need.

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/**
 * The index of the last of the sorted `items` whose key is at most `value`, or -1.
 * @template Item
 * @param {Item[]} items
 * @param {number} value
 * @param {(item: Item) => number} key
 */
export function lastUpTo(items, value, key) {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (key(items[middle]) <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** @param {number | null | undefined} cost */
export function price(cost) {
  return typeof cost === "number" ? `$${cost.toFixed(cost < 1 ? 4 : 2)}` : "price unknown";
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  if (milliseconds < 1000) return `${milliseconds} ms`;
  if (milliseconds < 60_000) return `${(milliseconds / 1000).toFixed(1)} s`;
  const seconds = Math.floor(milliseconds / 1000);
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}
