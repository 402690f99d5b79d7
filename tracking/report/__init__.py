"""A sweep's report: one HTML file that needs no network."""

from tracking.report.sweep import write_report

__all__ = ["write_report"]
