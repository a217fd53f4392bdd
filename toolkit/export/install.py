"""Export and quantize a checkpoint into the model store."""

from toolkit.export.export import export
from toolkit.export.quantize import Report, quantize
from toolkit.runtime import store
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.staging import scratch_folder


def install(checkpoint: str, name: str) -> Report:
    destination = store.vacant_path(name)
    with scratch_folder(destination) as scratch:
        export(checkpoint, scratch / "float")
        return quantize(Bundle(scratch / "float"), destination)
