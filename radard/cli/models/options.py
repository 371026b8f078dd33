"""The options that several of these commands share."""

import argparse
from dataclasses import fields
from typing import Any, get_args

from radard.learning.training import TrainOptions
from radard.recognition.classify.cnn import Architecture
from radard.recognition.classify.distances import Distance
from radard.recognition.front_end.stft import Transform
from radard.recognition.model import Method


def add_training_options(parser: argparse.ArgumentParser, title: str) -> None:
    add = parser.add_argument_group(title).add_argument
    add("--method", choices=get_args(Method), help="(default embedding, as teach)")
    add("--transform", choices=get_args(Transform), help="the front end (default stft)")
    add("--distance", choices=get_args(Distance), help="for knn (default dtw)")
    add = parser.add_argument_group("for cnn").add_argument
    add("--architecture", choices=get_args(Architecture), help="(default compact)")
    add("--seed", type=int, help="the same seed gives the same model (default 0)")
    add("--input-size", type=size, metavar="SPEEDSxTIMES", help="(default 40x32; paper: 32x32)")
    add("--members", type=int, help="compact: networks that vote (default 4; 1 for much data)")
    add("--steps", type=int, help="compact: batches to train on (default: more for more data)")
    add("--width", type=int, help="compact: maps in the first layer (default 48; 64 for one)")
    add("--variety", type=float, help="compact: augmentation, from 0 to 2 (default 1)")
    add("--epochs", type=int, help="paper: the most epochs (default 50)")


def size(text: str) -> tuple[int, int]:
    speeds, times = text.lower().split("x")
    return int(speeds), int(times)


def given_training_options(args: argparse.Namespace) -> dict[str, Any]:
    values = {field.name: getattr(args, field.name, None) for field in fields(TrainOptions)}
    return {name: value for name, value in values.items() if value is not None}


def add_person_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--person-pattern",
        metavar="REGEX",
        help=r"finds the person in each file's path, such as 'alice|bob' or 'user(\d+)'",
    )
