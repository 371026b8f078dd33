"""The training loop that the shipped networks share."""

import logging
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from radard.progress import progress

log = logging.getLogger(__name__)

REPORTS = 20


def descend(
    network: nn.Module,
    loss: Callable[[], Tensor],
    steps: int,
    title: str,
    last: Sequence[nn.Module],
    rate: float = 4e-3,
) -> None:
    """Hidden matrices move by orthogonalised momentum (Muon), which needs far fewer steps than Adam does."""
    outer = {id(each) for module in last for each in module.parameters()}
    hidden = [each for each in network.parameters() if each.ndim == 2 and id(each) not in outer]
    others = [each for each in network.parameters() if each.ndim != 2 or id(each) in outer]
    adam = torch.optim.AdamW(others, rate, (0.9, 0.98), weight_decay=0.0, fused=True)
    momenta, losses = [torch.zeros_like(each) for each in hidden], []
    network.train()
    for step in progress(range(steps), title):
        now = rate * min(1, (step + 1) / 60, 0.01 + (steps - step) / (0.75 * steps))
        network.zero_grad()
        (value := loss()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        adam.param_groups[0]["lr"] = now
        adam.step()
        with torch.no_grad():
            for weights, momentum in zip(hidden, momenta, strict=True):
                direction = _orthogonal(weights.grad.lerp(momentum.lerp_(weights.grad, 0.07), 0.93))
                weights.mul_(1 - 0.05 * now).add_(direction, alpha=-0.2 * now * max(weights.shape) ** 0.5)
        losses.append(value.item())
        if len(losses) >= steps / REPORTS:
            log.info("%s: loss %.4f at step %d", title, sum(losses) / len(losses), step + 1)
            losses.clear()
    network.eval()


def _orthogonal(matrix: Tensor) -> Tensor:
    """torch.optim.Muon does this in bfloat16, which most processors only emulate."""
    tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if tall else matrix) / (matrix.norm() + 1e-9)
    for _ in range(4):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445)
    return wide.T if tall else wide
