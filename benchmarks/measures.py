"""What is timed. Each measure is a kind of process, which every system can run."""

from collections.abc import Sequence
from typing import Protocol

from benchmarks.process import Run

GREEDY, BEAM = "greedy", "beam"  # each line goes to the model as it is
DEFAULT = "default"  # with the model's own search, and whatever text steps the system has
SINGLE = "single"  # a call for each line; the process prints the seconds that one takes
STARTUP = "startup"  # greedy, on one short line
MEASURES = GREEDY, BEAM, DEFAULT, SINGLE, STARTUP

BEAMS = 4
SHORT_LINE = "Good morning."


class Runner(Protocol):
    def size(self) -> int:
        """The bytes of the files that it loads."""

    def run(self, measure: str, lines: Sequence[str]) -> Run: ...


def seconds(runner: Runner, measure: str, lines: Sequence[str]) -> float:
    run = runner.run(measure, lines)
    return float(run.lines[0]) if measure == SINGLE else run.seconds
