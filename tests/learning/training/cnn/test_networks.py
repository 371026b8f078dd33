import numpy as np
import pytest
import torch
from torch import nn

from radard.learning.training.cnn import loops, networks
from radard.learning.training.cnn.augment import Augmenter
from radard.learning.training.cnn.dataset import Dataset
from radard.learning.training.cnn.export import to_onnx
from radard.learning.training.cnn.loops import predict, train_paper
from radard.learning.training.cnn.networks import Committee, Compact, Paper
from radard.recognition.classify.features import Grid, columns
from radard.recognition.classify.runtime import OnnxNetwork
from radard.recognition.front_end.log_snr import row_speeds_mps

GRID = Grid(22, 19, 4.0, 0.4)
BUILDERS = {
    "compact": lambda receivers: Committee([Compact(GRID, receivers, 5, 16, member) for member in range(4)]),
    "paper": lambda receivers: Paper(GRID, receivers, 5),
}


@pytest.fixture(autouse=True)
def _seeded_on_one_thread():
    torch.manual_seed(0)
    torch.set_num_threads(1)


def random_data(count, receivers=1):
    features = 3 * torch.randn(count, GRID.times, columns(GRID, receivers))
    return Dataset(features, torch.rand(count) + 0.2, torch.randint(5, (count,)))


@pytest.mark.parametrize("receivers", [1, 2])
@pytest.mark.parametrize("architecture", BUILDERS)
def test_onnxruntime_agrees_with_torch(architecture, receivers):
    network, data = BUILDERS[architecture](receivers), random_data(8, receivers)
    for weights in network.parameters():  # so that every layer depends on its input
        if weights.dim() > 1:
            nn.init.kaiming_uniform_(weights)
    for _ in range(20):  # lets batch normalisation learn its statistics
        network(data.features, data.durations_s)
    exported = OnnxNetwork(to_onnx(network, data.features[:1].float(), data.durations_s[:1]))
    found = [
        exported.logits(*one, 0.01)
        for one in zip(data.features.numpy(), data.durations_s.tolist(), strict=True)
    ]
    expected = predict(network, data).numpy()
    # The weights are stored at half precision.
    np.testing.assert_allclose(found, expected, atol=0.002 * np.abs(expected).max())
    assert expected.std(axis=0).max() > 0.1


def test_the_papers_network_has_its_layers_and_starts_as_it_says():
    layers = list(Paper(GRID, 2, 5).layers)
    weighted = [layer for layer in layers if hasattr(layer, "weight")]
    assert [type(layer) for layer in weighted] == [nn.Conv2d] * 4 + [nn.Linear] * 2
    assert weighted[0].weight.shape == (64, 2, 5, 5)
    assert [(each.kernel_size, each.stride) for each in layers if isinstance(each, nn.MaxPool2d)] == [
        (3, 2)
    ] * 4
    assert [layer.bias.unique().item() for layer in weighted] == [1, 0, 1, 0, 1, 0]
    assert all(0.04 < layer.weight.abs().max() <= 0.05 for layer in weighted)


def test_the_papers_rate_falls_tenfold_on_a_plateau_and_its_best_epoch_is_kept(monkeypatch):
    monkeypatch.setattr(loops, "PLATEAU_BATCHES", 0)
    network, validation = Paper(GRID, 1, 5), random_data(40)
    epochs = train_paper(network, random_data(32), validation, 40)
    assert sorted({round(epoch.learning_rate, 8) for epoch in epochs}) == [1e-5, 1e-4, 1e-3, 1e-2]
    right = predict(network, validation).argmax(dim=1) == validation.classes
    assert right.double().mean() == pytest.approx(max(epoch.validation_accuracy for epoch in epochs))


def test_a_batch_taken_in_pieces_teaches_the_same(monkeypatch):
    monkeypatch.setattr(networks, "has_bfloat16", lambda: False)
    data, weights = random_data(16), []
    for points in (10**9, 1000):
        monkeypatch.setattr(loops, "PIECE_POINTS", points)
        torch.manual_seed(1)
        train_paper(network := Paper(GRID, 1, 5), data, data, 1)
        weights.append(network.state_dict())
    torch.testing.assert_close(*weights)


def test_no_variety_changes_nothing():
    data = random_data(4)
    same = Augmenter(GRID, 0)(data)
    torch.testing.assert_close(same.features, data.features, atol=0.03, rtol=0)
    torch.testing.assert_close(same.durations_s, data.durations_s)


def test_the_picture_and_the_track_speed_up_together():
    grid = Grid(80, 16, 4.0, 0.4)
    rows_mps = torch.from_numpy(row_speeds_mps(grid.speeds, grid.top_mps, grid.knee_mps))
    features = torch.ones(50, 16, 81)
    features[..., :80] = 20 * torch.exp(-(((rows_mps - 1) / 0.1) ** 2))
    varied = Augmenter(grid, 1)(Dataset(features, torch.ones(50), torch.zeros(50))).features[:, 8]
    assert varied[:, 80].std() > 0.1
    torch.testing.assert_close(rows_mps[varied[:, :80].argmax(dim=1)], varied[:, 80], atol=0, rtol=0.1)
