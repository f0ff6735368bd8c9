// Conversion between times and indices into `data.bars`.

import { data } from "page/data.js";
import { bisect } from "page/numbers.js";

// A bar line is at the mean onset of its chord. A bar's range starts earlier, so that it holds the
// whole attack of its first chord, even a spread one, and none of the next bar's.
const BAR_LEAD_SEC = 0.06;
const ATTACK_LEAD_SEC = 0.02;

/** @param {import("page/data.js").Bar} bar */
const getRangeStartSec = (bar) =>
  Math.min(bar.startSec - BAR_LEAD_SEC, bar.attackSec - ATTACK_LEAD_SEC);

/**
 * Returns the start of a bar's range. Past the last bar, this is the end of the piece.
 * @param {number} index
 */
export function getBarStartSec(index) {
  if (index >= data.bars.length) return data.endSec;
  return Math.max(getRangeStartSec(data.bars[index]), data.startSec);
}

/**
 * Returns the index of the bar whose range holds `timeSec`, or 0 before the first bar.
 * @param {number} timeSec
 */
export function findBarIndex(timeSec) {
  return Math.max(bisect(data.bars, (bar) => getRangeStartSec(bar) > timeSec + 1e-6) - 1, 0);
}
