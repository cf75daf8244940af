"""The benchmarks' options, their stopwatch, and the report at the end."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest
import report
from measuring import ROUNDS, MemoryWatch, best_round, time_call

SCALES = {"smoke": 0.002, "quick": 0.1, "full": 1, "large": 1}
RATIOS, PANELS = [], defaultdict(dict)


def pytest_addoption(parser):
    group = parser.getgroup("fasttree")
    group.addoption(
        "--size",
        choices=SCALES,
        default="quick",
        help="quick has a tenth of full's rows; large is full, with ten times the rows in test_large.py",
    )
    group.addoption("--baseline", type=Path, help="another built checkout of fasttree, to compare with")
    group.addoption("--table", type=Path, help="write the ratios to this Markdown file")
    group.addoption("--chart", type=Path, help="draw the headline figures in this SVG file")


@pytest.fixture(scope="session")
def scaled(pytestconfig):
    """Turns a count at the full size into one at the chosen size."""
    return lambda count, least=100: max(least, round(count * SCALES[pytestconfig.getoption("size")]))


@pytest.fixture(scope="session")
def large_rows(pytestconfig, scaled):
    return 10_000_000 if pytestconfig.getoption("size") == "large" else scaled(1_000_000)


@pytest.fixture(scope="session")
def baseline(pytestconfig):
    return pytestconfig.getoption("baseline") or pytest.skip("no --baseline was given")


@pytest.fixture(scope="session")
def figures():
    """What has been measured so far, by key, so that nothing slow is run twice."""
    return {}


@pytest.fixture
def stopwatch(benchmark, figures):
    return Stopwatch(benchmark, figures)


class Stopwatch:
    def __init__(self, benchmark, figures):
        self.benchmark, self.figures, self.panels = benchmark, figures, PANELS

    def ours(self, call, repeats=1, key=None):
        """The best of three rounds, which pytest-benchmark records too."""
        watch, rounds = MemoryWatch(), []

        def prepare():
            rounds[:] = [replace(figure, result=None) for figure in rounds]
            watch.restart()

        def one_round():
            rounds.append(replace(time_call(call, repeats), memory=watch.added()))

        self.benchmark.pedantic(one_round, setup=prepare, rounds=ROUNDS)
        # The first round's memory counts, since later ones can reuse what it left in a pool.
        figure = replace(rounds[-1], seconds=min(each.seconds for each in rounds), memory=rounds[0].memory)
        if key:
            self.figures[key] = figure
        return figure

    def our_measure(self, measure):
        """The best of three figures from a function that takes its own."""
        rounds = []
        self.benchmark.pedantic(lambda: rounds.append(measure()), rounds=ROUNDS)
        return min(rounds, key=lambda figure: figure.seconds)

    def other(self, call, repeats=1, key=None, **options):
        """The figure to compare with. With a key, it is measured once for the whole run."""
        if key in self.figures:
            return self.figures[key]
        figure = best_round(lambda: time_call(call, repeats), **options)
        if key:
            self.figures[key] = figure
        return figure

    def compare(self, job, ours, against, theirs, **target):
        self._record(report.Ratio(job, ours.seconds, against, theirs.seconds, memory=ours.memory, **target))

    def compare_memory(self, job, ours, against, theirs, at_most):
        if ours is not None and theirs:
            self._record(report.Ratio(job, ours, against, theirs, at_most=at_most, in_bytes=True))

    def _record(self, ratio):
        RATIOS.append(ratio)
        self.benchmark.extra_info[f"{ratio.job} against {ratio.against}"] = ratio.cells()[4]


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    if not RATIOS:
        return
    text = f"{report.markdown_table(RATIOS)}\n\n{report.setting(config.getoption('size'))}\n"
    terminalreporter.section("ratios")
    terminalreporter.write(text)
    if path := config.getoption("table"):
        path.write_text(text, encoding="utf-8")
    if (path := config.getoption("chart")) and PANELS:
        path.write_text(report.bar_chart(PANELS), encoding="utf-8")
