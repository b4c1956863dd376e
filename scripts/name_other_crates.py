#!/usr/bin/env python3
"""Puts a bare #[timed] on every module of some published crates, and runs their own benchmarks. For
each it prints the slowdown, and the hottest function by phasetime and by perf.

usage: scripts/name_other_crates.py [CRATE@VERSION:BENCH ...]

perf samples the build with the feature off, and a sample goes to the innermost function of the crate,
inlined or not. It needs Linux, perf and llvm-addr2line. The copies are left in target/other-crates.
"""

import bisect
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
from collections import Counter

sys.dont_write_bytecode = True
from time_other_crates import ROOT, WORK, cargo, copy_source

CRATES = [
    "strsim@0.11.1:benches",
    "md5@0.7.0:lib",
    "dissimilar@1.0.9:bench",
    "num-bigint@0.5.1:factorial",
    "regex-syntax@0.8.12:bench",
]
ROUNDS = 5
MOST_SLOWDOWN = 1.5
FILE_MODULE = re.compile(r"^((?:pub(?:\([^)]*\))? )?mod (\w+));", re.M)
OUTERMOST = re.compile(r"^(?:pub(?:\([^)]*\))? )?(?:unsafe )?(?:mod|impl|trait|fn)\b", re.M)


def with_modules(file, folder):
    """The file with its modules' files written into it, since only such a module takes an attribute."""

    def inline(module):
        inner = folder / module[2]
        source = inner / "mod.rs" if (inner / "mod.rs").exists() else inner.with_suffix(".rs")
        lines = with_modules(source, inner).splitlines()
        # A leading space keeps OUTERMOST from taking these for items of the crate root. Other lines
        # get none, since they may be inside a string literal.
        lines = [f" {line}" if OUTERMOST.match(line) else line for line in lines]
        return "\n".join([f"{module[1]} {{", *lines, "}"])

    # A nested `mod name;` is emptied. These crates have one only under features that stay off.
    source = re.sub(r"^( +mod \w+);", r"\1 {}", file.read_text(encoding="utf-8"), flags=re.M)
    return FILE_MODULE.sub(inline, source)


def prepare(copy, bench):
    """Annotates the crate, and makes an example that runs one benchmark. Returns their names."""
    root = copy / "src" / "lib.rs"
    source = OUTERMOST.sub(r"#[::phasetime::timed] \g<0>", with_modules(root, root.parent))
    root.write_text(source + "\nextern crate phasetime;\n", encoding="utf-8")

    source = (copy / "benches" / f"{bench}.rs").read_text(encoding="utf-8")
    names = re.findall(r"#\[bench\]\s*fn (\w+)", source)
    harness = f'#[path = "{ROOT}/scripts/recipes/bencher.rs"] mod test;'
    source = re.sub(r"#!\[feature\(test\)\]|#\[bench\]", "", source)
    arms = "".join(f'"{name}" => _ = {name}(&mut test::Bencher::default()),' for name in names)
    main = f"fn main() {{ match &*std::env::args().nth(1).unwrap() {{ {arms} _ => panic!() }} }}"
    (copy / "run.rs").write_text(source.replace("extern crate test;", harness) + main)

    manifest = (copy / "Cargo.toml").read_text(encoding="utf-8")
    manifest = re.sub(r"^\[(dev-dependencies|profile)\..*\]\n(?:.+\n)*", "", manifest, flags=re.M)
    manifest += "[[example]]\nname = 'run'\npath = 'run.rs'\n[profile.release]\ndebug = 1\n"
    (copy / "Cargo.toml").write_text(manifest, encoding="utf-8")
    return names


def build(copy, name, *features):
    flags = {"RUSTFLAGS": "--cap-lints=allow"}
    cargo(copy, "build", "--quiet", "--release", "--example=run", *features, env=flags)
    return shutil.copy(WORK / "build" / "release" / "examples" / "run", copy / name)


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def sampled_stacks(program, benchmark):
    """For each sample, the name and line of its frames in the crate's source, innermost first."""
    data = program.with_suffix(".perf")
    record = ["record", "-N", "-e", "cpu-clock:u", "-F", "4000", "--call-graph=dwarf,16384"]
    output("perf", *record, "-o", data, program, benchmark)
    samples = output("perf", "script", "-i", data, "-F", "ip,dso", "--no-inline").split("\n\n")
    offsets = [re.findall(rf"(\w+) \({re.escape(str(program))}\)", sample) for sample in samples]

    # perf gives offsets in the file, and addr2line wants addresses.
    code = re.search(r"LOAD +(\w+) (\w+) .* R E ", output("readelf", "-lW", program))
    shift = int(code[2], 16) - int(code[1], 16)
    distinct = sorted({offset for sample in offsets for offset in sample})
    addresses = "\n".join(hex(int(offset, 16) + shift) for offset in distinct)
    answers = output("llvm-addr2line", "-iCf", "--output-style=JSON", "-e", program, input=addresses)
    source = str(program.parent / "src" / "lib.rs")
    frames = {
        offset: [(it["FunctionName"], it["Line"]) for it in symbols if it["FileName"] == source]
        for offset, symbols in zip(distinct, (json.loads(it)["Symbol"] for it in answers.splitlines()))
    }
    return [[frame for offset in sample for frame in frames[offset]] for sample in offsets if sample]


def hottest(stacks, sections, left_out=()):
    """The path of the function with the most samples, and every function's share."""
    starts = [line for line, _ in sections]

    def path_of(name, line):
        _, section = sections[bisect.bisect_right(starts, line) - 1]
        is_inside = re.search(rf"\b{section['label']}\b", name)
        return f"{section['set']}::{section['label']}" if is_inside else None

    paths = ((path_of(*frame) for frame in stack) for stack in stacks)
    counts = Counter(next((it for it in stack if it and it not in left_out), None) for stack in paths)
    del counts[None]
    return Counter({path: count / len(stacks) for path, count in counts.items()})


def compare(off, on, benchmark):
    """Prints the benchmark's row. Returns its slowdown, and whether perf finds the same function hottest."""
    saved = on.with_suffix(".json")
    env = {**os.environ, "PHASETIME_OUT": str(saved)}
    slowdown = statistics.median(
        float(output(on, benchmark, env=env)) / float(output(off, benchmark)) for _ in range(ROUNDS)
    )
    profile = json.loads(saved.read_bytes())
    sections = [(int(it["description"].rsplit(":")[-1]), it) for it in profile["sections"]]
    sections.sort(key=lambda pair: pair[0])
    first = max(profile["sections"], key=lambda it: it.get("self_cpu_ns", 0))
    ours = f"{first['set']}::{first['label']}"

    stacks = sampled_stacks(off, benchmark)
    cells = [benchmark, f"{slowdown:.2f}x", first["label"]]
    rankings = hottest(stacks, sections), hottest(stacks, sections, profile["throttled"])
    for shares in rankings:
        for path, share in shares.most_common(1) or [("none", 0)]:
            other = f"{path.rsplit('::')[-1]}, {share:.0%} against {shares[ours]:.0%}"
            cells.append(f"the same, {share:.0%}" if path == ours else other)
    print("|", " | ".join(cells), "|", flush=True)
    return slowdown, *(shares[ours] == max(shares.values(), default=None) for shares in rankings)


def print_summary(results):
    print("\n| Crate | Benchmarks | Slowdown | Target | Same hottest function as `perf` | Less the throttled |")
    print("|---" * 6 + "|")
    for crate, rows in results.items():
        slowdowns, same, same_of_recorded = zip(*rows)
        verdict = "met" if max(slowdowns) <= MOST_SLOWDOWN else "**missed**"
        span = " to ".join(dict.fromkeys(f"{end(slowdowns):.2f}x" for end in (min, max)))
        cells = [crate, len(rows), span, f"{MOST_SLOWDOWN}x: {verdict}", sum(same), sum(same_of_recorded)]
        print("|", " | ".join(map(str, cells)), "|")


def main():
    results = {}
    print("| Benchmark | Slowdown | Hottest | By perf | By perf, less the throttled |\n" + "|---" * 5 + "|")
    for entry in sys.argv[1:] or CRATES:
        crate, bench = entry.split(":")
        copy = copy_source(crate)
        # A benchmark may read files of its package.
        os.chdir(copy)
        benchmarks = prepare(copy, bench)
        off, on = build(copy, "off"), build(copy, "on", "--features=phasetime/timing")
        results[crate.replace("@", " ")] = [compare(off, on, benchmark) for benchmark in benchmarks]
    print_summary(results)


if __name__ == "__main__":
    main()
