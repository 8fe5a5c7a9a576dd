"""Finding, reading and checking the files that `convert` and `check` are given."""
