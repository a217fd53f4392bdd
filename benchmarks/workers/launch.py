"""Run a command, and write its seconds, CPU seconds and peak bytes: launch.py FILE COMMAND...

A child's peak memory starts at its parent's, so the parent must be as small as this one.
"""

import os
import sys
import time

if __name__ == "__main__":
    report, *command = sys.argv[1:]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - start
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with open(report, "w") as file:  # noqa: PTH123
        print(seconds, usage.ru_utime + usage.ru_stime, peak, file=file)
    sys.exit(os.waitstatus_to_exitcode(status))
