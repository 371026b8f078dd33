"""The plain sliding verdict on the last second."""

from radard.events import NO_GESTURE, WindowVerdict
from radard.front_end.frames import Frames
from radard.motion import segment
from radard.motion.motion import Motion
from radard.pipeline.judge import Judge

WINDOW_S = 1.0
STEP_S = 0.1


def window_verdict(frames: Frames, judge: Judge, pause_s: float, now_s: float) -> WindowVerdict:
    gesture, confidence = NO_GESTURE, 1.0
    start, stop = segment.strongest(frames.activity, round(pause_s / frames.hop_s))
    if segment.worth_a_verdict(frames.activity[start:stop], frames.hop_s):
        ruling = judge.rule(Motion.cut(frames, start, stop))
        if ruling.reason:
            confidence -= ruling.confidence
        else:
            gesture, confidence = ruling.gesture, ruling.confidence
    return WindowVerdict(gesture, confidence, now_s - WINDOW_S, now_s, now_s)
