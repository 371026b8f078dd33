"""Prints the figures of docs/dial.md. Run it with `python -m tests.recognition.dial.figures [ROW...]`."""

import sys

import numpy as np

from tests.rig.dialling import (
    SENSORS,
    as_strong_as_the_hand,
    dial_take,
    pause,
    real_tap_travels,
    real_walker,
    simulated_walker,
    stroke,
    there_and_half_back,
    withdraw,
)

# The dial's design and thresholds were chosen on seeds below these, and its network saw none of these takes.
SEEDS = range(200, 210)


def follows(speed_mps, walker=None, **keys):
    def error(stream, seed):
        moves = there_and_half_back(speed_mps, seed) if speed_mps else [pause(1)]
        take = dial_take(stream, seed, moves, other=walker and walker(stream, seed), **keys)
        return take.worst_error(take.steps())

    return error


def keeps(*way):
    def error(stream, seed):
        take = dial_take(stream, seed, [stroke((-1) ** seed * 0.08, 0.15), pause(0.35), withdraw(*way)])
        steps, left_s = take.steps(), take.times_s[-1] - 1.6 - way[-1]
        set_m = [step.travel_m for step in steps if step.emitted_s <= left_s + 0.05][-1]
        return abs(steps[-1].travel_m - set_m) / 0.01

    return error


def returns(moves, walker=None, **keys):
    """The hand never dials, so the final value should be 0."""

    def error(stream, seed):
        take = dial_take(stream, seed, moves, other=walker and walker(stream, seed), **keys)
        return abs(take.steps()[-1].travel_m) / 0.01

    return error


ROWS = {
    **{f"{speed} cm/s": follows(speed / 100) for speed in (2, 10, 25, 50)},
    **{f"{speed} cm/s, hand alone": follows(speed / 100, forearm=False) for speed in (2, 10)},
    "still, hum": follows(0, hum_db=-10),
    "still, simulated walker": follows(0, simulated_walker, hum_db=-10),
    "still, real walker": follows(0, real_walker, hum_db=-10),
    "10 cm/s, simulated walker": follows(0.1, simulated_walker, hum_db=-10),
    "10 cm/s, real walker": follows(0.1, real_walker, hum_db=-10),
    "still, real walker as strong": returns([pause(1)], as_strong_as_the_hand(real_walker)),
    "reaching 60 cm": returns([withdraw(-0.6, 0, 0, 1.2)], distance_m=0.8),
    "leaving back": keeps(0.3, 0.15, 0, 0.6),
    "leaving down": keeps(0.05, 0.4, 0, 0.7),
    "leaving aside": keeps(0, 0, 0.45, 0.7),
    "leaving slowly": keeps(0.35, 0.2, 0, 1.5),
    **{
        f"{speed} cm/s, AC {corner_hz} Hz": follows(speed / 100, coupling_hz=corner_hz)
        for corner_hz in (3, 20)
        for speed in (2, 10, 25)
    },
}

if __name__ == "__main__":
    chosen = [name for name in (*ROWS, "taps") if any(word in name for word in sys.argv[1:] or [""])]
    heading = "Takes within the target, and the median of the worst error as a share of it:"
    print(heading, *SENSORS, "Over 5 times the target", "Worst", sep=" | ")
    for name in filter(ROWS.get, chosen):
        errors = np.array([[ROWS[name](stream, seed) for seed in SEEDS] for stream in SENSORS.values()])
        cells = (f"{np.sum(each <= 1)} ({np.median(each):.1f})" for each in errors)
        print(name, *cells, np.sum(errors > 5), f"{errors.max():.0f}", sep=" | ", flush=True)
    for name, sign in [("test/tap_in_2", 1), ("test/tap_out_2", -1)] * ("taps" in chosen):
        farthest_cm, last_cm = 100 * real_tap_travels(name, sign).T
        print(
            f"{name}: {np.sum(farthest_cm > 2)} of {len(last_cm)} go over 2 cm the right way,"
            f" by a median of {np.median(farthest_cm):.1f} cm,"
            f" and end a median of {np.median(abs(last_cm)):.1f} cm away"
            f" (at worst {max(abs(last_cm)):.1f})"
        )
