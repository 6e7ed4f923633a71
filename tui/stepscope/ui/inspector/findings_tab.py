"""The Findings tab."""

from collections.abc import Iterator, Sequence

from stepscope.analysis.findings import Finding
from stepscope.analysis.wording import step_name
from stepscope.ui.line import Line
from stepscope.ui.outline import Item, paged

MARKS = {"error": "‼", "warning": "!", "hint": "?"}


def finding_items(findings: Sequence[Finding], *, linked: bool) -> Iterator[Item]:
    def one(at: int) -> Iterator[Item]:
        finding = findings[at]
        target = finding if linked else None
        title = Line(f"{MARKS[finding.severity]} {finding.severity} {finding.code}", f"bold {finding.severity}")
        title.add(f" ×{finding.count:,}" if finding.count > 1 else "", finding.severity)
        yield Item(
            title.add(f" · {step_name(finding.step)}" if finding.step and linked else "", "muted"), target=target
        )
        yield Item(finding.message, target=target, value=finding.message, key=finding.key)
        yield Item(f"Fix: {finding.fix}", style="good", target=target, value=finding.fix, key=finding.key)

    return paged(len(findings), one, "findings")


def findings_tab(findings: Sequence[Finding], problems: Sequence[str]) -> Iterator[Item]:
    if not findings:
        yield Item("No findings so far.", style="muted")
    yield from finding_items(findings, linked=True)
    for problem in problems:
        yield Item(problem, style="warning", label="Stepscope")
