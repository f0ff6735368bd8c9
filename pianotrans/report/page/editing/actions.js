// The user's edits. Each commits one change, and leaves its result selected.

import { HIGHEST_PITCH, LOWEST_PITCH } from "page/data.js";
import { editor } from "page/editing/editor.js";
import { generateId, getVelocity, isNote, isPress } from "page/editing/items.js";
import { isEqual } from "page/editing/sequence.js";
import {
  findDuplicateStrike,
  getTimeLimits,
  MIN_DURATION_SEC,
  shiftEnd,
} from "page/editing/transforms.js";
import { formatCount } from "page/formats.js";
import { getItemName } from "page/labels.js";
import { showNotice } from "page/notices.js";
import { clamp, findMinimum } from "page/numbers.js";
import { player } from "page/playback/player.js";
import { selection } from "page/selection.js";

/** @import { Item, Note } from "page/editing/items.js" */
/** @import { Transform } from "page/editing/transforms.js" */

const NEW_NOTE_SEC = 0.25;
const NEW_PRESS_SEC = 1;
const PEDAL_LIFT_SEC = 0.1;
const SNAP_RADIUS_SEC = 0.03;
const NEIGHBOR_RADIUS_SEC = 1;
const MAX_STEP_COUNT = 8;

/**
 * Adds or replaces `items`. An edited note is no longer doubtful.
 * @param {Item[]} items
 */
export function commitItems(items) {
  const duplicate = findDuplicateStrike(items);
  if (duplicate) return showNotice(`${getItemName(duplicate)} is already struck at this time`);
  const { itemById } = editor.sequence;
  const changed = items.filter((item) => !isEqual(item, itemById.get(item.id)));
  if (changed.length) editor.commit(changed.map((x) => [x.id, isNote(x) ? toStoredNote(x) : x]));
  selection.set(items);
  if (changed.length === 1) player.audition(changed[0]);
}

/**
 * A note that a later strike cuts short keeps its stored length, unless the edit sets another.
 * @param {Note} note An edited copy of a note of the sequence.
 * @returns {Note}
 */
function toStoredNote(note) {
  const { sequence } = editor;
  const shown = /** @type {Note | undefined} */ (sequence.itemById.get(note.id));
  const stored = /** @type {Note} */ (sequence.getStoredItem(note.id));
  const { duration_sec } = shown?.duration_sec === note.duration_sec ? stored : note;
  return { ...note, duration_sec, confidence: 1 };
}

/**
 * Applies `transform` to the selection.
 * @param {Transform} transform
 * @param {number} step
 * @param {boolean} skipsStrikes A single note takes further steps, to pass a strike of its key.
 */
export function stepSelection(transform, step, skipsStrikes) {
  const maxStepCount = skipsStrikes && selection.single ? MAX_STEP_COUNT : 1;
  for (let stepCount = 1; stepCount <= maxStepCount; stepCount++) {
    const items = transform(selection.items, stepCount * step);
    if (!findDuplicateStrike(items) || stepCount === maxStepCount) return commitItems(items);
  }
}

/** Accepts the selected rejected notes, and confirms the doubtful ones. */
export function confirmSelection() {
  commitItems(selection.items.filter(isNote).map((note) => ({ ...note, confidence: 1 })));
}

export function deleteSelection() {
  const items = selection.items.filter((item) => !selection.isRejected(item));
  editor.commit(items.map((item) => [item.id, null]));
  selection.set([]);
  showNotice(
    `Deleted ${items.length > 1 ? formatCount(items.length, "note") : getItemName(items[0])}`,
  );
}

/**
 * Undoes a change if `direction` is -1, or redoes one if it is 1, and selects its items.
 * @param {number} direction
 */
export function stepHistory(direction) {
  const change = editor.stepHistory(direction);
  const items = change.flatMap(([id]) => editor.sequence.itemById.get(Number(id)) ?? []);
  selection.set(items);
  showNotice(direction < 0 ? "Undone" : "Redone");
}

/**
 * Adds a note on the free key nearest to `pitch`, as loud and as long as its nearest neighbor.
 * @param {number} timeSec It snaps to the onset of a chord.
 * @param {number} pitch
 */
export function addNote(timeSec, pitch) {
  const neighbors = editor.sequence.notes.findOnsets(
    timeSec - NEIGHBOR_RADIUS_SEC,
    timeSec + NEIGHBOR_RADIUS_SEC,
  );
  const neighbor = findMinimum(neighbors, (note) => Math.abs(note.onset_sec - timeSec));
  const isInChord = neighbor && Math.abs(neighbor.onset_sec - timeSec) < SNAP_RADIUS_SEC;
  /** @type {Note} */
  const template = {
    id: generateId(),
    onset_sec: isInChord ? neighbor.onset_sec : timeSec,
    duration_sec: MIN_DURATION_SEC,
    sounding_sec: MIN_DURATION_SEC,
    pitch,
    velocity: getVelocity(neighbor),
    confidence: 1,
  };
  const alternatives = [0, 1, -1, 2, -2, 3, -3].map((offset) => ({
    ...template,
    pitch: clamp(pitch + offset, LOWEST_PITCH, HIGHEST_PITCH),
  }));
  const note = alternatives.find((x) => !findDuplicateStrike([x])) ?? template;
  const durationSec = isInChord ? neighbor.duration_sec : NEW_NOTE_SEC;
  commitItems([shiftEnd(note, durationSec - MIN_DURATION_SEC)]);
}

/**
 * Selects the pedal press at `timeSec`, or adds one there.
 * @param {number} timeSec
 */
export function selectOrAddPress(timeSec) {
  const presses = editor.sequence.findPresses(timeSec, timeSec);
  if (presses.length) return selection.set(presses);
  const press = { id: generateId(), down_sec: timeSec, up_sec: timeSec };
  const up_sec = Math.min(timeSec + NEW_PRESS_SEC, getTimeLimits(press)[1]);
  if (up_sec - timeSec < MIN_DURATION_SEC) showNotice("There is no room for a pedal press here");
  else commitItems([{ ...press, up_sec }]);
}

/**
 * Lifts the pedal at `timeSec`, and presses it again at once.
 * @param {number} timeSec
 */
export function splitPress(timeSec) {
  const press = selection.items.find(isPress);
  const down_sec = timeSec + PEDAL_LIFT_SEC;
  if (!press || Math.min(timeSec - press.down_sec, press.up_sec - down_sec) < MIN_DURATION_SEC) {
    return showNotice("Move the playhead into the selected pedal press first");
  }
  const second = { id: generateId(), down_sec, up_sec: press.up_sec };
  commitItems([{ ...press, up_sec: timeSec }, second]);
  selection.set([second]);
}
