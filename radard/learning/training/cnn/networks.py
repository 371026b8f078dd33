"""The two architectures. Each takes features and durations, and gives a logit for every class."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from radard.recognition.classify.features import Grid, columns

# In nepers. The spectrogram keeps nothing as faint as noise, and a faint one is not blown up to full scale.
NOISE_LEVEL = 0.3
LEAST_SCALE = 4.0
# Curves are measured against their own size, but not one so small that noise would fill them.
LEAST_CURVE = 0.02
# Maps as a multiple of the width, length and stride.
COMPACT_LAYERS = ((1, 5, 1), (1.25, 5, 2), (1.5, 5, 2), (1.5, 3, 2), (1.5, 3, 1))
STEADY_DISCOUNT = 0.8
PATTERN_MAPS = 16
PAPER_MAPS = (64, 32, 32, 32)
PAPER_HIDDEN = 128
PAPER_WEIGHT_RANGE = 0.05
# Beside such small weights and biases of one, a fainter input is never learned.
PAPER_INPUT_SCALE = 30.0


def normalise(features: Tensor, rows: int) -> tuple[Tensor, Tensor, Tensor]:
    """The spectrogram from 0 to 1, the curves at unit size, and the logarithms of the sizes taken out."""
    log_snr, curves = features[..., :rows], features[..., rows:]
    peak = log_snr.amax(dim=(1, 2), keepdim=True).clamp(min=2.0)
    size = (curves * curves).mean(dim=1, keepdim=True).sqrt() + LEAST_CURVE
    sizes = torch.cat((peak / 6, size * 4), dim=2).log()
    return (log_snr - NOISE_LEVEL).relu() / (peak + LEAST_SCALE), curves / size, sizes


class Compact(nn.Module):
    """Convolutions along time, with speeds as channels, then the mean and the peak of each map.

    `member` varies how it sees the log_snr, so that the members of a committee err differently.
    """

    def __init__(self, grid: Grid, receivers: int, classes: int, width: int, member: int = 0) -> None:
        super().__init__()
        self.rows = planes = grid.speeds
        # Every second member sees mainly what changes during the motion.
        self.steady_discount = STEADY_DISCOUNT * (member % 2)
        # Every second pair first looks for small patterns, alike at every speed.
        self.patterns = nn.Sequential()
        if member // 2 % 2:
            self.patterns += _convolution(1, PATTERN_MAPS, (3, 5), 2)
            self.patterns += _convolution(PATTERN_MAPS, PATTERN_MAPS, (3, 3), 2)
            self.patterns.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
            planes = PATTERN_MAPS * math.ceil(grid.speeds / 4)
        planes += 3 * (columns(grid, receivers) - grid.speeds) + 2
        self.convolutions = nn.Sequential()
        for share, length, stride in COMPACT_LAYERS:
            # Two-dimensional layers of height one, since torch is quicker at those.
            self.convolutions += _convolution(planes, round(share * width), (1, length), stride)
            planes = round(share * width)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * planes, classes))

    def forward(self, features: Tensor, durations_s: Tensor) -> Tensor:
        log_snr, curves, sizes = normalise(features, self.rows)
        if self.steady_discount:
            log_snr = log_snr - self.steady_discount * log_snr.mean(dim=1, keepdim=True)
        times = features.shape[1]
        paths = curves.cumsum(dim=1) * (4 / times)
        constants = torch.cat((sizes, durations_s.log()[:, None, None]), dim=2).expand(-1, times, -1)
        with torch.autocast("cpu", enabled=self.training and has_bfloat16()):
            seen = self.patterns(5 * log_snr[..., None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(2)
            channels = torch.cat((seen, curves, paths, constants), dim=2)
            maps = self.convolutions(channels[:, None].permute(0, 3, 1, 2))
            logits: Tensor = self.head(torch.cat((maps.mean(dim=(2, 3)), maps.amax(dim=(2, 3))), dim=1))
        return logits.float()


def _convolution(planes: int, maps: int, size: tuple[int, int], stride: int) -> nn.Sequential:
    convolution = nn.Conv2d(planes, maps, size, (1, stride), (size[0] // 2, size[1] // 2), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(maps), nn.ReLU())


class Committee(nn.Module):
    def __init__(self, members: Sequence[nn.Module]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, features: Tensor, durations_s: Tensor) -> Tensor:
        return torch.stack([member(features, durations_s) for member in self.members]).mean(dim=0)


class Paper(nn.Module):
    """Four convolutions, each followed by overlapping pooling, then two dense layers."""

    def __init__(self, grid: Grid, receivers: int, classes: int) -> None:
        super().__init__()
        self.rows, self.receivers = grid.speeds, receivers
        layers: list[nn.Module] = []
        planes, times, speeds = receivers, grid.times, grid.speeds
        for maps, side in zip(PAPER_MAPS, (5, 3, 3, 3), strict=True):
            # Pooling and ReLU commute, and this order is the cheaper.
            layers += [nn.Conv2d(planes, maps, side, padding=side // 2), nn.MaxPool2d(3, 2, 1), nn.ReLU()]
            planes, times, speeds = maps, math.ceil(times / 2), math.ceil(speeds / 2)
        hidden = nn.Linear(planes * times * speeds, PAPER_HIDDEN)
        self.layers = nn.Sequential(
            *layers, nn.Flatten(), hidden, nn.ReLU(), nn.Linear(PAPER_HIDDEN, classes)
        )
        weighted = [layer for layer in self.layers if isinstance(layer, nn.Conv2d | nn.Linear)]
        for layer, bias in zip(weighted, (1, 0, 1, 0, 1, 0), strict=True):
            assert layer.bias is not None
            nn.init.uniform_(layer.weight, -PAPER_WEIGHT_RANGE, PAPER_WEIGHT_RANGE)
            nn.init.constant_(layer.bias, bias)
        self.layers.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, features: Tensor, durations_s: Tensor) -> Tensor:
        log_snr, curves, _ = normalise(features, self.rows)
        log_snr = PAPER_INPUT_SCALE * log_snr[..., None]
        # One more plane for each further receiver: the spectrogram, signed by the turn of its phase.
        planes = torch.cat((log_snr, log_snr * curves[:, :, None, 1 : self.receivers]), dim=3)
        with torch.autocast("cpu", enabled=self.training and has_bfloat16()):
            logits: Tensor = self.layers(planes.permute(0, 3, 1, 2))
        return logits.float()


def has_bfloat16() -> bool:
    """Where the processor has it, training takes half the time; elsewhere it would take far longer."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
