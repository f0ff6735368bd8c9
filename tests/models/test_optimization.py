import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")


@pytest.mark.parametrize(
    ("step", "remaining_fraction", "expected"),
    [(5, 1, 1), (10, 0.5, 2), (99, 0.125, 0.5), (99, -0.1, 0)],
)
def test_rate_rises_by_step_and_falls_by_time(step, remaining_fraction, expected):
    from models.optimization import Schedule

    schedule = Schedule(peak_rate=2, warm_up_steps=10, decay_fraction=0.5)
    assert schedule.compute_rate(step, remaining_fraction) == expected


def test_optimizer_fits_matrix_and_bias():
    from models.optimization import Optimizer, Schedule

    torch.manual_seed(0)
    layer, expected = torch.nn.Linear(8, 4), torch.nn.Linear(8, 4).requires_grad_(False)
    parameters, inputs = dict(layer.named_parameters()), torch.randn(64, 8)
    optimizer = Optimizer(parameters, Schedule(0.05, 5, 0.8), weight_decay=0, max_gradient_norm=1)
    for step in range(200):
        optimizer.take_step((layer(inputs) - expected(inputs)).square().mean(), 1 - step / 200)
    torch.testing.assert_close(layer.state_dict(), expected.state_dict(), atol=0.01, rtol=0)
