// Text for times, counts and fractions.

/**
 * Returns text such as `1:05.3`.
 * @param {number} timeSec
 */
export function formatTime(timeSec, digitCount = 0) {
  const rounded = Number(timeSec.toFixed(digitCount));
  const seconds = (rounded % 60).toFixed(digitCount).padStart(digitCount ? digitCount + 3 : 2, "0");
  return `${Math.floor(rounded / 60)}:${seconds}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatCount(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} fraction */
export function formatPercent(fraction) {
  return `${Math.round(100 * fraction)}%`;
}
