"""Print edgemt's seconds a sentence on standard input's lines. The argument is JSON."""

import json
import sys
from functools import partial

from benchmarks.workers.latency import seconds_each
from toolkit import Translator

if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    lines = [line.decode().removesuffix("\n") for line in sys.stdin.buffer]
    with Translator(job["bundle"], **job["options"]) as translator:
        translate = partial(translator.translate, target=job["target"], beam=1, raw=True)
        print(seconds_each(translate, lines))
