import argparse
from pathlib import Path

from radard.errors import RadardError
from radard.publish.zeromq.keys import write_key_pair


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", type=Path, metavar="NAME", help="writes NAME.key and NAME.key_secret")
    parser.add_argument("--force", action="store_true", help="replace files that exist")


def run(args: argparse.Namespace) -> None:
    if args.name.is_dir():
        raise RadardError(f"{args.name} is a folder; give the pair a name, such as {args.name / 'server'}")
    public, secret = write_key_pair(args.name, overwrite=args.force)
    print(f"{secret} stays with its owner: [zmq] secret_key_file for the daemon, --secret-key for a client")
    print(f"{public} goes to the other side: --server-key for the daemon's, allowed_clients for a client's")
