//! Functions as the leaves of folded stacks.

use std::time::Duration;

use super::frame;
use crate::{
    analysis::{
        Analysis, FunctionTime,
        arithmetic::{add, less, real_ns, rounded, share},
    },
    order::OrderedMap,
    parts::functions::NO_SECTION,
    units::nanoseconds,
};

/// The functions that were sampled on each path.
pub(super) struct Leaves<'a>(OrderedMap<Option<usize>, (Duration, Vec<FunctionTime<'a>>)>);

impl<'a> Leaves<'a> {
    pub fn new(analysis: &Analysis<'a>) -> Self {
        let mut leaves = Self(OrderedMap::default());
        for function in
            analysis.profile.function_samples.iter().flat_map(|of| of.by_function(&Some))
        {
            let (sampled, functions) = leaves.0.at(function.group);
            add(sampled, function.cpu);
            functions.push(function);
        }
        leaves
    }

    /// Shares out the time that a path ran among its functions, so that the path keeps its measured
    /// width. Returns what they got.
    pub fn write(
        &self,
        path: usize,
        stack: &str,
        running: Duration,
        text: &mut String,
    ) -> Duration {
        let Some((sampled, functions)) = self.0.get(&Some(path)) else { return Duration::ZERO };
        let (mut unshared, mut left) = (*sampled, running);
        for function in functions {
            let time = rounded(real_ns(left) * share(function.cpu, unshared)).min(left);
            (unshared, left) = (less(unshared, function.cpu), less(left, time));
            line(stack, function, time, text);
        }
        less(running, left)
    }

    /// Writes the functions outside all sections. No measured time exists there to share out, so
    /// each gets its sampled time.
    pub fn write_outside(&self, text: &mut String) {
        for function in self.0.get(&None).iter().flat_map(|(_, functions)| functions) {
            line(NO_SECTION, function, function.cpu, text);
        }
    }
}

fn line(stack: &str, function: &FunctionTime, time: Duration, text: &mut String) {
    if !time.is_zero() {
        append!(*text, "{stack};{} {}\n", frame(&function.code.function), nanoseconds(time));
    }
}
