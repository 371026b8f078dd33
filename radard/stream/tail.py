"""The last stretch of a stream, in the blocks in which it came."""

from collections import deque
from typing import Generic, Protocol, Self, TypeVar

from radard.stream import Gap


class Block(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, span: slice, /) -> Self: ...


T = TypeVar("T", bound=Block)


class Tail(Generic[T]):
    """Holds the newest block, and at least `length` before it. A block must not be changed afterwards."""

    def __init__(self, length: float, position: int = 0) -> None:
        # Where the next block begins.
        self.position = position
        self._length = length
        self._blocks: deque[tuple[int, int, T]] = deque()

    def add(self, block: T | Gap) -> None:
        first, blocks = self.position, self._blocks
        while blocks and blocks[0][1] <= first - self._length:
            blocks.popleft()
        if isinstance(block, Gap):
            self.position += block.lost_samples
        elif len(block):
            self.position += len(block)
            blocks.append((first, self.position, block))

    def between(self, start: int, stop: int) -> list[T]:
        """What it holds of that span, in order."""
        parts = []
        for first, end, block in reversed(self._blocks):
            if end <= start:
                break
            if first < stop:
                whole = start <= first and end <= stop
                parts.append(block if whole else block[max(0, start - first) : stop - first])
        return parts[::-1]
