"""Each set of gestures with its usual sensor, and the motions that are none."""

from dataclasses import dataclass
from functools import partial

from radard.simulator.actor import Performance
from radard.simulator.motions import bodies, chores, hand, household, idle, shapes, taps, visitors
from radard.simulator.pose import X, Y, Z
from radard.stream import StreamFormat

Range = tuple[float, float]


@dataclass(frozen=True)
class Variant:
    """One way of performing the gesture `label`."""

    label: str
    perform: Performance


@dataclass(frozen=True)
class Vocabulary:
    format: StreamFormat
    variants: dict[str, Variant]
    # Motions that are no gesture and that training sees; one that is listed twice comes twice as often.
    distractions: tuple[Performance, ...]
    distances_m: Range
    # The hand's usual pitch: 0 points at the sensor, and π/2 shows it the palm.
    pitches: Range
    # How far off the beam's axis people stand, in radians (a standard deviation).
    bearing: float
    beamwidths_deg: Range
    finger_strengths: Range
    # The echo of a hand at 0.3 m over the noise in 1 Hz.
    snr_db_hz: Range
    # The highest corner of the sensor's AC coupling.
    coupling_hz: float

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(variant.label for variant in self.variants.values()))


EVERYDAY: tuple[Performance, ...] = (
    *(idle.reach_in, idle.withdraw, idle.fetch, idle.shift, idle.shift, idle.drift, idle.fidget, idle.fidget),
    *(idle.handle, idle.handle, idle.wave, idle.lean),
    *(visitors.walking, visitors.walking, visitors.bystander, visitors.door, visitors.fan, visitors.vehicle),
    *(visitors.bystander, visitors.glint, visitors.knock),
    *(household.typing, household.drinking, household.wiping, household.writing, household.stretching),
    *(household.sitting_down, household.sweeping, household.pet, household.curtain, household.ball),
)
# What the other people of a scene do.
COMPANY: tuple[Performance, ...] = (
    partial(bodies.someone, nearest_m=1.0),
    *(visitors.walking, visitors.walking, visitors.swaying, household.sitting_down),
)
CHORES: tuple[Performance, ...] = (
    *(chores.eating, chores.using_a_mouse, chores.turning_a_page, chores.scratching_the_head, chores.drawer),
    *(
        chores.stirring_a_pot,
        chores.exercising,
        chores.rocking_chair,
        chores.robot_vacuum,
        chores.swinging_lamp,
    ),
)

VOCABULARIES = {
    "taps": Vocabulary(
        format=StreamFormat(2000.0, 60.5e9),
        variants={
            "tap_in": Variant("tap_in", partial(taps.taps, sign=1, count=1)),
            "tap_out": Variant("tap_out", partial(taps.taps, sign=-1, count=1)),
            "double_tap": Variant("double_tap", partial(taps.taps, sign=1, count=2)),
            "wiggle": Variant("wiggle", taps.wiggle),
        },
        distractions=EVERYDAY,
        distances_m=(0.18, 0.45),
        pitches=(0.8, 1.8),
        bearing=0.2,
        beamwidths_deg=(55, 110),
        finger_strengths=(0.7, 4.5),
        snr_db_hz=(47, 68),
        coupling_hz=20.0,
    ),
    "hand": Vocabulary(
        format=StreamFormat(12800.0, 25e9),
        variants={
            "swipe_right": Variant("swipe", partial(hand.swipe, axis=X, sign=1)),
            "swipe_left": Variant("swipe", partial(hand.swipe, axis=X, sign=-1)),
            "swipe_down": Variant("swipe", partial(hand.swipe, axis=Z, sign=-1)),
            "swipe_up": Variant("swipe", partial(hand.swipe, axis=Z, sign=1)),
            "rotate_flat_cw": Variant("rotate", partial(hand.rotate, plane=Y, sign=1)),
            "rotate_flat_ccw": Variant("rotate", partial(hand.rotate, plane=Y, sign=-1)),
            "rotate_upright_cw": Variant("rotate", partial(hand.rotate, plane=Z, sign=1)),
            "rotate_upright_ccw": Variant("rotate", partial(hand.rotate, plane=Z, sign=-1)),
            "open_hand": Variant("flip", hand.open_hand),
            "flick": Variant("flip", hand.flick),
            "clench": Variant("call", hand.clench),
            "beckon": Variant("call", hand.beckon),
            "two_finger_swipe": Variant("call", hand.two_finger_swipe),
            "snap_fingers": Variant("snap", hand.snap),
            "pinch": Variant("snap", hand.pinch),
        },
        distractions=EVERYDAY,
        distances_m=(0.06, 0.33),
        pitches=(0.8, 1.8),
        bearing=0.17,
        beamwidths_deg=(70, 200),
        finger_strengths=(0.6, 2.5),
        snr_db_hz=(51, 72),
        coupling_hz=15.0,
    ),
    "shapes": Vocabulary(
        format=StreamFormat(600.0, 5.8e9, receivers=2),
        variants={
            "circle": Variant("circle", shapes.circle),
            "square": Variant("square", shapes.square),
            "tick": Variant("tick", shapes.tick),
            "cross": Variant("cross", shapes.cross),
        },
        distractions=EVERYDAY + (shapes.other_shape,) * 36 + (visitors.swaying,) * 14,
        distances_m=(0.09, 0.6),
        pitches=(0.2, 1.5),
        bearing=0.1,
        beamwidths_deg=(65, 150),
        finger_strengths=(0.1, 1.0),
        snr_db_hz=(52, 74),
        coupling_hz=1.0,
    ),
}
