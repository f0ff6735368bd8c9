from unittest.mock import Mock

import numpy as np
import pytest

import pianotrans
from pianotrans.pipeline import calibration
from pianotrans.templates import adaptation
from pianotrans.templates.adaptation import adapt_templates, order_templates
from pianotrans.templates.piano import ATTACKS, DECAYS, load_default_piano
from tests.synthesis import RATE, TUNE, compute_onset_f1

DEFAULT_W = load_default_piano().templates


def sharpen_templates(W):
    """Return templates that differ clearly from `W` but have the same pitches."""
    return W**1.5 / (W**1.5).sum(axis=0)


@pytest.mark.parametrize("bank", [ATTACKS, DECAYS])
def test_exchanged_templates_are_reordered_and_keep_their_adaptation(bank):
    columns = bank.start + np.array([39, 43, 52])
    expected = DEFAULT_W.copy()
    expected[:, columns] = sharpen_templates(DEFAULT_W[:, columns])
    adapted = expected.copy()
    adapted[:, columns] = expected[:, np.roll(columns, 1)]
    np.testing.assert_array_equal(order_templates(adapted, DEFAULT_W), expected)


def test_drifted_template_is_reset_beside_an_exchanged_pair():
    drifted, low, high = DECAYS.start + np.array([30, 45, 50])
    expected = DEFAULT_W.copy()
    expected[:, [low, high]] = sharpen_templates(DEFAULT_W[:, [low, high]])
    adapted = expected.copy()
    adapted[:, [drifted, low, high]] = expected[:, [drifted + 7, high, low]]
    np.testing.assert_array_equal(order_templates(adapted, DEFAULT_W), expected)


def test_misread_template_shifts_no_others():
    profile = DEFAULT_W.copy()
    profile[:, DECAYS.start + 30] = profile[:, DECAYS.start + 42]
    np.testing.assert_array_equal(order_templates(profile, profile), profile)


@pytest.mark.parametrize("adapt", [True, False])
def test_every_transcription_orders_its_templates_with_permute_spectra(tune, monkeypatch, adapt):
    monkeypatch.setattr(
        adaptation, "permute_spectra", spy := Mock(wraps=pianotrans.permute_spectra)
    )
    pianotrans.transcribe(tune, sample_rate=RATE, adapt=adapt, decoder="threshold")
    assert [call.args[0].shape[1] for call in spy.call_args_list] == [88, 88]


def test_transcribe_reorders_templates_that_adaptation_exchanged(tune, monkeypatch):
    def adapt_and_exchange(*arguments):
        W, columns = adapt_templates(*arguments), DECAYS.start + np.array([60, 64]) - 21
        W[:, columns] = W[:, columns[::-1]]
        return W

    expected = pianotrans.transcribe(tune, sample_rate=RATE)
    monkeypatch.setattr(calibration, "adapt_templates", adapt_and_exchange)
    actual = pianotrans.transcribe(tune, sample_rate=RATE)
    np.testing.assert_array_equal(actual.factors().W, expected.factors().W)
    assert compute_onset_f1(TUNE, actual) == 1
