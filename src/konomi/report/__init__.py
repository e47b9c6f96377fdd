"""Results as text, pages and files. Drawing code is imported only when it is needed."""

from konomi.report.output import check_destination, notebook_view, write
from konomi.report.terminal import headlines, summary

__all__ = ["check_destination", "headlines", "notebook_view", "summary", "write"]
