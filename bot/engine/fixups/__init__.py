"""Changes that follow from a commit's edits, to files that upstream does not write."""
