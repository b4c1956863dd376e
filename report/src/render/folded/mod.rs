//! Folded stacks: a line for each path, with its own time in nanoseconds.

#[cfg(feature = "functions")]
mod functions;

use std::time::Duration;

use crate::{
    analysis::{Analysis, Measure, Node},
    units::nanoseconds,
};

pub(super) fn by_elapsed_time(analysis: &Analysis) -> String {
    // A flame graph adds up all its lines, and times of different measures must never be added.
    let mut first = None;
    for node in analysis.paths().nodes.iter().filter(|node| !elapsed(node).is_zero()) {
        first = Some(node.measure.min(first.unwrap_or(node.measure)));
        if node.measure == Measure::Guard {
            break;
        }
    }
    render(analysis, first.unwrap_or_default(), true)
}

pub(super) fn by_cpu_time(analysis: &Analysis) -> String {
    render(analysis, Measure::Guard, false)
}

fn elapsed(node: &Node) -> Duration {
    if node.measure == Measure::Guard { node.own_elapsed } else { node.timing.exclusive }
}

#[inline(never)]
fn render(analysis: &Analysis, measure: Measure, is_elapsed: bool) -> String {
    let (tree, mut text) = (analysis.paths(), String::new());
    #[cfg(feature = "functions")]
    let leaves = (measure == Measure::Guard).then(|| functions::Leaves::new(analysis));
    let mut stack = super::Stack::new(tree, ";", frame);
    for (position, node) in tree.nodes.iter().enumerate() {
        let time =
            if is_elapsed { elapsed(node) } else { node.timing.self_cpu.unwrap_or_default() };
        if node.measure != measure || time.is_zero() {
            continue;
        }
        let stack = stack.down_to(position);
        #[cfg(feature = "functions")]
        let time = leaves.as_ref().map_or(time, |leaves| {
            let running = if is_elapsed { node.own_running.min(time) } else { time };
            time - leaves.write(node.path, stack, running, &mut text)
        });
        if !time.is_zero() {
            append!(text, "{stack}{} {}\n", measure.mark(), nanoseconds(time));
        }
    }
    #[cfg(feature = "functions")]
    leaves.iter().for_each(|leaves| leaves.write_outside(&mut text));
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
