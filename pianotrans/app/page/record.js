// The entry point of the recording page. With a printed score, a cursor follows the playing.

import { getErrorMessage, makeUrl, OFFLINE_MESSAGE, pieceId, requestJson } from "app/api.js";
import { InputError, openMicrophone, openMidiKeyboards } from "app/record/inputs.js";
import { addEvents, drawLiveRoll } from "app/record/live-roll.js";
import { placeOverlay } from "app/score/geometry.js";
import { ScorePages } from "app/score/pages.js";
import { loadScore } from "app/score/source.js";
import { getElement, getTypedElement, setText } from "page/dom.js";
import { formatTime } from "page/formats.js";

/**
 * @import { Input } from "app/record/inputs.js"
 * @import { LiveEvent } from "app/record/live-roll.js"
 *
 * @typedef {{bar: number, noteIds: string[], nextNoteIds: string[]}} Position
 * @typedef {object} LiveUpdate
 * @property {LiveEvent[]} [events]
 * @property {Position} [position]
 * @property {{pieceId?: string | null, error?: string}} [result] In the last message.
 */

const CLIPPING_LEVEL_DB = -0.2;
const [FRAME_GAP_MS, IDLE_GAP_MS] = [25, 200]; // Drawing leaves the processor to the transcriber.
const METER_DECAY_DB = 1.5; // For each block of samples.

const meter = getTypedElement("level", HTMLMeterElement);
const cursor = Object.assign(document.createElement("div"), { className: "cursor" });
const listUrl = pieceId ? makeUrl("lesson", { id: pieceId }) : "./";
/** @type {ScorePages | undefined} */
let pages;
/** @type {Position | undefined} */
let position;
/** @type {Input | null} */
let activeInput = null;

/** @param {string} text */
const showWarning = (text) => setText(getElement("warning"), text);

/** @param {boolean} isRecording */
function showControls(isRecording) {
  for (const id of ["start-audio", "start-midi"]) getElement(id).hidden = isRecording;
  getElement("stop").hidden = !isRecording;
  meter.hidden = !(isRecording && activeInput?.sampleRate);
}

/** @param {() => Promise<Input>} openInput */
async function startRecording(openInput) {
  showWarning("");
  showControls(true);
  let input;
  try {
    input = await openInput();
  } catch (error) {
    showControls(false);
    if (error instanceof InputError) return showWarning(error.message);
    throw error;
  }
  const url = new URL(
    makeUrl("api/recording", { id: pieceId, rate: input.sampleRate }),
    location.href,
  );
  url.protocol = "ws:";
  connectInput(input, new WebSocket(url));
}

/**
 * @param {Input} input
 * @param {WebSocket} socket
 */
function connectInput(input, socket) {
  /** @type {Promise<void> | undefined} */
  let stopping;
  /** @type {LiveUpdate["result"]} */
  let result;
  const stopInput = () => (stopping ??= input.stop());
  const stopRecording = () => stopInput().then(() => socket.send("stop"));
  /** @param {Float32Array<ArrayBuffer> | string} message */
  const sendMessage = (message) => {
    if (socket.readyState === WebSocket.OPEN) socket.send(message);
    if (typeof message !== "string") showLevel(message);
  };
  socket.onmessage = ({ data }) => {
    /** @type {LiveUpdate} */
    const update = JSON.parse(data);
    result = update.result;
    if (!activeInput && !result) {
      activeInput = input;
      input.start(sendMessage, stopRecording);
      getElement("stop").onclick = stopRecording;
      showControls(true);
      getElement("stop").focus();
    }
    addEvents(update.events ?? []);
    if (update.position) followPosition(update.position);
  };
  socket.onclose = () => {
    stopInput();
    activeInput = null;
    showControls(false);
    const error = result ? result.error : OFFLINE_MESSAGE;
    if (error) showWarning(`${error} What was recorded until then is in the library.`);
    else if (result?.pieceId)
      location.replace(makeUrl("piece", { id: result.pieceId, view: pages && "marks" }));
    else setText(getElement("advice"), "Nothing was played, so nothing was saved.");
  };
}

/** @param {Float32Array} samples */
function showLevel(samples) {
  const peakDb = 20 * Math.log10(samples.reduce((max, x) => Math.max(max, Math.abs(x)), 1e-6));
  meter.value = Math.max(peakDb, meter.value - METER_DECAY_DB);
  if (peakDb > CLIPPING_LEVEL_DB) {
    setText(
      getElement("advice"),
      "The input is too loud. Move the microphone away, or turn its level down.",
    );
  }
}

/** @param {string[]} ids */
const findHead = (ids) => ids.map((id) => pages?.headById.get(id)).find(Boolean);

/**
 * The page turns for the chord that is due next, so that the player never reads blind.
 * @param {Position} update
 */
function followPosition(update) {
  position = update;
  setText(getElement("position"), `Bar ${position.bar}`);
  const ids = position.nextNoteIds.length ? position.nextNoteIds : position.noteIds;
  const unit = ids.map((id) => pages?.score?.notePages?.[id]).find((x) => x !== undefined);
  if (unit !== undefined) pages?.reveal(unit, () => findHead(ids));
  moveCursor();
}

function moveCursor() {
  const head = findHead(position?.noteIds ?? []);
  if (head) placeOverlay(cursor, head.measure.system, head.x);
}

async function showLesson() {
  const [lesson] = (await requestJson("GET", "pieces", { id: pieceId })).pieces;
  setText(getElement("title"), `New take of ${lesson.title}`);
  if (!lesson.hasScore) return;
  getElement("score").hidden = false;
  const scorePages = new ScorePages(getElement("score"));
  const refreshScore = async () => scorePages.setScore(await loadScore("plain", scorePages.width));
  pages = scorePages;
  pages.addEventListener("resize", refreshScore);
  pages.addEventListener("render", moveCursor);
  await refreshScore();
}

function renderFrame() {
  const timeSec = activeInput?.getTimeSec() ?? 0;
  setText(getElement("clock"), activeInput ? formatTime(Math.floor(timeSec)) : "");
  drawLiveRoll(timeSec);
  setTimeout(() => requestAnimationFrame(renderFrame), activeInput ? FRAME_GAP_MS : IDLE_GAP_MS);
}

getTypedElement("back", HTMLAnchorElement).href = listUrl;
getElement("start-audio").onclick = () => startRecording(openMicrophone);
getElement("start-midi").onclick = () => startRecording(openMidiKeyboards);
renderFrame();
if (pieceId) showLesson().catch((error) => showWarning(getErrorMessage(error)));
