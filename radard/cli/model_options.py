"""The options of every command that applies a model to a recording."""

import argparse


def add_model_options(parser: argparse.ArgumentParser, *, sensitivity: bool = True) -> None:
    parser.add_argument("--model", required=True, help="a model file, or a name from `radard models`")
    parser.add_argument("--json", action="store_true", help="print JSON lines")
    if sensitivity:
        parser.add_argument(
            "--sensitivity", type=float, default=0.5, metavar="0..1", help="higher accepts more (default 0.5)"
        )
