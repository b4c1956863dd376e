#!/usr/bin/env python3
"""Profiles some published programs with the feature `functions` and with perf, in the same run, and
compares the shares of their ten hottest functions. It fails if one differs by over 2 points.

usage: scripts/functions_against_perf.py [NAME ...]

It needs perf, with leave to sample the kernel, and c++filt. The copies are left in target/other-crates.
"""

import json
import os
import re
import subprocess
import sys
from collections import Counter

sys.dont_write_bytecode = True
from time_other_crates import WORK, cargo, copy_source

# The crate, its program, the file of its `main`, and its arguments.
PROGRAMS = [
    ("brotli@8.0.2", "brotli", "src/bin/brotli.rs", ["-c", "-q11", "-w18", "corpus/0.txt", "/dev/null"]),
    ("pulldown-cmark@0.13.0", "pulldown-cmark", "src/main.rs", ["manual.md"] * 60),
    ("ripgrep@14.1.1", "rg", "crates/core/main.rs", ["-j2", "-c", r"\b\w+\(.*\w{9}\b"] + ["corpus"] * 300),
]
MOST_POINTS = 2


def write_inputs():
    """Text from this repository: enough for some 20 s of CPU time, or a few thousand samples."""
    root = WORK.parent.parent
    tracked = subprocess.check_output(["git", "ls-files"], cwd=root, text=True).split()
    text = lambda kind: b"".join((root / name).read_bytes() for name in tracked if name.endswith(kind))
    repeated = lambda kind, size: (text(kind) * (size // len(text(kind)) + 1))[:size].decode(errors="ignore")
    (WORK / "corpus").mkdir(parents=True, exist_ok=True)
    for number in range(2):
        (WORK / f"corpus/{number}.txt").write_text(repeated(".rs", 16 << 20), encoding="utf-8")
    (WORK / "manual.md").write_text(repeated(".md", 4 << 20), encoding="utf-8")


def build(crate, program, main):
    """Builds a copy of the crate, whose only change is an attribute on `main`."""
    copy = copy_source(crate)
    source = (copy / main).read_text(encoding="utf-8")
    (copy / main).write_text(re.sub(r"^(?=(pub )?fn main\()", "#[phasetime::timed]\n", source, flags=re.M))
    settings = {"CARGO_PROFILE_RELEASE_DEBUG": "limited", "CARGO_PROFILE_RELEASE_LTO": "false"}
    settings |= {"RUSTFLAGS": "--cap-lints=allow", "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS": "fallback"}
    cargo(copy, "build", "--quiet", "--release", "--bin", program, "--features=phasetime/functions", env=settings)
    return WORK / "build/release" / program


def one_name(symbol):
    """glibc has several names for one address, and each tool picks its own. A closure is its function."""
    symbol = re.sub(r"(::\{+closure[#\d]*\}+)+$", "", symbol)
    return symbol.lstrip("_").removeprefix("GI_").lstrip("_").replace("memmove_", "memcpy_")


def perf_samples(data):
    """Counts perf's samples by symbol. As in a profile, kernel time goes to the code that entered it."""
    script = ["perf", "script", "-i", data, "-F", "ip,sym,dso", "--max-stack=1", "--no-demangle", "--no-inline"]
    frames = subprocess.check_output(script, text=True, stderr=subprocess.DEVNULL)
    frames = re.sub(r"\.llvm\.\d+", "", frames)
    frames = subprocess.check_output(["c++filt"], input=frames, text=True)
    samples = Counter()
    for name, file in re.findall(r"^\s*[0-9a-f]+ (.*) \((.*)\)$", frames, re.M):
        if name == "[unknown]":
            name = f"(unnamed code in {os.path.basename(file)})"
        samples[one_name(re.sub(r"::h[0-9a-f]{16}$|\[[0-9a-f]{8,16}\]", "", name))] += 1
    return samples


def own_samples(file):
    """Sums our samples by symbol, since that is what perf counts."""
    samples, profile = Counter(), json.loads(file.read_text(encoding="utf-8"))
    for line in profile["function_samples"]["lines"]:
        code = line["code"]
        symbol = one_name(code.get("inlined_into") or code["function"])
        samples[symbol] += sum(of["cpu_ns"] for of in line["paths"])
    return samples


def compare(crate, program, main, arguments):
    executable, data, profile = build(crate, program, main), WORK / "perf.data", WORK / f"{program}.json"
    perf = ["perf", "record", "-q", "-o", data, "-e", "cpu-clock", "-F", "1999", "-g", "--user-callchains"]
    variables = {**os.environ, "PHASETIME_OUT": str(profile)}
    subprocess.run([*perf, executable, *arguments], cwd=WORK, env=variables, stdout=subprocess.DEVNULL, check=True)
    theirs, ours = perf_samples(data), own_samples(profile)
    percent = lambda samples, name: 100 * samples[name] / samples.total()
    print(f"\n{crate}, {ours.total() / 1e9:.1f} s of CPU time\n  perf  ours")
    hottest = dict(theirs.most_common(10) + ours.most_common(10))
    for name in hottest:
        print(f"{percent(theirs, name):6.1f}{percent(ours, name):6.1f}  {name[:110]}")
    worst = max(abs(percent(theirs, name) - percent(ours, name)) for name in hottest)
    return crate.replace("@", " "), ours.total() / 1e9, worst


if __name__ == "__main__":
    write_inputs()
    chosen = [program for program in PROGRAMS if program[1] in (sys.argv[1:] or program)]
    rows = [compare(*program) for program in chosen]
    print("\n| Program, with `#[timed]` on `main` | CPU time | Largest difference from `perf` | Target |")
    print("|---" * 4 + "|")
    for crate, seconds, worst in rows:
        verdict = "met" if worst <= MOST_POINTS else "**missed**"
        print(f"| {crate} | {seconds:.0f} s | {worst:.2f} points | {MOST_POINTS}: {verdict} |")
    sys.exit(any(worst > MOST_POINTS for *_, worst in rows))
