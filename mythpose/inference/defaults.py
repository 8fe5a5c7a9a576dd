"""Defaults that `--help` shows. It imports nothing."""

DEFAULT_CONF = 0.25
