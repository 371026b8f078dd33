import ctypes
import re
import subprocess

import numpy as np

from radard.stream import StreamFormat
from radard_drivers.wire.decoder import Decoder, WireSettings
from tests.rig.needs import ROOT, program
from tests.rig.serial_board import as_counts


def test_the_documented_c_function_builds_frames_that_radard_reads(tmp_path):
    [source] = re.findall(r"```c\n(.*?)```", (ROOT / "docs/wire-formats.md").read_text(), re.DOTALL)
    library = tmp_path / "frame.so"
    flags = ["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-x", "c"]
    subprocess.run([program("cc"), *flags, "-", "-o", library], input=source, text=True, check=True)
    build = ctypes.CDLL(library).radard_frame
    build.argtypes = [ctypes.c_char_p, ctypes.c_uint32, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint8]

    counts = np.random.default_rng(0).integers(-32768, 32768, (600, 2), np.int16)
    counts[100:200] = 0
    sent, out = b"", ctypes.create_string_buffer(252)
    for first in range(0, 600, 60):
        length = build(out, (first - 100) % 2**32, counts[first:].ctypes.data, 60, 2)
        sent += out.raw[:length]
    [samples] = Decoder(WireSettings(format="framed"), StreamFormat(1000, 24e9)).feed(sent)
    np.testing.assert_array_equal(as_counts(samples), counts)
