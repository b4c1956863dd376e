//! Folded stacks: a line for each path, with its self time in nanoseconds.

use crate::{
    Profile,
    analysis::{Analysis, Measure},
};

pub(crate) fn render(profile: &Profile) -> String {
    let analysis = Analysis::new(profile);
    let nodes = &analysis.paths().nodes;
    // A flame graph adds up all its lines, and times of different measures must never be added.
    let measure = (nodes.iter().filter(|node| !node.timing.exclusive.is_zero()))
        .map(|node| node.measure)
        .min()
        .unwrap_or(Measure::Guard);
    let mut text = String::new();
    for (node, stack) in nodes.iter().zip(super::stacks(analysis.paths(), ";", frame)) {
        if node.measure == measure && !node.timing.exclusive.is_zero() {
            text += &format!("{stack}{} {}\n", measure.mark(), node.timing.exclusive.as_nanos());
        }
    }
    text
}

/// The format has no escapes. Readers split frames at `;`, skip a line that starts with `# `, and
/// take a number after the last space for the second count of a differential graph.
fn frame(name: &str) -> String {
    let mut frame = super::terminal::sanitize(name).trim().replace(';', ":");
    let is_number = |word: &str| word.chars().all(|c| c.is_ascii_digit() || c == '.');
    if let Some((head, last)) = frame.rsplit_once(' ').filter(|(_, last)| is_number(last)) {
        frame = format!("{head}_{last}");
    }
    if frame.is_empty() || frame == "#" || frame.starts_with("# ") {
        frame.insert(0, '_');
    }
    frame
}
