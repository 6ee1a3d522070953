"""The analysis beside its baselines on an NVIDIA GPU: python -m tests.benchmarks.gpu PHOTOGRAPH..."""

import sys
import tempfile
from pathlib import Path

import torch

from drviewer.analysis import Analyser
from drviewer.imaging.reading import read_photograph
from tests.benchmarks.baselines import Peers, PlainNetworks
from tests.benchmarks.timing import at_each_size, median_seconds, seconds
from trainer.table import Table

FILES = 400


def main(paths, directory):
    analyser = Analyser(notify=sys.exit)
    sizes = at_each_size(paths, directory)
    decoded = {size: [read_photograph(path) for path in files] for size, files in sizes.items()}
    for size, files in sizes.items():
        (directory / str(size)).mkdir()
        for number in range(FILES):
            (directory / str(size) / f"{number}.jpg").write_bytes(files[number % len(files)].read_bytes())

    def milliseconds(work):
        for photographs in decoded.values():
            work(photographs[0])
        return {f"{size} MP": f"{1000 * median_seconds(work, 3 * each):.1f}" for size, each in decoded.items()}

    def files_a_second(work):
        work(directory / "1")
        return {f"{size} MP": f"{FILES / seconds(work, directory / str(size)):.0f}" for size in sizes}

    single = {"DR Viewer": milliseconds(analyser.analyse_photograph)}
    batch = {"DR Viewer": files_a_second(lambda folder: list(analyser.analyse_all(folder)))}
    free, total = torch.cuda.mem_get_info()
    print(f"{analyser.engine.device_name}: {(total - free) / 1e9:.2f} GB in use, the driver's own included")

    torch.backends.cudnn.benchmark = True
    plain, tuned = Peers("cuda", tuned=False), Peers("cuda", tuned=True)
    papers = PlainNetworks(analyser.engine.models, "cuda").as_published
    batch["Open peers, tuned"] = files_a_second(lambda folder: tuned.batch(sorted(folder.iterdir())))
    for name, work in (("Open peers, tuned", tuned), ("Open peers", plain), ("The papers", papers)):
        torch.backends.cudnn.benchmark = work is tuned
        single[name] = milliseconds(lambda photograph, work=work: work(photograph.pixels))
    print(Table.of_columns("Milliseconds for a decoded photograph", single))
    print(Table.of_columns("Files a second", batch))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main([Path(argument) for argument in sys.argv[1:]], Path(temporary))
