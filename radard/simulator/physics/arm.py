"""A user as scatterers: the palm, three bones in each finger, the forearm, the upper arm and the trunk."""

import numpy as np

from radard.simulator.actor import Person, log_uniform
from radard.simulator.pose import ANGLES, CURLS, KNUCKLES, LEAN, PITCH, SPREAD, WRIST, Array, Y, rotation
from radard.stream import Floats

# In the axes of a right hand, from the wrist, thumb first.
FINGER_BASES_M = np.array(
    [[-0.025, 0.02, -0.01], [-0.025, 0.09, 0], [-0.004, 0.094, 0], [0.016, 0.089, 0], [0.034, 0.08, 0]]
)
BONES_M = np.array(
    [
        [0.045, 0.044, 0.048, 0.045, 0.036],
        [0.034, 0.025, 0.029, 0.027, 0.02],
        [0.03, 0.022, 0.023, 0.023, 0.021],
    ]
)
SPLAYS = np.array([-0.6, -0.08, 0, 0.08, 0.2])
SPLAYS_PER_SPREAD = np.array([-0.5, -0.25, 0, 0.2, 0.45])
# The last joint of a finger follows the middle one.
BENDS_PER_CURL = np.array([[0.0], [1.0], [1.65]])
PALM_POINTS = 5
FOREARM_POINTS = 7
TRUNK_POINTS = 3
HAND_POINTS = PALM_POINTS + BONES_M.size
FOREARM_M = 0.27


class Arm:
    """Where each point lies and how well it reflects is drawn once, since no two hands glint alike."""

    def __init__(self, rng: np.random.Generator, person: Person, home: Array, finger_strength: float) -> None:
        self._scale = (person.hand_size * np.array([person.side, 1, 1])).astype(np.float32)[:, None]
        self._palm_m = rng.uniform([-0.035, 0.01, -0.012], [0.035, 0.09, 0.012], (PALM_POINTS, 3)).T
        self._along_bones = rng.uniform([[0.3], [0.3], [0.6]], 1.0, (3, 5))
        self._diffuse = rng.uniform(0.15, 0.6)
        self._home_m = home[WRIST]
        droop, outward = max(0, home[PITCH] - 0.9 * rng.random() ** 2), person.side * rng.uniform(0.0, 0.6)
        forearm = np.array([np.sin(outward), -np.cos(outward), -np.tan(droop)]) * np.cos(droop)
        elbow_m = self._home_m + FOREARM_M * forearm
        chest_m = elbow_m + np.array([-0.2 * person.side, -rng.uniform(0.1, 0.3), 0.15])
        along = (np.arange(FOREARM_POINTS) + rng.random(FOREARM_POINTS)) / FOREARM_POINTS
        self._body_m = np.vstack(
            [
                self._home_m + np.outer(along, FOREARM_M * forearm),
                (elbow_m + chest_m) / 2,
                chest_m + rng.normal(0, [0.1, 0.03, 0.15], (TRUNK_POINTS, 3)),
            ]
        ).T
        # The share of the wrist's travel, and of the body's lean, that each of those points makes.
        elbow_follows = 1 - 0.9 * rng.random() ** 2
        self._follows = np.r_[1 - along * (1 - elbow_follows), elbow_follows / 2, [0.01] * TRUNK_POINTS]
        self._leans = np.r_[along / 3, 0.6, rng.uniform(0.7, 1, TRUNK_POINTS)]
        strengths = np.r_[
            [0.45] * PALM_POINTS,
            [0.2 * finger_strength] * BONES_M.size,
            [log_uniform(rng, 0.08, 1.1)] * (FOREARM_POINTS + 1),
            [log_uniform(rng, 0.1, 1.5)] * TRUNK_POINTS,
        ]
        strengths *= np.exp(rng.normal(0, rng.uniform(0.2, 0.8), len(strengths)))
        self._strengths = (strengths / np.linalg.norm(strengths[:HAND_POINTS])).astype(np.float32)

    def scatterers(self, poses: Array) -> tuple[Floats, Floats]:
        """Positions (frames, 3, points) and strengths (frames, points)."""
        turn = rotation(poses[:, ANGLES]).astype(np.float32)
        pose = poses.astype(np.float32)
        wrist_m = pose[:, WRIST, None]
        bones = bone_directions(pose)
        joints_m = finger_points(bones, self._along_bones)
        palm_m = np.broadcast_to(self._palm_m.astype(np.float32), (len(pose), 3, PALM_POINTS))
        local_m = np.concatenate([palm_m, joints_m.reshape(len(pose), 3, -1)], axis=2)
        hand_m = (turn * self._scale.T) @ local_m + wrist_m

        body_m = self._body_m + (poses[:, WRIST] - self._home_m)[:, :, None] * self._follows
        body_m[:, Y] += poses[:, LEAN, None] * self._leans

        # A palm reflects best face on, and a bone side on.
        sight = hand_m[:, None, :, 0] @ turn * np.sign(self._scale.T)
        sight /= np.linalg.norm(sight, axis=2, keepdims=True) + 1e-6
        facing = np.ones((len(pose), len(self._strengths)), np.float32)
        facing[:, :PALM_POINTS] = sight[:, :, 2] ** 2
        facing[:, PALM_POINTS:HAND_POINTS] = (1 - (sight @ bones.reshape(len(pose), 3, -1))[:, 0] ** 2) ** 2
        strengths = self._strengths * (self._diffuse + (1 - self._diffuse) * facing)
        return np.concatenate([hand_m, body_m.astype(np.float32)], axis=2), strengths.astype(np.float32)


def bone_directions(pose: Floats) -> Floats:
    """Unit vectors in the hand's axes, as (frames, 3, bones, fingers)."""
    bends = pose[:, None, KNUCKLES] + BENDS_PER_CURL.astype(np.float32) * pose[:, None, CURLS]
    splays = (SPLAYS + SPLAYS_PER_SPREAD * pose[:, SPREAD, None, None]).astype(np.float32)
    forward = np.cos(bends)
    return np.stack([forward * np.sin(splays), forward * np.cos(splays), -np.sin(bends)], axis=1)


def finger_points(bones: Floats, along: Array | float) -> Floats:
    """The points that lie a share `along` each bone, in the hand's axes."""
    reach_m = bones * BONES_M.astype(np.float32)
    points_m: Floats = reach_m * np.asarray(along, np.float32) + FINGER_BASES_M.T[:, None].astype(np.float32)
    points_m[:, :, 1] += reach_m[:, :, 0]
    points_m[:, :, 2] += reach_m[:, :, 0] + reach_m[:, :, 1]
    return points_m
