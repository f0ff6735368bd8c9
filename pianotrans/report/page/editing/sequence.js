// The notes and the pedal that result from a list of changes.

import { mergeChanges } from "page/editing/history.js";
import {
  compareItems,
  getEndSec,
  getSourceNote,
  isDoubtful,
  isNote,
  isPress,
  originalItems,
  sourceItems,
} from "page/editing/items.js";
import { bisect } from "page/numbers.js";

/** @import { Item, Note, Press } from "page/editing/items.js" */
/** @import { Change } from "page/editing/history.js" */

const ROUNDING_SEC = 1e-9; // The error of onset + duration, at a release on a pedal event.

/** Notes in order of onset, with a search by time range. */
export class NoteList {
  /** @param {Note[]} notes */
  constructor(notes) {
    this.all = notes;
    this.maxSoundingSec = notes.reduce((max, note) => Math.max(max, note.sounding_sec), 0);
  }

  /**
   * Returns the notes that sound at some time from `startSec` to `endSec`.
   * @param {number} startSec
   * @param {number} endSec
   */
  findSounding(startSec, endSec) {
    const notes = this.findOnsets(startSec - this.maxSoundingSec, endSec);
    return notes.filter((note) => note.onset_sec + note.sounding_sec >= startSec);
  }

  /**
   * Returns the notes with an onset in [startSec, endSec).
   * @param {number} startSec
   * @param {number} endSec
   */
  findOnsets(startSec, endSec) {
    /** @param {number} timeSec */
    const findIndex = (timeSec) => bisect(this.all, (note) => note.onset_sec >= timeSec);
    return this.all.slice(findIndex(startSec), findIndex(endSec));
  }
}

/** An immutable state of the performance. */
export class Sequence {
  /** @param {Change[]} changes */
  constructor(changes) {
    /** @type {Map<number, Item | null>} The items that differ from the original. Null is deleted. */
    this.edits = new Map();
    /** @type {Map<string, unknown>} The host's settings, which the same history undoes. */
    this.settings = new Map();
    for (const [key, value] of mergeChanges(changes)) {
      if (typeof key === "string") {
        if (value !== null) this.settings.set(key, value);
      } else if (!isEqual(value, originalItems[key])) {
        this.edits.set(key, /** @type {Item | null} */ (value));
      }
    }
    const items = originalItems.filter((item) => !this.edits.has(item.id));
    for (const item of this.edits.values()) if (item) items.push(item);
    this.pedal = items.filter(isPress).sort(compareItems);
    const notes = items.filter(isNote).sort(compareItems);
    this.notes = new NoteList(this.edits.size ? this.#resolveEnds(notes) : notes);
    this.doubtfulNotes = this.notes.all.filter(isDoubtful);
    /** @type {Map<number, Item>} */
    this.itemById = new Map();
    for (const item of [...this.notes.all, ...this.pedal]) this.itemById.set(item.id, item);
    const absentItems = sourceItems.filter((item) => !this.itemById.has(item.id));
    /** The rejected candidates, and the deleted notes. */
    this.rejectedNotes = new NoteList(absentItems.filter(isNote).sort(compareItems));
  }

  /**
   * Returns an item as it was last edited. Another strike of its key may end it earlier in `notes`.
   * @param {number} id
   * @returns {Item | null}
   */
  getStoredItem(id) {
    return this.edits.has(id) ? (this.edits.get(id) ?? null) : (originalItems[id] ?? null);
  }

  /**
   * @param {Sequence} target
   * @returns {Change}
   */
  computeChangeTo(target) {
    /** @type {Change} */
    const change = [];
    for (const id of new Set([...this.edits.keys(), ...target.edits.keys()])) {
      const item = target.getStoredItem(id);
      if (!isEqual(item, this.getStoredItem(id))) change.push([id, item]);
    }
    for (const name of new Set([...this.settings.keys(), ...target.settings.keys()])) {
      const value = target.settings.get(name) ?? null;
      if (!isEqual(value, this.settings.get(name))) change.push([name, value]);
    }
    return change;
  }

  get isPedalEdited() {
    return [...this.edits].some(([id, item]) => isPress(item ?? originalItems[id]));
  }

  /**
   * Returns the presses that overlap the time from `startSec` to `endSec`.
   * @param {number} startSec
   * @param {number} endSec
   */
  findPresses(startSec, endSec) {
    const first = bisect(this.pedal, (press) => press.up_sec > startSec);
    const stop = bisect(this.pedal, (press) => press.down_sec > endSec);
    return this.pedal.slice(first, stop);
  }

  /**
   * Updates the ends that the edits affect. Every other note keeps its exact values.
   * @param {Note[]} notes
   */
  #resolveEnds(notes) {
    const ends = computeEnds(notes, this.pedal, this.edits);
    return notes.map((note, index) => {
      const { releaseSec, soundEndSec } = ends[index];
      const source = getSourceNote(note);
      const isSoundUnchanged =
        source?.onset_sec === note.onset_sec && originalEnds[note.id]?.soundEndSec === soundEndSec;
      const isTruncated = releaseSec < getEndSec(note);
      const duration_sec = isTruncated ? releaseSec - note.onset_sec : note.duration_sec;
      const sounding_sec = isSoundUnchanged ? source.sounding_sec : soundEndSec - note.onset_sec;
      if (!isTruncated && sounding_sec === note.sounding_sec) return note;
      return { ...note, duration_sec, sounding_sec };
    });
  }
}

const originalEnds = computeEnds(
  originalItems.filter(isNote),
  originalItems.filter(isPress),
  new Map(),
);

/**
 * @param {unknown} first
 * @param {unknown} second
 */
export function isEqual(first, second) {
  return JSON.stringify(first ?? null) === JSON.stringify(second ?? null);
}

/**
 * Applies the rule of a MIDI reader: the pedal extends a note, and the next strike of its key ends
 * it. Two notes of one key may overlap only if neither is in `edits`.
 * @param {Note[]} notes In order of onset.
 * @param {Press[]} pedal
 * @param {Map<number, unknown>} edits
 */
function computeEnds(notes, pedal, edits) {
  /** @type {(Note | undefined)[]} */
  const nextByPitch = [];
  const reversedEnds = notes.toReversed().map((note) => {
    const next = nextByPitch[note.pitch];
    nextByPitch[note.pitch] = note;
    let releaseSec = getEndSec(note);
    if (next && (edits.has(note.id) || edits.has(next.id))) {
      if (next.onset_sec < releaseSec - ROUNDING_SEC) releaseSec = next.onset_sec;
    }
    const press = pedal[bisect(pedal, (x) => x.down_sec > releaseSec + ROUNDING_SEC) - 1];
    const sustainedSec = Math.min(press?.up_sec ?? 0, next?.onset_sec ?? Infinity);
    return { releaseSec, soundEndSec: Math.max(releaseSec, sustainedSec) };
  });
  return reversedEnds.reverse();
}
