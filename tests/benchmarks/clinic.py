"""Eight computers on a large record, over a slow network: python -m tests.benchmarks.clinic FOLDER

It makes a server in FOLDER, or uses the one that an earlier run left there, and stops it at the end.
"""

import argparse
import multiprocessing
import random
import statistics
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer

from drviewer.records.address import read_address
from drviewer.records.place import connect
from drviewer.records.visits import load_visit
from drviewer.records.worklist import waiting_rows
from drviewer.ui.jobs.workers import join_workers
from drviewer.ui.shell.application import favour_the_window, make_application
from drviewer.ui.shell.window import MainWindow
from tests.benchmarks.large_clinic import FIRST_COPY, fill
from tests.benchmarks.timing import seconds
from tests.proxy import Proxy
from tests.server import Server, as_text, new_database, plain_connection, plain_sql, sign_in

CLIENTS = 8
WAITING = 3000  # visits
VISITS_EACH = 100  # that are left to one colleague


def run_until(condition):
    loop = QEventLoop()
    while not condition():
        QTimer.singleShot(2, loop.quit)
        loop.exec()


def run_for(duration):
    end = time.monotonic() + duration
    run_until(lambda: time.monotonic() > end)


def report(what, times):
    ordered = sorted(times)
    figures = statistics.median(ordered), ordered[int(0.9 * (len(ordered) - 1))], ordered[-1]
    print("{}: median {:.3f} s, nine in ten {:.3f} s, longest {:.3f} s".format(what, *figures), f"({len(times)})")


class Pauses:
    """How long the window's thread goes without answering."""

    def __init__(self):
        self.longest = 0.0
        self._last = time.monotonic()
        self._timer = QTimer(interval=10, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def _tick(self):
        now = time.monotonic()
        self.longest = max(self.longest, now - self._last)
        self._last = now


def carry(address, round_trip, orders):
    """The proxy has a process of its own, so that a busy window does not slow the others' network."""
    proxy = Proxy(address, round_trip)
    orders.send(proxy.address.port)
    while order := orders.recv():
        orders.send(getattr(proxy, order)())


class Colleagues:
    def __init__(self, folder, addresses, free_visits):
        self.output = folder / f"confirmed-{time.time_ns()}.txt"
        self._folder = folder
        self._addresses = addresses
        self._firsts = iter(free_visits[::VISITS_EACH])
        self._programs = {}

    def start(self, number, pause):
        arguments = [self._folder / "colleague", as_text(self._addresses[number]), str(next(self._firsts)), str(pause)]
        with self.output.open("a") as output:
            command = [sys.executable, "-m", "tests.benchmarks.colleague", *arguments]
            self._programs[number] = subprocess.Popen(command, stdout=output)

    def kill(self, *numbers):
        for number in numbers or list(self._programs):
            self._programs[number].kill()
            self._programs.pop(number).wait()

    def confirmed(self):
        lines = (line.split(maxsplit=4) for line in self.output.read_text().splitlines())
        return [(kind, int(visit), int(mark), float(when), name) for kind, visit, mark, when, name in lines]

    def wait_for_work(self):
        started = time.time()
        while len({name for *_, when, name in self.confirmed() if when > started}) < len(self._programs):
            time.sleep(0.2)


def measure_window(folder, address, colleagues, network):
    application = make_application()
    favour_the_window()
    openings = []
    for is_last in (False, False, True):
        started = time.perf_counter()
        window = MainWindow(connect(folder / "window", address))
        window.show()
        application.processEvents()
        openings.append(time.perf_counter() - started)
        if not is_last:
            window.close()
            join_workers()
            window.session.database.close()
    report(f"Signing in, until the window shows {len(window.worklist.model.rows):,} visits", openings)
    session = window.session
    pauses = Pauses()
    run_until(lambda: session.has_all_rows)
    run_for(0.1)
    print(
        f"All {len(session.rows):,} visits: {time.perf_counter() - started:.1f} s; longest pause {pauses.longest:.2f} s"
    )
    run_until(lambda: window.analysis.analyser and not window.upkeep.background.jobs)
    signed_at = {}
    session.rows_replaced.connect(
        lambda pairs: [signed_at.setdefault(row.id, time.time()) for _, row in pairs if row and row.signer]
    )
    for action, title in (("sign", "Enter: signed, and the next patient shown"), ("next_visit", "Down: the next row")):
        times = []
        for _ in range(41):
            run_for(0.7)
            before = session.visit and session.visit.id
            started = time.perf_counter()
            window.action[action].trigger()
            run_until(lambda: len(session.shown) == 2)
            application.processEvents()
            if before and session.visit.id != before:
                times.append(time.perf_counter() - started)
        report(title, times)
    theirs = {visit: when for kind, visit, _, when, _ in colleagues.confirmed() if kind == "signed"}
    report(
        "Another's signature shows", [signed_at[visit] - theirs[visit] for visit in theirs.keys() & signed_at.keys()]
    )
    pauses = Pauses()
    network("hang")
    started = time.perf_counter()
    window.action["grade_3"].trigger()
    run_until(window.trouble.isVisible)
    said = time.perf_counter() - started
    run_for(12)
    network("mend")
    back = seconds(run_until, lambda: not window.trouble.isVisible())
    print(f"A hang under an edit: said in {said:.2f} s, longest pause {pauses.longest:.2f} s, back in {back:.2f} s")
    window.close()
    join_workers()
    session.database.close()


def measure_kills(server, owner, colleagues):
    for number in range(CLIENTS):
        colleagues.start(number, 0.1)
    colleagues.wait_for_work()
    for _ in range(3):
        for number in random.sample(range(CLIENTS), 3):
            time.sleep(random.random())
            colleagues.kill(number)
            colleagues.start(number, 0.1)
        colleagues.wait_for_work()
        server.kill()
        server.start()
        colleagues.wait_for_work()
    colleagues.kill()
    confirmed = colleagues.confirmed()
    lost = 0
    with closing(connect(server.folder / "owner", owner)) as database:
        for kind, number, mark, _, name in confirmed:
            visit = load_visit(database, number, whole=False)
            marks = visit.draft(1, name).correction(visit.photos[0]).marks
            lost += visit.signers.get(1) != name if kind == "signed" else mark not in marks
    print(f"Killed 9 clients, the server 3 times, then all 8: {lost} of {len(confirmed)} confirmed changes lost")


def prepare(server, photographs):
    note = server.folder / "owner.txt"
    if note.exists():
        server.start()
        return read_address(note.read_text())
    superuser = server.create(durable=True)
    owner = new_database(superuser)
    with closing(connect(server.folder / "owner", owner)) as database:
        fill(database, photographs, WAITING)
    for statement in ("VACUUM ANALYZE", "CHECKPOINT"):
        plain_sql(replace(superuser, database=owner.database), statement)
    note.write_text(as_text(owner))
    return owner


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--photographs", type=int, default=500_000)
    parser.add_argument("--round-trip", type=float, default=0.005, help="seconds")
    parser.add_argument("--only", choices=("window", "kills"))
    options = parser.parse_args()
    server = Server(options.folder.absolute())
    owner = prepare(server, options.photographs)
    orders, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=carry, args=(owner, options.round_trip, theirs), daemon=True).start()
    port = orders.recv()
    with closing(connect(server.folder / "owner", owner)) as database:
        desks = [sign_in(database, server.folder, "reader") for _ in range(CLIENTS)]
        free = sorted(row.id for row in waiting_rows(database).rows if row.id >= FIRST_COPY)
    for desk in desks:
        desk.close()
    addresses = [replace(desk.address, port=port) for desk in desks]
    with plain_connection(addresses[0]) as connection:
        report("A round trip", [seconds(connection.execute, "SELECT 1") for _ in range(50)])
    colleagues = Colleagues(server.folder, addresses, free[len(free) // 10 :])
    try:
        if options.only != "kills":
            for number in range(1, CLIENTS):
                colleagues.start(number, 2)
            colleagues.wait_for_work()
            measure_window(server.folder, addresses[0], colleagues, lambda order: (orders.send(order), orders.recv()))
            colleagues.kill()
        if options.only != "window":
            measure_kills(server, owner, colleagues)
    finally:
        colleagues.kill()
        server.stop()


if __name__ == "__main__":
    main()
