"""Rebuild the finder, the encoder, the shipped models and their pictures, from the simulator alone."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from radard.progress import progress
from radard.recognition.model import ENCODER_PART, FINDER_PART, save_model
from radard.recognition.motion.network import shipped_finder

from . import classifiers, finder
from .echoes import render
from .examples import collect
from .pictures import draw
from .scenes import Mixer
from .shipped import RECIPES, Shipped, as_onnx, pack

MODELS = Path(__file__).resolve().parents[2] / "models"
# Takes are 40 s each. The finder needs only some of them.
TAKES, FINDER_TAKES = 21_000, 6500
FINDER_STEPS, ENCODER_STEPS, MINING_STEPS = 7000, 11_000, 3000
LEAST_TAKES = 30


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/build-models", description=__doc__)
    parser.add_argument("--only", choices=("finder", "classifiers"), help="leave the other as it is shipped")
    parser.add_argument("--output", type=Path, default=MODELS, help="the folder to write to")
    parser.add_argument("--effort", type=float, default=1.0, help="a factor on the takes and the steps")
    args = parser.parse_args()
    if not args.output.is_dir() or not 0.0003 <= args.effort <= 10:
        parser.error("--output must be a folder that exists, and --effort from 0.0003 to 10")
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.set_num_threads(1)
    torch.manual_seed(0)

    def scaled(count: int, least: int = 2) -> int:
        return max(least, round(count * args.effort))

    bank = [render(number) for number in progress(range(scaled(TAKES, LEAST_TAKES)), "Simulating")]
    mixer, rng = Mixer(bank), np.random.default_rng(0)
    finding = shipped_finder()
    if args.only != "classifiers":
        takes = [take for take in bank if take.kind != "bystanders"][: scaled(FINDER_TAKES)]
        scenes = (mixer.scene(take, rng) for take in progress(takes, "Mixing"))
        finding = finder.train(map(finder.lesson, scenes), scaled(FINDER_STEPS))
        (args.output / FINDER_PART).write_bytes(finding)
    if args.only == "finder":
        return

    examples = collect((mixer.scene(take, rng) for take in progress(bank, "Finding motions")), finding, rng)
    classifiers.train_family(family := classifiers.Family(), examples, scaled(ENCODER_STEPS))
    classifiers.train_family(family, examples, scaled(MINING_STEPS), mining=True)
    (args.output / ENCODER_PART).write_bytes(as_onnx(family.encoder))
    for name, recipe in RECIPES.items():
        network = classifiers.specialise(
            family, name, examples, replace(recipe.schedule, steps=scaled(recipe.schedule.steps))
        )
        model = pack(name, as_onnx(Shipped(name, network, family)), finding, len(bank))
        save_model(model, args.output / f"{name}.model", overwrite=True)
        draw(name, args.output / f"{name}.png")


if __name__ == "__main__":
    main()
