// The evidence for the selected note: its confidence, its key's loudness, and its key's template.

import { data, LOWEST_PITCH } from "page/data.js";
import { getElement, getTypedElement, setText } from "page/dom.js";
import { getSourceNote, isNote } from "page/editing/items.js";
import { formatPercent } from "page/formats.js";
import { addListener, addRenderer, requestFrame } from "page/frames.js";
import { formatConfidence } from "page/labels.js";
import { bisect } from "page/numbers.js";
import { explainNote } from "page/panels/explanation.js";
import { Loudness } from "page/panels/loudness.js";
import { drawPlot, labelTicks } from "page/panels/plot.js";
import { viewport } from "page/roll/viewport.js";
import { selection } from "page/selection.js";

/** @import { EvidenceData } from "page/data.js" */
/** @import { Note } from "page/editing/items.js" */

const BEFORE_SEC = 0.4;
const AFTER_SEC = 0.8;
const MAX_PERCENT = 125;

export function installEvidence() {
  const { evidence } = data;
  if (!evidence) return;
  const gauge = getElement("gauge");
  gauge.style.setProperty("--threshold", `${100 * evidence.thresholdConfidence}%`);
  gauge.style.setProperty("--sure", `${100 * data.doubtfulConfidence}%`);
  setText(getElement("threshold"), `Threshold ${formatPercent(evidence.thresholdConfidence)}`);
  const template = getTypedElement("template", HTMLDetailsElement);
  addListener(template, "toggle", requestFrame);
  /** @type {Promise<Loudness | undefined> | undefined} It loads on first use, to open the page sooner. */
  let loading;
  const renderEvidence = async () => {
    if (selection.items.length) loading ??= Loudness.load(evidence);
    const loudness = await loading;
    const note = selection.single;
    const hasEvidence =
      loudness && note && isNote(note) && note.pitch - LOWEST_PITCH in evidence.templates;
    getElement("evidence").hidden = !hasEvidence;
    if (!hasEvidence) return;
    setText(getElement("explanation"), explainNote(note, loudness, evidence.thresholdConfidence));
    renderGauge(note);
    drawLoudness(note, loudness);
    if (template.open) drawTemplate(note, evidence);
  };
  addRenderer(renderEvidence, () => [selection.items, viewport.width, template.open]);
}

/**
 * Shows the transcriber's confidence, if it proposed this key.
 * @param {Note} note
 */
function renderGauge(note) {
  const source = getSourceNote(note);
  getElement("confidence").hidden = source?.pitch !== note.pitch;
  if (!source) return;
  setText(getElement("confidence-value"), formatConfidence(source));
  getElement("gauge").style.setProperty("--value", `${100 * source.confidence}%`);
}

/**
 * @param {Note} note
 * @param {Loudness} loudness
 */
function drawLoudness({ pitch, onset_sec }, loudness) {
  const curve = loudness.getCurve(pitch, onset_sec - BEFORE_SEC, onset_sec + AFTER_SEC);
  drawPlot(getTypedElement("loudness-plot", HTMLCanvasElement), {
    kind: "area",
    x: curve.map(({ timeSec }) => timeSec - onset_sec),
    y: curve.map(({ level }) => Math.min(100 * level, MAX_PERCENT)),
    xRange: [-BEFORE_SEC, AFTER_SEC],
    yRange: [0, MAX_PERCENT],
    xTicks: labelTicks([-0.3, 0, 0.3, 0.6]),
    yTicks: labelTicks([0, 50, 100], (value) => `${value}%`),
    xTitle: "seconds from the strike",
    cursorX: 0,
  });
}

/**
 * @param {Note} note
 * @param {EvidenceData} evidence
 */
function drawTemplate({ pitch }, { templates, bandsHz }) {
  drawPlot(getTypedElement("template-plot", HTMLCanvasElement), {
    kind: "area",
    x: [...bandsHz.keys()],
    y: templates[pitch - LOWEST_PITCH],
    xRange: [0, bandsHz.length],
    yRange: [0, 105],
    xTicks: [100, 500, 2000, 6000].map((hz) => [bisect(bandsHz, (x) => x >= hz), `${hz}`]),
    yTicks: labelTicks([0, 50, 100], (value) => `${value}%`),
    xTitle: "frequency in Hz",
  });
}
