import threading

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from radard.daemon.sensors.ring import OVERRUN, Ring
from radard.stream import Gap, StreamFormat

FORMAT = StreamFormat(100, 24e9, 2)


def numbered(start, count):
    return (np.arange(start, start + count)[:, None] * [1, 1j]).astype(np.complex64)


@given(st.lists(st.tuples(st.sampled_from(["write", "write", "gap", "take"]), st.integers(1, 500))))
def test_every_sample_is_read_in_its_place_or_counted_as_lost(steps):
    ring = Ring(FORMAT, lambda: None)
    written = read = 0
    for step, count in [*steps, *[("take", 500)] * 2 * len(steps)]:
        if step == "write":
            ring.write(numbered(written, count), 0.0, 0.0, max_wait_s=0)
        elif step == "gap":
            ring.write_gap(Gap("lost", count))
        elif isinstance(item := ring.take(count), Gap):
            read += item.lost_samples
        elif item:
            assert 0 < len(item.samples) <= count
            np.testing.assert_array_equal(item.samples, numbered(read, len(item.samples)))
            read += len(item.samples)
        written += count * (step != "take")
    assert read == written


def test_an_overrun_drops_the_old_samples():
    ring = Ring(FORMAT, lambda: None)
    ring.write(numbered(0, ring.capacity), 0.0, 0.0, max_wait_s=0)
    ring.write(numbered(ring.capacity, 1), 0.0, 0.0, max_wait_s=0)
    assert ring.take(10) == Gap(OVERRUN, ring.capacity)
    assert ring.take(10).samples[:, 0] == [ring.capacity]


def test_a_writer_does_not_wait_to_save_samples_that_are_too_old():
    ring = Ring(FORMAT, lambda: None)
    ring.write(numbered(0, ring.capacity), 0.0, 0.0, max_wait_s=1000)
    ring.write(numbered(ring.capacity, 1), 1000.0, 1000.0, max_wait_s=1000)
    assert ring.take(10) == Gap(OVERRUN, ring.capacity)


def test_a_patient_writer_loses_nothing():
    wake = threading.Semaphore(0)
    ring = Ring(FORMAT, wake.release)
    threading.Thread(target=ring.write, args=(numbered(0, 5000), 0.0, 0.0, None), daemon=True).start()
    read = []
    while len(read) < 5000 and wake.acquire(timeout=30):
        read += ring.take(70).samples[:, 0].real.tolist()
        ring.wake_after(1)
    assert read == list(range(5000))


def test_the_reader_is_woken_once_for_a_batch():
    wakes = []
    ring = Ring(FORMAT, lambda: wakes.append(written))
    ring.wake_after(20)
    for written in range(4, 60, 4):  # noqa: B007
        ring.write(numbered(0, 4), 0.0, 0.0, max_wait_s=0)
    assert wakes == [20]


def test_each_part_of_a_late_block_has_its_own_age():
    ring = Ring(FORMAT, lambda: None)
    ring.write(numbered(0, 300), arrived_s=13.0, taken_s=10.0, max_wait_s=0)
    assert [ring.take(100).taken_s for _ in range(3)] == [11.0, 12.0, 13.0]


def test_a_break_of_unknown_length_never_passes_for_a_brief_loss():
    ring = Ring(FORMAT, lambda: None)
    for gap in [Gap("unplugged"), Gap("half a line", 1)] * 3:
        ring.write_gap(gap)
    assert list(iter(lambda: ring.take(10), None)) == [Gap("unplugged"), Gap("half a line", 3)]
