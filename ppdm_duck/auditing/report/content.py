"""A report's content as one dictionary, which is written as JSON or rendered as HTML."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from numbers import Integral
from pathlib import Path
from typing import Any

from ppdm_duck.auditing import display
from ppdm_duck.auditing.audit import Audit
from ppdm_duck.auditing.report.constraints import Grouping, list_groupings, list_ratio_limits
from ppdm_duck.auditing.report.hashes import hash_files, hash_rows
from ppdm_duck.auditing.report.recheck import build_recheck_sql
from ppdm_duck.errors import TooLargeError
from ppdm_duck.formatting import TextTable
from ppdm_duck.hiding.options import HidingConstraints
from ppdm_duck.options import get_options

FORMAT_VERSION = 1

Content = dict[str, Any]
Parts = list[dict[str, Any] | str]


def build_content(audit: Audit[Any], original: Sequence[Path], release: Sequence[Path]) -> Content:
    """Return the report. If `original` or `release` lists no files, hash that table's rows."""
    ratio_limits, groupings = list_ratio_limits(audit), list_groupings(audit)
    exposure, exposure_text = _build_exposure(audit)
    return {
        "format": "ppdm-duck report",
        "format_version": FORMAT_VERSION,
        "package_version": version("ppdm-duck"),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "passed": audit.passed,
        "promise": {
            name: _to_json_value(getattr(audit._constraints, name))
            for name in [*get_options(HidingConstraints), "hidden_by", "predicted"]
        },
        "secrets": [
            {**secret, "ceilings": [asdict(limit) for limit in limits]}
            for secret, limits in zip(audit._verdicts.to_dicts(), ratio_limits, strict=True)
        ],
        "groupings": [grouping._asdict() for grouping in groupings],
        "failed_checks": audit.failed_checks.drop("hidden").to_dicts(),
        "unchecked": audit.unchecked,
        "damage": _build_damage(audit),
        "exposure": exposure,
        "hashes": _compute_hashes(audit, original, release),
        "recheck_sql": build_recheck_sql(audit, ratio_limits, groupings),
        "text": {
            "headline": display.build_verdict_report(audit).headline,
            "promise": _describe_constraints(audit, groupings),
            "secrets": asdict(display.build_secrets_table(audit._verdicts)),
            "slices": _describe_group_checks(audit, groupings),
            "damage": _serialize_parts(display.build_damage_parts(audit)),
            "exposure": exposure_text,
            "recheck": _describe_recheck_gaps(groupings),
        },
    }


def _build_damage(audit: Audit[Any]) -> Content:
    """Return the metrics. Pattern counts are None if there are too many patterns to mine."""
    damage: Content = {
        "hiding_failure": audit.hiding_failure,
        "dissimilarity": audit.dissimilarity,
        "weakness": audit.weakness,
        "itemsets": None,
        "rules": None,
    }
    try:
        damage["itemsets"] = audit.itemset_damage._asdict()
        if audit._constraints.min_confidence is not None:
            damage["rules"] = audit.rule_damage._asdict()
    except TooLargeError:
        pass
    return damage


def _build_exposure(audit: Audit[Any]) -> tuple[list[Content] | None, Parts]:
    if audit._sources[0].columns.taxonomy is not None:
        return None, ["Secrets are not ranked among the patterns of a taxonomy."]
    try:
        report = display.build_exposure_report(audit)
    except TooLargeError:
        return None, ["At these thresholds there are too many patterns to rank the secrets among."]
    return audit.exposures.to_dicts(), _serialize_parts(report.parts)


def _compute_hashes(
    audit: Audit[Any], original: Sequence[Path], release: Sequence[Path]
) -> Content:
    original_source, released_source = audit._sources
    released_columns = [
        name
        for name in released_source.schema
        if name not in released_source.columns.withheld_columns
    ]
    original_columns = original_source.schema.names()
    return {
        "original": (
            hash_files(original) if original else hash_rows(original_source, original_columns)
        ),
        "release": hash_files(release) if release else hash_rows(released_source, released_columns),
    }


def _describe_group_checks(audit: Audit[Any], groupings: Sequence[Grouping]) -> Parts:
    failed = audit.failed_checks.drop_nulls("slice")
    if not groupings and failed.is_empty():
        summary = "Only the release as a whole was checked."
    elif not groupings:
        summary = "A secret returns when other columns are taken as the basket id."
    elif failed.is_empty():
        summary = f"The constraints hold in every group {_format_groupings(groupings)}."
    else:
        shown_count = min(failed.height, display.MAX_DISPLAYED_ROWS)
        summary = (
            f"Groups were checked {_format_groupings(groupings)}. Failed checks: {failed.height:,}"
            + (
                f", of which the first {shown_count} follow."
                if shown_count < failed.height
                else "."
            )
        )
    return [summary, *_serialize_parts(display.build_group_parts(audit))]


def _describe_recheck_gaps(groupings: Sequence[Grouping]) -> Parts:
    if not (withheld := [grouping for grouping in groupings if not grouping.is_released]):
        return []
    return [
        f"The query cannot recheck the groups {_format_groupings(withheld)}, "
        "as the release lacks the columns."
    ]


def _serialize_parts(parts: Iterable[TextTable | str]) -> Parts:
    return [part if isinstance(part, str) else asdict(part) for part in parts]


def _to_json_value(option: Any) -> Any:
    """Convert `option`, which may be any type of number, to JSON types."""
    if option is None or isinstance(option, str | bool):
        return option
    if isinstance(option, Iterable):
        return [_to_json_value(each) for each in option]
    return int(option) if isinstance(option, Integral) else float(option)


def _describe_constraints(audit: Audit[Any], groupings: Sequence[Grouping]) -> list[str]:
    """Return a sentence for each constraint, for a reader who does not know the options."""
    constraints, sentences = audit._constraints, []
    subject = "Each secret's items occur together in"
    if constraints.predicted:
        subject = (
            "Each secret is an item. The items of each rule that predicts it occur together in"
        )
    if constraints.min_count is not None:
        sentences.append(f"{subject} fewer than {constraints.min_count:,} baskets.")
    if constraints.min_support is not None:
        percentage = _format_percent(constraints.min_support)
        sentences.append(
            f"{subject} less than {percentage} of the released baskets that have an item."
        )
    if constraints.hidden_by != "support" and constraints.min_confidence:
        percentage = _format_percent(constraints.min_confidence)
        sentences.append(f"A rule may occur in more if its confidence is under {percentage}.")
    if constraints.hidden_by == "interval":
        sentences.append("Measures are taken at their lowest, whatever the unknown cells hold.")
    if constraints.max_lift == "typical":
        sentences.append(
            "Each secret's lift, as an itemset, is at most the upper quartile of its peers': "
            "non-sensitive itemsets of its length whose items were about as common in the original."
        )
    elif constraints.max_lift is not None:
        sentences.append(
            f"Each secret's lift is at most {float(constraints.max_lift):g}, at any support."
        )
    if constraints.max_confidence is not None:
        percentage = _format_percent(constraints.max_confidence)
        sentences.append(f"Each secret's confidence is at most {percentage}, at any support.")
    if not sentences:
        percentage = (
            "its own fraction"
            if constraints.has_disclosure_per_secret
            else _format_percent(constraints.disclosure_fractions[0])
        )
        sentences.append(
            f"Each secret remains in at most {percentage} of the baskets that contained it."
        )
    if constraints.block_inference:
        sentences.append("A pair inside each longer secret is a secret too.")
    for min_count in dict.fromkeys(grouping.least_count for grouping in groupings):
        grouping_names = _format_groupings(
            [each for each in groupings if each.least_count == min_count]
        )
        exemption = f", except for counts under {min_count:,}" if min_count > 1 else ""
        sentences.append(
            f"The same holds, in proportion, in each group {grouping_names}{exemption}."
        )
    return [*sentences, "Items match in any letter case and outer spacing."]


def _format_groupings(groupings: Sequence[Grouping]) -> str:
    """Return text such as `by "store", by "store" and "month"`."""
    return ", ".join(
        "by " + " and ".join(f'"{name}"' for name in grouping.columns) for grouping in groupings
    )


def _format_percent(fraction: Any) -> str:
    return f"{float(fraction) * 100:.10g}%"
