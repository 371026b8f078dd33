"""Trains the encoder. Two performances of a gesture must give like embeddings at like moments."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from radard.learning.training.cnn.networks import has_bfloat16
from radard.recognition.arrays import write_arrays
from radard.recognition.encoder import DETAIL_LAYER, HALF_WIDTH, LAGS, LENGTHS, OUTPUTS, RESTS

from .batches import UNLABELLED, Batch, Batches
from .descent import descend
from .echoes import CLASSES, NO_CLASS

WIDTH = 128
STEPS = 9000
# Steps of a batch that an anchor must tell from its partner: within gestures, and anywhere.
NEGATIVES = (768, 512)
INVERSE_TEMPERATURE = 10.0
# Within one gesture, moments that are this far apart in progress count as different.
OTHER_MOMENT = 0.3
# The cost of the mean similarity of a take's unlike moments, which the sensor alone would give.
SAME_TAKE_COST = 10.0
# Each shipped variant has a centre for so many parts of it. Other motion must stay under this similarity.
PHASES = 4
OTHER_SIMILARITY = 0.4


class Network(nn.Module):
    """The training form of `radard.recognition.encoder.Encoder`."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        widths = [inputs] + [WIDTH] * (len(LAGS) - 1)
        self.layers = nn.ModuleList(
            nn.Linear(len(lags) * w, WIDTH) for lags, w in zip(LAGS, widths, strict=True)
        )
        self.detail, self.outputs = nn.Linear(WIDTH, HALF_WIDTH), nn.Linear(WIDTH, sum(OUTPUTS))

        self.centres = nn.Linear(HALF_WIDTH, len(CLASSES) * PHASES, bias=False)

    def forward(self, read: Tensor) -> tuple[Tensor, ...]:
        hidden: Tensor | float = 0.0
        with torch.autocast("cpu", enabled=has_bfloat16()):
            read = read.to(torch.bfloat16 if has_bfloat16() else torch.float32)
            for number, (lags, layer) in enumerate(zip(LAGS, self.layers, strict=True)):
                seen = functional.pad(read, (0, 0, lags[-1], 0))
                hidden = hidden + layer(
                    torch.cat([seen[lags[-1] - lag : len(seen) - lag] for lag in lags], dim=1)
                )
                read = torch.relu(hidden)
                if number == DETAIL_LAYER:
                    detail = self.detail(hidden)
            outputs = self.outputs(hidden)
        return detail.float(), *outputs.float().split(OUTPUTS, dim=1)


def train(batches: Batches, steps: int) -> bytes:
    network = Network(batches.draw().inputs.shape[1])
    descend(
        network,
        lambda: _losses(network, batches.draw()),
        steps,
        [network.detail, network.outputs, network.centres],
    )
    arrays = {}
    for number, layer in enumerate([*network.layers, network.detail, network.outputs]):
        arrays[f"weights{number}"] = layer.get_parameter("weight").detach().T.contiguous().half().numpy()
        arrays[f"biases{number}"] = layer.get_parameter("bias").detach().numpy()
    return write_arrays(arrays)


def _losses(network: Network, batch: Batch) -> Tensor:
    given = {name: torch.from_numpy(values) for name, values in vars(batch).items()}
    # A few fixed sizes, since the matrix library prepares its code anew for each.
    count = len(batch.inputs)
    padded = functional.pad(given["inputs"], (0, 0, 0, -count % 512))
    detail, context, states, rests, lengths = (each[:count] for each in network(padded))

    anchors, classes, progress = given["anchors"], given["classes"], given["progress"]
    within = torch.nonzero(classes != NO_CLASS)[:, 0]
    others = torch.cat(
        (within[torch.randint(len(within), NEGATIVES[:1])], torch.randint(count, NEGATIVES[1:]))
    )
    same = classes[anchors, None] == classes[others]
    # An invented gesture may well be like a shipped one.
    invented = classes >= len(CLASSES)
    unrelated = (classes[others] != NO_CLASS) & (invented[anchors, None] != invented[others])
    same_moment = unrelated | same & ((progress[anchors, None] - progress[others]).abs() < OTHER_MOMENT)
    detailed, same_take = given["detailed"], (given["takes"][anchors, None] == given["takes"][others]) & ~same

    judged = torch.nonzero(~invented & (given["states"] != UNLABELLED))[:, 0]
    phases = classes[judged] * PHASES + (progress[judged] * PHASES).long().clamp(max=PHASES - 1)
    phases[classes[judged] == NO_CLASS] = len(CLASSES) * PHASES
    cosines = functional.normalize(context[judged]) @ functional.normalize(network.centres.weight).T
    shipped = 1.5 * INVERSE_TEMPERATURE * functional.pad(cosines, (0, 1), value=OTHER_SIMILARITY)

    known, measured = given["rests"] != UNLABELLED, given["lengths"] > 0
    rest_shares = torch.eye(RESTS + 1)
    rest_shares[:RESTS, :RESTS] = _blurred(torch.arange(RESTS), torch.arange(RESTS), 0.6)
    length_shares = _blurred(given["lengths"][measured].log(), torch.from_numpy(np.log(LENGTHS)), 0.12)
    return torch.stack(
        [
            _contrast(
                detail,
                anchors[detailed],
                given["partners"][detailed],
                others,
                same[detailed],
                same_take[detailed],
            ),
            _contrast(context, anchors, given["partners"], others, same_moment, same_take),
            3
            * functional.cross_entropy(
                shipped, phases, functional.pad(torch.ones(shipped.shape[1] - 1), (0, 1), value=0.5)
            ),
            2 * functional.cross_entropy(states, given["states"], ignore_index=UNLABELLED),
            4 * functional.cross_entropy(rests[known], rest_shares[given["rests"][known]]),
            functional.cross_entropy(lengths[measured], length_shares),
        ]
    )


def _contrast(
    points: Tensor, anchors: Tensor, partners: Tensor, others: Tensor, excused: Tensor, same_take: Tensor
) -> Tensor:
    """InfoNCE against all others, and against its own take. An anchor's best partner is its positive."""
    rows = torch.cat((anchors, partners.flatten(), others))
    sizes = [len(anchors), partners.numel(), len(others)]
    own, near, far = torch.split(functional.normalize(points[rows]), sizes)
    own = INVERSE_TEMPERATURE * own
    positive = (own[:, None] * near.view(*partners.shape, -1)).sum(dim=2).amax(dim=1)
    logits = own @ far.T
    odds = logits.exp()
    negatives = torch.stack(((odds * ~excused).sum(dim=1), 4 * (odds * same_take).sum(dim=1)))
    shared = (logits * same_take).sum(dim=1) / (same_take.sum(dim=1) + 1) / INVERSE_TEMPERATURE
    return (negatives / positive.exp()).log1p().mean() + SAME_TAKE_COST * shared.square().mean()


def _blurred(values: Tensor, centres: Tensor, width: float) -> Tensor:
    return torch.softmax(-0.5 * ((values[:, None] - centres) / width) ** 2, dim=1)
