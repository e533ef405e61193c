"""GitHub and GitHub Enterprise. Start at `forge.py`."""
