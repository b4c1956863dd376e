//! The command line.

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum, value_parser};
use phasetime_report::{
    Format, View,
    compare::{Basis, Budget, parse_percent},
    model::Peak,
    settings::parse_duration,
};

/// Show, compare, check and merge the profiles that PHASETIME_OUT=profile.json saves.
#[derive(Parser)]
#[command(
    name = "phasetime",
    version,
    max_term_width = 100,
    after_help = "A file may be `-` for standard input.\n\
                  Exit status: 0 for success, 1 for a failed gate, 2 for bad input."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Print a profile, or convert it to another format
    Show(Show),
    /// Compare two sets of runs, and tell change from noise
    #[command(after_help = "Examples:\n  \
        phasetime diff before.json after.json\n  \
        phasetime diff runs/main runs/branch --fail-above 10\n  \
        phasetime diff --old a1.json a2.json --new b1.json b2.json")]
    Diff(Diff),
    /// Run two commands in turns until their comparison is decided
    #[command(after_help = "Examples:\n  \
        phasetime race ./app-old ./app-new --fail-above 10\n  \
        phasetime race './app --threads 2' './app --threads 4' --time 30s")]
    Race(Race),
    /// Hold a profile to budgets, such as "p95 of forward under 4 ms"
    #[command(after_help = "A budget is STATISTIC of TARGET COMPARISON LIMIT.\n  \
        STATISTIC   p95 (any percentile), median, mean, min, max, share; or a sum, also with\n              \
        `per step`: total, self, elapsed, cpu, blocked, preempted, waiting, calls,\n              \
        allocations, a counter's count, or any other that reports add up\n  \
        TARGET      a label, a glob of labels, or `step`\n  \
        COMPARISON  under, over, at most, at least, exactly, or < > <= >= =")]
    Check(Check),
    /// Add up the profiles of several processes, and name the straggler
    Merge(Merge),
    /// Measure this machine's FLOP/s and bandwidth, and print a value for PHASETIME_PEAK
    Peak(MeasurePeak),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Show {
    /// A saved profile, or several to add up: files, folders or quoted globs
    #[arg(required = true)]
    pub files: Vec<PathBuf>,
    /// text, markdown, json, csv, html, folded, cpu-folded or prometheus [default: by --output, or text]
    #[arg(short, long)]
    pub format: Option<Format>,
    /// Write to this file, in the format that its extension names
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The parts and order of text and Markdown: `tree,keys,sort=self`
    #[arg(short, long, env = "PHASETIME_VIEW", allow_hyphen_values = true)]
    pub view: Option<View>,
    /// The machine's peaks, as in PHASETIME_PEAK: `1.5 TFLOP/s, 200 GB/s`
    #[arg(long)]
    pub peak: Option<Peak>,
    /// Show the warm-up that PHASETIME_SKIP kept apart
    #[arg(long)]
    pub warmup: bool,
    /// Show the file again whenever a program with PHASETIME_EVERY replaces it
    #[arg(short, long)]
    pub watch: bool,
    #[command(flatten)]
    pub filter: Filter,
    #[command(flatten)]
    pub layout: Layout,
}

#[derive(Args)]
pub struct Diff {
    /// The old side, then the new: each a profile, a folder of runs or a quoted glob
    #[arg(value_name = "OLD NEW", required_unless_present_any = ["old", "new"])]
    pub sides: Vec<PathBuf>,
    /// The old runs, one by one
    #[arg(long, num_args = 1.., value_name = "FILE", requires = "new", conflicts_with = "sides")]
    pub old: Vec<PathBuf>,
    /// The new runs, one by one
    #[arg(long, num_args = 1.., value_name = "FILE", requires = "old", conflicts_with = "sides")]
    pub new: Vec<PathBuf>,
    #[command(flatten)]
    pub comparison: Comparison,
}

#[derive(Args)]
pub struct Race {
    /// The command that runs the old program, as a shell reads it
    pub old: String,
    /// The command that runs the new one
    pub new: String,
    /// Stop after this long, decided or not
    #[arg(short, long, default_value = "5min", value_parser = parse_duration)]
    pub time: Duration,
    /// Stop after this many runs a side, decided or not
    #[arg(short, long, default_value = "200")]
    pub runs: NonZeroUsize,
    /// Keep the profiles in `old` and `new` under this folder [default: a new temporary one]
    #[arg(short, long, value_name = "FOLDER")]
    pub keep: Option<PathBuf>,
    #[command(flatten)]
    pub comparison: Comparison,
}

#[derive(Args)]
pub struct Comparison {
    /// Exit with 1 if the whole or a section is slower by more than this, beyond noise
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, allow_hyphen_values = true)]
    pub fail_above: Option<f64>,
    /// Compare time per step, call or run [default: step for work inside steps, else run]
    #[arg(long, value_name = "UNIT")]
    pub per: Option<Basis>,
    /// List every section and path, not only the main and the changed ones
    #[arg(short, long)]
    pub all: bool,
    /// The format
    #[arg(short, long, default_value = "text", ignore_case = true)]
    pub format: DiffFormat,
    #[command(flatten)]
    pub filter: Filter,
    #[command(flatten)]
    pub layout: Layout,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DiffFormat {
    #[value(alias = "txt")]
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
}

#[derive(Args)]
pub struct Check {
    /// A saved profile, or a folder of them to add up
    pub file: PathBuf,
    /// Budgets, each in quotes
    #[arg(required_unless_present = "budgets")]
    pub budget: Vec<Budget>,
    /// A file with one budget a line, and comments after `#`
    #[arg(short, long, value_name = "FILE")]
    pub budgets: Option<PathBuf>,
}

#[derive(Args)]
pub struct Merge {
    /// Profiles, folders of them or quoted globs
    #[arg(required = true)]
    pub files: Vec<PathBuf>,
    /// Where to save the sum, in the format that its extension names; `-` prints JSON
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub layout: Layout,
}

#[derive(Args)]
pub struct MeasurePeak {
    /// The threads that one of your sections uses [default: every core]
    #[arg(short, long)]
    pub threads: Option<NonZeroUsize>,
    /// About how long to measure
    #[arg(long, default_value = "3s", value_parser = parse_duration)]
    pub time: Duration,
    /// The memory to stream through, which must be far more than the caches hold
    #[arg(long, value_name = "MIB", default_value_t = 1024, value_parser = value_parser!(u16).range(1..))]
    pub memory: u16,
}

#[derive(Args)]
pub struct Filter {
    /// Keep some sections only, as in PHASETIME: `attn.*,-attn.softmax`
    #[arg(long = "filter", value_name = "GLOBS", allow_hyphen_values = true)]
    pub globs: Option<String>,
}

#[derive(Args)]
pub struct Layout {
    /// The columns that text may take [default: the terminal's, or 100]
    #[arg(long, value_name = "COLUMNS")]
    pub width: Option<u16>,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto", ignore_case = true)]
    pub color: ColorChoice,
}
