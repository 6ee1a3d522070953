"""The `drviewer` command. It imports late, so that help and the window come up quickly."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if arguments[:1] == ["analyze"]:
        try:
            return _analyze(arguments[1:])
        except KeyboardInterrupt:
            _say("stopped; the finished photographs are in the output file")
            return 130
    parser = argparse.ArgumentParser(
        prog="drviewer",
        description="Review fundus photographs for diabetic retinopathy.",
        epilog="`drviewer analyze --help` shows how to analyse without a window.",
    )
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="photographs or folders to open")
    parser.add_argument("--records", type=Path, metavar="DIR", help="keep the records here, not in your data folder")
    parser.add_argument("--version", action="version", version=f"DR Viewer {version('drviewer')}")
    options = parser.parse_args(arguments)
    from drviewer.ui.application import run

    return run(options.paths, options.records)


def _analyze(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="drviewer analyze", description="Analyse photographs without a window.")
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="photographs, or folders to search")
    parser.add_argument("--output", "-o", required=True, type=Path, metavar="FILE", help="FILE.jsonl or FILE.csv")
    parser.add_argument("--patients", type=Path, metavar="FILE", help="a CSV or Excel list: file, patient, eye, date")
    parser.add_argument("--pattern", help="how names are written, such as '{patient}/*_{eye}'")
    parser.add_argument("--device", choices=("auto", "cpu"), default="auto", help="auto uses a GPU if there is one")
    parser.add_argument("--models", type=Path, metavar="DIR", help="models from drviewer-train")
    options = parser.parse_args(arguments)

    from tqdm import tqdm

    from drviewer.analysis import Analyser, ModelError
    from drviewer.exports.results import SUFFIXES, ResultsFile
    from drviewer.imaging.discovery import discover
    from drviewer.imaging.rules import RuleError, load_rules

    if options.output.suffix.lower() not in SUFFIXES:
        parser.error(f"{options.output}: the output's name must end in {' or '.join(SUFFIXES)}")
    if options.output.resolve() in [path.resolve() for path in (*options.paths, options.patients) if path]:
        parser.error(f"{options.output}: the output would overwrite an input")
    statuses: Counter[str] = Counter()
    try:
        sources = discover(options.paths, load_rules(options.patients, options.pattern))
        if not sources:
            _say(f"no photographs in {', '.join(map(str, options.paths))}")
            return 1
        analyser = Analyser(options.models, options.device, _say)
        options.output.parent.mkdir(parents=True, exist_ok=True)
        with closing(ResultsFile(options.output)) as results:
            for findings in tqdm(analyser.analyse_sources(sources), total=len(sources), disable=None, leave=False):
                results.write(findings)
                statuses[findings.status] += 1
                if findings.status == "error":
                    tqdm.write(f"{findings.path}: {findings.message}", sys.stderr)
    except (ModelError, RuleError) as error:
        _say(str(error))
        return 1
    except OSError as error:
        _say(f"{options.output}: cannot be written ({error.strerror})")
        return 1
    counts = f"{statuses['analysed']} analysed, {statuses['ungradable']} ungradable, {statuses['error']} not read"
    _say(f"{counts}; device: {analyser.engine.device_name}")
    return 1 if statuses["error"] else 0


def _say(message: str) -> None:
    print(f"drviewer: {message}", file=sys.stderr)
