#!/usr/bin/env python3
"""Measures how much longer a token takes with timing compiled in.

Usage: slowdown.py PAIRS PLAIN_BINARY TIMED_BINARY [ARGUMENT..]

Whole runs differ by more than the effect. So both builds of a pair stay loaded and take turns, a few
tokens each, and a token's time is the gap between two writes to standard output.
"""

import os
import signal
import statistics
import subprocess
import sys
import time

TOKENS_A_TURN = 4


def take_turn(process):
    """The times of the next few tokens, or None at the end of the text."""
    process.send_signal(signal.SIGCONT)
    arrivals = []
    # The first write ends a token that was interrupted, so it only starts the clock.
    for _ in range(TOKENS_A_TURN + 1):
        if not process.stdout.read(4096):
            return None
        arrivals.append(time.perf_counter())
    process.send_signal(signal.SIGSTOP)
    return [end - start for start, end in zip(arrivals, arrivals[1:])]


def median_token_times(commands):
    environment = {**os.environ, "PHASETIME_OUT": "none"}
    processes, times = [], [[] for _ in commands]
    try:
        for command in commands:
            processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0, env=environment))
            take_turn(processes[-1])
        while all(turns := [take_turn(process) for process in processes]):
            for side, turn in zip(times, turns):
                side.extend(turn)
    finally:
        for process in processes:
            process.kill()
            process.wait()
    return [statistics.median(side) for side in times]


def main():
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    pairs, plain, timed, *arguments = sys.argv[1:]
    changes = []
    for pair in range(int(pairs)):
        order = 1 if pair % 2 else -1
        off, on = median_token_times([[plain, *arguments], [timed, *arguments]][::order])[::order]
        changes.append(100 * (on / off - 1))
        print(f"plain {off * 1e3:.2f} ms, timed {on * 1e3:.2f} ms, {changes[-1]:+.2f}%", flush=True)
    error = statistics.stdev(changes) / len(changes) ** 0.5
    print(f"mean {statistics.mean(changes):+.2f}%, standard error {error:.2f}%")


if __name__ == "__main__":
    main()
