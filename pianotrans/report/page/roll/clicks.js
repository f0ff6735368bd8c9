// What a click or a tap on the roll does.

import { addNote, selectOrAddPress } from "page/editing/actions.js";
import { isPress } from "page/editing/items.js";
import { selectItem } from "page/navigation.js";
import { loopBarAt } from "page/playback/loops.js";
import { player } from "page/playback/player.js";
import { findItem, getRegion } from "page/roll/geometry.js";
import { viewport } from "page/roll/viewport.js";
import { selection } from "page/selection.js";

/** @import { Pointer } from "page/roll/geometry.js" */

/** @param {Pointer} pointer */
const getPitch = ({ y }) => Math.floor(viewport.yToPitch(y));

/**
 * @param {Pointer} pointer
 * @param {boolean} isShiftDown
 */
export function handleClick(pointer, isShiftDown) {
  const [region, item] = [getRegion(pointer), findItem(pointer)];
  if (item && isShiftDown) return selection.toggle(item);
  // A click on the selected press moves the playhead into it, for a change of pedal.
  if (item && !(isPress(item) && selection.has(item))) return selectItem(item);
  if (region === "keyboard") return player.audition({ pitch: getPitch(pointer), velocity: 0 });
  if (region !== "ruler" && !item) selection.set([]);
  if (region === "notes") selection.cursorPitch = getPitch(pointer);
  player.seek(viewport.xToTime(pointer.x));
}

/**
 * A double tap adds nothing, since its user may mean to zoom.
 * @param {Pointer} pointer
 */
export function handleDoubleClick(pointer) {
  const [region, timeSec] = [getRegion(pointer), viewport.xToTime(pointer.x)];
  if (region === "ruler") loopBarAt(timeSec);
  else if (pointer.isTouch || findItem(pointer, 1)) return;
  else if (region === "notes") addNote(timeSec, getPitch(pointer));
  else if (region === "pedal") selectOrAddPress(timeSec);
}
