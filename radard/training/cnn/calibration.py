"""Makes confidence mean what it says, and chooses where to reject."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

# A false gesture is worse than a missed one.
FALSE_COST = 2.0
# Each pull toward the neutral choice weighs about as much as this many examples, for small validation sets.
PRIOR_EXAMPLES = 2.0
TEMPERATURES = torch.logspace(-1, 2, 31, base=2)
THRESHOLD_LOG_ODDS = torch.linspace(-1.5, 3.5, 51)


def choose_temperature(logits: Tensor, classes: Tensor) -> float:
    losses = torch.stack([cross_entropy(logits / t, classes, reduction="sum") for t in TEMPERATURES])
    return float(TEMPERATURES[(losses + PRIOR_EXAMPLES * TEMPERATURES.log() ** 2).argmin()])


def choose_threshold(logits: Tensor, classes: Tensor) -> float:
    """The probability that costs least in missed and false gestures. `logits` are calibrated."""
    probabilities, best = logits.softmax(dim=1)[:, :-1].max(dim=1)
    # A soft edge, so that the threshold keeps its distance from the examples on both sides.
    accepted = torch.sigmoid(3 * (probabilities.logit(1e-6) - THRESHOLD_LOG_ODDS[:, None]))
    costs = torch.where(best == classes, 1 - accepted, FALSE_COST * accepted).sum(dim=1)
    return float(
        THRESHOLD_LOG_ODDS[(costs + PRIOR_EXAMPLES * (THRESHOLD_LOG_ODDS / 2) ** 2).argmin()].sigmoid()
    )
