"""Drafting a schema from what sources state and show."""
