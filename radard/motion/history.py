"""The last few seconds of frames."""

from collections import deque

from radard.front_end.frames import Frames, join


class History:
    """Frames are numbered from the last gap."""

    def __init__(self, keep_frames: int) -> None:
        self._keep_frames = keep_frames
        self._parts: deque[tuple[int, Frames]] = deque()
        self.count = 0

    def add(self, frames: Frames) -> None:
        while len(self._parts) > 1 and self._parts[1][0] <= self.count - self._keep_frames:
            self._parts.popleft()
        self._parts.append((self.count, frames))
        self.count += len(frames)

    def between(self, start: int, stop: int) -> Frames:
        """Slices share the memory of the history where they can."""
        parts = [
            frames[max(0, start - first) : stop - first]
            for first, frames in self._parts
            if first < stop and first + len(frames) > start
        ]
        return parts[0] if len(parts) == 1 else join(parts)
