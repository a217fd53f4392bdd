"""Translate standard input with Bergamot alone, or time each line. The argument is JSON."""

import json
import sys
from importlib.machinery import PathFinder


def main() -> None:
    # Importing the package fetches a list of models from the web, so load its extension alone.
    package = PathFinder.find_spec("bergamot")
    assert package
    sys.path += package.submodule_search_locations or []
    import _bergamot as bergamot

    job = json.loads(sys.argv[1])
    service = bergamot.Service(bergamot.ServiceConfig(numWorkers=job["workers"]))
    model = service.modelFromConfig(json.dumps(job["config"]))  # JSON is YAML
    options = bergamot.ResponseOptions(qualityScores=False, sentenceMappings=False)

    def translate(text: str) -> str:
        return service.translate(model, bergamot.VectorString([text]), options)[0].target.text

    text = sys.stdin.buffer.read().decode()
    if job["latency"]:
        from benchmarks.workers.latency import seconds_each

        print(seconds_each(translate, text.split("\n")[:-1]))
    else:
        # As one text, so that it has every line before it sorts them into batches.
        sys.stdout.buffer.write(translate(text).encode())


if __name__ == "__main__":
    main()
