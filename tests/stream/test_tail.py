import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from radard.stream import Gap
from radard.stream.tail import Tail

blocks = st.lists(st.tuples(st.booleans(), st.integers(0, 30)), min_size=1, max_size=30)


@given(blocks, st.integers(0, 60), st.integers(0, 100), st.integers(0, 100))
def test_a_span_within_reach_comes_back_whole_without_what_was_lost(sizes, length, back, count):
    tail, stream = Tail(length, 1000), []
    for lost, size in sizes:
        before = tail.position
        tail.add(Gap("test", size) if lost else np.arange(before, before + size))
        stream += [] if lost else range(before, before + size)
    assert tail.position == 1000 + sum(size for _, size in sizes)
    start = max(tail.position - back, before - length)
    found = [each for part in tail.between(start, start + count) for each in part.tolist()]
    assert found == [each for each in stream if start <= each < start + count]


def test_old_blocks_are_let_go():
    tail = Tail(25)
    for _ in range(100):
        tail.add(np.zeros(10))
    assert sum(map(len, tail.between(0, 1000))) == 40
