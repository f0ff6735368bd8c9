// Moving the selection, the playhead and the view together.

import { findBarIndex, getBarStartSec } from "page/bars.js";
import { data } from "page/data.js";
import { editor } from "page/editing/editor.js";
import { compareItems, getStartSec, isNote, isPress } from "page/editing/items.js";
import { showNotice } from "page/notices.js";
import { bisect, clamp } from "page/numbers.js";
import { player } from "page/playback/player.js";
import { viewport } from "page/roll/viewport.js";
import { selection } from "page/selection.js";

/** @import { Item } from "page/editing/items.js" */
/** @typedef {{timeSec: number, rank: number}} Position `rank` orders equal times. */

const LEAD_IN_SEC = 1;

/** Returns the times of the selection, or else of the mistake that was last visited. */
function listFocusTimes() {
  const mistake = mistakeStepper.current;
  const isFocused = selection.items.every(({ id }) => id === mistake?.noteId);
  return mistake && isFocused
    ? [mistake.timeSec, mistake.endSec]
    : selection.items.map(getStartSec);
}

/** Returns the time that the user is looking at: the selection or the playhead, if in view. */
export function getFocusSec() {
  const times = [...(player.isPlaying ? [] : listFocusTimes().slice(0, 1)), player.timeSec];
  return times.find((timeSec) => viewport.containsTime(timeSec)) ?? viewport.centerSec;
}

/** @param {number} timeSec */
export function seekAndReveal(timeSec) {
  player.seek(timeSec);
  viewport.reveal(player.timeSec);
}

/** @param {number} direction -1 or 1. */
export function seekBar(direction) {
  const index = findBarIndex(player.timeSec - (direction < 0 ? 0.3 : 0)) + Math.max(direction, 0);
  seekAndReveal(getBarStartSec(index));
}

/**
 * Selects and sounds `item`. A paused playhead moves to it, unless that would leave the loop.
 * @param {Item} item
 */
export function selectItem(item) {
  selection.set([item]);
  if (!player.isPlaying && player.isInRange(getStartSec(item))) player.seek(getStartSec(item));
  player.audition(item);
}

export function revealSelection() {
  const [item] = selection.items;
  if (item) viewport.reveal(getStartSec(item), isNote(item) ? item.pitch : undefined);
}

/**
 * Selects the next or the previous note or press: from the selection, or else from the playhead.
 * @param {number} direction -1 or 1.
 */
export function selectAdjacentItem(direction) {
  const { notes, rejectedNotes, pedal } = editor.sequence;
  const current = selection.items.at(direction < 0 ? 0 : -1);
  /** @type {Item[]} */
  let items = current && isPress(current) ? pedal : notes.all;
  if (items === notes.all && selection.showsRejected) {
    items = [...items, ...rejectedNotes.all].sort(compareItems);
  }
  const index = current
    ? items.findIndex(({ id }) => id === current.id) + direction
    : bisect(items, (item) => getStartSec(item) >= player.timeSec) + Math.min(direction, 0);
  selectItem(items[clamp(index, 0, items.length - 1)]);
  revealSelection();
}

/** Selects the notes in the loop, or else those in view. */
export function selectPassage() {
  const { startSec, endSec } = player.activeLoop ?? viewport;
  selection.set(editor.sequence.notes.findOnsets(startSec, endSec));
}

/** Plays the selection or the current mistake, or else the playhead's surroundings, once. */
export function playSelection() {
  const times = listFocusTimes();
  const [firstSec, lastSec] = [times[0] ?? player.timeSec, times.at(-1) ?? player.timeSec];
  player.playExcerpt(firstSec - LEAD_IN_SEC, lastSec + LEAD_IN_SEC);
}

/**
 * Steps through a list of entries, and leaves the playhead just before each. It continues from the
 * entry last visited, however far playback has run, or after a seek from the playhead.
 * @template T
 */
class Stepper {
  /** @type {Position | null} The entry last visited. It may since have left the list. */
  #cursor = null;
  #listEntries;
  #getPosition;
  #selectEntry;

  /**
   * @param {() => T[]} listEntries In order of position.
   * @param {(entry: T) => Position} getPosition
   * @param {(entry: T) => number | undefined} selectEntry It returns the pitch to reveal.
   */
  constructor(listEntries, getPosition, selectEntry) {
    this.#listEntries = listEntries;
    this.#getPosition = getPosition;
    this.#selectEntry = selectEntry;
    player.addEventListener("seek", () => {
      this.#cursor = null;
    });
  }

  get count() {
    return this.#listEntries().length;
  }

  /** The index of the entry last visited, or -1. */
  get index() {
    const cursor = this.#cursor;
    if (!cursor) return -1;
    const index = this.#findIndex(cursor);
    const entry = this.#listEntries()[index];
    return entry && comparePositions(this.#getPosition(entry), cursor) === 0 ? index : -1;
  }

  /** @returns {T | undefined} The entry last visited. */
  get current() {
    return this.#listEntries()[this.index];
  }

  /** @param {number} direction -1 or 1. */
  step(direction) {
    const { timeSec } = player;
    const cursor = this.#cursor;
    const origin = cursor
      ? { ...cursor, rank: cursor.rank + direction / 2 }
      : { timeSec, rank: -1 };
    const index = this.#findIndex(origin) + Math.min(direction, 0);
    if (index < 0) showNotice("Continued from the end");
    if (index >= this.count) showNotice("Continued from the start");
    this.visit((index + this.count) % this.count);
  }

  /** @param {number} index */
  visit(index) {
    const entry = this.#listEntries()[index];
    const position = this.#getPosition(entry);
    const loopStartSec =
      player.isLooping && player.isInRange(position.timeSec) && player.loop?.startSec;
    player.seek(Math.max(position.timeSec - LEAD_IN_SEC, loopStartSec || 0));
    viewport.reveal(position.timeSec, this.#selectEntry(entry));
    this.#cursor = position;
  }

  /**
   * Returns the index of the first entry at or after `position`.
   * @param {Position} position
   */
  #findIndex(position) {
    return bisect(
      this.#listEntries(),
      (x) => comparePositions(this.#getPosition(x), position) >= 0,
    );
  }
}

/**
 * @param {Position} first
 * @param {Position} second
 */
function comparePositions(first, second) {
  return first.timeSec - second.timeSec || first.rank - second.rank;
}

export const doubtfulStepper = new Stepper(
  () => editor.sequence.doubtfulNotes,
  (note) => ({ timeSec: note.onset_sec, rank: note.pitch }),
  (note) => {
    selection.set([note]);
    return note.pitch;
  },
);

export const mistakeStepper = new Stepper(
  () => data.mistakes,
  (mistake) => ({ timeSec: mistake.timeSec, rank: data.mistakes.indexOf(mistake) }),
  ({ noteId, scorePitch }) => {
    const note = noteId === null ? undefined : editor.sequence.itemById.get(noteId);
    selection.set(note ? [note] : []);
    if (!note && scorePitch !== null) selection.cursorPitch = scorePitch;
    return note || scorePitch !== null ? selection.cursorPitch : undefined;
  },
);
