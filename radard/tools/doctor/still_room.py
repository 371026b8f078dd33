"""What a few seconds with nothing moving say about the link and the input."""

import numpy as np

from radard.stream import channel_names, split_channels
from radard.stream.health.faults import smallest_step
from radard.stream.health.monitor import NO_DATA, TOLERANCE, wrong_rate
from radard.tools.doctor.check import Check, Observation, fault

# With less noise than this, in the converter's steps, a faint echo is lost in rounding.
MIN_NOISE_STEPS = 0.7
# Above this share of full scale at rest, a near hand will clip.
LOUD_AT_REST = 0.25
MAINS_HZ = (50, 60)
HARMONICS = 5
HUM_DB = 20.0
# Noise falls as often as it rises. A clock falls only when it wraps round, as 8 bits do once in 255 rises.
MIN_RISES = 50
MAX_FALLS_PER_RISE = 0.02


def check_still_room(observed: Observation, *, has_full_scale: bool, analogue: bool = True) -> list[Check]:
    problem = observed.problem or (None if observed.blocks else NO_DATA)
    if problem and problem.kind in ("no_data", "garbled"):
        return [fault(problem)]
    link = [_loss(observed), *_rate(observed)]
    # First, as a clock beside a signal can also pass for a dead channel.
    if clock := _clock_column(observed):
        return [*link, clock]
    if problem:
        return [*link, fault(problem)]
    if not analogue:
        return link
    wiring = "I and Q are both live, and differ" if observed.format.quadrature else "the one channel is live"
    return [*link, Check("channels", "ok", wiring), _level(observed, has_full_scale), *_hum(observed)]


def _loss(observed: Observation) -> Check:
    if not observed.gaps:
        return Check("data", "ok", "samples arrive, and none was lost")
    return Check(
        "data",
        "note" if len(observed.gaps) == 1 else "fault",
        f"the stream broke {'once' if len(observed.gaps) == 1 else f'{len(observed.gaps)} times'}:"
        f" {observed.gaps[0].reason}",
        "each break can cost a gesture; check the cable, and that the link is fast enough",
    )


def _clock_column(observed: Observation) -> Check | None:
    """As when a board prints `millis,value`."""
    names = channel_names(observed.format.receivers, observed.format.quadrature)
    for name, channel in zip(
        names, split_channels(observed.samples, observed.format.quadrature), strict=True
    ):
        rises, falls = (np.count_nonzero(sign * np.diff(channel) > 0) for sign in (1, -1))
        if rises > MIN_RISES and falls < MAX_FALLS_PER_RISE * rises:
            return Check(
                "columns",
                "fault",
                f"the {name} channel only counts upward, so it is a time or a counter, not a signal",
                'name what the board prints: for a time and one value, set columns = ["skip", "i"] and'
                ' quadrature = false; for a time, I and Q, set columns = ["skip", "i", "q"]',
            )
    return None


def _rate(observed: Observation) -> list[Check]:
    measured_hz, configured_hz = observed.rate_hz, observed.format.sample_rate_hz
    if measured_hz is None:
        return []
    if abs(measured_hz / configured_hz - 1) > TOLERANCE:
        return [fault(wrong_rate(measured_hz, configured_hz))]
    finding = f"the sample rate measures {measured_hz:.0f} Hz, for a configured {configured_hz:g} Hz"
    return [Check("sample_rate", "ok", finding)]


def _level(observed: Observation, has_full_scale: bool) -> Check:
    channel = min(split_channels(observed.samples, observed.format.quadrature), key=np.std)
    noise = float(channel.std())
    # Resampling hides a sound card's steps; most have 16 bits.
    steps = noise / (2**-15 if has_full_scale else smallest_step(channel))
    finding = (
        f"the level at rest is {20 * np.log10(max(noise, 1e-10)):.0f} dB of full scale"
        if has_full_scale
        else f"the level at rest is {min(steps, 1e6):.3g} steps of the converter"
    )
    if steps < MIN_NOISE_STEPS:
        return Check("level", "note", f"{finding}, which is very low", "raise the gain, or add an amplifier")
    if has_full_scale and noise > LOUD_AT_REST:
        return Check(
            "level", "note", f"{finding}, which is high", "lower the gain, and turn automatic gain off"
        )
    return Check("level", "ok", finding)


def _hum(observed: Observation) -> list[Check]:
    # Whole seconds, so that each bin is a hertz.
    second = round(observed.format.sample_rate_hz)
    channels = split_channels(observed.samples, observed.format.quadrature)
    seconds = channels[:, : channels.shape[1] // second * second].reshape(-1, second)
    lines = [(hz, mains) for mains in MAINS_HZ for hz in range(mains, mains * HARMONICS + 1, mains)]
    lines = [(hz, mains) for hz, mains in lines if hz + 10 < second / 2]
    if not (len(seconds) and lines):
        return []
    centred = seconds - seconds.mean(axis=1, keepdims=True)
    power = (np.abs(np.fft.rfft(centred * np.hanning(second))) ** 2).mean(axis=0) + 1e-30
    excess_db, mains_hz = max(
        (10 * np.log10(power[hz - 1 : hz + 2].max() / np.median(power[hz - 10 : hz + 11])), mains)
        for hz, mains in lines
    )
    if excess_db < HUM_DB:
        return [Check("hum", "ok", "there is no mains hum to speak of")]
    cure = (
        "radard cancels steady hum, but sees further without it: use a short shielded cable and a quieter"
        " power supply, and point the sensor away from fluorescent and LED lamps"
    )
    return [Check("hum", "note", f"{mains_hz} Hz mains hum stands {excess_db:.0f} dB above the noise", cure)]
