"""Fingerprints of paintings, and the search for duplicates."""
