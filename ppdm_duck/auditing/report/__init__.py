"""The audit as a file for an auditor, who can check it without this package."""

from ppdm_duck.auditing.report.writing import validate_report_path, write_report

__all__ = ["validate_report_path", "write_report"]
