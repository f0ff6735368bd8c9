// Saving the current sequence as a download, and opening such a file again.

import { data, decompress } from "page/data.js";
import { editor } from "page/editing/editor.js";
import { generateId, getEndSec, getStartSec, isNote, sourceItems } from "page/editing/items.js";
import { Sequence } from "page/editing/sequence.js";
import { formatCount } from "page/formats.js";
import { decodeAttachment } from "page/host/content.js";
import { showNotice } from "page/notices.js";
import { decodeMidi, encodeMidi } from "page/offline/midi.js";

/** @import { Item } from "page/editing/items.js" */
/** @import { Change } from "page/editing/history.js" */
/**
 * @typedef {object} FileContent
 * @property {string} title
 * @property {Item[]} items Their ids have no meaning.
 * @property {(item: Item) => string} identify Equal for items that the format stores alike.
 */

const URL_LIFETIME_MS = 60_000;
const MEDIA_TYPES = { mid: "audio/midi", json: "application/json" };

/**
 * With no edit, this is the file that Python wrote, whose signature marks it as a transcription.
 * @param {keyof typeof MEDIA_TYPES} suffix
 */
export async function saveFile(suffix) {
  editor.synchronize();
  const { sequence } = editor;
  const original = await loadOriginal(suffix);
  const encode = suffix === "mid" ? encodeMidi : encodeJson;
  const content = sequence.edits.size ? encode(sequence, original) : original;
  const link = document.createElement("a");
  link.download = `${data.files.stem}.${suffix}`;
  link.href = URL.createObjectURL(new Blob([content], { type: MEDIA_TYPES[suffix] }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), URL_LIFETIME_MS);
  showNotice(`Look for ${link.download} in your downloads`);
}

/**
 * Replaces the sequence with that of `file`, as one change.
 * @param {File} file
 */
export async function openFile(file) {
  const isJson = /\.json$/i.test(file.name);
  const decode = isJson ? decodeJson : decodeMidi;
  const original = decode(await loadOriginal(isJson ? "json" : "mid"));
  let content;
  try {
    content = decode(new Uint8Array(await file.arrayBuffer()));
  } catch {
    return showNotice(`${file.name} is not a MIDI or JSON file that this page saved`);
  }
  if (content.title !== original.title || !content.items.every(isValidItem)) {
    return showNotice(`${file.name} was not saved from this page`);
  }
  const sequence = new Sequence([matchItems(content, original)]);
  editor.commit(editor.sequence.computeChangeTo(sequence));
  showNotice(`Opened ${file.name}, with ${formatCount(sequence.edits.size, "edit")}`);
}

/** @param {keyof typeof MEDIA_TYPES} suffix */
function loadOriginal(suffix) {
  return decompress(new Blob([decodeAttachment(suffix)]));
}

/** @param {Item} item */
function isValidItem(item) {
  const isInOrder = getStartSec(item) >= 0 && getEndSec(item) >= getStartSec(item);
  return isInOrder && (!isNote(item) || data.keys[0].names[item.pitch] !== undefined);
}

/**
 * Returns the change from the unedited sequence to `content`. A changed item takes the id of a
 * source item that starts with it, and so keeps its evidence.
 * @param {FileContent} content
 * @param {FileContent} original
 * @returns {Change}
 */
function matchItems({ items, identify }, original) {
  const unedited = new Sequence([]).itemById;
  const [present, known] = [items, original.items].map((x) => new Set(x.map(identify)));
  const absent = original.items.filter((item) => !present.has(identify(item)));
  /**
   * @param {Item} item
   * @param {Item[]} candidates
   */
  const findSource = (item, candidates) => {
    const offsets = candidates.map((x) => {
      const isSameKey = isNote(x) ? isNote(item) && x.pitch === item.pitch : !isNote(item);
      return isSameKey ? Math.abs(getStartSec(x) - getStartSec(item)) : Infinity;
    });
    return candidates[offsets.indexOf(offsets.reduce((a, b) => Math.min(a, b), 0.005))];
  };
  const originals = [...unedited.values()];
  /** @type {Map<number, Item | null>} */
  const change = new Map(absent.map((item) => [findSource(item, originals)?.id ?? -1, null]));
  const free = sourceItems.filter(({ id }) => change.has(id) || !unedited.has(id));
  for (const item of items.filter((x) => !known.has(identify(x)))) {
    const source = findSource(item, free);
    const id = source && !change.get(source.id) ? source.id : generateId();
    change.set(id, { ...item, id });
  }
  return [...change];
}

/**
 * @param {Sequence} sequence
 * @param {Uint8Array} original
 */
function encodeJson({ notes, pedal }, original) {
  const stored = {
    ...JSON.parse(new TextDecoder().decode(original)),
    comment: undefined,
    notes: notes.all.map(({ id, ...fields }) => fields),
    pedal: pedal.map(({ id, ...fields }) => fields),
  };
  return new TextEncoder().encode(`${JSON.stringify(stored)}\n`);
}

/**
 * @param {Uint8Array} bytes
 * @returns {FileContent}
 */
function decodeJson(bytes) {
  const { title, notes, pedal } = JSON.parse(new TextDecoder().decode(bytes));
  // `sounding_sec` follows from the other fields.
  const identify = (/** @type {Item} */ item) => JSON.stringify({ ...item, sounding_sec: 0 });
  return { title, items: [...notes, ...pedal], identify };
}
