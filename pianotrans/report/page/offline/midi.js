// A sequence as a MIDI file, with the same events as `Performance.save` writes, and the reverse.

import { data } from "page/data.js";
import { getEndSec, getStartSec, getVelocity, isNote } from "page/editing/items.js";
import { bisect } from "page/numbers.js";
import { parseMidi } from "page/vendor/midi-parser.js";
import { writeMidi } from "page/vendor/midi-writer.js";

/** @import { Item, Note, Press } from "page/editing/items.js" */
/** @import { Sequence } from "page/editing/sequence.js" */
/** @import { FileContent } from "page/offline/files.js" */
/** @typedef {{tick: number, type: string} & Record<string, any>} MidiEvent */

const SUSTAIN = 64;
const GRID_TYPES = ["timeSignature", "keySignature", "setTempo"];

/** A file with one track, and the conversion between its ticks and seconds. */
class MidiFile {
  /** @type {{tick: number, timeSec: number, tickSec: number}[]} */
  #tempos = [];

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    const { header, tracks } = /** @type {any} */ (parseMidi(bytes));
    if (tracks.length !== 1) throw new RangeError(`expected 1 track, got ${tracks.length}`);
    this.header = header;
    /** @type {MidiEvent[]} */
    this.events = tracks[0];
    let tick = 0;
    for (const event of this.events) {
      tick += event.deltaTime;
      event.tick = tick;
      if (event.type !== "setTempo") continue;
      const tickSec = event.microsecondsPerBeat / 1e6 / header.ticksPerBeat;
      this.#tempos.push({ tick, timeSec: tick && this.toSeconds(tick), tickSec });
    }
  }

  /** @param {number} tick */
  toSeconds(tick) {
    const tempo = this.#tempos[bisect(this.#tempos, (x) => x.tick > tick) - 1];
    return tempo.timeSec + (tick - tempo.tick) * tempo.tickSec;
  }

  /** @param {number} timeSec */
  toTicks(timeSec) {
    const tempo = this.#tempos[bisect(this.#tempos, (x) => x.timeSec > timeSec) - 1];
    return Math.round(tempo.tick + (timeSec - tempo.timeSec) / tempo.tickSec);
  }

  /** @param {string[]} types */
  findEvents(...types) {
    return this.events.filter(({ type }) => types.includes(type));
  }
}

/**
 * @param {Sequence} sequence
 * @param {Uint8Array} originalBytes The unedited file, whose title, grid and pedals are kept.
 */
export function encodeMidi(sequence, originalBytes) {
  const original = new MidiFile(originalBytes);
  const { isPedalEdited, pedal } = sequence;
  const notes = computeNoteTicks(sequence, original, isPedalEdited ? [] : data.files.channels);
  const channels = [...new Set(notes.map((note) => note.channel))].sort((a, b) => a - b);
  /** @type {MidiEvent[]} At equal ticks, the stable sort keeps this order. */
  const events = [
    ...original.findEvents("trackName"),
    ...channels.map((channel) => ({ tick: 0, type: "programChange", channel, programNumber: 0 })),
    ...original.findEvents(...GRID_TYPES),
    ...(isPedalEdited ? listEditedControls(pedal, original) : original.findEvents("controller")),
    ...notes.map((note) => ({ ...note, tick: note.offTick, type: "noteOff", velocity: 64 })),
    ...notes.map((note) => ({ ...note, tick: note.onTick, type: "noteOn" })),
  ].sort((first, second) => first.tick - second.tick);
  const pedalEndTick = original.toTicks(pedal.at(-1)?.up_sec ?? 0);
  events.push({ tick: Math.max(events[events.length - 1].tick, pedalEndTick), type: "endOfTrack" });
  const track = events.map((event, index) => {
    return { ...event, deltaTime: event.tick - (events[index - 1]?.tick ?? 0) };
  });
  return new Uint8Array(writeMidi({ header: original.header, tracks: [track] }, { running: true }));
}

/**
 * Reads a file of `encodeMidi`.
 * @param {Uint8Array} bytes
 * @returns {FileContent}
 */
export function decodeMidi(bytes) {
  const file = new MidiFile(bytes);
  /** @type {Item[]} */
  const items = [];
  /** @type {Note[]} */
  const lastNoteByPitch = [];
  /** @type {Press | null} */
  let press = null;
  for (const { type, tick, noteNumber: pitch, velocity, controllerType, value } of file.events) {
    const timeSec = tick && file.toSeconds(tick);
    if (type === "noteOn") {
      const lengths = { duration_sec: 0, sounding_sec: 0 };
      const note = { id: 0, onset_sec: timeSec, ...lengths, pitch, velocity, confidence: 1 };
      lastNoteByPitch[pitch] = note;
      items.push(note);
    } else if (type === "noteOff") {
      lastNoteByPitch[pitch].duration_sec = timeSec - lastNoteByPitch[pitch].onset_sec;
    } else if (controllerType === SUSTAIN && value >= 64 && !press) {
      press = { id: 0, down_sec: timeSec, up_sec: timeSec };
      items.push(press);
    }
    if (press) press.up_sec = timeSec;
    if (controllerType === SUSTAIN && value < 64) press = null;
  }
  /** @param {Item} item */
  const identify = (item) => {
    const strike = isNote(item) ? [item.pitch, item.velocity] : [];
    return [...strike, getStartSec(item), getEndSec(item)].join();
  };
  return { title: file.findEvents("trackName")[0].text, items, identify };
}

/**
 * Returns the source's other pedals and the edited sustain pedal, all on channel 0.
 * @param {Press[]} pedal
 * @param {MidiFile} original
 * @returns {MidiEvent[]}
 */
function listEditedControls(pedal, original) {
  const others = original.findEvents("controller").filter((x) => x.controllerType !== SUSTAIN);
  const sustain = pedal.flatMap((press) => [
    { tick: original.toTicks(press.down_sec), controllerType: SUSTAIN, value: 127 },
    { tick: original.toTicks(press.up_sec), controllerType: SUSTAIN, value: 0 },
  ]);
  return [...others, ...sustain].map((event) => ({ ...event, type: "controller", channel: 0 }));
}

/**
 * Returns notes that last at least one tick, and never overlap on a pitch.
 * @param {Sequence} sequence
 * @param {MidiFile} original
 * @param {number[]} channels By note id. An added note takes the channel of the note before it.
 */
function computeNoteTicks({ notes }, original, channels) {
  /** @type {({onTick: number, offTick: number} | undefined)[]} */
  const previousByPitch = [];
  let channel = channels[0] ?? 0;
  return notes.all.map((note) => {
    const previous = previousByPitch[note.pitch];
    const onTick = Math.max(original.toTicks(note.onset_sec), previous ? previous.onTick + 1 : 0);
    const offTick = Math.max(original.toTicks(getEndSec(note)), onTick + 1, previous?.offTick ?? 0);
    if (previous) previous.offTick = Math.min(previous.offTick, onTick);
    channel = channels[note.id] ?? channel;
    const row = { onTick, offTick, channel, noteNumber: note.pitch, velocity: getVelocity(note) };
    previousByPitch[note.pitch] = row;
    return row;
  });
}
