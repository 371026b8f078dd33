"""The training loop of the encoder."""

import logging
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from radard.progress import progress

log = logging.getLogger(__name__)

REPORTS = 20
RATE = 4e-3


def descend(
    network: nn.Module,
    losses: Callable[[], Tensor],
    steps: int,
    last: Sequence[nn.Module],
) -> None:
    """Hidden matrices move by orthogonalised momentum (Muon), which needs far fewer steps than Adam does."""
    outer = {id(each) for module in last for each in module.parameters()}
    hidden = [each for each in network.parameters() if each.ndim == 2 and id(each) not in outer]
    others = [each for each in network.parameters() if each.ndim != 2 or id(each) in outer]
    adam = torch.optim.AdamW(others, RATE, (0.9, 0.98), weight_decay=0.0, fused=True)
    momenta, recent = [torch.zeros_like(each) for each in hidden], []
    network.train()
    for step in progress(range(steps), "Training the encoder"):
        now = RATE * min(1, (step + 1) / 60, 0.01 + (steps - step) / (0.75 * steps))
        network.zero_grad()
        torch.autograd.backward((values := losses()).sum())
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        adam.param_groups[0]["lr"] = now
        adam.step()
        with torch.no_grad():
            for weights, momentum in zip(hidden, momenta, strict=True):
                assert weights.grad is not None
                direction = _orthogonal(weights.grad.lerp(momentum.lerp_(weights.grad, 0.07), 0.93))
                weights.mul_(1 - 0.05 * now).add_(direction, alpha=-0.2 * now * max(weights.shape) ** 0.5)
        recent.append(values.detach())
        if len(recent) >= steps / REPORTS:
            log.info("Step %d: losses %s", step + 1, torch.stack(recent).mean(dim=0).numpy().round(3))
            recent.clear()
    network.eval()


def _orthogonal(matrix: Tensor) -> Tensor:
    """torch.optim.Muon does this in bfloat16, which most processors only emulate."""
    tall = matrix.shape[0] > matrix.shape[1]
    wide: Tensor = (matrix.T if tall else matrix) / (matrix.norm() + 1e-9)
    for _ in range(4):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445)
    return wide.T if tall else wide
