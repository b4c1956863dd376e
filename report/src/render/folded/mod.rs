//! Folded stacks: a line for each path, with its own time in nanoseconds.

#[cfg(feature = "functions")]
mod functions;

use super::Stack;
use crate::{
    analysis::{Analysis, Measure},
    units::nanoseconds,
};

pub(super) fn by_elapsed_time(analysis: &Analysis) -> String {
    render(analysis, true)
}

pub(super) fn by_cpu_time(analysis: &Analysis) -> String {
    render(analysis, false)
}

#[inline(never)]
fn render(analysis: &Analysis, is_elapsed: bool) -> String {
    let (mut text, mut stack) = (String::new(), Stack { separator: ";", ..Stack::default() });
    #[cfg(feature = "functions")]
    let leaves = functions::Leaves::new(analysis);
    // A flame graph adds up all its lines, and times of different measures must never be added. So
    // it shows only the first measure that has any time.
    let mut shown = None;
    analysis.lend_paths(is_elapsed, &mut |_, nodes| {
        for node in nodes {
            let (stack, measure) = (stack.push(node, &frame(&node.name)), node.measure);
            let time = match measure {
                Measure::Guard if is_elapsed => node.own_elapsed,
                _ if is_elapsed => node.timing.exclusive,
                _ => node.timing.self_cpu.unwrap_or_default(),
            };
            if time.is_zero() || shown.is_some_and(|shown| shown < measure) {
                continue;
            }
            if shown.replace(measure) != Some(measure) {
                text.clear();
            }
            #[cfg(feature = "functions")]
            let time = match measure {
                Measure::Guard => {
                    let running = if is_elapsed { node.own_running.min(time) } else { time };
                    time - leaves.write(node.path, stack, running, &mut text)
                }
                _ => time,
            };
            if !time.is_zero() {
                append!(text, "{stack}{} {}\n", measure.mark(), nanoseconds(time));
            }
        }
    });
    #[cfg(feature = "functions")]
    if shown.unwrap_or_default() == Measure::Guard {
        leaves.write_outside(&mut text);
    }
    text
}

/// The format has no escapes. Readers split frames at `;`, skip a line that starts with `# `, and
/// take a number after the last space for the second count of a differential graph.
fn frame(name: &str) -> String {
    let mut frame = String::with_capacity(name.len());
    for c in super::terminal::sanitize(name).trim().chars() {
        frame.push(if c == ';' { ':' } else { c });
    }
    let digits = frame.bytes().rev().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count();
    let (head, last) = frame.split_at(frame.len() - digits);
    if let Some(head) = head.strip_suffix(' ') {
        frame = format!("{head}_{last}");
    }
    if frame.is_empty() || frame == "#" || frame.starts_with("# ") {
        frame.insert(0, '_');
    }
    frame
}
