"""Estimate the ARM64 paths' inner loops with llvm-mca, for want of such a processor.

It counts the cycles that a model of each core needs, with all data in the first cache.
"""

import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.report import command_parser, markdown
from scripts import build_kernels as build

_CORES = {
    "cortex-a53": ["plain", "armv8"],
    "cortex-a72": ["plain", "armv8"],
    "neoverse-n1": ["neon"],  # a Cortex-A76 for servers
    "neoverse-n2": ["neon", "i8mm"],
    "neoverse-v2": ["neon", "i8mm"],
}
_PRODUCTS = {  # in one instruction
    r"usmmla": 32,
    r"(u|su|us)dot": 16,
    r"(mul|mla|[su]mull2?|[su]mlal2?)\s+v\d+\.8h": 8,
    r"(mul|mla|[su]mull2?|[su]mlal2?)\s+v\d+\.4s": 4,
}
_ITERATIONS = 200


def products_in(loop: str) -> int:
    return sum(count * len(re.findall(rf"\t{name}", loop)) for name, count in _PRODUCTS.items())


def inner_loops(isa: str) -> dict[str, str]:
    """For each function of loops.c, the loop of one block that multiplies most."""
    with TemporaryDirectory() as folder:
        source, result = Path(__file__).with_name("loops.c"), Path(folder, "loops.s")
        build.compile_(build.SYSTEMS["linux-arm64"], isa, "-w", "-S", source, "-o", result)
        assembly = result.read_text()
    loop = re.compile(r"(?m)^(\.LBB\w+):.*\n(?:\s.*\n)*?\t.*\s\1$")
    return {
        name: max((found[0] for found in loop.finditer(body)), key=products_in)
        for name, body in re.findall(r"(?ms)^(\w+):(.*?)^\.Lfunc_end", assembly)
    }


def products_a_cycle(loop: str, core: str, program: str) -> float:
    command = [program, "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={_ITERATIONS}"]
    report = subprocess.run(command, input=loop, capture_output=True, text=True)
    cycles = re.search(r"Total Cycles: +(\d+)", report.stdout)
    if not cycles or "not a recognized processor" in report.stderr:
        raise SystemExit(f"error: {program} fails for {core}. Is it too old?\n{report.stderr}")
    return products_in(loop) * _ITERATIONS / int(cycles[1])


def main() -> None:
    parser = command_parser("cycles", __doc__)
    parser.add_argument("--llvm-mca", default="llvm-mca", help="the program; LLVM 22's will do")
    program = parser.parse_args().llvm_mca
    if not shutil.which(program):
        parser.error(f"{program} is not installed")
    loops = {isa: inner_loops(isa) for isa in {isa for paths in _CORES.values() for isa in paths}}
    table = [
        [
            core,
            isa,
            *(f"{products_a_cycle(loop, core, program):.1f}" for loop in loops[isa].values()),
        ]
        for core, paths in _CORES.items()
        for isa in paths
    ]
    header = ["core", "path", *(name.replace("_", " ") for name in loops["armv8"])]
    print(f"Multiply-adds a cycle, as llvm-mca estimates them\n\n{markdown(header, table)}")


if __name__ == "__main__":
    main()
