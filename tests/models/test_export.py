import numpy as np
import pytest
import soundfile

from pianotrans.audio.recording import open_recording
from pianotrans.decoding import learned
from pianotrans.decoding.evidence import LEVEL, ONSET, PEDAL_ROW, get_planes
from pianotrans.decoding.features import compute_network_input
from pianotrans.music.keyboard import KEY_COUNT
from pianotrans.pipeline.calibration import fit_factorization
from pianotrans.templates.piano import load_default_piano
from tests.synthesis import SAMPLES

torch = pytest.importorskip("torch", reason="needs the train extra")


@pytest.fixture(scope="module")
def features():
    samples, sample_rate = soundfile.read(SAMPLES / "chopin.wav")
    with open_recording(samples, sample_rate) as recording:
        factorization = fit_factorization(recording, load_default_piano())
        V, H = factorization.compute_factors(recording, range(-160, 480))
    return compute_network_input(V, factorization.W, H)


@pytest.fixture(scope="module")
def network():
    from models.transcription.network import BEST_WEIGHTS, load_weights

    return load_weights(BEST_WEIGHTS)


@pytest.fixture(scope="module")
def export_directory(network, tmp_path_factory):
    from models.transcription.export import export_network

    directory = tmp_path_factory.mktemp("export")
    export_network(network, learned.load_decoder_parameters(), directory)
    return directory


def test_shipped_files_are_the_export_of_the_committed_weights(export_directory, features):
    networks = map(learned.Network, (learned.MODEL_DIRECTORY, export_directory))
    shipped, exported = (next(x.rescore_peaks([x.compute_draft(features)])) for x in networks)
    np.testing.assert_allclose(exported, shipped, atol=1e-3)


def test_exported_graphs_match_the_trained_network(network, export_directory, features):
    exported = learned.Network(export_directory)
    before, after = exported.context_frames
    force_rows = slice(LEVEL * KEY_COUNT, PEDAL_ROW)

    def run_trained_network(inputs):
        with torch.no_grad():
            stages = network(torch.from_numpy(inputs)[None])
        draft, reviewed = (stage[0, :, before:-after].numpy() for stage in stages)
        reviewed[force_rows] = (reviewed[force_rows] + draft[force_rows]) / 2
        return draft, reviewed

    draft, expected = run_trained_network(features)
    (evidence,) = exported.rescore_peaks([exported.compute_draft(features)])
    # Each layer rounds to 8 bits, so any small change gives the same amount of rounding noise.
    _, perturbed = run_trained_network(features * np.float32(1.001))
    assert np.abs(evidence - expected).mean() < 1.2 * np.abs(perturbed - expected).mean() < 0.2
    is_peak = get_planes(expected)[ONSET] > 0
    export_error, review_change = (
        np.abs(get_planes(x - expected)[ONSET][is_peak]).mean() for x in (evidence, draft)
    )
    assert is_peak.sum() > 30
    assert export_error < review_change / 2


def test_weights_cannot_saturate_16_bit_sums_on_avx2(network, export_directory):
    import onnx

    from models.transcription.layers import QuantizedConv

    graph = onnx.load(export_directory / learned.MODEL_FILES[0]).graph
    tensors = [*graph.initializer, *(x.t for node in graph.node for x in node.attribute)]
    weights = [onnx.numpy_helper.to_array(x) for x in tensors if x.data_type == x.INT8]
    layers = [x for x in network.modules() if isinstance(x, QuantizedConv)]
    assert sum(x.size for x in weights) >= sum(x.weight.numel() for x in layers) > 0
    assert 2 * 255 * max(np.abs(x.astype(int)).max() for x in weights) < 2**15
