//! Checks of the pages that need to run nothing.

use std::fs;

use crate::page::Page;

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let pages = Page::all();
    let mut broken = Vec::new();
    for page in &pages {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let is_whole = page.target(link).is_some_and(|file| match link.split_once('#') {
                Some((_, anchor)) => pages
                    .iter()
                    .any(|to| to.path() == file && to.anchors.iter().any(|it| it == anchor)),
                None => true,
            });
            if !is_whole {
                broken.push(format!("{}: {link}", page.name));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = Page::read("README.md");
    let linked = Vec::from_iter(readme.links.iter().filter_map(|link| readme.target(link)));
    for page in Page::all() {
        assert!(linked.contains(&page.path()) || page.name == readme.name, "{}", page.name);
    }
}

#[test]
fn every_snippet_is_a_doctest() {
    let included =
        [include_str!("../../src/lib.rs"), include_str!("../../gpu/src/lib.rs")].concat();
    for page in Page::all() {
        let mut languages = page.blocks.iter().map(|block| &block.language);
        if languages.any(|it| it.starts_with("rust") && it != "rust,ignore") {
            let inclusion = format!("../{}\")", page.name);
            assert!(included.contains(&inclusion), "src/lib.rs does not include {}", page.name);
        }
    }
}

/// A snippet that cannot compile by itself is marked `rust,ignore`, and must be copied from a
/// program that does. The comment `// …` stands for lines that it leaves out.
#[test]
fn every_ignored_snippet_is_from_a_file_that_its_page_links_to() {
    for page in Page::all() {
        let programs = page.links.iter().filter(|link| link.ends_with(".rs"));
        let programs =
            Vec::from_iter(programs.flat_map(|it| page.target(it)).flat_map(fs::read_to_string));
        for snippet in page.blocks.iter().filter(|block| block.language == "rust,ignore") {
            let is_in = |program: &String| {
                let mut lines = program.lines().map(str::trim);
                let wanted = snippet.text.lines().map(str::trim);
                wanted
                    .filter(|it| !["", "// …"].contains(it))
                    .all(|it| lines.any(|line| line == it))
            };
            assert!(
                programs.iter().any(is_in),
                "{} has a stale snippet:\n{}",
                page.name,
                snippet.text
            );
        }
    }
}

#[test]
fn the_readme_shows_the_example_whose_report_is_explained() {
    let blocks = Page::read("README.md").blocks;
    let snippet = blocks.iter().find(|block| block.language == "rust").unwrap();
    assert_eq!(snippet.text, include_str!("../../examples/hello.rs"));
}
