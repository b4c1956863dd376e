//! Writing to the terminal and to files.

use std::{
    fmt::Display,
    io::{self, Write},
    ops::ControlFlow,
    path::Path,
};

use anyhow::{Context, Result};
use clap::ColorChoice;
use phasetime_report::{TextOptions, replace_file};

use crate::{args::Layout, input};

impl Layout {
    /// How to lay out text for standard output, or for a file.
    pub fn text_options(&self, is_printed: bool) -> TextOptions {
        let columns =
            terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
        let usual = match is_printed {
            true => TextOptions::for_terminal(&io::stdout(), columns),
            false => TextOptions::default(),
        };
        let color = match self.color {
            ColorChoice::Auto => usual.color,
            choice => choice == ColorChoice::Always,
        };
        TextOptions { width: self.width.map_or(usual.width, usize::from), color, ..usual }
    }
}

/// Writes to standard output. Returns `Break` if the pipe's reader has left, which is no error.
pub fn print(text: &str) -> Result<ControlFlow<()>> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(ControlFlow::Continue(())),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(ControlFlow::Break(())),
        Err(error) => Err(error).context("cannot write to standard output"),
    }
}

pub fn save(path: &Path, text: &str) -> Result<()> {
    replace_file(path, text.as_bytes())
        .with_context(|| format!("cannot write {}", input::name(path)))
}

/// Writes to standard error, where a failure has nowhere to be reported.
pub fn aside(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Writes one line to standard error. Control characters are replaced, since file names and parse
/// errors can quote anything.
pub fn note(message: impl Display) {
    let message = format!("{message:#}").replace(char::is_control, "\u{fffd}");
    aside(&format!("phasetime: {message}\n"));
}
