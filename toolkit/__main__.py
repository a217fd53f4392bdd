"""The entry point. It imports next to nothing until it is ready for Ctrl-C."""

import gc
import os
import signal
import sys


def main() -> None:
    try:
        # An import can turn KeyboardInterrupt into another error, and has nothing to clean up.
        usual = signal.getsignal(signal.SIGINT)
        if usual is signal.default_int_handler:
            signal.signal(signal.SIGINT, _stop)
        # NumPy's idle threads would otherwise spin for a tenth of a second, on the cores we need.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
        gc.disable()  # modules are never garbage, and searching them slows the start and the exit
        from toolkit import cli

        gc.freeze()
        gc.enable()
        signal.signal(signal.SIGINT, usual)
        cli.main()
    except KeyboardInterrupt:
        _stop()
    finally:
        gc.freeze()


def _stop(*_: object) -> None:
    print("error: interrupted", file=sys.stderr, flush=True)
    os._exit(130)


if __name__ == "__main__":
    main()
