"""The log of what happened to each test. `events.py` makes every event, for `mirror audit` and for a run's summary."""
