"""Plain text: a line for each line."""

from toolkit.documents.translating import Job


def rewrite(text: str, job: Job) -> str:
    lines = text.split("\n")
    return "\n".join(job.texts([(line, f"line {n}") for n, line in enumerate(lines, 1)]))
