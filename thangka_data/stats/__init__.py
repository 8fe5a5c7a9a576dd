"""What a dataset holds: as numbers, and as a page."""
