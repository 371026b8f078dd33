"""Rebuild the shipped models, and the pictures on their cards, from the simulator alone."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import structs

from radard.classify.cnn.description import DESCRIPTION_PART, describe
from radard.classify.model import Model, save_model
from radard.events import NO_GESTURE
from radard.training import TrainOptions, train_on_examples
from radard.training.examples import Example

from .examples import both_ways, collect, without_the_obvious
from .pictures import draw
from .recipes import RECIPES, Recipe

MODELS = Path(__file__).resolve().parents[2] / "models"


def learn(examples: Sequence[Example], recipe: Recipe) -> Model:
    others = sum(example.label == NO_GESTURE for example in examples)
    origin = (
        f"Simulated: {len(examples) - others:,} gestures and {others:,} other motions"
        f" of {recipe.people:,} simulated people. No real recording."
    )
    options = TrainOptions(
        origin=origin, steps=recipe.steps, width=recipe.width, variety=recipe.variety, members=1
    )
    draft = train_on_examples(
        examples[::3], "cnn", replace(options, steps=max(50, recipe.steps // 10), width=48)
    )
    return train_on_examples(both_ways(without_the_obvious(examples, draft)), "cnn", options)


def make_cautious(model: Model, recipe: Recipe) -> Model:
    header = structs.replace(
        model.header,
        shortest_s=recipe.shortest_s,
        pause_s=max(model.header.pause_s, recipe.pause_s),
        holds_s=tuple(max(hold_s, recipe.hold_s) for hold_s in model.header.holds_s),
    )
    description = structs.replace(describe(model), threshold=recipe.threshold)
    return Model(header, model.parts | {DESCRIPTION_PART: msgspec.json.encode(description)})


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/build-models", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(RECIPES)} (default: all)")
    parser.add_argument("--output", type=Path, default=MODELS, help="the folder to write to")
    parser.add_argument("--effort", type=float, default=1.0, help="a factor on the people and the steps")
    args = parser.parse_args()
    if unknown := set(args.names) - set(RECIPES):
        parser.error(f"there is no model {', '.join(unknown)}")
    if not args.output.is_dir() or not 0.005 <= args.effort <= 10:
        parser.error("--output must be a folder that exists, and --effort from 0.005 to 10")
    for name in args.names or RECIPES:
        recipe = RECIPES[name]
        recipe = replace(
            recipe, people=round(recipe.people * args.effort), steps=round(recipe.steps * args.effort)
        )
        path = args.output / f"{name}.model"
        save_model(make_cautious(learn(collect(recipe), recipe), recipe), path, overwrite=True)
        draw(name, path.with_suffix(".png"))
        print(f"Wrote {path}, {path.stat().st_size // 1000} kB", file=sys.stderr)


if __name__ == "__main__":
    main()
