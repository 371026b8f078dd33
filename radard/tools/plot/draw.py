"""Draws a picture of a recording, with its labels and events, on axes of seconds and metres per second."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from radard.events import Finding, Rejection
from radard.recordings.recording import Recording
from radard.tools.plot.picture import Picture

# Colours that stay apart for colour-blind readers.
BLUE, GREEN, ORANGE, GREY = "#0072b2", "#009e73", "#d55e00", "#777777"
WIDTH_IN = 13
QUIET_DB = 3.0

Bar = tuple[float, float, str]


def style() -> AbstractContextManager[None]:
    # Users' names are text, never formulas.
    return matplotlib.rc_context({"text.parse_math": False, "font.size": 9})


def save_plot(
    file: BinaryIO,
    file_format: str,
    recording: Recording,
    picture: Picture,
    findings: Sequence[Finding] | None = None,
    max_speed_mps: float | None = None,
) -> None:
    with style():
        draw(recording, picture, findings, max_speed_mps).savefig(file, format=file_format, dpi=120)


def save_curve(
    file: BinaryIO, file_format: str, title: str, points: Sequence[tuple[float, float, float]]
) -> None:
    """Each point is a sensitivity, the share of gestures missed, and the false events an hour."""
    with style():
        figure = Figure(figsize=(6, 4), layout="constrained")
        axes = figure.subplots()
        places: dict[tuple[float, float], list[float]] = {}
        for sensitivity, missed, false_per_hour in points:
            places.setdefault((false_per_hour, 100 * missed), []).append(sensitivity)
        axes.plot(*zip(*places, strict=True), "o-", color=BLUE, clip_on=False, label="sensitivity")
        for place, (lowest, *higher) in places.items():
            name = f"{lowest:g} to {higher[-1]:g}" if higher else f"{lowest:g}"
            axes.annotate(name, place, xytext=(5, 5), textcoords="offset points")
        most_false, most_missed = (1.15 * max(1, *values) for values in zip(*places, strict=True))
        axes.set(xlabel="false events an hour", ylabel="gestures missed (%)", title=title)
        axes.set(xlim=(0, most_false), ylim=(0, most_missed))
        axes.grid(alpha=0.3)
        axes.legend()
        figure.savefig(file, format=file_format, dpi=120)


def draw(
    recording: Recording, picture: Picture, findings: Sequence[Finding] | None, max_speed_mps: float | None
) -> Figure:
    stream, lanes = recording.format, _lanes(recording, picture, findings)
    heights = [3.2] * stream.receivers + [0.5 * len(lanes)]
    figure = Figure(figsize=(WIDTH_IN, 1 + sum(heights)), layout="constrained")
    *panels, strip = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    limit_mps = max_speed_mps or speed_limit_mps([picture])
    for receiver, axes in enumerate(panels):
        image = draw_spectrogram(axes, picture, receiver, limit_mps, stream.quadrature)
        name = "speed toward the sensor (m/s)" if stream.quadrature else "speed (m/s)"
        axes.set_ylabel(name if stream.receivers == 1 else f"receiver {receiver + 1}\n{name}")
    panels[0].legend(loc="upper right", facecolor="black", labelcolor="white", framealpha=0.6)
    figure.colorbar(image, ax=panels, label="dB above the noise", pad=0.01, aspect=25)
    _draw_lanes(strip, lanes)
    strip.set_xlabel("time (s)")
    title = (
        f"{Path(recording.name).name}: {stream.carrier_hz / 1e9:g} GHz, {stream.sample_rate_hz:g} samples/s"
    )
    figure.suptitle(title if stream.quadrature else f"{title}; one channel, so direction is lost")
    return figure


def speed_limit_mps(pictures: Sequence[Picture]) -> float:
    """Room for the motion, and not for a stray click."""
    speeds_mps = np.concatenate([np.fmax(p.upper_mps, -p.lower_mps) for p in pictures])
    moving_mps = speeds_mps[speeds_mps > 0.05]
    wanted_mps = max(0.5, 1.4 * np.percentile(moving_mps, 98)) if len(moving_mps) else np.inf
    return float(min(wanted_mps, pictures[0].velocities_mps[-1]))


def draw_spectrogram(
    axes: Axes, picture: Picture, receiver: int, limit_mps: float, signed: bool
) -> AxesImage:
    snr_db, speeds_mps = picture.snr_db[:, receiver].T, picture.velocities_mps
    # The pipeline has no bin at rest; a dark row keeps the others in their places.
    snr_db = np.insert(snr_db, len(snr_db) // 2, 0, axis=0)
    edge_mps = float(speeds_mps[-1] + (speeds_mps[-1] - speeds_mps[-2]) / 2)
    end_s = picture.start_s + picture.column_s * snr_db.shape[1]
    image = axes.imshow(
        snr_db,
        cmap=matplotlib.colormaps["magma"].with_extremes(bad="#444444"),
        vmin=QUIET_DB,
        vmax=float(np.clip(np.nanpercentile(snr_db, 99.9), 25, 70)),
        origin="lower",
        aspect="auto",
        extent=(picture.start_s, end_s, -edge_mps, edge_mps),
    )
    axes.plot(picture.times_s, picture.upper_mps, color="#56e0ff", linewidth=0.9, label="upper envelope")
    if signed:
        axes.plot(picture.times_s, picture.lower_mps, color="#7dff9a", linewidth=0.9, label="lower envelope")
    axes.set(xlim=(picture.start_s, end_s), ylim=(-limit_mps if signed else 0, limit_mps))
    return image


def _lanes(
    recording: Recording, picture: Picture, findings: Sequence[Finding] | None
) -> dict[str, tuple[str, list[Bar]]]:
    lanes = {"motion": (GREY, [(start_s, end_s, "") for start_s, end_s in picture.motions_s])}
    if spans := recording.annotations:
        rate_hz = recording.format.sample_rate_hz
        lanes["labelled"] = (BLUE, [(a.start / rate_hz, a.stop / rate_hz, a.label or "") for a in spans])
    if findings is not None:
        accepted = [f for f in findings if not isinstance(f, Rejection)]
        lanes["gestures"] = (GREEN, [(f.start_s, f.end_s, f.gesture) for f in accepted])
        lanes["rejected"] = (
            ORANGE,
            [(f.start_s, f.end_s, f.reason) for f in findings if isinstance(f, Rejection)],
        )
    return lanes


def _draw_lanes(axes: Axes, lanes: dict[str, tuple[str, list[Bar]]]) -> None:
    left_s, right_s = axes.get_xlim()
    for row, (colour, all_bars) in enumerate(lanes.values()):
        bars = [bar for bar in all_bars if bar[1] > left_s and bar[0] < right_s]
        axes.broken_barh([(a, b - a) for a, b, _ in bars], (row + 0.1, 0.3), color=colour, linewidth=0.5)
        free_from_s = -np.inf
        for start_s, _, name in sorted(bars):
            # Names that would overlap are left out; --start and --end make room for them.
            if name and (at_s := max(start_s, left_s)) >= free_from_s:
                axes.text(at_s, row + 0.05, name[:30], va="bottom", fontsize=8, clip_on=True)
                free_from_s = at_s + (len(name[:30]) + 1) * 0.068 / (WIDTH_IN - 1.5) * (right_s - left_s)
    axes.set(xlim=(left_s, right_s), ylim=(len(lanes) - 0.45, -0.45))
    axes.set_yticks(np.arange(len(lanes)) + 0.25, list(lanes))
