// A note's evidence in plain words: the transcriber's decision, and what the loudness shows.

import { editor } from "page/editing/editor.js";
import { getSourceNote, isDoubtful } from "page/editing/items.js";
import { formatPercent } from "page/formats.js";
import { getItemName } from "page/labels.js";
import { findMinimum } from "page/numbers.js";
import { selection } from "page/selection.js";

/** @import { Note } from "page/editing/items.js" */
/** @import { Loudness } from "page/panels/loudness.js" */

const FAINT_LEVEL = 0.15;
const SILENT_LEVEL = 0.02;
const RINGING_RATIO = 0.5; // Of the level before the onset to the peak.
const MASKING_RATIO = 1.3; // Of another note's peak to this note's.
const CHORD_RADIUS_SEC = 0.06;
const OVERTONE_INTERVALS = [12, 19, 24, 28, 31, 36];

/**
 * @param {Note} note
 * @param {Loudness} loudness
 * @param {number} threshold The confidence over which a candidate is accepted.
 */
export function explainNote(note, loudness, threshold) {
  const peak = loudness.getPeak(note.pitch, note.onset_sec);
  const baseline = loudness.getBaseline(note.pitch, note.onset_sec);
  const isAttackClear = peak >= FAINT_LEVEL && baseline <= RINGING_RATIO * peak;
  const isSure = !editor.sequence.edits.has(note.id) && !isDoubtful(note);
  if (isSure && !selection.isRejected(note) && !isAttackClear) {
    return "The transcriber is sure of this note from its attack, which the loudness below barely shows.";
  }
  const sentences = [describeDecision(note, threshold), describeAttack(baseline, peak)];
  if (isDoubtful(note)) {
    const advice = isAttackClear ? "Its loudness does not explain the doubt, so listen to it." : "";
    sentences.push(describeInterference(note, peak, loudness) || advice);
  }
  return sentences.filter(Boolean).join(" ");
}

/**
 * @param {Note} note
 * @param {number} threshold
 */
function describeDecision(note, threshold) {
  const { edits } = editor.sequence;
  if (edits.has(note.id)) {
    if (selection.isRejected(note)) return "You deleted this note.";
    return getSourceNote(note) ? "You accepted or corrected this note." : "You added this note.";
  }
  if (selection.isRejected(note)) return "Rejected: under the threshold.";
  if (note.confidence < threshold) return "Under the threshold, but kept because the score has it.";
  return isDoubtful(note) ? "Doubtful, but over the threshold." : "Heard clearly.";
}

/**
 * @param {number} baseline
 * @param {number} peak
 */
function describeAttack(baseline, peak) {
  const [before, after] = [baseline, peak].map(formatPercent);
  if (peak < SILENT_LEVEL) return "This key has almost no sound of its own here.";
  if (peak <= 1.1 * baseline) return "The key is already ringing, and gets no louder here.";
  if (baseline > RINGING_RATIO * peak) {
    return `The key is already ringing, and rises only from ${before} to ${after}.`;
  }
  if (peak < FAINT_LEVEL) return `Its sound is faint: ${after} of a loud note.`;
  return `Its sound jumps from ${before} to ${after} of a loud note.`;
}

/**
 * Names the loudest simultaneous note whose sound could pass for `note`.
 * @param {Note} note
 * @param {number} peak
 * @param {Loudness} loudness
 */
function describeInterference({ onset_sec, pitch }, peak, loudness) {
  const chord = editor.sequence.notes.findOnsets(
    onset_sec - CHORD_RADIUS_SEC,
    onset_sec + CHORD_RADIUS_SEC,
  );
  /** @param {Note} other */
  const describeRelation = (other) => {
    const [interval, name] = [pitch - other.pitch, getItemName(other)];
    if (OVERTONE_INTERVALS.includes(interval))
      return `It may be an overtone of the louder ${name}.`;
    if (interval === -12) return `It shares overtones with the louder ${name}, an octave above.`;
    return Math.abs(interval) === 1 ? `It may come from the louder ${name} next to it.` : "";
  };
  const loudest = findMinimum(chord.filter(describeRelation), (other) => {
    const otherPeak = loudness.getPeak(other.pitch, other.onset_sec);
    return otherPeak > MASKING_RATIO * peak ? -otherPeak : Infinity;
  });
  return loudest ? describeRelation(loudest) : "";
}
