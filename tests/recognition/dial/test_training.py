from unittest.mock import patch

import numpy as np
import pytest

from radard.recognition.arrays import read_arrays
from radard.recognition.dial.features import DialFeatures
from radard.recognition.dial.network import DialNetwork, shipped_weights

torch = pytest.importorskip("torch")


def test_training_gives_the_arrays_that_are_shipped():
    from scripts.modelling.dial import train

    arrays = read_arrays(train(0, 0.0003))
    assert all(np.isfinite(values).all() for values in arrays.values())
    assert {name: arrays[name].shape for name in shipped_weights()} == {
        name: values.shape for name, values in shipped_weights().items()
    }


def test_the_network_answers_as_it_does_in_pytorch():
    from scripts.modelling.dial import TrainingNetwork
    from scripts.modelling.dial_takes import examples

    inputs, candidates_mps, *_ = next(examples(0, 120, False))
    torch.manual_seed(0)
    trained = TrainingNetwork(inputs.shape[1], candidates_mps.shape[1]).requires_grad_(False)
    speeds_mps, logits = trained(torch.tensor(inputs)[None], torch.tensor(candidates_mps)[None])
    with patch("radard.recognition.dial.network.shipped_weights", trained.arrays):
        answers = DialNetwork().feed(DialFeatures(inputs, candidates_mps))
    np.testing.assert_allclose(answers, np.c_[speeds_mps[0], logits[0].sigmoid()], atol=1e-3)
