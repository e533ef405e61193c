"""Plays many rounds and prints the figures, or plays one and prints its transcript."""

import argparse
import os
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

from tests.oracle.rounds import FEATURES, play
from tests.oracle.table import DEAD_END, NEEDLESS, WRONG, Result

BROKEN = "error in the oracle"
MOST_NEEDLESS = 0.01


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.oracle", description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--seed", type=int, help="play only this round")
    parser.add_argument("--verbose", action="store_true", help="print transcripts, and keep the repositories")
    parser.add_argument("--without", action="append", default=[], choices=FEATURES, help="leave a feature out")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.rounds) if options.seed is None else [options.seed]
    start = time.monotonic()
    with ProcessPoolExecutor(min(options.jobs, len(seeds))) as pool:
        played = pool.map(_play_aloud if options.verbose else _play_quietly, seeds, repeat(options.without))
        results = [_with_faults_printed(result) for result in played]
    if options.seed is None:
        _print_features(results)
    counts = Counter(verdict for result in results for verdict in result.faults)
    cpu = sum(os.times()[:4]) / len(results)
    print(f"\n{len(results)} rounds in {time.monotonic() - start:.0f} s, with {cpu:.2f} s of CPU each")
    for verdict in (WRONG, DEAD_END, NEEDLESS):
        print(f"{verdict + 's':15} {counts[verdict]:5} ({counts[verdict] / len(results):.2%})")
    return int(any(counts[each] for each in (WRONG, DEAD_END, BROKEN)) or counts[NEEDLESS] > MOST_NEEDLESS * len(seeds))


def _play_quietly(seed: int, without: list[str]) -> Result:
    with tempfile.TemporaryDirectory(prefix="oracle-") as root:
        try:
            result = play(seed, Path(root), without)
        except Exception:  # The other rounds of a long run are still worth having.
            return Result(seed, {BROKEN: " ".join(traceback.format_exc(limit=-1).split())})
    return Result(seed, result.faults, result.occurred)


def _play_aloud(seed: int, without: list[str]) -> Result:
    root = tempfile.mkdtemp(prefix=f"oracle-{seed}-")
    result = play(seed, Path(root), without)
    print("\n".join(result.transcript), f"The repositories are in {root}", sep="\n", flush=True)
    return result


def _print_features(results: list[Result]) -> None:
    rounds = Counter(feature for result in results for feature in result.occurred)
    print("\nrounds  times")
    for feature, times in sorted(sum((result.occurred for result in results), Counter()).items()):
        print(f"{rounds[feature]:6} {times:6}  {feature}")


def _with_faults_printed(result: Result) -> Result:
    for verdict, reason in result.faults.items():
        print(f"seed {result.seed}: {verdict}: {reason}", flush=True)
    return result


if __name__ == "__main__":
    sys.exit(main())
