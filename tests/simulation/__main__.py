"""Run many histories over all cores, or replay one."""

import argparse
import gc
import multiprocessing
import os
import signal
import sys
import time
from collections import Counter

from simulation import history
from simulation.bugs import BUGS, planted
from simulation.stage import stage

_BATCH = 50
_MOST_SHOWN = 10
_stage = None


def main():
    parser = argparse.ArgumentParser("simulation", description=__doc__)
    parser.add_argument("--histories", type=int, default=100_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seed", type=int, help="replay this history, and print all of it")
    parser.add_argument("--bug", choices=BUGS, help="plant this bug, and stop once it is caught")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--ed25519", action="store_true", help="sign for real, which is slower")
    asked = parser.parse_args()
    global _stage  # Forked workers inherit it.
    with stage(ed25519=asked.ed25519) as _stage, planted(asked.bug):
        seeds = range(asked.first, asked.first + asked.histories)
        if asked.seed is not None:
            return _replay(asked.seed)
        return _hunt(asked.bug, seeds) if asked.bug else _run_all(seeds, asked.cores)


def _replay(seed):
    ran = history.run(_stage, seed, print)
    for invariant, how in ran.broken:
        print(f"BROKEN {invariant}: {how}")
    print(f"seed {seed}: digest {ran.digest}")
    return bool(ran.broken)


def _hunt(bug, seeds):
    invariant = BUGS[bug].breaks
    for seed in seeds:
        if how := dict(history.run(_stage, seed).broken).get(invariant):
            print(f"seed {seed} breaks {invariant}: {how}")
            print(f"  replay it: make simulate SEED={seed} BUG={bug}")
            return True
    print(f"{len(seeds):,} histories did not catch it")
    return False


def _run_all(seeds, cores):
    faults, counts, failed, cpu = Counter(), Counter(), 0, 0.0
    gc.freeze()
    forking = multiprocessing.get_context("fork")
    with forking.Pool(cores, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        batches = (seeds[at : at + _BATCH] for at in range(0, len(seeds), _BATCH))
        try:
            for ran, seconds in pool.imap(_run_batch, batches):
                cpu += seconds
                for each in ran:
                    faults += each.faults
                    counts += Counter(histories=1) + each.counts
                    failed += bool(each.broken)
                    if each.broken and failed <= _MOST_SHOWN:
                        print(f"seed {each.seed} breaks {': '.join(each.broken[0])}")
                        print(f"  replay it: make simulate SEED={each.seed}", flush=True)
                if counts["histories"] % 1000 == 0:
                    print(f"{counts['histories']:,} run, {failed} failed", file=sys.stderr)
        except KeyboardInterrupt:
            print("Interrupted. So far:")
    for name, count in [*counts.items(), *sorted(faults.items())]:
        print(f"{count:12,}  {name}")
    print(f"{failed:12,}  failed; {1000 * cpu / max(counts['histories'], 1):.1f} ms of CPU each")
    return bool(failed) or counts["histories"] < len(seeds)


def _run_batch(seeds):
    began = time.process_time()
    return [history.run(_stage, seed) for seed in seeds], time.process_time() - began


if __name__ == "__main__":
    sys.exit(main())
