"""Put a checkpoint, a pair's OPUS-MT model or a packed file into the model store."""

from pathlib import Path
from typing import TYPE_CHECKING

from toolkit.runtime import store
from toolkit.runtime.bundle import MANIFEST, Bundle, megabytes
from toolkit.runtime.bundle.packing import SUFFIX, unpack
from toolkit.runtime.bundle.staging import scratch_folder, staged_folder
from toolkit.runtime.errors import CheckpointError, InputError, needs_extra
from toolkit.runtime.languages import naming
from toolkit.runtime.store import available

if TYPE_CHECKING:
    from toolkit.export.quantize import Report

# The small original models come first, since they suit an edge device best.
_OPUS_NAMES = ["opus-mt", "opus-mt-tc-base", "opus-mt-tc-big", "opus-tatoeba"]


def install(wanted: str, name: str | None = None, **task: str | None) -> str:
    """Install a checkpoint, a pair such as "en-de" or a bundle, and say how it went.

    `task` is the `prefix`, `source` and `target` of `export`.
    """
    path = Path(wanted)
    if path.is_file() or path.suffix == SUFFIX or (path / MANIFEST).is_file():
        if any(value is not None for value in task.values()):
            raise InputError("`prefix`, `source` and `target` are for a checkpoint, not a bundle")
        return _install_bundle(Bundle(path), name)
    pair = None if path.exists() else language_pair(wanted)
    checkpoint = _opus_model(*pair, name) if pair else wanted
    name = name or store.name_for(checkpoint)
    destination = store.vacant_path(name)
    report = export_int8(checkpoint, destination, **task)
    licence = Bundle(destination).manifest.origin.terms_of_use
    return f"Installed {name}. {summary(report)}\nLicence: {licence}."


def export_int8(checkpoint: str | Path, out: Path, **task: str | None) -> "Report":
    with needs_extra("export"):
        from toolkit.export.export import export
        from toolkit.export.quantize import quantize
    with scratch_folder(out) as scratch:
        export(checkpoint, scratch / "float", **task)
        return quantize(Bundle(scratch / "float"), out)


def _install_bundle(bundle: Bundle, name: str | None) -> str:
    name = name or store.name_for(str(bundle.path)).removesuffix(SUFFIX)
    with staged_folder(store.vacant_path(name)) as folder:
        unpack(bundle, folder)
    return f"Installed {name}.\nLicence: {bundle.manifest.origin.terms_of_use}."


def summary(report: "Report") -> str:
    before, after = map(megabytes, (report.bytes_before, report.bytes_after))
    return (
        f"Size: {before} before, {after} after. "
        f"Agreement with the float model: {report.agreement:.1%} of {report.tokens:,} top tokens."
    )


def language_pair(text: str) -> tuple[str, str] | None:
    """The two codes in "en-de", "English-German" or "zh-Hans-en"."""
    parts = text.split("-")
    readings = {}
    for cut in range(1, min(len(parts), 6)):
        source, target = (naming.short_code("-".join(side)) for side in (parts[:cut], parts[cut:]))
        if source and target:
            readings[source, target] = parts[cut]
    if not readings:
        return None
    # In "en-pt-BR", the capitals say that BR is a region, and not Breton.
    pairs = [pair for pair, start in readings.items() if len(readings) == 1 or not start.isupper()]
    if len(pairs) != 1 or pairs[0][0] == pairs[0][1]:
        raise InputError(f"{text} does not clearly name two languages. Give them as in: en-de")
    return pairs[0]


def _opus_model(source: str, target: str, name: str | None) -> str:
    with needs_extra("export"):
        from toolkit.export.hub import first_available

    pair = naming.identity(source), naming.identity(target)
    ids = [f"{available.OWNER}/{kind}-{'-'.join(pair)}" for kind in _OPUS_NAMES]
    if offer := available.offers().get(pair):
        ids = list(dict.fromkeys([offer.model, *ids]))
    for taken in [name] if name else ids:
        store.vacant_path(taken)  # before the network is used
    if found := first_available(ids):
        return found
    through_english = f"{source}-en and en-{target} to go through English, or "
    raise CheckpointError(
        f"found no OPUS-MT model for {naming.language_name(source)} to "
        f"{naming.language_name(target)}; tried {', '.join(ids)}. "
        f"Install {'' if 'en' in (source, target) else through_english}"
        "a model of many languages, such as facebook/m2m100_418M."
    )
