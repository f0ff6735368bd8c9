// Tapping the downbeats while the piece plays.

import { clearUpbeatBefore } from "app/piece/bars.js";
import { view } from "app/piece/score.js";
import { commitSettings, getSetting } from "app/piece/settings.js";
import { data } from "page/data.js";
import { getElement, setText } from "page/dom.js";
import { formatCount } from "page/formats.js";
import { addListener, addRenderer } from "page/frames.js";
import { showNotice } from "page/notices.js";
import { player } from "page/playback/player.js";

/** @import { Command } from "page/commands.js" */

const MIN_INTERVAL_SEC = 0.3; // A closer tap is a bounce, or the same bar in a loop's next round.
const LEAD_IN_SEC = 1;

/** @type {number[] | null} */
let tapsSec = null;

/** Playback starts before the first note, unless the user has moved the playhead. */
function startTapping() {
  tapsSec = [];
  const firstSec = data.notes.onset_sec[0] ?? 0;
  if (!player.isPlaying && player.timeSec < firstSec) player.seek(firstSec - LEAD_IN_SEC);
  player.play();
}

function addTap() {
  const { timeSec, isPlaying } = player;
  if (!isPlaying) return player.play();
  if (tapsSec?.every((x) => Math.abs(x - timeSec) >= MIN_INTERVAL_SEC)) tapsSec.push(timeSec);
}

/** The new taps replace the earlier ones in their passage, and the settings that they decide. */
function finishTapping() {
  const added = (tapsSec ?? []).map((x) => Number(x.toFixed(3))).sort((a, b) => a - b);
  cancelTapping();
  if (!added.length) return;
  const [lowSec, highSec] = [
    added[0] - MIN_INTERVAL_SEC,
    added[added.length - 1] + MIN_INTERVAL_SEC,
  ];
  const earlier = /** @type {number[]} */ (getSetting("taps_sec") ?? []);
  const taps_sec = [...earlier.filter((x) => x < lowSec || x > highSec), ...added].sort(
    (a, b) => a - b,
  );
  commitSettings({
    taps_sec,
    ...clearUpbeatBefore(added[0]),
    ...(added.length > 1 && { tempo: null }),
  });
  showNotice(`Set ${formatCount(added.length, "bar line")}. The others follow from them`);
}

function cancelTapping() {
  tapsSec = null;
  player.pause();
}

/** @type {Record<string, Command>} */
export const TAP_COMMANDS = {
  startTapping: {
    description: "Start tapping, and tap a downbeat",
    keys: ["T"],
    isEnabled: () => view === "notation",
    run: () => (tapsSec ? addTap() : startTapping()),
  },
  finishTapping: { description: "Use these taps", keys: [], run: finishTapping },
  cancelTapping: { description: "Discard these taps", keys: [], run: cancelTapping },
};

export function installTapping() {
  const button = getElement("tap");
  addListener(button, "pointerdown", addTap);
  addListener(button, "click", (event) => event.detail || addTap());
  addRenderer(() => {
    if (tapsSec && !player.isPlaying && tapsSec.length) finishTapping();
    getElement("tapping").hidden = !tapsSec;
    const count = tapsSec?.length;
    setText(button, count ? `${formatCount(count, "bar")} tapped` : "Tap here on each beat 1");
  });
}
