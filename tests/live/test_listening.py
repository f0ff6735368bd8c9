import threading
from pathlib import Path

import numpy as np
import pytest
import soundfile

from pianotrans import LiveTranscriber, PianotransWarning
from pianotrans.audio.sources import Chunk
from pianotrans.live.listening import Block, Capture, transcribe_blocks
from tests.synthesis import RATE


def test_lagging_blocks_are_skipped_with_one_warning(tune):
    lags_sec = [0, 0.5, 1.5, 0.5, 0, 0]  # The blocks are 0.5 s long.
    blocks = map(Block, np.array_split(tune, 6), [RATE] * 6, lags_sec)
    with pytest.warns(PianotransWarning, match="1.5 s behind at 1.0 s") as caught:
        events = np.concatenate([x.events for x in transcribe_blocks(blocks, LiveTranscriber)])
    assert len(caught) == 1
    expected = [("note_on", 60), ("note_off", 60), ("note_on", 64), ("note_off", 64)]
    assert events[["kind", "pitch"]].tolist() == expected


def test_recording_does_not_wait_for_the_consumer(tune):
    is_exhausted = threading.Event()

    def iter_chunks():
        yield from (Chunk(block[None], RATE) for block in np.array_split(tune, 300))
        is_exhausted.set()

    with Capture(iter_chunks(), [Path("take.wav")], threading.Event()) as capture:
        assert is_exhausted.wait(60)
    assert capture.error is None
    assert np.array_equal(soundfile.read("take.wav", dtype="float32")[0], tune)


def test_change_of_sample_rate_ends_the_capture():
    chunks = (Chunk(np.ones((1, 100), np.int16), rate) for rate in (8000, 16000))
    with Capture(chunks, [Path("take.wav")], threading.Event()) as capture:
        assert len(list(capture.iter_blocks())) == 1
    assert "8000 to 16000" in str(capture.error)
    assert soundfile.info(capture.get_recorded_path()).frames == 100
