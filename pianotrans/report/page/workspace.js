// Connects the views that the report and the app share to the state.

import { installButtons } from "page/panels/buttons.js";
import { installEvidence } from "page/panels/evidence.js";
import { installInspector } from "page/panels/inspector.js";
import { installReview } from "page/panels/review.js";
import { installTransport } from "page/panels/transport.js";
import { installGestures } from "page/roll/gestures.js";
import { installOverview } from "page/roll/overview.js";
import { installRoll } from "page/roll/roll.js";
import { installShortcuts } from "page/shortcuts.js";

/** The host must have added its commands. */
export function installWorkspace() {
  installRoll();
  installOverview();
  installGestures();
  installTransport();
  installButtons();
  installInspector();
  installEvidence();
  installReview();
  installShortcuts();
}
