//! Tables that fit a width.

use super::page::{Page, Style};
use crate::{
    render::terminal::{clip, sanitize, shorten, width},
    table::{Look, digest::Digest},
    units::Unit,
};

/// Names are cut down to this before any column is dropped.
const NARROWEST_NAME: usize = 20;
/// Names are cut down to this before columns move closer together.
const ROOMY_NAME: usize = 36;
/// A remark with less room than this is left out.
const NARROWEST_REMARK: usize = 16;
/// The part of a name that deep indentation must leave.
const LEAST_LABEL: usize = 12;
const BAR_SPARE: u8 = 3;
/// The bars of one table share this much room.
const ALL_BARS: usize = 20;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// One column of text that is safe to print. Its first cell is its heading.
#[derive(Default)]
struct Strip {
    cells: Vec<String>,
    width: usize,
    style: Style,
    is_left: bool,
    /// When the table is too wide, the column with the highest value here is dropped first.
    spare: u8,
}

impl Strip {
    #[inline(never)]
    fn add(&mut self, text: &str) {
        self.cells.push(sanitize(text));
        self.width = self.width.max(width(&self.cells[self.cells.len() - 1]));
    }
}

pub(super) fn print(digest: &Digest, page: &mut Page) {
    let (mut names, mut guides) = (Strip::default(), Strip::default());
    names.add(digest.title);
    guides.add("");
    let mut widest_name = names.width;
    for (at, line) in (1..).zip(&digest.lines) {
        let mut guide = String::new();
        for (level, &continues) in line.branches.iter().enumerate() {
            let is_own = level + 1 == line.branches.len();
            guide += [["  ", "│ "], ["└ ", "├ "]][usize::from(is_own)][usize::from(continues)];
        }
        names.add(&line.name);
        guides.add(&guide);
        widest_name = widest_name.max(width(&guide) + width(&names.cells[at]));
    }
    let mut strips = strips(digest, page.width);
    let (name_width, gap) = fit(&mut strips, widest_name, page.table_width());

    for (at, (name, guide)) in names.cells.iter().zip(&guides.cells).enumerate() {
        let style_or = |style| match at {
            0 => Style::Heading,
            _ if digest.lines[at - 1].is_aside => Style::Dim,
            _ => style,
        };
        let guide = shorten(guide, name_width.saturating_sub(width(name).min(LEAST_LABEL)));
        let name = shorten(name, name_width.saturating_sub(width(&guide)));
        page.push(&guide, Style::Dim);
        page.push(&name, style_or(Style::Plain));
        // Spaces are written only when some text follows them, so that no line ends in any.
        let mut spaces = name_width.saturating_sub(width(&guide) + width(&name));
        for strip in &strips {
            let text = clip(&strip.cells[at], strip.width);
            let padding = strip.width.saturating_sub(width(&text));
            spaces += gap + if strip.is_left { 0 } else { padding };
            if !text.is_empty() {
                page.push(&" ".repeat(std::mem::take(&mut spaces)), Style::Plain);
                page.push(&text, style_or(strip.style));
            }
            spaces += if strip.is_left { padding } else { 0 };
        }
        page.push("\n", Style::Plain);
    }
}

/// The columns after the names, with a bar after each that has one.
#[inline(never)]
fn strips(digest: &Digest, page_width: usize) -> Vec<Strip> {
    let has_bar = |look| matches!(look, Look::Bar | Look::Ranked);
    let bars = digest.columns.iter().filter(|(_, column)| has_bar(column.figure.look)).count();
    let bar_width = (page_width / 6).min(ALL_BARS / bars.max(1));
    let mut strips = Vec::new();
    for (at, (heading, column)) in digest.columns.iter().enumerate() {
        let (figure, cells) = (column.figure, || digest.lines.iter().map(|line| &line.cells[at]));
        let style = match figure.look {
            Look::Flag => Style::Alert,
            Look::Remark => Style::Dim,
            _ => Style::Plain,
        };
        let is_left = figure.unit == Unit::Text || figure.look == Look::Flag;
        let mut strip = Strip { style, is_left, spare: figure.spare, ..Strip::default() };
        strip.add(heading);
        for (text, _) in cells() {
            // To save room, tables leave out the space before a time's unit.
            let (number, unit) =
                text.split_once(' ').filter(|_| figure.unit == Unit::Time).unwrap_or((text, ""));
            strip.add(&format!("{number}{unit}"));
        }
        strips.push(strip);
        if has_bar(figure.look) {
            let longest = cells().fold(f64::MIN_POSITIVE, |most, (_, number)| most.max(*number));
            let full = if figure.look == Look::Ranked { longest } else { 1.0 };
            let mut bar =
                Strip { style: Style::Bar, is_left: true, spare: BAR_SPARE, ..Strip::default() };
            bar.add("");
            for (_, number) in cells() {
                let eighths = ((number / full).min(1.0) * bar_width as f64 * 8.0).round() as usize;
                bar.add(&("█".repeat(eighths / 8) + EIGHTHS[eighths % 8]));
            }
            strips.push(bar);
        }
    }
    strips
}

/// Drops and narrows columns until they fit. Returns the width of the names, and the gap.
#[inline(never)]
fn fit(strips: &mut Vec<Strip>, name: usize, room: usize) -> (usize, usize) {
    let taken = |strips: &[Strip], gap: usize| -> usize {
        let figures = strips.iter().filter(|strip| strip.style != Style::Dim && strip.width > 0);
        figures.map(|strip| strip.width + gap).sum()
    };
    while name.min(NARROWEST_NAME) + taken(strips, 1) > room {
        let figures =
            strips.iter_mut().filter(|strip| strip.style != Style::Dim && strip.width > 0);
        let Some(sparest) = figures.max_by_key(|strip| strip.spare) else { break };
        sparest.width = 0;
        // If one bar is dropped, all of them are.
        if sparest.style == Style::Bar {
            strips
                .iter_mut()
                .filter(|strip| strip.style == Style::Bar)
                .for_each(|bar| bar.width = 0);
        }
    }
    let gap = if name.min(ROOMY_NAME) + taken(strips, 2) <= room { 2 } else { 1 };
    let left = room - taken(strips, gap);
    if let Some(remark) = strips.iter_mut().find(|strip| strip.style == Style::Dim) {
        let left = left.saturating_sub(name + gap);
        remark.width =
            if left >= remark.width.min(NARROWEST_REMARK) { remark.width.min(left) } else { 0 };
    }
    strips.retain(|strip| strip.width > 0);
    (name.min(left), gap)
}
