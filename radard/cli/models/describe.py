"""radard models: list the shipped models, or describe one."""

import argparse
import json
import re
from pathlib import Path

import msgspec

from radard.recognition.model import load_model, shipped_models
from radard.stream import CARRIER_LIMITS_HZ

PICTURE_LINK = re.compile(r"!\[[^]]*]\(([^)]+)\)")


def add_models_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", help="a shipped model's name, or a file, to describe")
    parser.add_argument("--json", action="store_true", help="one JSON object for each model")


def run_models(args: argparse.Namespace) -> None:
    shipped = shipped_models()
    for name in [args.model] if args.model else shipped:
        header = load_model(name).header
        card = shipped[name].with_suffix(".md") if name in shipped else None
        if args.json:
            facts = {"name": name, "path": str(shipped.get(name, name)), "card": card and str(card)}
            print(json.dumps(facts | msgspec.to_builtins(header)))
            continue
        receivers = "1 receiver" if header.receivers == 1 else f"{header.receivers} receivers"
        channels = "" if header.quadrature else ", one channel"
        print(f"{name:7} {header.method}, {receivers + channels + ':':12} {', '.join(header.labels)}")
        if header.carriers_hz != CARRIER_LIMITS_HZ:
            print(f"{'':7} from {header.carriers_hz[0] / 1e9:g} to {header.carriers_hz[1] / 1e9:g} GHz")
        if args.model:
            print(f"\n{_card_text(card)}" if card else f"Trained on: {header.origin}")
    if not args.model and not args.json:
        print("\n`radard models NAME` says how to perform each gesture, and how well it is recognised.")


def _card_text(card: Path) -> str:
    return PICTURE_LINK.sub(
        lambda link: f"Picture: {card.with_name(link[1])}", card.read_text("utf-8")
    ).rstrip()
