"""Keeps glibc's heap small in a process that runs for months. With another C library, does nothing."""

import ctypes

M_ARENA_MAX = -8
_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")


def share_between_threads() -> None:
    """Each new thread would get a heap of its own, and keep what its busiest moment needed."""
    if _IS_GLIBC:
        _LIBC.mallopt(M_ARENA_MAX, 1)


def release_spare() -> None:
    """Loading a model frees much that would otherwise stay resident."""
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)
