// The undo history as plain data, and functions that return an updated copy of it.

/**
 * @import { Item } from "page/editing/items.js"
 *
 * @typedef {[id: number, replacement: Item | null] | [name: string, value: unknown]} Entry
 *   It replaces an item, or one of the host's settings. Null deletes either.
 * @typedef {Entry[]} Change
 *
 * @typedef {object} History
 * @property {Change[]} changes
 * @property {number} position The number of `changes` in effect. The others have been undone.
 */

// Beyond either limit the oldest changes are merged, so that the stored size is bounded.
const MAX_CHANGE_COUNT = 200;
const MAX_ENTRY_COUNT = 5000; // In all changes but the first and the last.

/** @type {History} */
export const EMPTY_HISTORY = { changes: [], position: 0 };

/**
 * Returns one change with the effect of `changes`.
 * @param {Change[]} changes
 */
export function mergeChanges(changes) {
  const entries = /** @type {[number | string, unknown][]} */ (changes.flat());
  return /** @type {Change} */ ([...new Map(entries)]);
}

/** @param {History} history */
export function getActiveChanges({ changes, position }) {
  return changes.slice(0, position);
}

/**
 * @param {History} history
 * @param {Change} change
 * @param {boolean} [extendsLast] The last change and this one are undone together.
 * @returns {History}
 */
export function appendChange(history, change, extendsLast = false) {
  const changes = getActiveChanges(history);
  changes.push(extendsLast ? mergeChanges([changes.pop() ?? [], change]) : change);
  while (
    changes.length > MAX_CHANGE_COUNT ||
    changes.slice(1, -1).flat().length > MAX_ENTRY_COUNT
  ) {
    changes.splice(0, 2, mergeChanges(changes.slice(0, 2)));
  }
  return { changes, position: changes.length };
}
