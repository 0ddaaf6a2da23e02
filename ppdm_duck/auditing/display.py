"""The sentences and tables that show an audit."""

from dataclasses import replace
from math import inf
from typing import TYPE_CHECKING, Any

import polars as pl

from ppdm_duck.auditing.status import format_headline, format_status
from ppdm_duck.errors import TooLargeError
from ppdm_duck.formatting import Report, TextTable, format_itemset
from ppdm_duck.hiding.options import HidingConstraints

if TYPE_CHECKING:
    from ppdm_duck.auditing.audit import Audit, Damage

MAX_DISPLAYED_ROWS = 25


def build_verdict_report(audit: Audit[Any]) -> Report:
    """Return the verdict on each secret, failures first. This does not mine."""
    verdicts = audit._verdicts.sort("hidden", maintain_order=True)
    headline = format_headline(verdicts["status"], _describe_limits(audit))
    parts: list[TextTable | str] = [build_secrets_table(verdicts.head(MAX_DISPLAYED_ROWS))]
    if verdicts.height > MAX_DISPLAYED_ROWS:
        parts.append(f"and {verdicts.height - MAX_DISPLAYED_ROWS:,} more")
    return Report(audit.passed, headline, [*parts, *build_group_parts(audit)])


def build_full_report(audit: Audit[Any]) -> Report:
    """Return the verdict and the side effects."""
    report = build_verdict_report(audit)
    return replace(report, parts=[*report.parts, *build_damage_parts(audit)])


def build_exposure_report(audit: Audit[Any]) -> Report:
    """Return each secret's ranks, the most exposed first. This mines below the threshold."""
    probe_frames = audit.exposures.partition_by("probe", maintain_order=True)
    probes_by_secret = sorted(
        zip(*(frame.to_dicts() for frame in probe_frames), strict=True), key=_get_min_rank
    )
    rows = [
        [
            format_itemset(probes[0]["secret"]),
            *map(_format_rank, probes),
            probes[-1]["slice"] or "-",
        ]
        for probes in probes_by_secret[:MAX_DISPLAYED_ROWS]
    ]
    header = ["Secret", "Support", "High lift", "Low lift", "In a group", "Group"]
    parts: list[TextTable | str] = [TextTable(header, rows)]
    if len(probes_by_secret) > MAX_DISPLAYED_ROWS:
        parts.append(f"and {len(probes_by_secret) - MAX_DISPLAYED_ROWS:,} more")
    parts.append("The fewer, the more a secret stands out. A dash: this probe did not find it.")
    headline = "Exposure: the non-sensitive itemsets that rank at least as high as each secret."
    return Report(None, headline, parts)


def build_secrets_table(verdicts: pl.DataFrame) -> TextTable:
    """Return a table of each secret's verdict and measures."""
    header = ["Secret", "Hidden", "Count", "Support", "Confidence", "Lift", "Returns at"]
    return TextTable(header, [_format_secret_row(row) for row in verdicts.iter_rows(named=True)])


def build_group_parts(audit: Audit[Any]) -> list[TextTable | str]:
    """Return the first checks that failed in a group, and the columns that were not checked."""
    parts: list[TextTable | str] = []
    if (failed := audit.failed_checks.drop_nulls("slice").head(MAX_DISPLAYED_ROWS)).height:
        rows = [
            [format_itemset(secret), *map(str, values)]
            for secret, *values in failed.drop("hidden").rows()
        ]
        parts.append(TextTable(["Secret", "Exposed in", "By", "Count", "Allowed"], rows))
    parts += [
        f'Not checked per value of "{column}", which {reason}.'
        for column, reason in audit.unchecked.items()
    ]
    return parts


def build_damage_parts(audit: Audit[Any]) -> list[TextTable | str]:
    """Return the side-effect metrics, and remarks on how they were computed."""
    constraints = audit._constraints
    rows = [
        ["Hiding failure", f"{audit.hiding_failure:.2%}", "of the exposed secrets remain so"],
        ["Dissimilarity", f"{audit.dissimilarity:.2%}", "of the items were changed"],
        ["Weakness", f"{audit.weakness:.2%}", "of the hidden secrets keep all their pairs"],
    ]
    remarks = []
    if not constraints.has_threshold:
        min_support = constraints.damage_threshold.min_support
        remarks.append(f"Patterns count as lost from a support of {min_support}.")
    try:
        rows += _format_damage_rows(audit.itemset_damage, "itemsets", "Misses cost", "Artifacts")
        if constraints.min_confidence is not None:
            rows += _format_damage_rows(audit.rule_damage, "rules", "Lost rules", "Ghost rules")
            if constraints.hidden_by != "support" and not constraints.predicted:
                count = audit._extensions.height
                rows.append(["Extensions", f"{count:,}", "rules that extend a secret still hold"])
    except TooLargeError:
        remarks.append("At these thresholds there are too many patterns to count those lost.")
    return [TextTable(["Cost", "", ""], rows), *remarks]


def _describe_limits(audit: Audit[Any]) -> str:
    constraints, limits = audit._constraints, []
    if constraints.hidden_by != "support":
        return _describe_rule_limits(constraints)
    if constraints.has_threshold and audit._verdicts.height:
        limits.append(f"a count of {audit._verdicts['threshold'][0]:,}")
    if (max_lift := constraints.max_lift) is not None:
        limits.append("a typical lift" if max_lift == "typical" else f"lift {max_lift}")
    if constraints.max_confidence is not None:
        limits.append(f"confidence {constraints.max_confidence}")
    return f"under {' and '.join(limits)}" if limits else "as required"


def _describe_rule_limits(constraints: HidingConstraints) -> str:
    """Describe the limits for `hidden_by="confidence"` or `"interval"`."""
    if constraints.min_count:
        description = f"under a count of {constraints.min_count:,}"
    else:
        description = f"under support {constraints.min_support}"
    if constraints.min_confidence:
        description += f" or confidence {constraints.min_confidence}"
    if constraints.predicted:
        description += ", in every rule that predicts them"
    if constraints.hidden_by == "interval":
        description += ", at the lower end of each interval"
    return description


def _format_secret_row(secret: dict[str, Any]) -> list[str]:
    def format_change(measure: str, format_spec: str) -> str:
        values = [secret[f"{measure}_before"], secret[f"{measure}_after"]]
        texts = ["-" if value is None else format(value, format_spec) for value in values]
        return "-" if values == [None, None] else " → ".join(texts)

    sides = (
        [secret["antecedent"], secret["consequent"]] if secret["antecedent"] else [secret["secret"]]
    )
    return [
        " => ".join(map(format_itemset, sides)),
        format_status(secret["status"]),
        format_change("count", ","),
        format_change("support", ".2%"),
        format_change("confidence", ".0%"),
        format_change("lift", ".1f"),
        f"{secret['returns_at']:.3%}" if secret["returns_at"] else "never",
    ]


def _get_min_rank(probes: tuple[dict[str, Any], ...]) -> float:
    ranks = (probe["innocent_ahead"] for probe in probes)
    return float(min((rank for rank in ranks if rank is not None), default=inf))


def _format_rank(probe: dict[str, Any]) -> str:
    rank, total = probe["innocent_ahead"], probe["innocent_total"]
    return "-" if rank is None else f"{rank:,} of {total:,}"


def _format_damage_rows(
    damage: Damage, pattern_type: str, lost_label: str, ghost_label: str
) -> list[list[str]]:
    lost = (
        f"{damage.lost_count:,} of {damage.innocent_count:,} non-sensitive {pattern_type} lost; "
        f"{damage.sensitive_count:,} more were sensitive"
    )
    return [
        [lost_label, f"{damage.misses_cost:.2%}", lost],
        [ghost_label, f"{damage.artifacts:.2%}", f"ghost {pattern_type}: {damage.ghost_count:,}"],
    ]
