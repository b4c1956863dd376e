//! What generated code needs beside the recorder.

use core::marker::PhantomData;

#[cfg(not(feature = "on-demand"))]
pub use phasetime_macros::{call_off as call, timed_off as timed};
#[cfg(feature = "on-demand")]
pub use phasetime_macros::{call_on as call, timed_on as timed};

use crate::Guard;

/// Ends the section of a `time!`, whose body is evaluated as the second argument.
#[inline(always)]
pub fn close_after<T>(_guard: Guard, value: T) -> T {
    value
}

/// Carries the return type of a function into the block or closure that holds its body. It cannot be
/// copied as tokens: `impl Trait`, and macros that expand to it, may only stand in a signature.
pub struct Returns<T>(PhantomData<fn(T) -> T>);

impl<T> Clone for Returns<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Returns<T> {}

impl<T> Returns<T> {
    /// A value whose `T` is left to inference.
    pub const NEW: Self = Self(PhantomData);

    /// Always `None`. Generated code returns what this would hold, which tells the compiler that
    /// `T` is the return type.
    #[inline(always)]
    pub fn none(&self) -> Option<T> {
        None
    }
}

/// The position of `label`, or one past the end. It compares bytes, because strings have no `==` in
/// a `const fn`.
pub const fn label_index(labels: &[&str], label: &str) -> usize {
    let mut index = 0;
    while index < labels.len() {
        let (mut known, mut wanted) = (labels[index].as_bytes(), label.as_bytes());
        while let ([a, known_rest @ ..], [b, wanted_rest @ ..]) = (known, wanted) {
            if *a != *b {
                break;
            }
            (known, wanted) = (known_rest, wanted_rest);
        }
        if known.is_empty() && wanted.is_empty() {
            break;
        }
        index += 1;
    }
    index
}
