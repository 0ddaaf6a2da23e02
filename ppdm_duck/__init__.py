"""Mine association rules, hide the secret ones and prove it, in DuckDB and Polars."""

from importlib import import_module
from typing import TYPE_CHECKING

from ppdm_duck.errors import (
    BudgetError,
    DataError,
    ExtraError,
    LedgerError,
    OptionError,
    PartyError,
    PpdmError,
    RecountError,
    SecretError,
    TooLargeError,
)
from ppdm_duck.rule import Rule
from ppdm_duck.surfaces import namespaces as _namespaces  # noqa: F401  (registers `.ppdm`)
from ppdm_duck.surfaces.expressions import BasketExpressions

if TYPE_CHECKING:
    from ppdm_duck import parties, plots, randomize, sequences, trees
    from ppdm_duck.auditing.audit import Audit
    from ppdm_duck.auditing.report import write_report
    from ppdm_duck.backends.postgres_table import PostgresTable
    from ppdm_duck.datasets import demo_store
    from ppdm_duck.publishing.ledger import Ledger
    from ppdm_duck.publishing.release import Release
    from ppdm_duck.surfaces.api.analysis import evaluate, recommend
    from ppdm_duck.surfaces.api.counting import drop, inverted_file, support
    from ppdm_duck.surfaces.api.hiding import audit, hide, release
    from ppdm_duck.surfaces.api.methods import compare, methods
    from ppdm_duck.surfaces.api.mining import itemsets, rules
    from ppdm_duck.surfaces.api.pattern_sharing import SharedPatterns, hide_patterns
    from ppdm_duck.surfaces.api.reconstruction import reconstruct
    from ppdm_duck.surfaces.macros import register
else:
    # These are imported on first access, so that `ppdm --help` loads neither DuckDB nor Arrow.
    _EXPORTS_BY_MODULE = {
        "auditing.audit": ["Audit"],
        "auditing.report": ["write_report"],
        "datasets": ["demo_store"],
        "publishing.ledger": ["Ledger"],
        "publishing.release": ["Release"],
        "surfaces.api.analysis": ["evaluate", "recommend"],
        "surfaces.api.counting": ["drop", "inverted_file", "support"],
        "surfaces.api.hiding": ["audit", "hide", "release"],
        "surfaces.api.methods": ["compare", "methods"],
        "surfaces.api.mining": ["itemsets", "rules"],
        "surfaces.api.reconstruction": ["reconstruct"],
        "surfaces.macros": ["register"],
        "surfaces.api.pattern_sharing": ["SharedPatterns", "hide_patterns"],
        "backends.postgres_table": ["PostgresTable"],
    }

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        for module, names in _EXPORTS_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        return import_module(f"{__name__}.{name}")

    def __dir__():
        return __all__


__all__ = [
    "Audit",
    "BasketExpressions",
    "BudgetError",
    "DataError",
    "ExtraError",
    "Ledger",
    "LedgerError",
    "OptionError",
    "PartyError",
    "PostgresTable",
    "PpdmError",
    "RecountError",
    "Release",
    "Rule",
    "SecretError",
    "SharedPatterns",
    "TooLargeError",
    "audit",
    "compare",
    "demo_store",
    "drop",
    "evaluate",
    "hide",
    "hide_patterns",
    "inverted_file",
    "itemsets",
    "methods",
    "parties",
    "plots",
    "randomize",
    "recommend",
    "reconstruct",
    "register",
    "release",
    "rules",
    "sequences",
    "support",
    "trees",
    "write_report",
]
