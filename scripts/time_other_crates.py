#!/usr/bin/env python3
"""Puts #[timed] on every function of some published crates, and runs their own test suites with
the feature off and on.

usage: scripts/time_other_crates.py [CRATE@VERSION ...]

The copies are left in target/other-crates.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target" / "other-crates"
CRATES = ["semver@1.0.28", "indexmap@2.15.0", "async-lock@3.5.0", "bb8@0.9.1"]

# Also matches inside `macro_rules!`. A `const fn` cannot be timed, and does not match.
FUNCTION = re.compile(
    r'^[ \t]*(?:(?:pub(?:\([^)]*\))?|\$vis|async|unsafe|extern(?: "\w+")?) +)*fn +(\$?\w+)', re.M
)
SECTIONS = "\n#[::phasetime::profile_sections]\npub(crate) enum TimedPhase { Function }\n"


def cargo(folder, *arguments, env=None, **options):
    env = {**os.environ, "CARGO_TARGET_DIR": str(WORK / "build"), **(env or {})}
    return subprocess.run(["cargo", *arguments], cwd=folder, env=env, check=True, **options)


def copy_source(crate):
    """Has Cargo download the crate, and returns a copy that is a workspace of its own."""
    name, version = crate.split("@")
    fetcher, copy = WORK / "fetcher", WORK / name
    fetcher.mkdir(parents=True, exist_ok=True)
    (fetcher / "Cargo.toml").write_text(
        '[workspace]\n[package]\nname = "fetcher"\nedition = "2024"\n[lib]\npath = "lib.rs"\n'
        f'[dependencies]\n{name} = "={version}"\n'
    )
    # This unpacks the crate. Its output omits one that has no library, so the folder is searched for.
    cargo(fetcher, "metadata", "--format-version=1", stdout=subprocess.DEVNULL)
    home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    source = next(home.glob(f"registry/src/*/{name}-{version}"))
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(source, copy)
    (copy / "Cargo.lock").unlink(missing_ok=True)

    manifest = (copy / "Cargo.toml").read_text(encoding="utf-8")
    # Benchmarks are not run, and their harness takes longer to build than everything else.
    manifest = re.sub(r"^\[.*dev-dependencies\.criterion\]\n(?:.+\n)*", "", manifest, flags=re.M)
    manifest += f"\n[workspace]\n[dependencies.phasetime]\npath = '{ROOT / 'runtime'}'\n"
    (copy / "Cargo.toml").write_text(manifest, encoding="utf-8")
    return copy


def has_body(source, start):
    depth = 0
    for symbol in re.finditer(r"[][(){;]", source[start:]):
        if depth == 0 and symbol[0] in "{;":
            return symbol[0] == "{"
        depth += (symbol[0] in "([") - (symbol[0] in ")]")
    return False


def annotate(copy):
    """Returns how many functions were annotated."""

    def timed(function):
        if not has_body(function.string, function.end()):
            return function[0]
        key = f"::core::stringify!({function[1]})"
        return f"#[::phasetime::timed(crate::TimedPhase::Function, key = {key})] {function[0]}"

    count = 0
    for path in (copy / "src").rglob("*.rs"):
        source = FUNCTION.sub(timed, path.read_text(encoding="utf-8"))
        count += source.count("::phasetime::timed(")
        if path == copy / "src" / "lib.rs":
            source += SECTIONS
        path.write_text(source, encoding="utf-8")
    return count


def recorded_calls(copy, *features):
    reports = copy / "reports"
    shutil.rmtree(reports, ignore_errors=True)
    reports.mkdir()
    env = {"PHASETIME": "on", "PHASETIME_OUT": str(reports / "{pid}.json")}
    cargo(copy, "test", "--quiet", *features, env=env)
    profiles = (json.loads(path.read_bytes()) for path in reports.glob("*.json"))
    return sum(section["calls"] for profile in profiles for section in profile["sections"])


def main():
    lines = []
    for crate in sys.argv[1:] or CRATES:
        copy = copy_source(crate)
        functions = annotate(copy)
        off, on = recorded_calls(copy), recorded_calls(copy, "--features=phasetime/timing")
        if off > 0 or on == 0:
            sys.exit(f"{crate}: recorded {off} calls with the feature off and {on} with it on")
        lines.append(f"{crate}: {functions} functions timed, tests pass off and on, {on:,} calls")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
