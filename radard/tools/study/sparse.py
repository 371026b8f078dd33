"""Sparse reconstruction: a clip as a few Gaussian-windowed tones, matched to each gesture's central ones."""

import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, signal
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import cdist

from radard.stream import Floats
from radard.tools.study.classifiers import Predict
from radard.tools.study.segments import PAPER_FRAME_S, Segment
from radard.tools.study.spectrograms import narrowed
from radard.tools.study.splits import Indices, Split

ATOMS = 10
# An atom's window fills the paper's frame out to three standard deviations.
ATOM_WIDTH_S = PAPER_FRAME_S / 6
ATOM_HOP_S = 0.02


def pursue(samples: NDArray[np.complex64], rate_hz: float, atoms: int = ATOMS) -> Floats:
    """Orthogonal matching pursuit: rows of time in seconds, frequency in hertz, and amplitude."""
    half, hop = round(3 * ATOM_WIDTH_S * rate_hz), round(ATOM_HOP_S * rate_hz)
    window = signal.windows.gaussian(2 * half + 1, ATOM_WIDTH_S * rate_hz).astype(np.float32)
    frequencies_hz = fft.fftfreq(fft.next_fast_len(2 * len(window)), 1 / rate_hz)
    residual = padded = np.pad(samples, half)
    chosen = np.zeros((len(padded), atoms), np.complex64)
    found = np.zeros((atoms, 3), np.float32)
    for number in range(atoms):
        # The whole dictionary's correlations with the residual are its Gaussian-windowed STFT.
        frames = sliding_window_view(residual, len(window))[::hop] * window
        frame, tone = divmod(int(np.abs(fft.fft(frames, len(frequencies_hz))).argmax()), len(frequencies_hz))
        wave = np.exp(2j * np.pi * frequencies_hz[tone] * np.arange(len(window)) / rate_hz)
        chosen[frame * hop : frame * hop + len(window), number] = window * wave
        basis = chosen[:, : number + 1]
        adjoint = basis.conj().T
        weights = np.linalg.lstsq(adjoint @ basis, adjoint @ padded)[0]
        residual = padded - basis @ weights
        found[number, :2] = frame * hop / rate_hz, frequencies_hz[tone]
        found[: number + 1, 2] = np.abs(weights)
    return found


def trajectory(clip: Segment) -> Floats:
    """For each atom of each receiver: time, speed, amplitude relative to the strongest, and the receiver."""
    samples, rate_hz = narrowed(clip.echo(), clip.format)
    rows = []
    for receiver, channel in enumerate(samples.T):
        atoms = pursue(channel, rate_hz)
        scales = (1, clip.format.wavelength_m / 2, 1 / (atoms[:, 2].max() or 1))
        rows.append(np.column_stack((atoms * scales, np.full(ATOMS, receiver))))
    return np.concatenate(rows, dtype=np.float32)


def hausdorff_to_centres(trajectories: Floats, centres: Floats) -> Floats:
    """The modified Hausdorff distance between each trajectory and each central one."""
    (count, points, axes), gestures = trajectories.shape, len(centres)
    # Points lead, so that each minimum runs over whole planes of memory.
    between = cdist(trajectories.swapaxes(0, 1).reshape(-1, axes), centres.swapaxes(0, 1).reshape(-1, axes))
    between = between.reshape(points, count, -1, gestures)
    distances: Floats = np.maximum(between.min(axis=2).mean(axis=0), between.min(axis=0).mean(axis=1))
    return distances


def central_trajectories(trajectories: Floats, classes: Indices) -> Predict:
    axes = trajectories.shape[2]

    def predict(split: Split) -> Indices:
        scaled = trajectories / (trajectories[split.train].std(axis=(0, 1)) + np.float32(1e-9))
        learned, centres = np.unique(classes[split.train]), []
        with warnings.catch_warnings():
            # An empty cluster keeps its starting point, which does no harm.
            warnings.filterwarnings("ignore", "One of the clusters is empty")
            for number in learned:
                own = scaled[split.train[classes[split.train] == number]]
                centres.append(kmeans2(own.reshape(-1, axes), own[0].copy(), minit="matrix")[0])
        predicted: Indices = learned[
            hausdorff_to_centres(scaled[split.test], np.array(centres)).argmin(axis=1)
        ]
        return predicted

    return predict
