"""Policy files: a complete release job in TOML, for a scheduler to run."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import Sql, Step, create_frame_step
from ppdm_duck.errors import DataError, OptionError, SecretError
from ppdm_duck.io import paths
from ppdm_duck.io.columns import ColumnOptions, Names, ensure_list
from ppdm_duck.io.patterns import read_patterns
from ppdm_duck.io.source_reader import open_source
from ppdm_duck.mining.queries import RuleQuery
from ppdm_duck.notation import parse_pattern
from ppdm_duck.options import raise_option_errors
from ppdm_duck.publishing.incremental import concat_secrets, select_new_secrets
from ppdm_duck.publishing.ledger_settings import find_ledger_conflicts
from ppdm_duck.publishing.options import HideOptions, parse_hide_options
from ppdm_duck.publishing.release import Release, create_release
from ppdm_duck.publishing.release_files import ReleaseFiles
from ppdm_duck.publishing.toml_files import check_keys, get_option_types, read_versioned_toml

FORMAT_VERSION = 1

# The keys that are not options of `hide`.
_POLICY_KEY_TYPES = {
    "version": int,
    "source": Names,
    "output": str,
    "ledger": str,
    "edits": str,
    "report": Names,
    "secrets": Sequence[str],
    "secret_rules": dict,
}


# The condition is on separate lines, because it may end in a comment.
_FILTER_QUERY = "select antecedent, consequent from $rules as rules where (\n$where\n) order by all"


@dataclass(frozen=True)
class SecretRuleFilter:
    """The table `[secret_rules]`: the rules to mine, and an SQL condition that selects secrets."""

    query: RuleQuery
    where: str

    def select_secrets(self, files: list[Path], columns: ColumnOptions) -> pl.DataFrame:
        """Mine `files`, and return the `antecedent` and `consequent` of each matching rule."""
        from ppdm_duck.mining.sources import mine_source

        source = open_source(files, columns)
        inputs = {
            "rules": create_frame_step(mine_source(source, self.query)),
            "where": Sql(self.where),
        }
        try:
            with open_session("Choosing secrets") as session:
                return session.fetch_frame(Step("selected_rules", _FILTER_QUERY, inputs))
        except DataError as error:
            raise OptionError(
                f'"where" is not a condition on the columns of mined rules: {error}'
            ) from None


@dataclass(frozen=True)
class Policy:
    """A parsed policy file."""

    options: dict[str, Any]  # the keyword options of `hide`
    columns: ColumnOptions
    listed_secrets: pl.DataFrame
    rule_filter: SecretRuleFilter | None
    files: ReleaseFiles

    def run(self, *, dry_run: bool = False) -> Release[pl.DataFrame]:
        """Create the release and, unless `dry_run`, write its files."""
        if not dry_run:
            self.files.check_overwrite("remove it")
        source_paths, secrets = self.files.sources, self.listed_secrets
        if self.rule_filter is not None:
            selected_secrets = self.rule_filter.select_secrets(source_paths, self.columns)
            secrets = concat_secrets(secrets, select_new_secrets(selected_secrets, secrets))
        ledger = self.files.ledger
        assert ledger is not None
        if secrets.is_empty() and not ledger.exists():
            raise SecretError(
                "The policy selects no secrets and has no ledger yet, so nothing was released. "
                'Check "secrets", and the thresholds and the condition in [secret_rules].'
            )
        release = create_release(
            source_paths, secrets, self.options, ledger=ledger, dry_run=dry_run
        )
        if not dry_run:
            self.files.write_release(release)
        return release


def read_policy(path: paths.PathLike) -> Policy:
    """Parse a policy file, and validate everything that does not depend on the data."""
    file = Path(path).expanduser()
    document = _read_document(file)
    options = {name: value for name, value in document.items() if name not in _POLICY_KEY_TYPES}
    if "protect" in options:
        options["protect"] = list(map(parse_pattern, options["protect"]))
    hide_options = parse_hide_options(options)
    raise_option_errors(find_ledger_conflicts(hide_options))
    secrets = read_patterns(list(map(parse_pattern, document.get("secrets", []))))
    rule_filter = (
        _parse_rule_filter(document["secret_rules"], hide_options, file)
        if "secret_rules" in document
        else None
    )
    return Policy(
        options, hide_options.columns_to_read, secrets, rule_filter, _resolve_files(document, file)
    )


def _read_document(file: Path) -> dict[str, Any]:
    document = read_versioned_toml(file, FORMAT_VERSION)
    if "key" in document:
        raise OptionError(f"{file} must not hold the pseudonym key. Set PPDM_KEY instead.")
    key_types = get_option_types(HideOptions) | _POLICY_KEY_TYPES | {"protect": Sequence[str]}
    check_keys(document, key_types, str(file))
    for name in ("source", "output"):
        if not document.get(name):
            raise OptionError(f'{file} has no "{name}". Add a path relative to that file.')
    return document


def _parse_rule_filter(
    document: dict[str, Any], hide_options: HideOptions, file: Path
) -> SecretRuleFilter:
    location = f"[secret_rules] of {file}"
    check_keys(document, get_option_types(RuleQuery) | {"where": str}, location)
    if "where" not in document:
        raise OptionError(f'{location} has no "where". Add a condition in SQL, such as "lift > 5".')
    limits = hide_options.limits
    options: dict[str, Any] = {"min_confidence": limits.min_confidence or 0}
    if not document.keys() & {"min_support", "min_count"}:
        options |= {"min_support": limits.min_support, "min_count": limits.min_count}
    options |= document
    where = options.pop("where")
    return SecretRuleFilter(RuleQuery(**options), where)


def _resolve_files(document: dict[str, Any], file: Path) -> ReleaseFiles:
    def resolve_path(name: str) -> Path:
        return file.parent / Path(name).expanduser()

    def expand_source(name: str) -> list[Path]:
        # The name of the policy's directory may contain glob characters.
        pattern = Path(glob.escape(str(file.parent))) / Path(name).expanduser()
        return paths.expand_paths(resolve_path(name) if resolve_path(name).exists() else pattern)

    files = ReleaseFiles(
        sources=[path for name in ensure_list(document["source"]) for path in expand_source(name)],
        output=resolve_path(document["output"]),
        ledger=resolve_path(document.get("ledger", f"{file.stem}.ledger")),
        edits=resolve_path(document["edits"]) if "edits" in document else None,
        reports=list(map(resolve_path, ensure_list(document.get("report")))),
        layout=document.get("layout"),
    )
    files.validate_paths(other_inputs=[file])
    return files
