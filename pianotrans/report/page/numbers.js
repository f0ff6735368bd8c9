// Clamping, binary search and axis ticks.

const TIME_STEPS_SEC = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600];

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/**
 * Returns the index of the first item that satisfies `predicate`, or `items.length`.
 * @template T
 * @param {readonly T[]} items Ordered so that `predicate` is false, and then true.
 * @param {(item: T) => boolean} predicate
 */
export function bisect(items, predicate) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (predicate(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * Returns the first item with the least finite cost.
 * @template T
 * @param {Iterable<T>} items
 * @param {(item: T) => number} computeCost
 */
export function findMinimum(items, computeCost) {
  let best;
  let bestCost = Infinity;
  for (const item of items) {
    const cost = computeCost(item);
    if (cost < bestCost) [best, bestCost] = [item, cost];
  }
  return best;
}

/**
 * Returns the least of `steps`, or else of 1, 2 and 5 times a power of ten, that reaches `minStep`.
 * @param {number} minStep
 * @param {number[]} [steps]
 */
export function roundStep(minStep, steps = []) {
  const power = 10 ** Math.floor(Math.log10(minStep));
  const decimalSteps = [power, 2 * power, 5 * power];
  return [...steps, ...decimalSteps].find((step) => step >= minStep) ?? 10 * power;
}

/**
 * Returns about `maxCount` or fewer round values from `low` to `high`.
 * @param {number} low
 * @param {number} high
 * @param {number} maxCount
 * @param {number[]} [steps]
 */
export function computeTicks(low, high, maxCount, steps) {
  const step = roundStep((high - low) / maxCount, steps);
  const ticks = [];
  for (let index = Math.ceil(low / step); index * step <= high; index++) {
    ticks.push(Number((index * step).toPrecision(10)));
  }
  return ticks;
}

/**
 * @param {number} startSec
 * @param {number} endSec
 * @param {number} maxCount
 */
export function computeTimeTicks(startSec, endSec, maxCount) {
  return computeTicks(startSec, endSec, maxCount, TIME_STEPS_SEC);
}
