"""The picture on each card: how a gesture is performed, above what the radar makes of it."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from radard.recognition.motion.motion import Motion
from radard.recognition.sections import take_frames
from radard.simulator import VOCABULARIES, Scene, simulate
from radard.simulator.motions.hand import FIST
from radard.simulator.physics.arm import FINGER_BASES_M, bone_directions, finger_points
from radard.simulator.pose import ANGLES, WRIST, Array, change, rotation

SKIN, GHOST, INK = "#d9925b", "#cfd4da", "#1f4e8c"
# The sensor is on the left, seen from the side and a little from above.
SIDE_VIEW = np.array([[0.3, -1, 0], [0.22, 0, 1]])

UPRIGHT = change([0, -0.24, -0.08], pitch=1.5)
POINTING = change([0, -0.3, 0])
PUSH = change([0, 0.03, 0], pitch=-0.45)
BEAT = change(knuckles=[0, 0.5, -0.2, 0.5, -0.2])
TURN = np.linspace(0, 1.9 * np.pi, 60)

# For each gesture: the variant to simulate, the poses that it goes from and to, and a caption.
POSES = {
    "tap_in": ("tap_in", UPRIGHT, UPRIGHT + PUSH, "toward the sensor, and back"),
    "tap_out": ("tap_out", UPRIGHT, UPRIGHT - PUSH, "away from it, and back"),
    "double_tap": ("double_tap", UPRIGHT, UPRIGHT + PUSH, "toward it and back, twice"),
    "wiggle": ("wiggle", UPRIGHT + BEAT, UPRIGHT - BEAT + change(knuckles=0.3), "the fingers, for a second"),
    "flip": ("open_hand", UPRIGHT + FIST, UPRIGHT + change(spread=1), "a fist springs open"),
    "call": (
        "beckon",
        POINTING + change(roll=2.9),
        POINTING + change(roll=2.9) + 0.7 * FIST,
        "palm up, come here",
    ),
    "snap": ("pinch", UPRIGHT + change(spread=0.7), UPRIGHT + 0.6 * FIST, "a quick pinch, or a snap"),
}
# Paths seen from above, in metres from the sensor.
PATHS = {
    "swipe": ("swipe_right", np.array([-0.17 - 0.2j, 0.17 - 0.2j]), "across the beam, any way"),
    "rotate": ("rotate_flat_cw", -0.23j - 0.08j * np.exp(-1j * TURN), "one circle, flat or upright"),
    "circle": ("circle", -0.25j + 0.11j * np.exp(1j * TURN), "from anywhere, either way"),
    "square": (
        "square",
        -0.25j + 0.11 * np.array([-1 + 1j, -1 - 1j, 1 - 1j, 1 + 1j, -0.8 + 1j]),
        "from any corner",
    ),
    "tick": ("tick", -0.25j + 0.11 * np.array([-0.9, -0.3 - 1j, 0.9 + 1j]), "short away, long toward"),
    "cross": (
        "cross",
        -0.25j + 0.11 * np.array([-1 + 1j, 1 - 1j, 1 + 1j, -1 - 1j]),
        "without lifting the hand",
    ),
}


def draw(name: str, path: Path) -> None:
    vocabulary = VOCABULARIES[name]
    figure = Figure(figsize=(2.3 * len(vocabulary.labels), 4), layout="constrained")
    for label, (sketch, echo) in zip(
        vocabulary.labels, figure.subplots(2, len(vocabulary.labels)).T, strict=True
    ):
        if label in POSES:
            variant, start, end, caption = POSES[label]
            _draw_poses(sketch, start, end)
        else:
            variant, outline, caption = PATHS[label]
            _draw_path(sketch, outline, vocabulary.format.receivers)
        sketch.set_title(f"{label}\n{caption}", fontsize=10)
        sketch.set(aspect="equal")
        sketch.set_axis_off()
        _draw_echo(echo, Scene(name, gestures=(variant,), distance_m=0.2, harshness=0, seed=4))
    figure.axes[len(vocabulary.labels)].set_ylabel("m/s toward the sensor")
    figure.savefig(path, dpi=80, metadata={"Software": None})


def _draw_poses(axes: Axes, start: Array, end: Array) -> None:
    tips = []
    for pose, colour in ((start, GHOST), (end, SKIN)):
        joints_m = finger_points(bone_directions(pose[None].astype(np.float32)), 1.0)[0]
        for finger in (4, 3, 2, 0, 1):
            wrist_m = FINGER_BASES_M[finger] * (0.5, 0, 0)
            local_m = np.column_stack([wrist_m, FINGER_BASES_M[finger], joints_m[:, :, finger]])
            seen = SIDE_VIEW @ (rotation(pose[None, ANGLES])[0] @ local_m + pose[WRIST, None])
            for width, paint in ((7.5, "white"), (6, colour)):
                axes.plot(
                    *seen, color=paint, linewidth=width, solid_capstyle="round", solid_joinstyle="round"
                )
        tips.append(seen[:, -1])
    _arrow(axes, complex(*tips[0]), complex(*tips[1]))
    axes.plot([0.04, 0.04], [-0.025, 0.025], color="black", linewidth=8)
    axes.text(0.04, -0.055, "sensor", ha="center", fontsize=8)
    axes.set(xlim=(0, 0.37), ylim=(-0.11, 0.14))


def _draw_path(axes: Axes, outline: np.ndarray, receivers: int) -> None:
    axes.plot(outline.real, outline.imag, color=INK, linewidth=2)
    axes.plot(outline.real[0], outline.imag[0], "o", color=SKIN, markersize=10)
    _arrow(axes, outline[-2], outline[-1])
    antennas_m = [0] if receivers == 1 else [-0.1, 0, 0.1]
    axes.plot(antennas_m, np.zeros(len(antennas_m)), "s", color="black", markersize=9)
    axes.text(0, -0.06, "sensor, from above", ha="center", fontsize=8)
    axes.set(xlim=(-0.28, 0.28), ylim=(-0.39, 0.03))


def _arrow(axes: Axes, start: complex, end: complex) -> None:
    style = {
        "arrowstyle": "-|>",
        "color": INK,
        "linewidth": 2,
        "shrinkA": 0,
        "shrinkB": 0,
        "mutation_scale": 16,
    }
    axes.annotate("", (end.real, end.imag), (start.real, start.imag), arrowprops=style)


def _draw_echo(axes: Axes, scene: Scene) -> None:
    recording = simulate(scene, 1)
    frames, mark = take_frames(recording, 0, len(recording.samples)), recording.annotations[0]
    frames = Motion.cut(frames, *frames.times_s.searchsorted(recording.span_s(mark)).tolist()).frames
    level_db = 10 * np.log10(frames.snr.mean(axis=1)).T
    times_s, peak_db = frames.times_s - frames.times_s[0], level_db.max()
    axes.pcolormesh(
        times_s, frames.velocities_mps, level_db, cmap="Blues", vmin=max(8, peak_db - 35), vmax=peak_db
    )
    top_mps = 1.3 if scene.vocabulary == "taps" else 2.5
    axes.set(xlabel="s (simulated)", ylim=(-top_mps, top_mps))
