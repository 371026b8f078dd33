"""Examples as tensors, and their split into training and validation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from radard.progress import progress
from radard.recognition.classify.features import Grid, columns, features
from radard.recognition.motion.motion import Motion

VALIDATION_SHARE = 0.2
# More than this measures no better, and is better spent on training.
MOST_VALIDATION = 3000
SEVERAL_RECORDINGS = 3


@dataclass(frozen=True)
class Dataset:
    features: Tensor  # (examples, times, columns); kept at half precision, and full in a selection
    durations_s: Tensor
    classes: Tensor  # an index into the labels, or one past them for no gesture

    @classmethod
    def of(cls, motions: Sequence[Motion], classes: Sequence[int], grid: Grid) -> Self:
        shape = (len(motions), grid.times, columns(grid, motions[0].frames.spectra.shape[1]))
        stretched, durations_s = np.empty(shape, np.float16), np.empty(len(motions), np.float32)
        for row, motion in enumerate(progress(motions, "Preparing examples")):
            stretched[row], durations_s[row] = features(motion, grid)
        return cls(torch.from_numpy(stretched), torch.from_numpy(durations_s), torch.tensor(classes))

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, rows: Tensor) -> Self:
        return type(self)(
            self.features.index_select(0, rows).float(), self.durations_s[rows], self.classes[rows]
        )


def hold_out(classes: Sequence[int], recordings: Sequence[int], none: int, seed: int) -> NDArray[np.bool_]:
    """Which examples are for validation: whole recordings where every gesture is in several,
    and otherwise the end of each, since neighbouring examples resemble each other too well."""
    kinds, sources = np.array(classes), np.array(recordings)
    share = min(VALIDATION_SHARE, MOST_VALIDATION / len(kinds))
    counts = np.zeros((sources.max() + 1, none + 1), int)
    np.add.at(counts, (sources, kinds), 1)
    counts = counts[:, :none]
    if (np.count_nonzero(counts, axis=0) >= SEVERAL_RECORDINGS).all():
        totals, held, chosen = counts.sum(axis=0), np.zeros(none, int), []
        for source in np.random.default_rng(seed).permutation(len(counts)):
            wanted = (counts[source] > 0) & (held < share * totals)
            if wanted.any() and (held + counts[source] <= 2 * VALIDATION_SHARE * totals).all():
                held += counts[source]
                chosen.append(source)
        if held.all():
            # Recordings without any gesture have no other way into validation.
            gestureless = counts.sum(axis=1)[sources] == 0
            return np.where(gestureless, _ends(kinds, sources, share), np.isin(sources, chosen))
    ends = _ends(kinds, sources, share)
    # Where each clip is a recording of its own, the last clips are the end.
    unseen = np.bincount(kinds, ends)[kinds] == 0
    return np.where(unseen, _ends(kinds, np.zeros_like(sources), share), ends)


def _ends(kinds: NDArray[np.int_], sources: NDArray[np.int_], share: float) -> NDArray[np.bool_]:
    """The last `share` of each class in each recording, which leaves two examples at least."""
    groups = defaultdict(list)
    for row, key in enumerate(zip(kinds.tolist(), sources.tolist(), strict=True)):
        groups[key].append(row)
    ends = np.zeros(len(kinds), bool)
    for rows in groups.values():
        ends[rows[max(2, len(rows) - max(1, round(share * len(rows)))) :]] = True
    return ends
