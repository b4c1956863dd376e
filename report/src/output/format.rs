//! The formats, and the extensions that name them.

use std::path::Path;
use std::str::FromStr;
use std::{fmt, io};

/// A way to write a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// `.json`: the whole profile, which the `phasetime` command reads.
    Json,
    /// `.txt`: the text report.
    Text,
    /// `.md`: Markdown for a pull-request comment.
    Markdown,
    /// `.csv`: one table of sections, paths and counters.
    Csv,
    /// `.html`: a self-contained page.
    Html,
    /// `.folded`: stacks for flame graph tools.
    Folded,
    /// `.prom`: the Prometheus text format.
    Prometheus,
    /// `.trace.json`: single events for Perfetto.
    Trace,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 8] = [
        Self::Json,
        Self::Text,
        Self::Markdown,
        Self::Csv,
        Self::Html,
        Self::Folded,
        Self::Prometheus,
        Self::Trace,
    ];

    /// The extension, without its first dot.
    pub const fn extension(self) -> &'static str {
        self.spellings().0
    }

    /// The name in words, such as `markdown`.
    pub const fn name(self) -> &'static str {
        self.spellings().1
    }

    const fn spellings(self) -> (&'static str, &'static str) {
        match self {
            Self::Json => ("json", "json"),
            Self::Text => ("txt", "text"),
            Self::Markdown => ("md", "markdown"),
            Self::Csv => ("csv", "csv"),
            Self::Html => ("html", "html"),
            Self::Folded => ("folded", "folded"),
            Self::Prometheus => ("prom", "prometheus"),
            Self::Trace => ("trace.json", "trace"),
        }
    }

    /// The format that a file's extension names, in any letter case. A stream such as
    /// `/dev/stdout` takes text.
    ///
    /// # Errors
    ///
    /// If the extension is missing or unknown. The error names the nearest valid one.
    pub fn from_path(path: &Path) -> Result<Self, UnknownFormat> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let extension = match name.rsplit_once('.') {
            Some((stem, "json")) if stem.ends_with(".trace") => return Ok(Self::Trace),
            Some((_, extension)) => extension,
            None if super::file::is_stream(path) => return Ok(Self::Text),
            None => "",
        };
        let format = Self::ALL.into_iter().find(|format| format.extension() == extension);
        format.ok_or_else(|| UnknownFormat(extension.to_owned()))
    }
}

/// Reads a format's name or extension, in any letter case.
impl FromStr for Format {
    type Err = UnknownFormat;

    fn from_str(text: &str) -> Result<Self, UnknownFormat> {
        let text = text.trim().trim_start_matches('.').to_lowercase();
        let named = |format: &Self| text == format.extension() || text == format.name();
        Self::ALL.into_iter().find(named).ok_or(UnknownFormat(text))
    }
}

/// An extension or a name that belongs to no [`Format`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownFormat(String);

impl UnknownFormat {
    /// The format that was most likely meant.
    pub fn nearest(&self) -> Format {
        let spellings =
            Format::ALL.into_iter().flat_map(|format| [format.extension(), format.name()]);
        let meant = crate::settings::nearest(&self.0, spellings).filter(|_| !self.0.is_empty());
        meant.and_then(|name| name.parse().ok()).unwrap_or(Format::Json)
    }
}

impl fmt::Display for UnknownFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_str() {
            "" => f.write_str("no extension names the format")?,
            given => write!(f, "unknown format `.{}`", given.escape_debug())?,
        }
        let all = Format::ALL.map(Format::extension).join(" .");
        write!(f, "; did you mean `.{}`? (choices: .{all})", self.nearest().extension())
    }
}

impl std::error::Error for UnknownFormat {}

impl From<UnknownFormat> for io::Error {
    fn from(error: UnknownFormat) -> Self {
        Self::new(io::ErrorKind::InvalidInput, error)
    }
}
