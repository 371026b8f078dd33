"""Build every shipped network and model, and their pictures, from the simulator alone."""

import argparse
import hashlib
import logging
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from radard.files import write_atomically
from radard.recognition.arrays import write_arrays
from radard.recognition.model import ENCODER_PART, SCORE_PART, Header, Model, save_model
from radard.recognition.templates import Template
from radard.simulator import VOCABULARIES

from . import calibration, dial, encoder, episodes, score
from .batches import Batches
from .corpus import Corpus
from .pictures import draw
from .scenes import Scene

ROOT = Path(__file__).resolve().parents[2]
# What the long stages depend on. They are kept while none of it changes.
SOURCES = (
    *("radard/simulator/**/*.py", "radard/recognition/front_end/*.py", "radard/recognition/encoder.py"),
    *("radard/recognition/dial/features.py", "scripts/modelling/dial*.py"),
    *(f"scripts/modelling/{n}.py" for n in ("echoes", "scenes", "corpus", "batches", "descent", "encoder")),
)
DIAL_PART = "dial.npz"
DIAL_EFFORT = 3
CARRIERS_HZ = {"taps": (5e9, 82e9), "hand": (5e9, 82e9), "shapes": (5e9, 7e9)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/build-models", description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "models", help="the folder to write to")
    parser.add_argument("--seed", type=int, default=0, help="for the simulator and the training")
    parser.add_argument("--effort", type=float, default=1.0, help="a factor on the takes and the steps")
    parser.add_argument("--work", type=Path, default=ROOT / "build", help="where finished stages are kept")
    parser.add_argument("--only", choices=LONG_STAGES, help="make one stage, to share the work among cores")
    args = parser.parse_args()
    if not args.output.is_dir() or not 0.0003 <= args.effort <= 10 or args.seed < 0:
        parser.error("--output must be a folder that exists, --effort from 0.0003 to 10, and --seed from 0")
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.set_num_threads(1)
    sources = b"".join(path.read_bytes() for pattern in SOURCES for path in sorted(ROOT.glob(pattern)))
    name = f"models-{hashlib.sha256(sources).hexdigest()[:8]}-{args.seed}-{args.effort:g}"
    corpus = Corpus(args.work / name, args.seed, args.effort)
    corpus.folder.mkdir(parents=True, exist_ok=True)
    if args.only:
        LONG_STAGES[args.only](corpus)
        return
    describe = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    commit = subprocess.run(describe, cwd=ROOT, capture_output=True, text=True, check=True).stdout.strip()
    build(
        corpus, args.output, f"Simulated: no real recording. Built at commit {commit} with seed {args.seed}."
    )


def trained_encoder(corpus: Corpus) -> bytes:
    def train() -> bytes:
        batches = Batches(corpus.for_training(), np.random.default_rng(corpus.seed))
        torch.manual_seed(corpus.seed)
        return encoder.train(batches, corpus.scaled(encoder.STEPS, 2))

    return corpus.stage("encoder", train)


def trained_dial(corpus: Corpus) -> bytes:
    return corpus.stage("dial", lambda: dial.train(corpus.seed, DIAL_EFFORT * corpus.effort))


def held_out(corpus: Corpus) -> dict[str, list[list[Scene]]]:
    return {kind: corpus.held_out(kind, count, episodes.TAKE_S) for kind, count in episodes.TAKES.items()}


LONG_STAGES = {"encoder": trained_encoder, "dial": trained_dial, "held-out": held_out}


def build(corpus: Corpus, output: Path, origin: str) -> None:
    part = trained_encoder(corpus)
    shipped = {
        name: episodes.shipped_templates(name, corpus.for_training([name]), part) for name in VOCABULARIES
    }
    runs = _rehearse(corpus, part, shipped)
    torch.manual_seed(corpus.seed)
    scorer = calibration.calibrate(score.fit(runs, corpus.scaled(score.STEPS)), runs)
    parts = {ENCODER_PART: part, SCORE_PART: write_arrays(vars(scorer))}
    for name, content in {**parts, DIAL_PART: trained_dial(corpus)}.items():
        with write_atomically(output / name, overwrite=True) as file:
            file.write(content)
    for name, templates in shipped.items():
        header = Header(
            method="embedding",
            labels=VOCABULARIES[name].labels,
            receivers=VOCABULARIES[name].format.receivers,
            quadrature=True,
            transform="stft",
            origin=origin,
            carriers_hz=CARRIERS_HZ[name],
        )
        offsets = calibration.offsets(scorer, runs, name)
        model = Model(header, parts).with_templates(
            [replace(each, offset=offsets[each.label]) for each in templates]
        )
        save_model(model, output / f"{name}.model", overwrite=True)
        draw(name, output / f"{name}.png")


def _rehearse(corpus: Corpus, part: bytes, shipped: dict[str, list[Template]]) -> list[episodes.Run]:
    trials = episodes.Episodes(held_out(corpus), part, corpus.seed)
    return [*trials.taught(), *(run for name in shipped for run in trials.shipped(name, shipped[name]))]


if __name__ == "__main__":
    main()
