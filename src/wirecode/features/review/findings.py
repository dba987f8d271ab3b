"""What a reviewer reports, and how that reads."""

from textwrap import indent
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from wirecode.core.text import counted, json_in, one_line

Severity = Literal["high", "medium", "low"]
Line = Annotated[int, Meta(ge=1)]


class Finding(Struct, kw_only=True):
    path: str  # from the project's root
    line: Line
    end_line: Line | None = None
    severity: Severity
    title: str
    body: str = ""

    def __post_init__(self) -> None:
        self.end_line = self.end_line or self.line
        if self.end_line < self.line:
            raise ValueError("end_line comes before line")


class Review(Struct, kw_only=True):
    summary: str = ""
    findings: list[Finding]  # the gravest first


def read(answer: str, root: str) -> Review:
    """Raises `ValueError` with what the reviewer has to mend."""
    report = msgspec.convert(json_in(answer), Review, strict=False)
    for finding in report.findings:
        finding.path = finding.path.removeprefix(f"{root}/").removeprefix("./")
    report.findings.sort(key=lambda each: get_args(Severity).index(each.severity))
    return report


def as_text(report: Review, about: str) -> str:
    count = counted(len(report.findings), "finding") if report.findings else "no findings"
    parts = [f"Review of {about}: {count}", report.summary.strip()]
    for number, each in enumerate(report.findings, 1):
        lines = each.line if each.end_line == each.line else f"{each.line}-{each.end_line}"
        head = f"{number}. {each.path}:{lines} [{each.severity}] {one_line(each.title)}"
        parts.append(f"{head}\n{indent(each.body.strip(), '   ')}".rstrip())
    return "\n\n".join(filter(None, parts))
