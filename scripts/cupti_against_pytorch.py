#!/usr/bin/env python3
"""Measures what timing each CUDA kernel costs, with phasetime and with PyTorch's profiler.

It needs an NVIDIA GPU and PyTorch. It builds gpu/examples/cupti_cost.rs, unless it is given the
path of that program.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 5
LAUNCHES = 20_000
LAUNCHES_A_STEP = 500
MANY_LAUNCHES = 1_000_000


def built_example():
    command = "cargo build --release -p phasetime-gpu --example cupti_cost --message-format json"
    command += " --features cuda,cupti,phasetime/timing"
    messages = subprocess.check_output(command.split(), cwd=Path(__file__).parent.parent)
    return [json.loads(line).get("executable") for line in messages.splitlines()][-2]


def figures_of(*command):
    """Each measurement has a process of its own, since CUPTI stays in one that has loaded it."""
    return json.loads(subprocess.check_output([str(word) for word in command]).splitlines()[-1])


def pytorch_rounds():
    """Prints PyTorch's figures for each round, first without its profiler and then with it."""
    import torch

    tensor = torch.zeros(1, device="cuda")

    def launch():
        launch_us = []
        for _ in range(LAUNCHES // LAUNCHES_A_STEP):
            start = time.perf_counter()
            for _ in range(LAUNCHES_A_STEP):
                tensor.add_(1)
            launch_us.append((time.perf_counter() - start) * 1e6 / LAUNCHES_A_STEP)
            torch.cuda.synchronize()
        return statistics.median(launch_us)

    def launch_and_tabulate():
        # Device activity alone is its cheapest setting that names kernels.
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            launch_us = launch()
        profile.key_averages().table()
        return launch_us

    def timed(work):
        start = time.perf_counter()
        launch_us = work()
        return {"launch_us": launch_us, "whole_us": (time.perf_counter() - start) * 1e6 / LAUNCHES}

    rounds = {"version": torch.__version__}
    for mode, work in [("plain", launch), ("cupti", launch_and_tabulate)]:
        # The first round warms up.
        rounds[mode] = [timed(work) for _ in range(ROUNDS + 1)][1:]
    print(json.dumps(rounds))


def row(name, rounds):
    cells = []
    for figure in ["launch_us", "whole_us"]:
        plain = statistics.median(it[figure] for it in rounds["plain"])
        added = sorted(it[figure] - plain for it in rounds["cupti"])
        cells += [f"{plain:.2f}", f"{statistics.median(added):.2f} ({added[0]:.2f} to {added[-1]:.2f})"]
    print(f"| {name} | {' | '.join(cells)} |")
    return statistics.median(added)


def our_rounds(example, *options):
    ours = {"plain": [], "cupti": []}
    for _ in range(ROUNDS):
        for mode, rounds in ours.items():
            rounds.append(figures_of(example, mode, LAUNCHES, *options))
    assert all(it["recorded"] == LAUNCHES for it in ours["cupti"]), ours
    return ours


def main(example):
    ours, in_graphs = our_rounds(example), our_rounds(example, "graph")
    theirs = figures_of(sys.executable, __file__, "--pytorch")
    many = figures_of(example, "cupti", MANY_LAUNCHES)

    print(f"{many['device']}: microseconds for each of {LAUNCHES:,} kernels, median of {ROUNDS} rounds\n")
    print("| | Plain launch | Added to it | Plain, until all have run | Added, until the table is made |")
    print("|---|---|---|---|---|")
    ratio = row("phasetime", ours) / row(f"PyTorch {theirs['version']}", theirs)
    row(f"phasetime, in graphs of {LAUNCHES_A_STEP}", in_graphs)
    print(f"\nFrom launch to table, phasetime adds {ratio:.1%} of what PyTorch's profiler adds.")
    tenth, half, whole = (kilobytes / 1000 for kilobytes in many["resident_kb"])
    print(f"Of {many['launches']:,} launches, {many['recorded']:,} were recorded and {many['lost']} lost.")
    print(f"The process held {tenth:.1f} MB after a tenth of them, {half:.1f} MB after half, and {whole:.1f} MB after all.")


if __name__ == "__main__":
    if sys.argv[1:] == ["--pytorch"]:
        pytorch_rounds()
    else:
        main(sys.argv[1] if sys.argv[1:] else built_example())
