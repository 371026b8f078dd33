"""Text in which a block of I and a block of Q take turns, as evaluation boards print it."""

import logging
import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np

from radard.errors import RadardError
from radard.recordings.options import ReadOptions
from radard.recordings.recording import BREAK, Recording
from radard.recordings.table import MAX_VALUES, TOO_MANY_VALUES, Table, table_recording
from radard.stream import Gap
from radard.stream.rows import name_words

log = logging.getLogger(__name__)

# The memory that a block takes, in values.
BLOCK_OVERHEAD = 25
# Blocks do not follow on if the signal's steps between them are this many times those within them.
JUMP_RATIO = 2.0
MIN_JOINS = 8
CHANNELS = {"i": "i", "real": "i", "q": "q", "imag": "q"}
# A banner such as "-- I samples --", or the start of a line such as {"I":[512,498]}.
HEADING = re.compile(r"[^\d]*?[^\W\d_]\D*?(?=[-+]?\d|$)")
SEPARATORS = str.maketrans(',;[]{}()"', " " * 9)

Block = tuple[str, "array[float]"]


def has_blocks(first_lines: Iterable[str]) -> bool:
    blocks = list(_blocks(first_lines))
    return 4 * len(_pairs(blocks)) > len(blocks)


def read_blocks(name: str, lines: Iterable[str], options: ReadOptions) -> Recording:
    blocks = list(_blocks(lines))
    pairs = _pairs(blocks)
    i, q = (np.concatenate([blocks[index + side][1] for index in pairs]) for side in (0, 1))
    joins = np.cumsum([len(blocks[index][1]) for index in pairs])[:-1]
    broken = np.diff(pairs) != 2
    if broken.any():
        log.warning("%s: samples are missing in %d place(s), where I and Q do not pair", name, broken.sum())
    steps = np.abs(np.diff(i + 1j * q))
    # Without the largest, as one lost pair says nothing of the others.
    join_steps = np.sort(steps[joins[~broken] - 1])[:-1]
    if len(join_steps) >= MIN_JOINS and join_steps.mean() > JUMP_RATIO * steps.mean():
        log.warning("%s: the board paused between its blocks, so each block is read by itself", name)
        broken[:] = True
    recording = table_recording(name, Table(["I", "Q"], [i, q]), options)
    return recording.with_gaps((index, Gap(BREAK)) for index in joins[broken].tolist())


def _blocks(lines: Iterable[str]) -> Iterator[Block]:
    channel, values, count = "", array("d"), 0
    for line in lines:
        if heading := HEADING.match(line):
            named = {CHANNELS[word] for word in name_words(heading[0]) & CHANNELS.keys()}
            if len(named) != 1:
                continue
            if channel:
                yield channel, values
            count += len(values) + BLOCK_OVERHEAD
            channel, values = named.pop(), array("d")
            # A banner may hold a number too, such as the block's length.
            line = line[heading.end() :] if re.search(r"[:=\[]\s*$", heading[0]) else ""
        # A damaged line leaves its block too short to pair.
        with suppress(ValueError):
            values.extend(list(map(float, line.translate(SEPARATORS).split())))
        if count + len(values) > MAX_VALUES:
            raise RadardError(TOO_MANY_VALUES)
    if channel:
        yield channel, values


def _pairs(blocks: list[Block]) -> list[int]:
    """Where a block of I has its Q after it."""
    return [
        index
        for index, ((first, i), (second, q)) in enumerate(pairwise(blocks))
        if (first, second) == ("i", "q") and len(i) == len(q) > 0
    ]
