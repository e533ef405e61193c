"""A differential test: plain git plays the same random history as `mirror`, whose result must be git's, or a stop.

Nothing here imports the product. It is run through its command line only. `python -m tests.oracle --help` says how to
play many rounds, and how to read one.
"""
