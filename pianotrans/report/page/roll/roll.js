// The piano roll's canvas and playhead. The canvas is redrawn only when its content changes.

import { data } from "page/data.js";
import { getElement, getTypedElement, prepareCanvas } from "page/dom.js";
import { editor } from "page/editing/editor.js";
import { isNote, isPress } from "page/editing/items.js";
import { addRenderer, renderFrame, requestFrame } from "page/frames.js";
import { mistakeStepper } from "page/navigation.js";
import { player } from "page/playback/player.js";
import { drawBackground, drawFrame, drawKeyboard, drawRulers } from "page/roll/axes.js";
import { preview } from "page/roll/drags.js";
import { drawLoopBackground, drawLoopEnds, drawMistakes } from "page/roll/marks.js";
import { drawNotes, drawPedal, drawRejectedNotes, drawSelection } from "page/roll/notes.js";
import { viewport } from "page/roll/viewport.js";
import { selection } from "page/selection.js";

const FOLLOW_POSITION = 0.6; // The fraction of the span beyond which the playhead scrolls the view.

const canvas = getTypedElement("roll", HTMLCanvasElement);

export function installRoll() {
  viewport.resize(canvas.clientWidth, canvas.clientHeight);
  new ResizeObserver(() => {
    viewport.resize(canvas.clientWidth, canvas.clientHeight);
    renderFrame();
  }).observe(canvas);
  const resumeFollowing = () => {
    viewport.followsPlayhead = true;
  };
  player.addEventListener("seek", resumeFollowing);
  addRenderer(resumeFollowing, () => [player.isPlaying]);
  addRenderer(renderPlayhead);
  addRenderer(drawRoll, () => [
    ...viewport.state,
    ...[editor.sequence, selection.items, selection.showsRejected, mistakeStepper.index],
    ...[player.loop, player.isLooping, preview.items, preview.loop, data.bars],
  ]);
}

function renderPlayhead() {
  const { timeSec } = player;
  if (player.isPlaying) {
    if (viewport.followsPlayhead && !preview.isPointerDown) followPlayhead(timeSec);
    requestFrame();
  }
  const playhead = getElement("playhead");
  playhead.hidden = !viewport.containsTime(timeSec);
  playhead.style.translate = `${viewport.timeToX(timeSec) - 1}px`;
}

/**
 * A loop or an excerpt that fits in the view does not scroll it.
 * @param {number} timeSec
 */
function followPlayhead(timeSec) {
  const { range } = player;
  const { startSec, spanSec } = viewport;
  if (range.endSec - range.startSec < 0.85 * spanSec) {
    viewport.revealRange(range.startSec, range.endSec);
  } else if (timeSec < startSec) {
    viewport.setTimeRange(timeSec - 0.1 * spanSec);
  } else if (!viewport.containsTime(range.endSec)) {
    const targetSec = timeSec - FOLLOW_POSITION * spanSec;
    // After a seek near the right edge, the view catches up over several frames.
    const isInView = viewport.containsTime(timeSec);
    const maxStartSec = isInView ? startSec + Math.max(0.02 * spanSec, 0.1) : Infinity;
    viewport.setTimeRange(Math.min(Math.max(startSec, targetSec), maxStartSec));
  }
}

function drawRoll() {
  const context = prepareCanvas(canvas, viewport.width, viewport.height);
  const items = preview.items ?? selection.items;
  const notes = items.filter(isNote);
  const loop = preview.loop ?? player.loop;
  const isLoopActive = player.isLooping || preview.loop !== null;
  drawBackground(context);
  if (loop && isLoopActive) drawLoopBackground(context, loop);
  drawNotes(context);
  if (selection.showsRejected) drawRejectedNotes(context);
  drawSelection(context, notes, preview.items !== null);
  drawMistakes(context, mistakeStepper.current);
  drawKeyboard(
    context,
    notes.map((note) => note.pitch),
  );
  drawRulers(context);
  drawPedal(context);
  drawSelection(context, items.filter(isPress), preview.items !== null);
  if (loop) drawLoopEnds(context, loop, isLoopActive);
  drawFrame(context);
}
