// The selected notes or pedal press, and whether rejected notes can be selected.

import { editor } from "page/editing/editor.js";
import { compareItems, isNote, sourceItems } from "page/editing/items.js";

/** @import { Item } from "page/editing/items.js" */

class Selection {
  /** @type {Item[]} Any number of notes in order, or one press. */
  items = [];
  /** The pitch last selected or clicked, at which a new note is added. */
  cursorPitch = 60;
  showsRejected = false;

  /** @returns {Item | undefined} The selected item, if there is exactly one. */
  get single() {
    return this.items.length === 1 ? this.items[0] : undefined;
  }

  /**
   * Selects the current versions of `items`.
   * @param {Item[]} items
   */
  set(items) {
    const current = items.flatMap((item) => {
      const rejected = this.showsRejected && isNote(item) ? sourceItems[item.id] : undefined;
      return editor.sequence.itemById.get(item.id) ?? rejected ?? [];
    });
    const notes = current.filter(isNote).sort(compareItems);
    this.items = notes.length ? notes : current.slice(0, 1);
    this.cursorPitch = notes[0]?.pitch ?? this.cursorPitch;
  }

  /** @param {Item} item */
  has(item) {
    return this.items.some(({ id }) => id === item.id);
  }

  /** @param {Item} item */
  toggle(item) {
    this.set(
      this.has(item) ? this.items.filter(({ id }) => id !== item.id) : [...this.items, item],
    );
  }

  /** @param {Item} item */
  isRejected(item) {
    return !editor.sequence.itemById.has(item.id);
  }

  toggleRejected() {
    this.showsRejected = !this.showsRejected;
    this.set(this.items);
  }
}

export const selection = new Selection();
editor.addEventListener("change", () => selection.set(selection.items));
