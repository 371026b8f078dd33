"""radard simulate: write seeded, annotated, continuous recordings."""

import argparse
import math
from dataclasses import replace
from itertools import product
from pathlib import Path

from radard.cli.recordings.options import hertz
from radard.errors import RadardError
from radard.files import refuse_existing
from radard.learning.parallel import parallel_map
from radard.progress import progress
from radard.recordings.recording import Annotation
from radard.recordings.sigmf import SigmfWriter, sigmf_paths
from radard.simulator import VOCABULARIES, Scene, Stream

DEFAULT_COUNT = 40
MOST_GESTURES = 1_000_000
LONGEST_S = 1000 * 3600.0
MOST_PEOPLE = 10_000


def add_simulate_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("vocabulary", choices=list(VOCABULARIES))
    add("-o", "--output", type=Path, required=True, help="a recording, or a folder when there are several")
    add("--force", action="store_true", help="replace recordings that exist")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--count", type=int, help=f"gestures in all (default: {DEFAULT_COUNT} a recording)")
    length.add_argument("--seconds", type=float, help="the length of each recording")
    add("--seed", type=int, default=0)
    add("--gestures", nargs="+", default=(), metavar="NAME", help="classes or variants (default: all)")
    add("--variants", action="store_true", help="label the 15 hand gestures instead of their 5 classes")
    add("--people", type=int, default=1, help="a recording for each person, at each distance and size")
    add("--distance", type=float, nargs="+", default=[None], metavar="M", help="default: drawn from the seed")
    add("--size", type=float, nargs="+", default=[None], metavar="M", help="of shapes (default: 0.1 to 0.55)")
    add(
        "--distractions", type=float, default=0.0, metavar="SHARE", help="of acts that are no gesture, 0 to 1"
    )
    add("--chores", action="store_true", help="distract with household chores that training never uses")
    add("--company", type=int, default=0, metavar="PEOPLE", help="others who move about all the time")
    add("--pace", type=float, default=1.0, help="a factor on the speed of every gesture")
    add("--hesitation", type=float, default=0.0, metavar="S", help="a stop midway through every gesture")
    add("--tremor", type=float, default=0.0, metavar="M", help="the swing of a 5 Hz tremor, either way")
    add("--harshness", type=float, default=Scene.harshness, help="how flawed the sensor is, 0 to 1")
    add(
        "--clip-seconds",
        type=float,
        default=0.0,
        metavar="S",
        help="widen shorter annotations to this, up to 1",
    )
    add("--rate", type=hertz, metavar="HZ", help="default: the vocabulary's")
    add("--carrier", type=hertz, metavar="HZ", help="default: the vocabulary's")
    add("--receivers", type=int, choices=(1, 2), help="default: the vocabulary's")


def run_simulate(args: argparse.Namespace) -> None:
    _check(args)
    scenes = _scenes(args)
    total = DEFAULT_COUNT * len(scenes) if args.count is None else args.count
    if total < len(scenes):
        raise RadardError(f"--count is shared among {len(scenes)} recordings, so it must be at least that")
    paths = [args.output]
    if len(scenes) > 1:
        args.output.mkdir(exist_ok=True)
        paths = [args.output / _name(scene) for scene in scenes]
    for path in paths:
        for file in sigmf_paths(path):
            refuse_existing(file, args.force)

    def write(index: int) -> str:
        count = None if args.seconds else len(range(index, total, len(scenes)))
        return _write(scenes[index], paths[index], count, args)

    for line in parallel_map(write, range(len(scenes)), "Simulating"):
        print(line, flush=True)


def _check(args: argparse.Namespace) -> None:
    for option, value, low, high in (
        ("--count", args.count, 1, MOST_GESTURES),
        ("--seconds", args.seconds, 0.1, LONGEST_S),
        ("--people", args.people, 1, MOST_PEOPLE),
        ("--clip-seconds", args.clip_seconds, 0, 1),
    ):
        if value is not None and not low <= value <= high:
            raise RadardError(f"{option} must be from {low} to {high:.0f}, not {value}")


def _scenes(args: argparse.Namespace) -> list[Scene]:
    given = {"sample_rate_hz": args.rate, "carrier_hz": args.carrier, "receivers": args.receivers}
    changes = {key: value for key, value in given.items() if value is not None}
    common = Scene(
        args.vocabulary,
        replace(VOCABULARIES[args.vocabulary].format, **changes),
        gestures=tuple(args.gestures),
        variant_labels=args.variants,
        distractions=args.distractions,
        chores=args.chores,
        harshness=args.harshness,
        company=args.company,
        pace=args.pace,
        hesitation_s=args.hesitation,
        tremor_m=args.tremor,
    )
    people = range(args.seed, args.seed + args.people)
    settings = product(people, dict.fromkeys(args.distance), dict.fromkeys(args.size))
    return [
        replace(common, seed=args.seed + index, person=person, distance_m=distance_m, size_m=size_m)
        for index, (person, distance_m, size_m) in enumerate(settings)
    ]


def _name(scene: Scene) -> str:
    return "_".join(f"{key}-{value.replace(' ', '')}" for key, value in scene.tags.items())


def _write(scene: Scene, path: Path, count: int | None, args: argparse.Namespace) -> str:
    stream = Stream(scene)
    blocks = stream.excerpt(count, args.seconds)
    annotations: list[Annotation] = []
    with SigmfWriter(
        path, stream.format, description=stream.description, tags=scene.tags, overwrite=args.force
    ) as writer:
        try:
            for samples, ended in progress(blocks, f"simulating {path.name}"):
                writer.write(samples)
                annotations += ended
        finally:
            least = round(args.clip_seconds * stream.format.sample_rate_hz)
            writer.annotate(_widen(each, least, writer.samples_written) for each in annotations)
    return f"{writer.path}: {len(annotations)} gestures in {writer.duration_s:.0f} s"


def _widen(annotation: Annotation, least: int, end: int) -> Annotation:
    extra = max(0, least - (annotation.stop - annotation.start)) / 2
    return replace(
        annotation, start=annotation.start - int(extra), stop=min(end, annotation.stop + math.ceil(extra))
    )
