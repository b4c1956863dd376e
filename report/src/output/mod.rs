//! Turning a profile into any format, and saving it.

mod file;
mod format;

use std::io;
use std::path::Path;

pub use file::replace_file;
pub use format::{Format, UnknownFormat};

use crate::Profile;

/// What a build without profiling gives for JSON, so that its readers still parse it.
const BLANK_JSON: &str = concat!(
    r#"{"format":"phasetime","version":1,"wall_ns":0,"#,
    r#""sections":[],"counters":[],"steps":{"count":0}}"#,
    "\n"
);

impl Profile {
    /// Writes the profile to a file, in the format that the extension names.
    ///
    /// The file is replaced in one step, as by [`replace_file`]. With profiling off, nothing is
    /// saved.
    ///
    /// # Errors
    ///
    /// If the extension is unknown, in every build, or the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = path.as_ref();
        self.save_as(path, Format::from_path(path)?)
    }

    /// Like [`save`](Self::save), whatever the extension.
    ///
    /// # Errors
    ///
    /// If [`render`](Self::render) fails or the file cannot be written.
    pub fn save_as(&self, path: impl AsRef<Path>, format: Format) -> io::Result<()> {
        if self.is_blank() {
            return Ok(());
        }
        replace_file(path.as_ref(), self.render(format)?.as_bytes())
    }

    /// The profile in any format.
    ///
    /// # Errors
    ///
    /// For [`Format::Trace`], if no trace was recorded.
    pub fn render(&self, format: Format) -> io::Result<String> {
        if self.is_blank() {
            return Ok(if format == Format::Json { BLANK_JSON } else { "" }.to_owned());
        }
        #[cfg(feature = "render")]
        return crate::render::in_format(self, format);
        #[cfg(not(feature = "render"))]
        Err(io::Error::new(io::ErrorKind::Unsupported, "phasetime was built without its renderers"))
    }

    /// Versioned JSON, from which every other format except the trace can be made.
    pub fn to_json(&self) -> String {
        self.render(Format::Json).unwrap_or_default()
    }

    /// Markdown for a pull-request comment.
    pub fn to_markdown(&self) -> String {
        self.render(Format::Markdown).unwrap_or_default()
    }

    /// CSV for a spreadsheet or a data frame.
    pub fn to_csv(&self) -> String {
        self.render(Format::Csv).unwrap_or_default()
    }

    /// A self-contained page, with a flame graph, tables and charts.
    pub fn to_html(&self) -> String {
        self.render(Format::Html).unwrap_or_default()
    }

    /// Folded stacks for flame graph tools, weighted by self time in nanoseconds.
    pub fn to_folded(&self) -> String {
        self.render(Format::Folded).unwrap_or_default()
    }

    /// The Prometheus text format, with histograms.
    pub fn to_prometheus(&self) -> String {
        self.render(Format::Prometheus).unwrap_or_default()
    }

    /// Whether no recorder made this profile, as with profiling off. Cargo can turn the renderers
    /// on for another crate of such a build, so the feature alone does not tell.
    fn is_blank(&self) -> bool {
        self.wall_ns == 0
            && self.run.clock.is_empty()
            && self.sections.is_empty()
            && self.counters.is_empty()
            && self.steps.count == 0
    }
}
