"""MIDI controller events of the sustain, sostenuto and soft pedals."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.music.notes import Pedal, make_pedal

Controls = NDArray[np.void]

CONTROL_DTYPE = np.dtype(
    [("time_sec", "f8"), ("channel", "i2"), ("controller", "i2"), ("value", "i2")]
)
SUSTAIN, SOSTENUTO, SOFT = PEDAL_CONTROLLERS = (64, 66, 67)
PEDAL_DOWN_VALUE = 64  # The lowest controller value that counts as down.
MAX_CONTROL_VALUE = 127


def make_controls(
    time_sec: ArrayLike = (),
    controller: ArrayLike = SUSTAIN,
    value: ArrayLike = 0,
    channel: ArrayLike = 0,
) -> Controls:
    controls = np.empty(np.size(time_sec), CONTROL_DTYPE)
    controls["time_sec"], controls["channel"] = time_sec, channel
    controls["controller"], controls["value"] = controller, value
    return controls


def merge_channels(controls: Controls, controller: int) -> NDArray[np.float64]:
    """Return rows of (time, value) for one controller, with the maximum over the channels."""
    events = controls[controls["controller"] == controller]
    values = np.zeros(len(events))
    for channel in np.unique(events["channel"]):
        in_channel = events["channel"] == channel
        values = np.maximum(values, np.r_[0, events["value"][in_channel]][np.cumsum(in_channel)])
    return np.column_stack([events["time_sec"], values])


def find_presses(rows: NDArray) -> Pedal:
    """Return the presses in rows of (time, controller value). The last value must count as up."""
    changes = np.flatnonzero(np.diff(rows[:, 1] >= PEDAL_DOWN_VALUE, prepend=False))
    return make_pedal(rows[changes[::2], 0], rows[changes[1::2], 0])


def find_sustain_presses(controls: Controls, end_sec: float) -> Pedal:
    """Return the spans in which any channel's sustain pedal is down, up to `end_sec`."""
    return find_presses(np.vstack([merge_channels(controls, SUSTAIN), (end_sec, 0)]))


def is_consistent_with_pedal(controls: Controls, pedal: Pedal) -> bool:
    """Whether the sustain events give the presses in `pedal`, ignoring those of zero length."""
    derived = find_sustain_presses(controls, pedal["up_sec"].max(initial=0))
    derived, pedal = (x[x["up_sec"] > x["down_sec"]] for x in (derived, pedal))
    return np.array_equal(derived, pedal)


def reconcile_controls(controls: Controls, pedal: Pedal) -> Controls:
    """Return the controller events to write for `pedal`.

    These are `controls` if consistent with it. Otherwise, as in a transcription or after an edit
    of `pedal`, the sustain events become 127 and 0 for each press, and all are on channel 0.
    """
    if is_consistent_with_pedal(controls, pedal):
        return controls
    times = np.column_stack([pedal["down_sec"], pedal["up_sec"]]).ravel()
    sustain = make_controls(times, SUSTAIN, np.tile([MAX_CONTROL_VALUE, 0], len(pedal)))
    merged = np.concatenate([controls[controls["controller"] != SUSTAIN], sustain])
    merged["channel"] = 0
    return merged[np.argsort(merged["time_sec"], kind="stable")]


def crop_controls(controls: Controls, start_sec: float, end_sec: float) -> Controls:
    """Keep the events in the range. Each pedal starts at its prior value, and ends at 0."""
    times = controls["time_sec"]
    initial, final = (_find_active_events(controls[times < time]) for time in (start_sec, end_sec))
    initial["time_sec"], final["time_sec"], final["value"] = start_sec, end_sec, 0
    parts = [initial, controls[(times >= start_sec) & (times < end_sec)]]
    return np.concatenate([*parts, final] if np.isfinite(end_sec) else parts)


def _find_active_events(controls: Controls) -> Controls:
    """Return the last event of each channel and controller, unless its value is 0."""
    _, indices = np.unique(controls[["channel", "controller"]][::-1], return_index=True)
    last_events = controls[::-1][indices]
    return last_events[last_events["value"] > 0]
