import warnings

import pytest

import pianotrans
from pianotrans import PianotransError, PianotransWarning


def test_audio_save_does_not_overwrite_an_open_source_file(wav):
    content = wav.read_bytes()
    with open(wav, "rb") as file, pytest.raises(PianotransError, match="input"):
        pianotrans.transcribe(file).audio().save(wav)
    assert wav.read_bytes() == content


def test_decoding_warning_is_not_repeated_by_a_second_read(wav):
    wav.write_bytes(wav.read_bytes()[:-20_000])
    with pytest.warns(PianotransWarning):
        result = pianotrans.transcribe(wav)
    with warnings.catch_warnings(action="error", category=PianotransWarning):
        assert result.factors(0, 1).V.any()


def test_sampled_loss_is_close_to_loss_of_all_frames(mozart):
    source, time_range = mozart.source_recording, (0, mozart.end_sec)
    factors = mozart.factors()
    expected = source.get_factorization(*time_range).compute_loss(factors.V, factors.H)
    assert source.measure_loss(*time_range, None) == pytest.approx(expected, rel=0.05)
    assert source.measure_loss(*time_range, 1) > expected
