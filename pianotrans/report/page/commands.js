// Every action that a button or a key triggers. The HTML refers to them by `data-command`.

import { data } from "page/data.js";
import * as actions from "page/editing/actions.js";
import { editor } from "page/editing/editor.js";
import { isDoubtful, isNote, isPress } from "page/editing/items.js";
import {
  applyToEach,
  shiftEnd,
  shiftItems,
  shiftVelocity,
  transposeItems,
} from "page/editing/transforms.js";
import { getInterruptedField } from "page/fields.js";
import * as navigation from "page/navigation.js";
import { showNotice } from "page/notices.js";
import * as loops from "page/playback/loops.js";
import { player } from "page/playback/player.js";
import { viewport } from "page/roll/viewport.js";
import { selection } from "page/selection.js";

/** @import { Transform } from "page/editing/transforms.js" */
/**
 * @typedef {object} Command
 * @property {string} description
 * @property {string[]} keys Such as "Shift+D". "Ctrl" also stands for the Command key.
 * @property {(direction: number) => void} run
 * @property {() => boolean} [isEnabled]
 * @property {() => boolean} [isPressed] The state of a toggle.
 * @property {string[]} [reverseKeys] They run it with the direction -1, where `keys` give 1.
 * @property {boolean} [isGlobal] Its keys also work while the focus is outside the workspace.
 */

const TIME_STEP_SEC = 0.01;
const DURATION_STEP_SEC = 0.05;
const VELOCITY_STEP = 4;
const SEEK_STEP_SEC = 0.5;

const hasSelection = () => selection.items.length > 0;
const hasSelectedNotes = () => selection.items.some(isNote);

/**
 * Returns the `run` of a command that steps the selection.
 * @param {Transform} transform
 * @param {number} step
 */
function makeStepAction(transform, step, skipsStrikes = false) {
  return (/** @type {number} */ direction) => {
    actions.stepSelection(transform, direction * step, skipsStrikes);
    navigation.revealSelection();
  };
}

/** @param {number} direction */
function stepHistory(direction) {
  actions.stepHistory(direction);
  navigation.revealSelection();
}

/** @type {Record<string, Command>} */
const PLAYBACK_COMMANDS = {
  play: {
    description: "Play or pause",
    keys: ["Space"],
    isGlobal: true,
    run: () => (player.isPlaying ? player.pause() : player.play()),
  },
  hear: { description: "Hear the selection once", keys: ["A"], run: navigation.playSelection },
  seek: {
    description: "Playhead forward, back",
    keys: ["."],
    reverseKeys: [","],
    run: (direction) => navigation.seekAndReveal(player.timeSec + direction * SEEK_STEP_SEC),
  },
  seekBar: {
    description: "Next, previous bar",
    keys: [">"],
    reverseKeys: ["<"],
    isEnabled: () => data.bars.length > 0,
    run: navigation.seekBar,
  },
  seekEnd: {
    description: "End, start of the piece",
    keys: ["End"],
    reverseKeys: ["Home"],
    run: (direction) => navigation.seekAndReveal(direction * Infinity),
  },
  loop: {
    description: "Loop on or off",
    keys: ["L"],
    isPressed: () => player.isLooping,
    run: () => {
      // A bar number that was still being typed has just turned the loop on.
      const isFromField = getInterruptedField()?.closest("#loop-bars") && player.isLooping;
      if (!isFromField) loops.toggleLoop(navigation.getFocusSec());
    },
  },
  loopBar: {
    description: "Loop this bar",
    keys: ["B"],
    run: () => loops.loopBarAt(navigation.getFocusSec()),
  },
  loopStart: { description: "Start the loop here", keys: ["["], run: loops.startLoopAtPlayhead },
  loopEnd: { description: "End the loop here", keys: ["]"], run: loops.endLoopAtPlayhead },
};

/** @type {Record<string, Command>} */
const NAVIGATION_COMMANDS = {
  select: {
    description: "Next, previous note",
    keys: ["→"],
    reverseKeys: ["←"],
    isEnabled: () => hasSelection() || editor.sequence.notes.all.length > 0,
    run: navigation.selectAdjacentItem,
  },
  doubtful: {
    description: "Next, previous doubtful note",
    keys: ["D"],
    reverseKeys: ["Shift+D"],
    isEnabled: () => navigation.doubtfulStepper.count > 0,
    run: (direction) => navigation.doubtfulStepper.step(direction),
  },
  mistake: {
    description: "Next, previous mistake",
    keys: ["M"],
    reverseKeys: ["Shift+M"],
    isEnabled: () => navigation.mistakeStepper.count > 0,
    run: (direction) => navigation.mistakeStepper.step(direction),
  },
  selectPassage: {
    description: "Select the notes in the loop, or in view",
    keys: ["Ctrl+A"],
    run: navigation.selectPassage,
  },
  deselect: { description: "Select nothing", keys: ["Escape"], run: () => selection.set([]) },
  rejected: {
    description: "Show rejected and deleted notes",
    keys: ["R"],
    isEnabled: () => selection.showsRejected || editor.sequence.rejectedNotes.all.length > 0,
    isPressed: () => selection.showsRejected,
    run: () => selection.toggleRejected(),
  },
  zoom: {
    description: "Zoom in, out",
    keys: ["+", "="],
    reverseKeys: ["-"],
    run: (direction) => viewport.zoomTime(2 ** direction, navigation.getFocusSec()),
  },
  zoomPitch: {
    description: "Taller, shorter rows",
    keys: ["H"],
    reverseKeys: ["Shift+H"],
    run: (direction) => viewport.zoomPitch(1.5 ** direction, selection.items.find(isNote)?.pitch),
  },
  zoomAll: { description: "Show the whole piece", keys: ["0"], run: () => viewport.showAll() },
};

/** @type {Record<string, Command>} */
const EDIT_COMMANDS = {
  transpose: {
    description: "Semitone up, down",
    keys: ["↑"],
    reverseKeys: ["↓"],
    isEnabled: hasSelectedNotes,
    run: makeStepAction(transposeItems, 1, true),
  },
  transposeOctave: {
    description: "Octave up, down",
    keys: ["Shift+↑"],
    reverseKeys: ["Shift+↓"],
    isEnabled: hasSelectedNotes,
    run: makeStepAction(transposeItems, 12),
  },
  move: {
    description: "Later, earlier",
    keys: ["Shift+→"],
    reverseKeys: ["Shift+←"],
    isEnabled: hasSelection,
    run: makeStepAction(shiftItems, TIME_STEP_SEC, true),
  },
  resize: {
    description: "Longer, shorter",
    keys: ["E"],
    reverseKeys: ["Shift+E"],
    isEnabled: hasSelection,
    run: makeStepAction(applyToEach(shiftEnd), DURATION_STEP_SEC),
  },
  velocity: {
    description: "Louder, softer",
    keys: ["V"],
    reverseKeys: ["Shift+V"],
    isEnabled: hasSelectedNotes,
    run: makeStepAction(applyToEach(shiftVelocity), VELOCITY_STEP),
  },
  confirm: {
    description: "Accept a doubtful or a rejected note",
    keys: ["Enter"],
    isEnabled: () =>
      selection.items.some((x) => isNote(x) && (isDoubtful(x) || selection.isRejected(x))),
    run: actions.confirmSelection,
  },
  delete: {
    description: "Delete",
    keys: ["Delete", "Backspace"],
    isEnabled: () => selection.items.some((item) => !selection.isRejected(item)),
    run: actions.deleteSelection,
  },
  addNote: {
    description: "Add a note at the playhead",
    keys: ["N"],
    run: () => {
      actions.addNote(
        navigation.mistakeStepper.current?.timeSec ?? player.timeSec,
        selection.cursorPitch,
      );
      navigation.revealSelection();
    },
  },
  pedal: {
    description: "Select or add the pedal at the playhead",
    keys: ["P"],
    run: () => {
      actions.selectOrAddPress(player.timeSec);
      viewport.reveal(player.timeSec);
    },
  },
  splitPress: {
    description: "Change the pedal at the playhead",
    keys: ["C"],
    isEnabled: () => selection.items.some(isPress),
    run: () => actions.splitPress(player.timeSec),
  },
  undo: {
    description: "Undo",
    keys: ["Ctrl+Z"],
    isGlobal: true,
    isEnabled: () => editor.canUndo,
    run: () => stepHistory(-1),
  },
  redo: {
    description: "Redo",
    keys: ["Ctrl+Shift+Z", "Ctrl+Y"],
    isGlobal: true,
    isEnabled: () => editor.canRedo,
    run: () => stepHistory(1),
  },
  revert: {
    description: "Discard all edits",
    keys: [],
    isEnabled: () => editor.sequence.edits.size + editor.sequence.settings.size > 0,
    run: () => {
      editor.revert();
      showNotice("Discarded all edits. Undo brings them back");
    },
  },
};

/** @type {Record<string, Record<string, Command>>} */
export const COMMAND_GROUPS = {
  Listen: PLAYBACK_COMMANDS,
  Find: NAVIGATION_COMMANDS,
  Correct: EDIT_COMMANDS,
};
export const COMMANDS = { ...PLAYBACK_COMMANDS, ...NAVIGATION_COMMANDS, ...EDIT_COMMANDS };

/**
 * Adds commands of the host.
 * @param {string} group
 * @param {Record<string, Command>} commands
 */
export function addCommands(group, commands) {
  COMMAND_GROUPS[group] = { ...COMMAND_GROUPS[group], ...commands };
  Object.assign(COMMANDS, commands);
}

/** @param {Command} command */
export function isCommandEnabled(command) {
  return command.isEnabled?.() ?? true;
}
