"""The few calls of PortAudio 19 that the capture process makes, as portaudio.h declares them.

The package `sounddevice` and what it imports would take more memory than the rest of that process.
"""

from ctypes import CDLL, POINTER, Structure, byref, c_char_p, c_double, c_int, c_long, c_ulong, c_void_p

FLOAT32 = 1
INPUT_OVERFLOWED = -9981
OUTPUT_UNDERFLOWED = -9980


class PortAudioError(Exception):
    """Its message is PortAudio's own."""


class _DeviceInfo(Structure):
    _fields_ = (
        ("version", c_int),
        ("name", c_char_p),
        ("host_api", c_int),
        ("max_input_channels", c_int),
        ("max_output_channels", c_int),
        ("default_latencies_s", c_double * 4),
        ("default_rate_hz", c_double),
    )


class _StreamParameters(Structure):
    _fields_ = (
        ("device", c_int),
        ("channels", c_int),
        ("sample_format", c_ulong),
        ("latency_s", c_double),
        ("host_api_info", c_void_p),
    )


class _StreamInfo(Structure):
    _fields_ = (("version", c_int), ("input_latency_s", c_double), ("output_latency_s", c_double))


class PortAudio:
    def __init__(self) -> None:
        """Raises OSError if the library is not installed."""
        self.library = library = CDLL("libportaudio.so.2")
        library.Pa_GetErrorText.restype = c_char_p
        library.Pa_GetDeviceInfo.restype = POINTER(_DeviceInfo)
        library.Pa_GetStreamInfo.restype = POINTER(_StreamInfo)
        library.Pa_GetStreamReadAvailable.restype = library.Pa_GetStreamWriteAvailable.restype = c_long
        library.Pa_ReadStream.argtypes = library.Pa_WriteStream.argtypes = (c_void_p, c_void_p, c_ulong)
        self.check(library.Pa_Initialize())

    def check(self, result: int) -> int:
        if result < 0:
            raise PortAudioError(self.library.Pa_GetErrorText(result).decode(errors="replace"))
        return result

    def cards(self) -> list[dict[str, object]]:
        library = self.library
        infos = (library.Pa_GetDeviceInfo(i).contents for i in range(self.check(library.Pa_GetDeviceCount())))
        return [
            {
                "index": index,
                "name": info.name.decode(errors="replace"),
                "max_input_channels": info.max_input_channels,
                "max_output_channels": info.max_output_channels,
                "default_rate_hz": info.default_rate_hz,
                "default_input": index == library.Pa_GetDefaultInputDevice(),
                "default_output": index == library.Pa_GetDefaultOutputDevice(),
            }
            for index, info in enumerate(infos)
        ]


class CardStream:
    """A started, blocking stream of interleaved float32 frames, in one direction."""

    def __init__(
        self,
        portaudio: PortAudio,
        output: bool,
        index: int,
        channels: int,
        rate_hz: float,
        period_s: float,
        periods: int,
    ) -> None:
        self._library, self._check = library, check = portaudio.library, portaudio.check
        self.rate_hz, self.channels, self.period_frames = rate_hz, channels, round(rate_hz * period_s)
        # PortAudio would cut the buffer into four periods, and a card hands over nothing less than a period.
        library.PaAlsa_SetNumPeriods(periods)
        wanted = byref(_StreamParameters(index, channels, FLOAT32, (periods - 1) * period_s, None))
        sides = (None, wanted) if output else (wanted, None)
        self._handle = handle = c_void_p()
        timing = c_double(rate_hz), c_ulong(self.period_frames)
        check(library.Pa_OpenStream(byref(handle), *sides, *timing, c_ulong(0), None, None))
        granted = library.Pa_GetStreamInfo(handle).contents
        self.buffer_s: float = granted.output_latency_s if output else granted.input_latency_s
        check(library.Pa_StartStream(handle))

    def readable_frames(self) -> int:
        return self._check(self._library.Pa_GetStreamReadAvailable(self._handle))

    def writable_frames(self) -> int:
        return self._check(self._library.Pa_GetStreamWriteAvailable(self._handle))

    def read(self, address: int, frames: int) -> bool:
        """Waits for the frames. True if some were lost before them."""
        result = self._library.Pa_ReadStream(self._handle, address, frames)
        return result == INPUT_OVERFLOWED or bool(self._check(result))

    def write(self, data: bytes) -> bool:
        """True if the card had run out of frames to play."""
        result = self._library.Pa_WriteStream(self._handle, data, len(data) // (4 * self.channels))
        return result == OUTPUT_UNDERFLOWED or bool(self._check(result))
