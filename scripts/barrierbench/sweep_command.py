"""Measures every case of a config, each repeat in a fresh process, and leaves DIR/results.csv.
The same command resumes a sweep that was stopped."""

import argparse
import dataclasses
import textwrap
from pathlib import Path

from barrierbench.binary import Binary
from barrierbench.errors import EXIT_OK, Refusal, blaming
from barrierbench.fleet import coordinator
from barrierbench.sweep.builds import check_recipes, stand_ins
from barrierbench.sweep.config import (
    BuildRecipe,
    Config,
    load_config,
    opening_comment,
    shipped_configs,
)
from barrierbench.sweep.local import print_plan, sweep_here
from barrierbench.sweep.plan import describe_machine, make_plan

OVERRIDES = {"repeats": "N", "time": "0.3s", "seed": "N", "cpus": "LIST"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", nargs="?", metavar="CONFIG", help="a TOML file, or a shipped config's name")
    add("--out", type=Path, metavar="DIR", help="the folder to start or resume the sweep in")
    add("--dry-run", action="store_true", help="print the cases and the likely duration")
    add("--list", action="store_true", help="print the shipped configs")
    add("--retry-failed", action="store_true", help="measure the failed rows again")
    add(
        "--build",
        action="append",
        default=[],
        metavar="NAME=PATH",
        help="a binary to measure, in place of the config's builds; may be repeated",
    )
    add(
        "--load",
        action="append",
        type=Path,
        metavar="PLUGIN.so",
        help="in place of the config's; may be repeated",
    )
    for key, example in OVERRIDES.items():
        add(f"--{key}", metavar=example, help="in place of the config's")
    add("--explain", action="store_true", help="add the simulated columns of 'explain'")
    add("--machine", default="", metavar="NAME", help="this machine's name in reports")
    add("--relay", action="store_true", help=argparse.SUPPRESS)
    coordinator.add_arguments(parser)


def print_shipped_configs() -> None:
    for name, path in shipped_configs().items():
        question = opening_comment(path.read_text("utf-8"))
        print(textwrap.fill(question, 100, initial_indent=f"{name:17}", subsequent_indent=" " * 17))


def recipe_from_argument(text: str) -> BuildRecipe:
    name, _, path = text.rpartition("=")
    if not name or not path:
        raise Refusal(f"--build: '{text}' is not NAME=PATH")
    return BuildRecipe(name, Path(path).expanduser().absolute())


def checked_config(binary: Binary, arguments: argparse.Namespace) -> Config:
    given = {key: value for key in OVERRIDES if (value := getattr(arguments, key)) is not None}
    if arguments.explain:
        given["explain"] = "true"
    config = load_config(arguments.config, binary.axes, given)
    if arguments.load:
        config = dataclasses.replace(config, plug_ins=[path.absolute() for path in arguments.load])
    if arguments.build:
        recipes = [recipe_from_argument(text) for text in arguments.build]
        config = dataclasses.replace(config, builds=recipes)
    with blaming("--build" if arguments.build else config.path):
        check_recipes(config.builds)
    return config


def run(binary: Binary, arguments: argparse.Namespace) -> int:
    if arguments.list:
        print_shipped_configs()
        return EXIT_OK
    if arguments.config is None:
        raise Refusal("sweep needs a config, as in 'barrierbench sweep quick --out results'")
    if arguments.out is None and not arguments.dry_run:
        raise Refusal("sweep needs --out DIR, the folder for its results")
    config = checked_config(binary, arguments)
    binary = Binary(binary.path, config.plug_ins)
    # Now, so that a plug-in's fault is not blamed on a matrix.
    binary.names("barrier")
    if coordinator.is_wanted(arguments):
        return coordinator.sweep_fleet(binary, config, arguments)
    if arguments.dry_run:
        machine = describe_machine(config, binary, is_kept=False)
        print_plan(make_plan(config, stand_ins(config.builds, binary), machine))
        return EXIT_OK
    return sweep_here(
        binary,
        config,
        arguments.out,
        label=arguments.machine,
        retry_failed=arguments.retry_failed,
        is_relayed=arguments.relay,
    )
