"""Puts measured tables into docs/results.md, between its markers."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "results.md"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(headings) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, rule, *rows))


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:z.3f}"


def publish(name: str, body: str) -> None:
    print(body, end="\n\n", flush=True)
    section = re.compile(rf"(?<=<!-- {re.escape(name)} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    page, found = section.subn(lambda _: f"{body}\n", PAGE.read_text("utf-8"), count=1)
    if not found:
        raise SystemExit(f"{PAGE} has no marker for {name}")
    PAGE.write_text(page, "utf-8")
