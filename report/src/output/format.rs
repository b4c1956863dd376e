//! The formats, and the extensions that name them.

use std::path::Path;
use std::str::FromStr;
use std::{fmt, io};

use crate::settings::{lowercase, without_ending};

macro_rules! formats {
    ($($(#[doc = $help:literal])* $format:ident $extension:literal $name:literal,)*) => {
        /// A way to write a profile.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Format {
            $($(#[doc = $help])* $format,)*
        }

        impl Format {
            /// Every format.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$format),*];

            /// The extension, without its first dot.
            #[inline(never)]
            pub const fn extension(self) -> &'static str {
                [$($extension),*][self as usize]
            }

            /// The name in words, such as `markdown`.
            pub const fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

formats! {
    /// `.json`: the whole profile, which the `phasetime` command reads.
    Json "json" "json",
    /// `.txt`: the text report.
    Text "txt" "text",
    /// `.md`: Markdown for a pull-request comment.
    Markdown "md" "markdown",
    /// `.csv`: one table of sections, paths and counters.
    Csv "csv" "csv",
    /// `.html`: a self-contained page.
    Html "html" "html",
    /// `.folded`: stacks for flame graph tools, weighted by elapsed time.
    Folded "folded" "folded",
    /// `.cpu.folded`: the same, weighted by CPU time.
    CpuFolded "cpu.folded" "cpu-folded",
    /// `.prom`: the Prometheus text format.
    Prometheus "prom" "prometheus",
    /// `.trace.json`: single events for Perfetto.
    Trace "trace.json" "trace",
}

impl Format {
    /// The format that a file's extension names, in any letter case. A stream such as
    /// `/dev/stdout` takes text.
    ///
    /// # Errors
    ///
    /// If the extension is missing or unknown. The error names the nearest valid one.
    #[cfg_attr(not(feature = "render"), inline)]
    pub fn from_path(path: &Path) -> Result<Self, UnknownFormat> {
        let name = lowercase(&path.file_name().unwrap_or_default().to_string_lossy());
        let ends_name = |format: &&Self| {
            without_ending(&name, &[format.extension()]).is_some_and(|stem| stem.ends_with('.'))
        };
        // An extension such as `trace.json` is listed after the shorter one that it ends in.
        match (Self::ALL.iter().rfind(ends_name), name.bytes().rposition(|byte| byte == b'.')) {
            (Some(&format), _) => Ok(format),
            (None, None) if super::is_stream(path) => Ok(Self::Text),
            (None, dot) => Err(UnknownFormat(dot.map_or("", |dot| &name[dot + 1..]).to_owned())),
        }
    }
}

/// Reads a format's name or extension, in any letter case.
impl FromStr for Format {
    type Err = UnknownFormat;

    #[cfg_attr(not(feature = "render"), inline)]
    fn from_str(text: &str) -> Result<Self, UnknownFormat> {
        let text = lowercase(text.trim().trim_start_matches('.'));
        let named = |format: &Self| text == format.extension() || text == format.name();
        Self::ALL.into_iter().find(named).ok_or(UnknownFormat(text))
    }
}

/// An extension or a name that belongs to no [`Format`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownFormat(String);

impl UnknownFormat {
    /// The format that was most likely meant.
    #[cfg_attr(not(feature = "render"), inline)]
    pub fn nearest(&self) -> Format {
        let spellings = Format::ALL.map(|format| [format.extension(), format.name()]);
        let meant = crate::settings::nearest(&self.0, spellings.as_flattened());
        let at = spellings.as_flattened().iter().position(|&spelling| Some(spelling) == meant);
        at.filter(|_| !self.0.is_empty()).map_or(Format::Json, |at| Format::ALL[at / 2])
    }
}

impl fmt::Display for UnknownFormat {
    #[cfg_attr(not(feature = "render"), inline)]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_str() {
            "" => f.write_str("no extension names the format")?,
            given => {
                let quoted = format!("{given:?}");
                write!(f, "unknown format `.{}`", &quoted[1..quoted.len() - 1])?
            }
        }
        write!(f, "; did you mean `.{}`? (choices:", self.nearest().extension())?;
        Format::ALL.iter().try_for_each(|format| write!(f, " .{}", format.extension()))?;
        f.write_str(")")
    }
}

impl std::error::Error for UnknownFormat {}

impl From<UnknownFormat> for io::Error {
    #[cfg_attr(not(feature = "render"), inline)]
    fn from(error: UnknownFormat) -> Self {
        Self::new(io::ErrorKind::InvalidInput, error)
    }
}
