// Conversion between times and indices into `data.bars`.

import { data } from "page/data.js";
import { bisect } from "page/numbers.js";

// A bar line is at the mean onset of its chord. A bar's range starts this much earlier, so that it
// holds the whole attack of its first chord, and none of the next bar's.
const BAR_LEAD_SEC = 0.06;

/**
 * Returns the start of a bar's range. Past the last bar, this is the end of the piece.
 * @param {number} index
 */
export function getBarStartSec(index) {
  if (index >= data.bars.length) return data.endSec;
  return Math.max(data.bars[index].startSec - BAR_LEAD_SEC, data.startSec);
}

/**
 * Returns the index of the bar whose range holds `timeSec`, or 0 before the first bar.
 * @param {number} timeSec
 */
export function findBarIndex(timeSec) {
  return Math.max(bisect(data.bars, (bar) => bar.startSec - BAR_LEAD_SEC > timeSec + 1e-6) - 1, 0);
}
