"""Draw the charts of docs/benchmarks.md from its tables."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"

Row = dict[str, str]


def table_under(heading: str) -> list[Row]:
    section = (DOCS / "benchmarks.md").read_text("utf-8").split(f"## {heading}\n")[1]
    lines = re.findall(r"(?m)(?:^\|.*\n)+", section.replace("`", ""))[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


def draw(name: str, rows: dict[str, Row], column: str, title: str, limits: tuple[int, int]) -> None:
    """`column` against speed. `rows` are by their label in the legend."""
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.add_subplot(
        xlabel="greedy throughput, as a multiple of CTranslate2's", ylabel=title, ylim=limits
    )
    for label, row in rows.items():
        axes.scatter(float(row["greedy"].rstrip("×")), float(row[column].rstrip("%")), label=label)
    axes.legend(loc="lower left", fontsize=8)
    axes.set_xlim(0, axes.get_xlim()[1] * 1.1)
    axes.grid(alpha=0.3)
    figure.savefig(DOCS / name, dpi=120)


def main() -> None:
    systems = {f"{r['system']}, BLEU {r['BLEU']}": r for r in table_under("Speed against quality")}
    students = {row["model"]: row for row in table_under("Students")}
    draw("speed.png", systems, "same as float", "sentences identical to float, %", (0, 100))
    draw("students.png", students, "BLEU", "BLEU on newstest2014", (10, 26))


if __name__ == "__main__":
    main()
