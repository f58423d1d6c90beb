"""One aggregation as a self-contained HTML page, with no script and nothing to fetch."""

from crowdtally.service.files.report.page import render_report

__all__ = ["render_report"]
