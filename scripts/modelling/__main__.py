"""Build the encoder, the score, the shipped models and their pictures, from the simulator alone."""

import argparse
import logging
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from radard.files import write_atomically
from radard.recognition.arrays import write_arrays
from radard.recognition.model import ENCODER_PART, SCORE_PART, Header, Model, save_model
from radard.simulator import VOCABULARIES

from . import calibration, encoder, episodes, score
from .batches import Batches
from .corpus import Corpus
from .echoes import TAKE_S
from .pictures import draw

ROOT = Path(__file__).resolve().parents[2]
ENCODER_STEPS = 10_000
CARRIERS_HZ = {"taps": (5e9, 82e9), "hand": (5e9, 82e9), "shapes": (5e9, 7e9)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/build-models", description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "models", help="the folder to write to")
    parser.add_argument("--seed", type=int, default=0, help="for the simulator and the training")
    parser.add_argument("--effort", type=float, default=1.0, help="a factor on the takes and the steps")
    parser.add_argument("--work", type=Path, default=ROOT / "build", help="where finished stages are kept")
    args = parser.parse_args()
    if not args.output.is_dir() or not 0.0003 <= args.effort <= 10 or args.seed < 0:
        parser.error("--output must be a folder that exists, --effort from 0.0003 to 10, and --seed from 0")
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.set_num_threads(1)
    describe = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    commit = subprocess.run(describe, cwd=ROOT, capture_output=True, text=True, check=True).stdout.strip()
    corpus = Corpus(args.work / f"models-{commit}-{args.seed}-{args.effort:g}", args.seed, args.effort)
    corpus.folder.mkdir(parents=True, exist_ok=True)
    build(corpus, args.output, f"Built at commit {commit} with seed {args.seed}.")


def build(corpus: Corpus, output: Path, provenance: str) -> None:
    def learn() -> tuple[bytes, dict[str, list[episodes.Template]], float]:
        takes = corpus.for_training()
        batches = Batches(takes, np.random.default_rng(corpus.seed))
        torch.manual_seed(corpus.seed)
        part = corpus.stage("encoder", lambda: encoder.train(batches, corpus.scaled(ENCODER_STEPS, 2)))
        shipped = {name: episodes.shipped_templates(name, takes, part) for name in VOCABULARIES}
        return part, shipped, len(takes) * TAKE_S / 3600

    def rehearse() -> list[episodes.Run]:
        takes = {
            kind: corpus.held_out(kind, count, episodes.TAKE_S) for kind, count in episodes.TAKES.items()
        }
        trials = episodes.Episodes(takes, part, corpus.seed)
        return [*trials.taught(), *(run for name in shipped for run in trials.shipped(name, shipped[name]))]

    part, shipped, hours = corpus.stage("templates", learn)
    runs = corpus.stage("runs", rehearse)
    torch.manual_seed(corpus.seed)
    fitted = calibration.calibrate(score.fit(runs), runs)
    parts = {ENCODER_PART: part, SCORE_PART: write_arrays(vars(fitted))}
    for name, content in parts.items():
        with write_atomically(output / name, overwrite=True) as file:
            file.write(content)
    for name, templates in shipped.items():
        offset = calibration.offset(fitted, runs, name)
        header = Header(
            method="embedding",
            labels=VOCABULARIES[name].labels,
            receivers=VOCABULARIES[name].format.receivers,
            quadrature=True,
            transform="stft",
            origin=f"Simulated: {hours:.0f} hours of motion. No real recording. {provenance}",
            carriers_hz=CARRIERS_HZ[name],
        )
        model = Model(header, parts).with_templates([replace(each, offset=offset) for each in templates])
        save_model(model, output / f"{name}.model", overwrite=True)
        draw(name, output / f"{name}.png")


if __name__ == "__main__":
    main()
