"""Finds the command, and turns a user's mistake into one short message."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from radard import __version__
from radard.errors import RadardError

# The module has `add_<command>_arguments(parser)` and `run_<command>(args)`, and is imported only if chosen.
COMMAND_GROUPS = {
    "Set up a sensor": {
        "devices": ("setup.init", "list sound cards and serial ports"),
        "init": ("setup.init", "write a settings file"),
        "check": ("setup.check", "validate a settings file"),
        "doctor": ("setup.doctor", "look at the live signal and say what is wrong"),
        "keygen": ("setup.check", "make a key pair for ZeroMQ over a network"),
        "backup": ("setup.backup", "save the settings, teaching, secrets and history"),
        "restore": ("setup.backup", "put a backup back"),
    },
    "Run and watch": {
        "run": ("daemon.run", "run the daemon"),
        "ui": ("teaching.ui", "serve the live page"),
        "status": ("daemon.status", "show how each sensor is doing"),
        "listen": ("daemon.listen", "print events from a running daemon"),
        "history": ("daemon.history", "show what the sensors saw and did"),
    },
    "Change a running sensor": {
        "pause": ("daemon.switches", "stop a sensor's gestures"),
        "resume": ("daemon.switches", "start a sensor's gestures again"),
        "sensitivity": ("daemon.switches", "show or change how readily gestures are accepted"),
        "switch": ("daemon.switches", "switch a gesture on or off"),
        "reload": ("daemon.switches", "make the daemon read its settings and models again"),
        "trigger": ("daemon.trigger", "try an action without a gesture"),
    },
    "Teach and correct": {
        "teach": ("teaching.teach", "teach a gesture from a few repetitions"),
        "trial": ("teaching.trial", "try the gestures, and count hits, misses and false events"),
        "clips": ("teaching.review", "review recent events, and correct mistakes"),
        "room": ("teaching.room", "learn to ignore what ordinarily happens in the room"),
        "gestures": ("teaching.gestures", "list, rename or forget taught gestures"),
    },
    "Work with recordings": {
        "record": ("recordings.record", "record a sensor to SigMF"),
        "simulate": ("recordings.simulate", "write a simulated recording"),
        "replay": ("recordings.replay", "stream a recording through the pipeline"),
        "classify": ("recordings.classify", "name each annotated span of a recording"),
        "label": ("recordings.classify", "write a recording's motions as Audacity labels"),
        "plot": ("recordings.plot", "draw a recording and its events"),
    },
    "Train and compare models": {
        "models": ("models.describe", "list and describe models"),
        "train": ("models.train", "learn a model from annotated recordings"),
        "evaluate": ("models.evaluate", "score a model on annotated recordings"),
        "study": ("models.study", "compare methods and gestures on annotated recordings"),
        "features": ("models.exchange", "write what a network sees of annotated recordings"),
        "import": ("models.exchange", "make a model of an ONNX network trained on those features"),
    },
}
COMMANDS = {name: command for group in COMMAND_GROUPS.values() for name, command in group.items()}
EXTRA_BY_MODULE = {
    "torch": "train",
    "onnx": "train",
    "matplotlib": "plot",
    "sklearn": "study",
    "pywt": "study",
    "aiohttp": "ui",
}


def _command_list() -> str:
    return "\n\n".join(
        "\n".join([f"{title}:", *(f"  {name:13}{summary}" for name, (_, summary) in group.items())])
        for title, group in COMMAND_GROUPS.items()
    )


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="radard",
        description="A Doppler radar as a touchless switch.",
        epilog=_command_list(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"radard {__version__}")
    commands = parser.add_subparsers(
        required=True, metavar="COMMAND", help="one of those below; each has its own --help"
    )
    for name, (place, summary) in COMMANDS.items():
        command = commands.add_parser(name, description=f"{summary[0].upper()}{summary[1:]}.")
        if name in argv[:1]:
            module = import_module(f"radard.cli.{place}")
            getattr(module, f"add_{name}_arguments")(command)
            command.set_defaults(run=getattr(module, f"run_{name}"))
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    # The matrices are small: more threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = parse(sys.argv[1:] if argv is None else argv)
        return int(args.run(args) or 0)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader has left, as `head` does; stop Python's last flush from complaining.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except RadardError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except ModuleNotFoundError as error:
        if not (extra := EXTRA_BY_MODULE.get(error.name or "")):
            raise
        message = f"this needs the {extra} extra; in radard's folder, run: pip install '.[{extra}]'"
    print(f"radard: {message}", file=sys.stderr)
    return 1
