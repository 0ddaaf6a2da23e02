"""The commands that hide secrets and audit releases."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import polars as pl
import typer

import ppdm_duck as ppdm
from ppdm_duck.auditing.options import AuditOptions
from ppdm_duck.counting.options import MatchingOptions
from ppdm_duck.errors import OptionError, TooLargeError
from ppdm_duck.publishing.options import HideOptions
from ppdm_duck.surfaces.cli import inputs, options, results
from ppdm_duck.surfaces.cli.flags import add_option_flags

if TYPE_CHECKING:
    from ppdm_duck.publishing.release import Release
    from ppdm_duck.publishing.release_files import ReleaseFiles

_MAX_DISPLAYED_LOST_ITEMSETS = 10
_VERBS_BY_ACTION: dict[object, tuple[str, str]] = {
    "insert": ("insert", "Inserted"),
    "rebuild": ("replace", "Replaced"),
    **dict.fromkeys(["block", "block absent"], ("block", "Blocked")),
}

MinedPatterns = Annotated[
    str, typer.Argument(help="Itemsets or rules, as ppdm writes them: CSV or Parquet.")
]
SharedOut = Annotated[
    Path,
    typer.Option(
        help="The patterns to share: .csv or .parquet.", metavar="FILE", show_default=False
    ),
]
TieSeed = Annotated[
    str | None, typer.Option(help="Breaks ties among pairs.", metavar="TEXT", show_default=False)
]


@add_option_flags(HideOptions)
def hide(
    data: options.Data,
    out: options.ReleaseOut = None,
    secret: options.Secret = None,
    secrets: options.Secrets = None,
    edits: options.EditsOut = None,
    report: options.Report = None,
    ledger: options.Ledger = None,
    force: options.Force = False,
    dry_run: options.DryRun = False,
    side_effects: options.SideEffects = False,
    database: inputs.Database = None,
    **values: Any,
) -> None:
    """Hide secrets, recount, and write the release."""
    from ppdm_duck.io import paths
    from ppdm_duck.publishing.release_files import ReleaseFiles

    if out is None and not dry_run:
        raise OptionError("--out is required, unless --dry-run is given.")
    if database is not None:
        inputs.reject_file_options(report=report, force=force)
        results.validate_outputs([edits], secrets)
        secret_table, into = inputs.read_pattern_options(secret, secrets, "secret"), str(out)
        release = ppdm.hide(
            inputs.resolve_table(database, data),
            secret_table,
            into=into,
            ledger=ledger,
            dry_run=dry_run,
            **values,
        )
        _print_database_summary_and_exit(release, edits, side_effects=side_effects)
    source_paths = paths.expand_paths(inputs.get_file_names(database, data))
    files = ReleaseFiles(source_paths, out, ledger, edits, report or [], values.get("layout"))
    files.validate_paths(other_inputs=inputs.expand_given_paths(secrets, values.get("taxonomy")))
    if not (force or dry_run):
        files.check_overwrite("--force")
    release = ppdm.hide(
        data,
        inputs.read_pattern_options(secret, secrets, "secret"),
        ledger=ledger,
        dry_run=dry_run,
        **values,
    )
    if not dry_run:
        files.write_release(release)
    _print_summary_and_exit(release, files, dry_run=dry_run, side_effects=side_effects)


def release(
    policy: Annotated[Path, typer.Argument(help="A TOML file that describes the job.")],
    dry_run: options.DryRun = False,
    side_effects: options.SideEffects = False,
) -> None:
    """Run the whole job in a policy file, with its ledger."""
    from ppdm_duck.publishing.policy import read_policy

    parsed_policy = read_policy(policy)
    result = parsed_policy.run(dry_run=dry_run)
    _print_summary_and_exit(result, parsed_policy.files, dry_run=dry_run, side_effects=side_effects)


@add_option_flags(AuditOptions, exclude=["keep"])
def audit(
    data: options.Data,
    released: Annotated[str, typer.Argument(help="The release to check, whoever made it.")],
    secret: options.Secret = None,
    secrets: options.Secrets = None,
    out: options.Out = None,
    report: options.Report = None,
    exposure: options.Exposure = False,
    database: inputs.Database = None,
    **values: Any,
) -> None:
    """Check a release against the original. Exits with 1 if a secret is not hidden."""
    from ppdm_duck.auditing.display import build_exposure_report
    from ppdm_duck.io import paths
    from ppdm_duck.publishing.release_files import validate_report_paths, write_reports

    if database is not None:
        inputs.reject_file_options(report=report, exposure=exposure)
    original_paths, release_paths = (
        paths.expand_paths(inputs.get_file_names(database, name)) for name in (data, released)
    )
    results.validate_outputs(
        [out], *original_paths, *release_paths, secrets, values.get("taxonomy")
    )
    validate_report_paths(
        report or [],
        [
            *original_paths,
            *release_paths,
            *inputs.expand_given_paths(secrets, values.get("taxonomy")),
            out,
        ],
    )
    original_table, released_table = (
        inputs.resolve_table(database, name) for name in (data, released)
    )
    result = ppdm.audit(
        original_table,
        released_table,
        inputs.read_pattern_options(secret, secrets, "secret"),
        **values,
    )
    results.print_output(result)
    if exposure:
        results.print_output(build_exposure_report(result).render_terminal())
    if out is not None:
        results.output_table(result.secrets, out)
    write_reports(result, report or [], original_paths, release_paths)
    raise typer.Exit(0 if result.passed else 1)


@add_option_flags(MatchingOptions)
def hide_patterns(
    file: MinedPatterns,
    out: SharedOut,
    secret: options.Secret = None,
    secrets: options.Secrets = None,
    seed: TieSeed = None,
    **values: Any,
) -> None:
    """Remove the mined itemsets or rules that reveal a secret."""
    results.validate_outputs([out], file, secrets)
    secret_table = inputs.read_pattern_options(secret, secrets, "secret")
    shared = ppdm.hide_patterns(file, secret_table, seed=seed, **values)
    results.output_table(shared.patterns, out)
    results.print_output(
        f"Of {shared.pattern_count:,} patterns, {shared.sensitive_count:,} held a secret. "
        f"Side-effect factor {shared.side_effect_factor:.2%}, "
        f"recovery factor {shared.recovery_factor:.2%}."
    )


def _print_summary_and_exit(
    release: Release[pl.DataFrame],
    files: ReleaseFiles,
    *,
    dry_run: bool,
    side_effects: bool,
) -> NoReturn:
    """Print the verdict and a summary of the edits, and exit with 1 if the audit failed."""
    from ppdm_duck.auditing.display import build_full_report, build_verdict_report

    report = (build_full_report if side_effects or dry_run else build_verdict_report)(release.audit)
    results.print_output(report.render_terminal())
    edits, row_count_text = release.edits, f"{release.data.height:,} rows"
    cost_text = f", at a cost of {edits['cost'].sum():,.2f}" if "cost" in edits.columns else ""
    verb, past_verb = _VERBS_BY_ACTION.get(edits["action"].first(), ("delete", "Deleted"))
    if dry_run:
        _print_lost_itemsets(release)
        results.print_output(
            f"Would {verb} {edits.height:,} items{cost_text}, and release {row_count_text}."
        )
        results.print_output("This was a dry run: nothing was written.")
    else:
        results.print_output(
            f"{past_verb} {edits.height:,} items{cost_text}. "
            f"Wrote {row_count_text} to {files.output}."
        )
    if release.lower_bound is not None:
        results.print_output(
            f"No plan for these limits loses fewer than {release.lower_bound:,} itemsets."
        )
    if release.changed.height:
        results.print_output(
            f"{release.changed.height:,} published basket(s) have changed in the source, "
            "and are released as they were first published."
        )
    raise typer.Exit(0 if report.passed else 1)


def _print_database_summary_and_exit(
    release: Release[Any], edits: Path | None, *, side_effects: bool
) -> NoReturn:
    """Print the summary of a release in PostgreSQL, write any `edits` file, and exit."""
    from ppdm_duck.auditing.display import build_full_report, build_verdict_report
    from ppdm_duck.io import output

    results.print_output(
        f"Deleted {release.edits.height:,} items. Created the table {release.data.name}."
    )
    if edits is not None:
        output.write_result(release.edits, edits, is_private=True)
    report = (build_full_report if side_effects else build_verdict_report)(release.audit)
    results.print_output(report.render_terminal())
    raise typer.Exit(0 if report.passed else 1)


def _print_lost_itemsets(release: Release[pl.DataFrame]) -> None:
    try:
        lost = release.audit.lost
    except TooLargeError:
        return  # The printed report already says so.
    if lost.height:
        displayed = lost.head(_MAX_DISPLAYED_LOST_ITEMSETS)
        results.print_output(
            f"The most frequent {displayed.height} of {lost.height:,} lost itemsets:"
        )
        results.output_table(displayed, None)


COMMANDS = [hide, audit, release, hide_patterns]
