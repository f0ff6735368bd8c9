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
 * Returns the first and the last index into `data.bars` of each pass through a range of bars.
 * @param {number} firstNumber
 * @param {number} lastNumber
 */
export function listPasses(firstNumber, lastNumber) {
  /** @type {[number, number][]} */
  const passes = [];
  let firstIndex = -1;
  data.bars.forEach(({ number }, index) => {
    if (number === firstNumber) firstIndex = index;
    if (number === lastNumber && firstIndex >= 0) {
      passes.push([firstIndex, index]);
      firstIndex = -1;
    }
  });
  return passes;
}

/**
 * Loops bars by their printed numbers. Of repeated bars, the pass nearest to the playhead is taken.
 * @param {number} firstNumber
 * @param {number} lastNumber
 */
export function loopBarNumbers(firstNumber, lastNumber) {
  const currentIndex = findBarIndex(player.timeSec);
  const pass = findMinimum(listPasses(firstNumber, lastNumber), ([first, last]) =>
    Math.max(first - currentIndex, currentIndex - last),
  );
  if (pass) loopBarIndices(...pass);
  else showNotice(`This performance does not go from bar ${firstNumber} to bar ${lastNumber}`);
}

/**
 * @param {number} firstIndex
 * @param {number} lastIndex
 */
export function loopBarIndices(firstIndex, lastIndex) {
  const [startSec, endSec] = [getBarStartSec(firstIndex), getBarStartSec(lastIndex + 1)];
  player.setLoop(startSec, endSec);
  viewport.reveal(startSec);
  viewport.revealRange(startSec, endSec);
}

/** @param {number} timeSec Its bar becomes the loop, unless the last loop holds it. */
export function toggleLoop(timeSec) {
  const { loop, isLooping } = player;
  const isInLoop = loop && timeSec >= loop.startSec && timeSec <= loop.endSec;
  if (isLooping || isInLoop) player.setLooping(!isLooping);
  else loopBarAt(timeSec);
}

export function startLoopAtPlayhead() {
  const { activeLoop: loop, timeSec } = player;
  player.setLoop(timeSec, loop && loop.endSec > timeSec ? loop.endSec : data.endSec);
}

export function endLoopAtPlayhead() {
  const { activeLoop: loop, timeSec } = player;
  player.setLoop(loop && loop.startSec < timeSec ? loop.startSec : data.startSec, timeSec);
}
