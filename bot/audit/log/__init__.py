"""The log of what happened to each test. Start at `follow.py`, and then read `events.py`."""
