"""The stages of `transcribe`, run on a window that slides over a stream of samples."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.audio.sources import SAMPLE_RATE_RANGE
from pianotrans.audio.spectrogram import FRAME_RATE, HOP, MARGIN
from pianotrans.decoding import evidence as ev
from pianotrans.decoding.candidates import describe_onsets
from pianotrans.decoding.decoders import Decoder, load_decoder
from pianotrans.live.event_decoding import EventDecoder
from pianotrans.live.events import EventRow, Events, make_events
from pianotrans.live.feature_window import FeatureWindow
from pianotrans.live.latency import DEFAULT_LATENCY_MS, LATENCY_RANGE_MS, MIN_THRESHOLD_LATENCY_MS
from pianotrans.live.piano_gate import PianoGate
from pianotrans.live.sample_buffer import SampleBuffer, convert_block
from pianotrans.pipeline.options import Options
from pianotrans.pipeline.transcription import calibrate_velocity
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.validation import check_range
from pianotrans.runtime.workers import SingleBlasThread
from pianotrans.templates.piano import resolve_piano

# Processor time is proportional to the window's length over the step's. Windows are multiples of
# the network's stride.
_MIN_STEP_FRAMES, _MAX_STEP_FRAMES = 2, 8
_MAX_WINDOW_FRAMES, _MAX_WINDOW_STEPS = 96, 24
_END_FRAMES = 16  # Of silence after the last sample, as in `transcribe`.


class LiveTranscriber:
    """Turns blocks of samples into note and pedal events, which are never taken back.

    The events do not depend on the sizes of the blocks, and are returned in order of time.

    Args:
        sample_rate: In Hz.
        latency: In milliseconds, the time from an onset within which its event is returned. Longer
            is more accurate. A doubtful note may take longer, above all the first after a pause.
        options: Those of `transcribe`, except `start` and `end`. The templates are not adapted.

    Attributes:
        latency: The latency in use. The threshold decoder has a higher minimum.
    """

    def __init__(
        self, sample_rate: float, *, latency: float = DEFAULT_LATENCY_MS, **options: Any
    ) -> None:
        check_range("sample_rate", sample_rate, *SAMPLE_RATE_RANGE)
        check_range("latency (in ms)", latency, *LATENCY_RANGE_MS)
        parsed = Options(**options)
        if parsed.start or parsed.end is not None:
            raise PianotransError("start and end do not apply to a live transcription")
        piano, self._sensitivity = resolve_piano(parsed.piano), parsed.sensitivity
        self._decoder = load_decoder(parsed.decoder, parsed.solver)
        # The threshold decoder cannot tell a voice from a piano, so the network opens the gate.
        is_learned = parsed.decoder == "learned"
        self._gate_decoder = None if is_learned else load_decoder("learned", parsed.solver)
        self.latency = latency if is_learned else max(latency, MIN_THRESHOLD_LATENCY_MS)
        self._step_frames, self._lookahead_frames = _split_latency(self.latency)
        window_frames = min(_MAX_WINDOW_STEPS * self._step_frames, _MAX_WINDOW_FRAMES)
        self._samples = SampleBuffer(float(sample_rate), window_frames)
        self._single_blas_thread = SingleBlasThread()  # Further threads would spin between steps.
        with self._single_blas_thread:
            self._window = FeatureWindow(self._samples, piano, self._decoder, parsed, window_frames)
        self._gate = PianoGate()
        self._events = EventDecoder(calibrate_velocity(self._decoder, piano, parsed), parsed.pedal)
        self._next_stop_frame, self._undecided_frame = self._step_frames, -self._lookahead_frames
        self._is_finished = False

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

    def _convert_block(self, samples: ArrayLike) -> Matrix:
        if self._is_finished:
            raise PianotransError("the stream is finished; create another LiveTranscriber")
        return convert_block(samples, self._samples.channel_count)

    def _count_missing_samples(self) -> int:
        """Return how many more samples the next step needs."""
        _, stop = self._samples.get_input_range(range(self._next_stop_frame))
        return stop - self._samples.sample_count

    def _run_step(self, window_stop_frame: int, lookahead_frames: int) -> list[EventRow]:
        window, stop_frame = self._window, window_stop_frame - lookahead_frames
        self._next_stop_frame += self._step_frames
        with self._single_blas_thread:
            # STFT magnitude V at the tracked tuning and level, and H from KL-NMF.
            window.advance_to(window_stop_frame)
            # Onset evidence, and its peaks above the threshold.
            evidence = self._decoder.compute_window_evidence(window.features)
            peaks = self._apply_gate(self._find_peaks(evidence, self._decoder))
        self._undecided_frame = stop_frame
        # Notes, releases and the pedal.
        return self._events.decode_window(evidence, window.frames.start, stop_frame, peaks)

    def _find_peaks(self, evidence: Matrix, decoder: Decoder) -> NDArray[np.void]:
        """Return the peaks above the threshold in order of onset, with the stream's frames."""
        parameters, window = decoder.parameters, self._window
        threshold = parameters.compute_threshold(self._sensitivity)
        padded = np.concatenate([evidence, evidence[:, -1:]], axis=1)  # For a lookahead of 1.
        peaks = describe_onsets(ev.get_planes(padded), threshold)
        peaks["frame"] += window.frames.start
        peaks["onset_frame"] += window.frames.start + parameters.delay_frames
        peaks["onset_frame"] = np.maximum(peaks["onset_frame"], 0)
        peaks["confidence"] = parameters.compute_confidence(peaks["logit"])
        peaks["section_level_db"] = 20 * np.log10(window.factorization.level)
        return peaks[np.argsort(peaks["onset_frame"], kind="stable")]

    def _apply_gate(self, peaks: NDArray[np.void]) -> NDArray[np.void]:
        window, last_frame = self._window, self._window.frames[-1]
        was_open, gate_peaks = self._gate.is_open(last_frame), peaks
        if self._gate_decoder and not was_open and len(peaks):
            features = window.compute_features(window.magnitudes, self._gate_decoder)
            evidence = self._gate_decoder.compute_window_evidence(features)
            gate_peaks = self._find_peaks(evidence, self._gate_decoder)
        window.mark_notes(self._gate.observe_peaks(gate_peaks, last_frame))
        first_frame = self._gate.get_first_frame(last_frame, self._undecided_frame, was_open)
        return peaks[peaks["frame"] >= first_frame]


def _split_latency(latency_ms: float) -> tuple[int, int]:
    """Return the frames in a step, and the frames of lookahead that its last frame gets."""
    # An onset precedes its frame by up to half a frame, and the frame's window ends MARGIN later.
    frame_count = int(latency_ms * FRAME_RATE / 1000 - 0.5 - MARGIN / HOP) + 1
    step_frames = min(max(frame_count // 2, _MIN_STEP_FRAMES), _MAX_STEP_FRAMES)
    return step_frames, frame_count - step_frames
