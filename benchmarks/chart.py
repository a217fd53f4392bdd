"""Draw docs/speed.png from the first table of docs/benchmarks.md."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"


def first_table(page: str) -> list[dict[str, str]]:
    lines = re.findall(r"(?m)(?:^\|.*\n)+", page)[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


def main() -> None:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.add_subplot(
        xlabel="greedy throughput, as a multiple of CTranslate2's",
        ylabel="sentences identical to float, %",
        ylim=(0, 100),
    )
    for row in first_table((DOCS / "benchmarks.md").read_text("utf-8")):
        point = float(row["greedy"].rstrip("×")), float(row["same as float"].rstrip("%"))
        axes.scatter(*point, label=f"{row['system'].replace('`', '')}, BLEU {row['BLEU']}")
    axes.legend(loc="lower left", fontsize=8)
    axes.set_xlim(0, axes.get_xlim()[1] * 1.1)
    axes.grid(alpha=0.3)
    figure.savefig(DOCS / "speed.png", dpi=120)


if __name__ == "__main__":
    main()
