// The corrections of the bars and the hands. Each is a setting that Python takes as a hint.

import { getErrorMessage, pieceId, requestJson } from "app/api.js";
import { piece } from "app/host/content.js";
import { isScoreCurrent, pages, view } from "app/piece/score.js";
import { commitSettings, getSetting, setOptions } from "app/piece/settings.js";
import { insertSvg } from "app/score/geometry.js";
import { findBarIndex } from "page/bars.js";
import { appendElement, getElement, setAttribute, setText } from "page/dom.js";
import { editor } from "page/editing/editor.js";
import { isNote } from "page/editing/items.js";
import { isEqual } from "page/editing/sequence.js";
import { formatCount } from "page/formats.js";
import { addListener, addRenderer } from "page/frames.js";
import { showNotice } from "page/notices.js";
import { selection } from "page/selection.js";

/** @import { Settings } from "app/piece/settings.js" */
/** @import { Command } from "page/commands.js" */
/** @typedef {{hints: Settings, label: string, svg: string}} Reading */

const TIME_SIGNATURES = "2/4 3/4 4/4 5/4 6/4 2/2 3/2 3/8 5/8 6/8 7/8 9/8 12/8".split(" ");
const KEYS = {
  major: "C G D A E B F# F Bb Eb Ab Db Gb".split(" "),
  minor: "A E B F# C# G# D# D G C F Bb Eb".split(" "),
};
const READING_NAMES = ["time_signature", "tempo", "upbeat_beats", "swing"];
const OPENING_BAR_COUNT = 3;
const TEMPO_RANGE = [15, 400];

/** @param {unknown} signature */
const isCompound = (signature) => /^(6|9|12)\//.test(`${signature}`);
const isNotation = () => view === "notation";
const getSelectedNotes = () =>
  selection.items.filter(isNote).filter((x) => !selection.isRejected(x));
const hasSelectedNotes = () => isNotation() && getSelectedNotes().length > 0;
/** @param {{id: number}} note */
const getHand = ({ id }) => getSetting(`hand:${id}`) ?? pages.score?.hands?.[id];

/** Returns settings that remove the taps and the marked bar starts. */
function clearDownbeats() {
  const names = [...editor.sequence.settings.keys()].filter((x) => x.startsWith("downbeat:"));
  return Object.fromEntries(["taps_sec", ...names].map((name) => [name, null]));
}

/** Returns settings that leave the bars to the tracker. */
function clearReading() {
  return { ...clearDownbeats(), ...Object.fromEntries(READING_NAMES.map((name) => [name, null])) };
}

/**
 * Returns the settings that a new value of `name` would contradict.
 * @param {string} name
 * @param {unknown} value
 * @returns {Settings}
 */
export function listSideEffects(name, value) {
  const shownSignature = getSetting("time_signature") ?? pages.score?.reading?.time_signature;
  if (name === "upbeat_beats" && value !== null)
    return { ...clearDownbeats(), time_signature: shownSignature };
  if (name === "swing" && value && isCompound(shownSignature))
    return { time_signature: null, tempo: null, upbeat_beats: null };
  if (name !== "time_signature") return {};
  const [oldUnit, newUnit] = [getSetting(name), value].map((x) => `${x}`.split("/")[1]);
  return {
    upbeat_beats: null,
    ...(oldUnit !== newUnit && { tempo: null }),
    ...(isCompound(value) && { swing: null }),
  };
}

/** @param {number} direction 1 doubles the written values, and -1 halves them. */
function scaleValues(direction) {
  const reading = pages.score?.reading;
  const tempo = Number(getSetting("tempo") ?? reading?.tempo) * 2 ** direction;
  if (!(tempo >= TEMPO_RANGE[0] && tempo <= TEMPO_RANGE[1])) {
    return showNotice(`That would be ${Math.round(tempo)} beats a minute`);
  }
  const time_signature = getSetting("time_signature") ?? reading?.time_signature;
  commitSettings({ ...clearDownbeats(), time_signature, tempo, upbeat_beats: null });
}

/** @param {number} hand 1 is the right. */
function makeHandCommand(hand) {
  return {
    description: `Give to the ${hand === 1 ? "right" : "left"} hand`,
    keys: [`${hand === 1 ? "Alt+↑" : "Alt+↓"}`],
    isEnabled: hasSelectedNotes,
    isPressed: () => hasSelectedNotes() && getSelectedNotes().every((x) => getHand(x) === hand),
    run: () =>
      commitSettings(Object.fromEntries(getSelectedNotes().map(({ id }) => [`hand:${id}`, hand]))),
  };
}

const getDownbeatName = () => `downbeat:${getSelectedNotes()[0]?.id}`;

function toggleDownbeat() {
  const name = getDownbeatName();
  if (getSetting(name)) commitSettings({ [name]: null });
  else commitSettings({ [name]: true, ...clearUpbeatBefore(getSelectedNotes()[0].onset_sec) });
}

/**
 * Returns settings that remove the upbeat, if a downbeat at `timeSec` is near enough to decide it.
 * @param {number} timeSec
 */
export function clearUpbeatBefore(timeSec) {
  return findBarIndex(timeSec) < OPENING_BAR_COUNT ? { upbeat_beats: null } : {};
}

/** @type {Record<string, Command>} */
export const BAR_COMMANDS = {
  startBar: {
    description: "A bar starts at this note",
    keys: ["S"],
    isEnabled: hasSelectedNotes,
    isPressed: () => !!getSetting(getDownbeatName()),
    run: toggleDownbeat,
  },
  rightHand: makeHandCommand(1),
  leftHand: makeHandCommand(2),
  scaleValues: {
    description: "Double, halve the note values",
    keys: ["*"],
    reverseKeys: ["/"],
    isEnabled: () => !!pages.score?.reading?.tempo,
    run: scaleValues,
  },
  resetBars: {
    description: "Undo every correction of the bars",
    keys: [],
    isEnabled: () => Object.keys(clearReading()).some((name) => getSetting(name) !== null),
    run: () => commitSettings(clearReading()),
  },
};

export function installBarControls() {
  if (!isNotation()) return;
  addRenderer(renderOptions, () => [pages.score]);
  let isRequested = false;
  addRenderer(() => {
    if (isRequested || !isScoreCurrent()) return;
    isRequested = true;
    showReadings();
  });
}

function renderOptions() {
  const reading = pages.score?.reading;
  /**
   * @param {string} name
   * @param {string} found
   * @returns {[null, string]}
   */
  const makeDefault = (name, found) => [
    null,
    reading && getSetting(name) === null ? `Automatic: ${found}` : "Automatic",
  ];
  /** @param {number} beats */
  const formatUpbeat = (beats) => (beats ? formatCount(Number(beats.toFixed(2)), "beat") : "none");
  /** @type {<T>(values: T[], format: (value: T) => string) => [T, string][]} */
  const labelValues = (values, format) => values.map((value) => [value, format(value)]);
  const divisionCount = isCompound(reading?.time_signature)
    ? 3
    : (reading?.beatCount ?? 4) > 2
      ? 2
      : 4;
  const upbeats = Array.from(
    { length: divisionCount * (reading?.beatCount ?? 4) },
    (_, x) => x / divisionCount,
  );
  const keys = Object.entries(KEYS).flatMap(([mode, tonics]) => tonics.map((x) => `${x} ${mode}`));
  setOptions("time_signature", [
    makeDefault("time_signature", `${reading?.time_signature}`),
    ...labelValues(TIME_SIGNATURES, String),
  ]);
  setOptions("upbeat_beats", [
    makeDefault("upbeat_beats", formatUpbeat(reading?.upbeat_beats ?? 0)),
    ...labelValues(upbeats, formatUpbeat),
  ]);
  setOptions("key", [
    makeDefault("key", `${reading?.key}`),
    ...labelValues(keys, (x) => x.replace("#", "♯").replace(/b /, "♭ ")),
  ]);
  const list = getElement("score-warnings");
  list.replaceChildren();
  for (const textContent of [...piece.warnings, ...(pages.score?.warnings ?? [])]) {
    appendElement(list, "li", { textContent });
  }
}

async function showReadings() {
  const container = getElement("readings");
  /** @type {Reading[]} */
  let readings;
  try {
    readings = await requestJson("GET", "readings", { id: pieceId });
  } catch (error) {
    return setText(container, getErrorMessage(error));
  }
  container.replaceChildren();
  for (const { hints, label, svg } of readings) {
    const button = appendElement(container, "button", { type: "button" });
    insertSvg(appendElement(button, "span", { ariaHidden: "true" }), svg);
    appendElement(button, "span", { textContent: label });
    const getSettings = () => ({ ...clearReading(), ...hints });
    const isChosen = () =>
      Object.entries(getSettings()).every(([name, x]) => isEqual(x, getSetting(name)));
    addListener(button, "click", () => commitSettings(getSettings()));
    addRenderer(
      () => setAttribute(button, "aria-pressed", isChosen()),
      () => [editor.sequence],
    );
  }
}
