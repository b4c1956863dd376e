//! Reads the Markdown files of the manual.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// What the tests need of one Markdown file.
#[derive(Default)]
pub struct Page {
    /// The file's path from the root of the repository.
    pub name: String,
    /// The destinations of its links and pictures, as they are written.
    pub links: Vec<String>,
    pub anchors: Vec<String>,
    pub blocks: Vec<Block>,
}

/// A fenced block of code or output.
pub struct Block {
    pub language: String,
    pub text: String,
}

impl Page {
    /// The README, the changelog and every page under `docs`.
    pub fn all() -> Vec<Self> {
        let mut names = vec!["README.md".to_owned(), "CHANGELOG.md".to_owned()];
        for folder in ["docs", "docs/guides"] {
            let files = fs::read_dir(Path::new(ROOT).join(folder)).unwrap();
            let files = files
                .map(|file| format!("{folder}/{}", file.unwrap().file_name().to_string_lossy()));
            names.extend(files.filter(|name| name.ends_with(".md")));
        }
        names.iter().map(|name| Self::read(name)).collect()
    }

    pub fn read(name: &str) -> Self {
        let source = fs::read_to_string(Path::new(ROOT).join(name)).unwrap();
        let mut page = Self { name: name.to_owned(), ..Self::default() };
        let (mut language, mut text) = (String::new(), String::new());
        for event in TextMergeStream::new(Parser::new_ext(&source, Options::ENABLE_TABLES)) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    language = info.into_string();
                    text.clear();
                }
                Event::Text(piece) | Event::Code(piece) => text.push_str(&piece),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.push(Block { language: language.clone(), text: text.clone() });
                }
                _ => {}
            }
        }
        page
    }

    pub fn path(&self) -> PathBuf {
        Path::new(ROOT).join(&self.name).canonicalize().unwrap()
    }

    /// The file that one of this page's links leads to, if it exists.
    pub fn target(&self, link: &str) -> Option<PathBuf> {
        match link.split('#').next()? {
            "" => Some(self.path()),
            file => self.path().with_file_name(file).canonicalize().ok(),
        }
    }
}

/// The anchor that GitHub gives to a heading.
fn anchor(heading: &str) -> String {
    let is_kept = |c: &char| c.is_alphanumeric() || matches!(c, ' ' | '-' | '_');
    String::from_iter(heading.chars().filter(is_kept)).to_lowercase().replace(' ', "-")
}
