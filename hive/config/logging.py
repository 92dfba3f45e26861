"""Configures structlog's level and output."""

import sys

import structlog


def set_verbosity(*, debug: bool) -> None:
    """Log to standard error, away from a command's output: warnings, or everything if `debug`."""
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.format_exc_info,
            structlog.processors.LogfmtRenderer(key_order=["level", "event"]),
        ],
        wrapper_class=structlog.make_filtering_bound_logger("debug" if debug else "warning"),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )
