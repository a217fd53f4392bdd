"""Compile the kernels with Zig's clang, which comes from PyPI and builds for every system.

Run it to rebuild the library in place. pip reaches it through hatch_hook.py.
"""

import platform
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from sysconfig import get_platform
from tempfile import TemporaryDirectory

SOURCES = Path(__file__).parents[1] / "kernels"
HOME = Path("toolkit/runtime/engines/fused")  # of the library, within the package

# By architecture, each tuned instruction set in isa/, the fastest first, and the processor that it
# is compiled for.
_TUNED = {
    "x86_64": {
        "avx512vnni": "x86_64_v4+avx512vnni-prefer_256_bit",
        "avxvnni": "x86_64+avx2+bmi+popcnt+avxvnni",
        "avx2": "x86_64+avx2+bmi+popcnt",
    },
    "aarch64": {"i8mm": "generic+dotprod+i8mm", "neon": "generic+dotprod", "armv8": "generic"},
}
_FLAGS = (
    *("-std=gnu11", "-O2", "-g0", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing"),
    *("-Wall", "-Wextra", "-Werror"),
    "-Wno-psabi",  # vectors are passed only within one file
    "-ffp-contract=off",  # a fused multiply and add rounds once, and not every processor has it
    "-fno-math-errno",
)


@dataclass(frozen=True)
class System:
    triple: str  # as Zig names it
    wheel_tag: str

    @property
    def tuned(self) -> dict[str, str]:
        return _TUNED[self.triple.partition("-")[0]]

    @property
    def library(self) -> str:
        suffix = (
            ".dll" if "windows" in self.triple else ".dylib" if "macos" in self.triple else ".so"
        )
        return f"edgemt_kernels{suffix}"


SYSTEMS = {
    "linux-x86_64": System("x86_64-linux-gnu.2.17", "manylinux_2_17_x86_64"),
    "linux-arm64": System("aarch64-linux-gnu.2.17", "manylinux_2_17_aarch64"),
    "windows-x86_64": System("x86_64-windows-gnu", "win_amd64"),
    "windows-arm64": System("aarch64-windows-gnu", "win_arm64"),
    "macos-arm64": System("aarch64-macos.13.0", "macosx_14_0_arm64"),
}


def this_system() -> System | None:
    """None where there is no build. An emulated interpreter counts as what it was built for."""
    name = {"win-amd64": "windows-x86_64", "win-arm64": "windows-arm64"}.get(get_platform())
    if sys.platform == "darwin" or platform.libc_ver()[0] == "glibc":
        machine = platform.machine().replace("aarch64", "arm64")
        name = f"{sys.platform.replace('darwin', 'macos')}-{machine}"
    return SYSTEMS.get(name or "")


def compile_(system: System, isa: str, *arguments: str | Path) -> None:
    """Run the compiler for one instruction set's processor, with that set's file in front."""
    compiler = [sys.executable, "-m", "ziglang", "cc", "-target", system.triple, *_FLAGS]
    compiler += [f"-mcpu={system.tuned.get(isa, 'baseline')}", f"-DOPERATORS={isa}_operators"]
    if subprocess.call([*compiler, "-include", SOURCES / "isa" / f"{isa}.h", *arguments]):
        raise SystemExit(
            "error: the kernels did not compile. To install without them, set EDGEMT_BUILD_FOR=none"
        )


def build(
    system: System, folder: Path, extra_flags: Sequence[str] = (), sets: Sequence[str] = ()
) -> Path:
    """Write the library into `folder`. It replaces the old one whole, or not at all.

    It has all of the system's instruction sets, unless `sets` names some.
    """
    sets = sets or (*system.tuned, "plain")
    listed = "-DEACH_SET(X)=" + "".join(f"X({isa})" for isa in sets)
    units = [(isa, "operators/all.c") for isa in sets]
    units += [("plain", "isa/choose.c"), ("plain", "library.c"), ("plain", "crew.c")]
    with TemporaryDirectory(dir=folder, prefix=".build-") as scratch:

        def compiled(isa: str, source: str) -> Path:
            result = Path(scratch, f"{isa}-{Path(source).stem}.o")
            compile_(system, isa, listed, *extra_flags, "-c", SOURCES / source, "-o", result)
            return result

        with ThreadPoolExecutor() as pool:
            objects = list(pool.map(compiled, *zip(*units, strict=True)))
        linked = Path(scratch, system.library)
        compile_(system, "plain", "-shared", *objects, "-o", linked)
        return linked.replace(folder / system.library)


if __name__ == "__main__":
    if (here := this_system()) is None:
        sys.exit("error: the kernels are not built for this system")
    print(f"Wrote {build(here, SOURCES.parent / HOME, sys.argv[1:])}")
