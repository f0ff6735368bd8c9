"""The stages of `transcribe`, run on a window that slides over a stream of samples."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.audio.sources import SAMPLE_RATE_RANGE
from pianotrans.audio.spectrogram import FRAME_RATE, HOP, MARGIN
from pianotrans.decoding import evidence as ev
from pianotrans.decoding.candidates import describe_onsets
from pianotrans.decoding.decoders import load_decoder
from pianotrans.live.event_decoding import EventDecoder
from pianotrans.live.events import EventRow, Events, make_events
from pianotrans.live.feature_window import WINDOW_FRAMES, FeatureWindow
from pianotrans.live.latency import DEFAULT_LATENCY_MS, LATENCY_RANGE_MS
from pianotrans.live.piano_gate import PianoGate
from pianotrans.live.sample_buffer import SampleBuffer, convert_block
from pianotrans.pipeline.options import Options
from pianotrans.pipeline.transcription import calibrate_velocity
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.validation import check_range
from pianotrans.templates.piano import resolve_piano

# A step of more frames takes less processor time, and leaves its first frames less lookahead.
_MAX_STEP_FRAMES, _MIN_STEP_FRAMES = 4, 2
_MIN_LOOKAHEAD_FRAMES = 2
_END_FRAMES = 16  # Of silence after the last sample, as in `transcribe`.


class LiveTranscriber:
    """Turns blocks of samples into note and pedal events, which are never taken back.

    The events do not depend on the sizes of the blocks, and are returned in order of time.

    Args:
        sample_rate: In Hz.
        latency: The longest time in milliseconds from an onset to its event. Longer is more
            accurate. A doubtful note may come later if no piano has been heard for a while.
        options: Those of `transcribe`, except `start` and `end`. The templates are not adapted.
    """

    def __init__(
        self, sample_rate: float, *, latency: float = DEFAULT_LATENCY_MS, **options: Any
    ) -> None:
        check_range("sample_rate", sample_rate, *SAMPLE_RATE_RANGE)
        check_range("latency (in ms)", latency, *LATENCY_RANGE_MS)
        parsed = Options(**options)
        if parsed.start or parsed.end is not None:
            raise PianotransError("start and end do not apply to a live transcription")
        piano, self._decoder = (
            resolve_piano(parsed.piano),
            load_decoder(parsed.decoder, parsed.solver),
        )
        self._threshold = self._decoder.parameters.compute_threshold(parsed.sensitivity)
        self._step_frames, self._lookahead_frames = _split_latency(latency)
        self._samples = SampleBuffer(float(sample_rate), WINDOW_FRAMES)
        self._window = FeatureWindow(self._samples, piano, self._decoder, parsed)
        self._gate = PianoGate(
            self._decoder.parameters, self._lookahead_frames + self._step_frames - 1
        )
        self._events = EventDecoder(calibrate_velocity(self._decoder, piano, parsed), parsed.pedal)
        self._next_stop_frame, self._is_finished = self._step_frames, False

    @property
    def time_sec(self) -> float:
        """The duration of the samples so far."""
        return self._samples.sample_count / self._samples.sample_rate

    def process(self, samples: ArrayLike) -> Events:
        """Consume a block of any size, mono or with channels last, and return the new events."""
        channels, rows = self._convert_block(samples), []
        while (count := self._count_missing_samples()) <= channels.shape[1]:
            self._samples.append_samples(channels[:, :count])
            channels = channels[:, count:]
            rows += self._run_step(self._next_stop_frame, self._lookahead_frames)
        self._samples.append_samples(channels)
        return make_events(rows)

    def skip(self, samples: ArrayLike) -> Events:
        """Consume a block without transcribing it, to catch up. Return the releases of all keys."""
        channels = self._convert_block(samples)
        rows = self._events.release_all(self.time_sec * FRAME_RATE)
        self._samples.append_samples(channels)
        while self._count_missing_samples() <= 0:
            self._next_stop_frame += self._step_frames
        self._events.ignore_before(self.time_sec * FRAME_RATE)
        return make_events(rows)

    def finish(self) -> Events:
        """End the stream. Return its last notes, and the releases of all keys and the pedal."""
        end_frame, rows = self.time_sec * FRAME_RATE, []
        if end_frame and not self._is_finished:
            rows = self._run_step(int(end_frame) + _END_FRAMES, _END_FRAMES)
        self._is_finished = True
        return make_events(rows + self._events.release_all(end_frame))

    def _convert_block(self, samples: ArrayLike) -> NDArray[np.float32]:
        if self._is_finished:
            raise PianotransError("the stream is finished; create another LiveTranscriber")
        return convert_block(samples, self._samples.channel_count)

    def _count_missing_samples(self) -> int:
        """Return how many more samples the next step needs."""
        _, stop = self._samples.get_input_range(range(self._next_stop_frame))
        return stop - self._samples.sample_count

    def _run_step(self, window_stop_frame: int, lookahead_frames: int) -> list[EventRow]:
        window, stop_frame = self._window, window_stop_frame - lookahead_frames
        # STFT magnitude V at the tracked tuning and level, and H from KL-NMF.
        window.advance_to(window_stop_frame)
        self._next_stop_frame += self._step_frames
        # Onset evidence, and its peaks above the threshold.
        evidence = self._decoder.compute_window_evidence(window.features)
        peaks = describe_onsets(ev.get_planes(evidence), self._threshold)
        for field in ("frame", "onset_frame"):
            peaks[field] += window.frames.start
        peaks["onset_frame"] = np.maximum(
            peaks["onset_frame"] + self._decoder.parameters.delay_frames, 0
        )
        peaks["section_level_db"] = 20 * np.log10(window.factorization.level)
        peaks = self._gate.select_peaks(peaks[peaks["frame"] < stop_frame], window)
        peaks = peaks[np.argsort(peaks["onset_frame"], kind="stable")]
        return self._events.decode_window(evidence, window.frames.start, stop_frame, peaks)


def _split_latency(latency_ms: float) -> tuple[int, int]:
    """Return the frames in a step, and the frames of lookahead that its last frame gets."""
    # An onset precedes its frame by up to half a frame, and the frame's window ends MARGIN later.
    max_lookahead = int(latency_ms * FRAME_RATE / 1000 - 0.5 - MARGIN / HOP)
    step = int(
        np.clip(max_lookahead + 1 - _MIN_LOOKAHEAD_FRAMES, _MIN_STEP_FRAMES, _MAX_STEP_FRAMES)
    )
    return step, max_lookahead + 1 - step
