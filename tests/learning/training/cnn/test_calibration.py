import pytest
import torch

from radard.learning.training.cnn.loops import choose_temperature, choose_threshold


@pytest.fixture
def honest():
    """Logits of three gestures and no gesture, and classes drawn with just those probabilities."""
    generator = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(20_000, 4, generator=generator)
    return logits, torch.multinomial(logits.softmax(dim=1), 1, generator=generator)[:, 0]


@pytest.mark.parametrize("boast", [0.7, 1.0, 2.5])
def test_the_temperature_undoes_a_boast(honest, boast):
    logits, classes = honest
    assert choose_temperature(logits * boast, classes) == pytest.approx(boast, rel=0.06)


def test_the_threshold_is_where_a_false_gesture_costs_as_much_as_a_missed_one(honest):
    # Accepting costs 2 (1 - p), and rejecting costs p.
    assert choose_threshold(*honest) == pytest.approx(2 / 3, abs=0.05)


def test_a_few_easy_examples_leave_the_threshold_near_a_half():
    assert choose_threshold(8 * torch.eye(4), torch.arange(4)) == pytest.approx(0.5, abs=0.03)
