"""The commands under `ppdm sequences`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import polars as pl
from typer import Argument, Exit, Option

import ppdm_duck as ppdm
from ppdm_duck.errors import OptionError
from ppdm_duck.options import get_options
from ppdm_duck.sequences.options import EventColumns, PatternQuery
from ppdm_duck.surfaces.cli import results
from ppdm_duck.surfaces.cli.flags import add_option_flags
from ppdm_duck.surfaces.cli.groups import create_command_group
from ppdm_duck.surfaces.cli.options import EditsOut, Force, Out, SideEffects, create_option

app = create_command_group("Mine and hide sequential patterns.")

EventsPath = Annotated[
    str, Argument(help="A CSV, Parquet or SPMF file of events, or a quoted glob.")
]
ReleasePath = Annotated[Path | None, create_option("The release: .csv, .parquet or .spmf.", "FILE")]
SecretTexts = Annotated[
    list[str] | None, create_option("'a, b -> c' is a with b, and later c. Repeatable.", "TEXT")
]
SecretsPath = Annotated[
    Path | None, create_option("A file with the column pattern, as mine writes it.", "FILE")
]
Method = Annotated[str, create_option("search, msa, msra or sdrf. [default: search]", "NAME")]
Margin = Annotated[
    float,
    create_option("How far below the threshold the target counts are. [default: 0.1]", "FRACTION"),
]
Seed = Annotated[
    str | None, create_option("By default, a hash of the input. Keep it private.", "TEXT")
]
Effort = Annotated[
    float | None, create_option("A multiplier on the work of search. [default: 1]", "X")
]
Missing = Annotated[
    Literal["error", "ignore"], Option(help="What to do if the data lacks an item of a secret.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Show the audit, and write nothing.")]


@app.command()
@add_option_flags(EventColumns, PatternQuery)
def mine(data: EventsPath, out: Out = None, **options: Any) -> None:
    """Mine the frequent sequential patterns."""
    results.validate_outputs([out], data)
    patterns = ppdm.sequences.mine(data, **options)
    results.output_table(_format_top_patterns(patterns) if out is None else patterns, out)


@app.command()
@add_option_flags(EventColumns, PatternQuery, exclude=["max_len"])
def hide(
    data: EventsPath,
    out: ReleasePath = None,
    secret: SecretTexts = None,
    secrets: SecretsPath = None,
    method: Method = "search",
    margin: Margin = 0.1,
    seed: Seed = None,
    effort: Effort = None,
    missing: Missing = "error",
    edits: EditsOut = None,
    force: Force = False,
    dry_run: DryRun = False,
    side_effects: SideEffects = False,
    **options: Any,
) -> None:
    """Hide secret sequences, verify the result, and write the release."""
    from ppdm_duck.io import output, paths
    from ppdm_duck.sequences import spmf

    reserved_paths = [*paths.expand_paths(data), *paths.expand_paths(secrets or [])]
    if out is not None:
        paths.validate_output_path(out, reserved_paths, [".csv", ".parquet", *spmf.EXTENSIONS])
        results.check_overwrite(out, force=force or dry_run)
        reserved_paths.append(out)
    elif not dry_run:
        raise OptionError("--out is required, except with --dry-run.")
    output.validate_output_paths([edits] if edits else [], reserved_paths)
    release = ppdm.sequences.hide(
        data,
        _collect_secrets(secret, secrets),
        method=method,
        margin=margin,
        seed=seed,
        effort=effort,
        missing=missing,
        **options,
    )
    deleted, kept = f"{release.edits.height:,} rows", f"{release.data.height:,} rows"
    summary = f"Would delete {deleted} and release {kept}. This was a dry run: nothing was written."
    if out is not None and not dry_run:
        if out.suffix.lower() in spmf.EXTENSIONS:
            columns = {name: options[name] for name in get_options(EventColumns) if name in options}
            ppdm.sequences.write_spmf(release.data, out, **columns)
        else:
            output.write_result(release.data, out)
        if edits is not None:
            output.write_result(release.edits, edits, is_private=True)
        summary = f"Deleted {deleted}. Wrote {kept} to {out}."
    results.print_output(
        release.audit.build_report(side_effects=side_effects or dry_run).render_terminal()
    )
    results.print_output(summary)


@app.command()
@add_option_flags(EventColumns, PatternQuery)
def audit(
    data: EventsPath,
    released: Annotated[str, Argument(help="The release to check, made by any tool.")],
    secret: SecretTexts = None,
    secrets: SecretsPath = None,
    missing: Missing = "error",
    out: Out = None,
    **options: Any,
) -> None:
    """Check a release against the original. Exits with 1 if a secret is not hidden."""
    results.validate_outputs([out], data, released, secrets)
    patterns = _collect_secrets(secret, secrets)
    release_audit = ppdm.sequences.audit(data, released, patterns, missing=missing, **options)
    results.print_output(release_audit)
    if out is not None:
        results.output_table(release_audit.secrets, out)
    raise Exit(0 if release_audit.passed else 1)


def _format_top_patterns(patterns: pl.DataFrame) -> pl.DataFrame:
    """Sort by descending count, and format as text only the patterns that will be printed."""
    from ppdm_duck.sequences.notation import format_pattern

    patterns = patterns.sort("count", descending=True, maintain_order=True)
    top_patterns = patterns["pattern"].head(results.MAX_DISPLAYED_ROWS).to_list()
    texts = pl.Series([format_pattern(pattern) for pattern in top_patterns], dtype=pl.String)
    return patterns.with_columns(pattern=texts.extend_constant(None, patterns.height - len(texts)))


def _collect_secrets(texts: list[str] | None, file: Path | None) -> list[list[list[str]]]:
    from ppdm_duck.sequences.notation import parse_pattern
    from ppdm_duck.sequences.secrets import read_secrets

    if not texts and file is None:
        raise OptionError("--secret 'a -> b' or --secrets FILE is required; got neither.")
    return [*map(parse_pattern, texts or []), *read_secrets(file or [])]
