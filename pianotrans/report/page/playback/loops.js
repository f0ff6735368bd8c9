// Ways to choose the loop: by bars, and at the playhead.

import { findBarIndex, getBarStartSec } from "page/bars.js";
import { data } from "page/data.js";
import { showNotice } from "page/notices.js";
import { findMinimum } from "page/numbers.js";
import { player } from "page/playback/player.js";
import { viewport } from "page/roll/viewport.js";

const DEFAULT_LOOP_SEC = 4;

/**
 * Loops the bar at `timeSec`, or a few seconds if there are no bars.
 * @param {number} timeSec
 */
export function loopBarAt(timeSec) {
  const index = findBarIndex(timeSec);
  if (data.bars.length) player.setLoop(getBarStartSec(index), getBarStartSec(index + 1));
  else player.setLoop(timeSec, timeSec + DEFAULT_LOOP_SEC);
}

/**
 * Loops bars by their printed numbers. Of repeated bars, the pass nearest to the playhead is taken.
 * @param {number} firstNumber
 * @param {number} lastNumber
 */
export function loopBarNumbers(firstNumber, lastNumber) {
  const { bars } = data;
  /** @type {[number, number][]} */
  const indexRanges = [];
  let firstIndex = -1;
  bars.forEach(({ number }, index) => {
    if (number === firstNumber) firstIndex = index;
    if (number === lastNumber && firstIndex >= 0) {
      indexRanges.push([firstIndex, index]);
      firstIndex = -1;
    }
  });
  const currentIndex = findBarIndex(player.timeSec);
  const range = findMinimum(indexRanges, ([first, last]) =>
    Math.max(first - currentIndex, currentIndex - last),
  );
  if (!range)
    return showNotice(`This performance does not go from bar ${firstNumber} to bar ${lastNumber}`);
  const [startSec, endSec] = [getBarStartSec(range[0]), getBarStartSec(range[1] + 1)];
  player.setLoop(startSec, endSec);
  viewport.revealRange(startSec, endSec);
}

/** @param {number} timeSec If there is no loop yet, its bar becomes the loop. */
export function toggleLoop(timeSec) {
  if (player.loop) player.setLooping(!player.isLooping);
  else loopBarAt(timeSec);
}

export function startLoopAtPlayhead() {
  const { loop, timeSec } = player;
  player.setLoop(timeSec, loop && loop.endSec > timeSec ? loop.endSec : data.endSec);
}

export function endLoopAtPlayhead() {
  const { loop, timeSec } = player;
  player.setLoop(loop && loop.startSec < timeSec ? loop.startSec : data.startSec, timeSec);
}
