"""The `drviewer-train` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from drviewer.models.file import ModelError
from trainer.folders import SPLITS, TrainingError, read_folders
from trainer.recipe import BUILT_IN, load_recipe


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.action(options)
    except (TrainingError, ModelError, OSError) as error:
        print(f"drviewer-train: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. The same command resumes a training from its last round.", file=sys.stderr)
        return 130
    return 0


def _train(options: argparse.Namespace) -> None:
    recipe, examples = load_recipe(options.recipe, options.set), read_folders(options.folders)
    from trainer.train import train

    run = options.run or Path("runs") / Path(options.recipe).stem
    written = train(recipe, examples, run, options.models, options.cache, options.start_from)
    print(f"Wrote {written}")


def _calibrate(options: argparse.Namespace) -> None:
    from trainer.calibrate import calibrate

    print(f"Wrote {calibrate(read_folders(options.folders), options.models)}")


def _evaluate(options: argparse.Namespace) -> None:
    from trainer.evaluate import evaluate

    print(evaluate(read_folders(options.folders), options.split, options.models))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="drviewer-train", description="Train and measure DR Viewer's models.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    train = commands.add_parser("train", help="train one model, or resume its training")
    train.add_argument("recipe", help=f"a TOML file, or one of: {', '.join(BUILT_IN)}")
    train.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a recipe's value")
    train.add_argument("--start-from", type=Path, metavar="FILE", help="a model to start from, in place of ImageNet")
    train.add_argument("--run", type=Path, metavar="DIR", help="for the checkpoint (default: runs/RECIPE)")
    train.add_argument("--cache", type=Path, default=Path("runs/frames"), metavar="DIR", help="for prepared images")
    calibrate = commands.add_parser("calibrate", help="fit the grade and its thresholds to a folder of models")
    for command in (train, calibrate):
        command.add_argument("--models", type=Path, default=Path("runs/models"), metavar="DIR", help="to write to")

    evaluate = commands.add_parser("evaluate", help="print the whole analysis's accuracy as Markdown")
    evaluate.add_argument("--split", choices=SPLITS, default="test")
    evaluate.add_argument("--models", type=Path, metavar="DIR", help="default: the shipped models")

    for command, action in ((train, _train), (calibrate, _calibrate), (evaluate, _evaluate)):
        command.add_argument("folders", nargs="+", type=Path, metavar="FOLDER", help="an annotated folder")
        command.set_defaults(action=action)
    return parser
