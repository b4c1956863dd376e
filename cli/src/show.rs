//! `phasetime show`.

use std::{
    fs,
    io::{self, IsTerminal},
    ops::ControlFlow,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use phasetime_report::{Format, TextOptions};

use crate::{args::Show, input, merge, output};

const POLL: Duration = Duration::from_millis(100);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

pub fn run(args: &Show) -> Result<()> {
    let target = args.output.as_deref().filter(|path| !input::is_dash(path));
    let format = match (args.format, target) {
        (Some(format), _) => format,
        (None, Some(path)) => Format::from_path(path).with_context(|| input::name(path))?,
        (None, None) => Format::Text,
    };
    if args.watch {
        return watch(args, format, target);
    }
    deliver(&render(args, format, target)?, target).map(drop)
}

fn name(args: &Show) -> String {
    Vec::from_iter(args.files.iter().map(|file| input::name(file))).join(", ")
}

fn render(args: &Show, format: Format, target: Option<&Path>) -> Result<String> {
    let name = name(args);
    let mut profile = merge::read(&args.files, target)?;
    if args.warmup && !profile.is_warmup {
        let Some(warmup) = profile.warmup else {
            bail!("{name}: there is no warm-up; PHASETIME_SKIP keeps one");
        };
        profile = *warmup;
    }
    if let Some(peak) = args.peak {
        let known = &mut profile.peak;
        known.flops_per_second = peak.flops_per_second.or(known.flops_per_second);
        known.bytes_per_second = peak.bytes_per_second.or(known.bytes_per_second);
    }
    let profile = args.filter.apply(vec![profile])?.remove(0);
    if profile.is_empty() {
        output::note(format_args!("{name}: nothing was recorded"));
    }
    let view = args.view.unwrap_or_default();
    Ok(match format {
        Format::Text => {
            let options = TextOptions { view, ..args.layout.text_options(target.is_none()) };
            profile.to_text(&options)
        }
        Format::Markdown => profile.to_markdown_with(view),
        _ => profile.render(format).context(name)?,
    })
}

fn deliver(report: &str, target: Option<&Path>) -> Result<ControlFlow<()>> {
    match target {
        Some(path) => output::save(path, report).map(ControlFlow::Continue),
        None => output::print(report),
    }
}

/// Shows the files again whenever they change. It polls, because that also works on the network
/// file systems where ranks write.
fn watch(args: &Show, format: Format, target: Option<&Path>) -> Result<()> {
    let reads_stdin = args.files.iter().any(|file| input::is_dash(file));
    ensure!(!reads_stdin, "--watch needs a file, not standard input");
    let is_target = |file: &PathBuf| target.is_some_and(|path| merge::is_same_file(file, path));
    ensure!(!args.files.iter().any(is_target), "the output is also an input; write it elsewhere");
    let redraws = target.is_none() && io::stdout().is_terminal();
    let mut shown = None;
    loop {
        let files = input::expand(&args.files).unwrap_or_default();
        let stamps: Vec<_> = (files.iter().filter(|file| !is_target(file)))
            .filter_map(|file| fs::metadata(file).ok())
            .map(|file| (file.modified().ok(), file.len()))
            .collect();
        if shown.replace(stamps.clone()).as_ref() != Some(&stamps) {
            match stamps.first().map(|_| render(args, format, target)) {
                None => output::note(format_args!("waiting for {}", name(args))),
                // The next version may be whole: the file could be on its way from another machine.
                Some(Err(error)) => output::note(error),
                Some(Ok(report)) => {
                    let report = if redraws { format!("{CLEAR_SCREEN}{report}") } else { report };
                    if deliver(&report, target)?.is_break() {
                        return Ok(());
                    }
                }
            }
        }
        thread::sleep(POLL);
    }
}
