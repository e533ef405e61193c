"""A differential test: plain git plays the same random history as `mirror`, whose result must be git's, or a stop.

    python -m tests.oracle --rounds 3000 --jobs 2    # the figures, the features that occurred, the failing seeds
    python -m tests.oracle --seed 17 --verbose       # one round's transcript; its repositories are kept

The product is run through its command line only. At a stop, one of the suggested commands is picked at random.

- A wrong result: files unlike git's, anywhere in the monorepo; no stop at a conflict of git's; a second sync that
  commits or stops; `verify` failing; or a traceback.
- A dead end: a stop that suggests nothing, or a suggested command that fails or leads back to the same stop.
- A needless stop: git goes on, and the design asks no question there.

Git is told what it could only guess: which files were moved or renamed, and which only look alike. Where a history has
no single right answer, as after some conflicts in a replay, the files concerned are not compared. The lines in
parentheses among the feature counts say how often that was.
"""
