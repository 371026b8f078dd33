"""The report's pictures."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from radard.recognition.classify.cnn import Epoch
from radard.tools.plot.draw import BLUE, GREY, ORANGE
from radard.tools.study import spectrograms
from radard.tools.study.dataset import StudyData
from radard.tools.study.results import Study
from radard.tools.study.segments import PAPER_FRAME_S

GALLERY_COLUMNS = 5
MOST_IN_GALLERY = 40
MOST_WITH_NUMBERS = 25


def accuracy_bars(study: Study) -> Figure:
    names = sorted(study.methods, key=lambda name: study.methods[name].accuracy)
    results = [study.methods[name] for name in names]
    figure = _figure(8, 1.2 + 0.3 * len(names))
    axes = figure.subplots()
    colours = [BLUE if name.startswith("radard") else GREY for name in names]
    axes.barh(names, [r.accuracy for r in results], xerr=[r.spread for r in results], color=colours)
    for kind, marker in zip(results[0].held_out, "Do", strict=False):
        shares = [result.held_out[kind].accuracy for result in results]
        axes.plot(
            shares, names, marker, color=ORANGE, markeredgecolor="white", label=f"new {kind}", clip_on=False
        )
    axes.axvline(1 / len(study.labels), color="black", linestyle=":", label="chance")
    axes.set(xlim=(0, 1), xlabel="accuracy")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def matrix(values: ArrayLike, labels: Sequence[str], titles: tuple[str, str] = ("", "")) -> Figure:
    """Values from 0 to 1, written as hundredths."""
    shares = np.asarray(values)
    side = min(12, 2.6 + 0.28 * len(labels))
    figure = _figure(side, side)
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=shares.min(), vmax=1)
    names = [label[:24] for label in labels]
    axes.set_xticks(range(len(names)), names, rotation=60, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=titles[0], ylabel=titles[1])
    for row, column in np.argwhere(shares >= 0.005) if len(labels) <= MOST_WITH_NUMBERS else ():
        colour = "white" if shares[row, column] > 0.6 + 0.4 * shares.min() else "black"
        axes.text(
            column, row, f"{100 * shares[row, column]:.0f}", ha="center", va="center", color=colour, size=8
        )
    return figure


def confusion(counts: list[list[int]], labels: Sequence[str]) -> Figure:
    return matrix(counts / np.sum(counts, axis=1, keepdims=True).clip(1), labels, ("named", "made"))


def accuracy_curves(curves: Mapping[str, Mapping[int, float]], across: str, logarithmic: bool) -> Figure:
    figure = _figure(5.2, 3.4)
    axes = figure.subplots()
    lines = [axes.plot(list(curve), list(curve.values()), marker=".")[0] for curve in curves.values()]
    if logarithmic:
        axes.set_xscale("log")
        counts = sorted({count for curve in curves.values() for count in curve})
        axes.set_xticks(counts, list(map(str, counts)))
        axes.minorticks_off()
    axes.set(xlabel=across, ylabel="accuracy", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(lines, list(curves), loc="best")
    return figure


def epoch_curves(curves: Mapping[str, Sequence[Epoch]]) -> Figure:
    figure = _figure(10, 3.4)
    accuracy, loss = figure.subplots(1, 2)
    for number, (name, epochs) in enumerate(curves.items()):
        counted, colour = range(1, len(epochs) + 1), f"C{number}"
        accuracy.plot(counted, [epoch.validation_accuracy for epoch in epochs], color=colour, label=name)
        accuracy.plot(counted, [epoch.train_accuracy for epoch in epochs], ":", color=colour)
        loss.plot(counted, [epoch.validation_loss for epoch in epochs], color=colour)
        loss.plot(counted, [epoch.train_loss for epoch in epochs], ":", color=colour)
    accuracy.set(xlabel="epoch", ylabel="accuracy", ylim=(0, 1.02))
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))
    accuracy.legend(loc="lower right")
    loss.set(xlabel="epoch", ylabel="loss")
    for axes in (accuracy, loss):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
    return figure


def gallery(data: StudyData, transform: spectrograms.Transform) -> Figure:
    """The most typical clip of each gesture, at the first receiver."""
    labels = data.labels[:MOST_IN_GALLERY]
    columns = min(GALLERY_COLUMNS, len(labels))
    rows = -(-len(labels) // columns)
    figure = _figure(0.6 + 2 * columns, 0.6 + 1.7 * rows)
    limit_mps = min(
        data.top_mps, max(0.3, 1.3 * float(np.percentile(np.abs(data.envelope_rows).max(axis=1), 90)))
    )
    for number, label in enumerate(labels):
        own = np.flatnonzero(data.classes == number)
        typical = own[
            np.abs(data.envelope_rows[own] - np.median(data.envelope_rows[own], axis=0)).sum(axis=1).argmin()
        ]
        clip, axes = data.clips[typical], figure.add_subplot(rows, columns, number + 1)
        # Only frames that lie wholly within the clip make the envelope paper's spectrogram.
        margin_s = PAPER_FRAME_S / 2 if transform is spectrograms.short_stft else 0
        extent = (margin_s, clip.window_s - margin_s, -limit_mps, limit_mps)
        grey = spectrograms.image(transform(clip), limit_mps)[0]
        axes.imshow(grey.T, cmap="magma", vmin=0, vmax=255, origin="lower", aspect="auto", extent=extent)
        if margin_s:
            times_s = np.linspace(*extent[:2], spectrograms.FRAMES)
            axes.plot(times_s, data.envelopes[typical, 0].T, color="#56e0ff", linewidth=1)
        axes.set(title=label[:24], ylim=extent[2:])
        axes.tick_params(labelleft=not number % columns, labelbottom=number + columns >= len(labels))
    figure.supxlabel("time (s)", size=9)
    figure.supylabel("speed toward the sensor (m/s)", size=9)
    return figure


def _figure(width_in: float, height_in: float) -> Figure:
    return Figure(figsize=(width_in, height_in), layout="constrained")
