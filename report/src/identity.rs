//! What annotated code says about its sections and counters.

use core::sync::atomic::AtomicU32;
#[cfg(feature = "render")]
use std::sync::{
    OnceLock,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

#[cfg(feature = "render")]
use crate::topics::CategoryCode;

/// One variant of a section or counter enum, a label or a function. Texts that were not given are empty.
#[derive(Debug)]
pub struct Declaration {
    /// The path of the enum, such as `app::Phase`.
    pub set: &'static str,
    /// The variant's name in reports.
    pub label: &'static str,
    /// The variant's doc comment.
    pub description: &'static str,
    /// A section's category.
    pub category: &'static str,
    /// The group that `PHASETIME` must name for a gated section to be recorded.
    pub gate: &'static str,
    /// A counter's unit.
    pub unit: &'static str,
    /// The section's id while it is recorded, and otherwise zero or `UNSEEN`. Only the runtime
    /// writes it.
    #[doc(hidden)]
    pub state: AtomicU32,
    /// Present if the section is named after a function.
    #[cfg(feature = "render")]
    #[doc(hidden)]
    pub function: Option<&'static FunctionFacts>,
    /// Gives the report's code for categories, if it has one. It is a function because on Windows a
    /// `static` cannot refer to one in another library.
    #[cfg(feature = "render")]
    #[doc(hidden)]
    pub category_code: Option<fn() -> &'static CategoryCode>,
}

impl Declaration {
    /// The `state` of a variant that the recorder has not met yet.
    #[doc(hidden)]
    pub const UNSEEN: u32 = u32::MAX;

    /// The set of every section that is named by a label.
    pub const LABELS: &'static str = "labels";

    /// The set of every section that is named after a CUDA kernel, or a kind of copy.
    #[doc(hidden)]
    pub const KERNELS: &'static str = "cuda";

    /// It is inlined so that a call without a category does not link the code for them.
    #[doc(hidden)]
    #[inline]
    pub const fn new(
        set: &'static str,
        label: &'static str,
        description: &'static str,
        category: &'static str,
        gate: &'static str,
        unit: &'static str,
    ) -> Self {
        let state = AtomicU32::new(Self::UNSEEN);
        Self {
            set,
            label,
            description,
            category,
            gate,
            unit,
            state,
            #[cfg(feature = "render")]
            function: None,
            #[cfg(feature = "render")]
            category_code: if category.is_empty() { None } else { Some(CategoryCode::get) },
        }
    }
}

#[cfg(feature = "render")]
#[doc(hidden)]
impl Declaration {
    pub const fn of_label(label: &'static str) -> Self {
        Self::new(Self::LABELS, label, "", "", "", "")
    }

    pub const fn of_function(
        module: &'static str,
        name: &'static str,
        place: &'static str,
        facts: &'static FunctionFacts,
    ) -> Self {
        Self { function: Some(facts), ..Self::new(module, name, place, "", "", "") }
    }

    /// The declaration as profiles name it.
    #[inline]
    pub fn in_full(&'static self) -> &'static Self {
        self.function.and_then(|function| function.in_full.get()).unwrap_or(self)
    }

    #[inline]
    pub fn is_throttled(&self) -> bool {
        self.function.is_some_and(|function| function.is_throttled.load(Relaxed))
    }
}

/// What the recorder learns about a function at run time.
#[cfg(feature = "render")]
#[derive(Debug)]
#[doc(hidden)]
pub struct FunctionFacts {
    /// Returns the compiler's name for an item inside the function. It is a function because no
    /// constant can get that name.
    pub item: fn() -> &'static str,
    /// The function's declaration, with a set that also names the type or function around it.
    pub in_full: OnceLock<Declaration>,
    /// An estimate of its calls so far, of their time, and of their self time.
    pub calls: AtomicU64,
    pub ns: AtomicU64,
    pub self_ns: AtomicU64,
    pub is_throttled: AtomicBool,
}

#[cfg(feature = "render")]
impl FunctionFacts {
    pub const fn new(item: fn() -> &'static str) -> Self {
        let [calls, ns, self_ns] = [const { AtomicU64::new(0) }; 3];
        let is_throttled = AtomicBool::new(false);
        Self { item, in_full: OnceLock::new(), calls, ns, self_ns, is_throttled }
    }
}

/// The recorder's way to find the section of a label.
#[doc(hidden)]
pub type OfLabel = fn(&'static str) -> &'static Declaration;

/// What can stand where a section goes: a variant of a [`Section`] enum, or a label as a
/// `&'static str`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a section",
    label = "expected a variant of a section enum, or a label in quotes",
    note = "put `#[profile_sections]` on an enum and name one of its variants here"
)]
pub trait AsSection {
    #[doc(hidden)]
    const IS_COMPILED_IN: bool = true;
    #[doc(hidden)]
    const IS_FUNCTION: bool = false;

    #[doc(hidden)]
    fn declared(&self, of_label: OfLabel) -> &'static Declaration;

    #[doc(hidden)]
    #[inline(always)]
    fn takes_samples(&self) -> bool {
        false
    }
}

#[diagnostic::do_not_recommend]
impl<S: Section> AsSection for S {
    const IS_COMPILED_IN: bool = S::ENABLED;

    #[inline(always)]
    fn declared(&self, _: OfLabel) -> &'static Declaration {
        self.declaration()
    }

    #[inline(always)]
    fn takes_samples(&self) -> bool {
        self.is_sampled()
    }
}

#[diagnostic::do_not_recommend]
impl AsSection for &'static str {
    #[inline(always)]
    fn declared(&self, of_label: OfLabel) -> &'static Declaration {
        of_label(self)
    }
}

/// Declares `Section` and `Counter`. They have the same members, but are two traits so that one
/// cannot be passed for the other.
macro_rules! declared_enum {
    ($(#[$attribute:meta])* $name:ident { $($extra:tt)* }) => {
        $(#[$attribute])*
        pub trait $name: Sized + 'static {
            /// The number of variants.
            const COUNT: usize = Self::LABELS.len();
            /// Every variant, in declaration order.
            const ALL: &'static [Self];
            /// Every label, in declaration order.
            const LABELS: &'static [&'static str];
            /// False when `enabled = ..` compiles the enum out.
            const ENABLED: bool;

            /// The position of this variant in declaration order.
            fn index(&self) -> usize;

            /// The variant at a position in declaration order.
            fn from_index(index: usize) -> Option<Self>;

            /// Every variant's declaration, in declaration order.
            fn declarations() -> &'static [Declaration];

            /// The name of this variant in reports.
            fn label(&self) -> &'static str {
                Self::LABELS[self.index()]
            }

            /// The variant with this label.
            fn from_label(label: &str) -> Option<Self> {
                Self::LABELS.iter().position(|known| *known == label).and_then(Self::from_index)
            }

            /// This variant's declaration.
            #[inline(always)]
            fn declaration(&self) -> &'static Declaration {
                &Self::declarations()[self.index()]
            }

            $($extra)*
        }
    };
}

declared_enum! {
    /// An enum of sections, implemented by `#[profile_sections]`.
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a section",
        label = "expected a variant of a section enum",
        note = "put `#[profile_sections]` on an enum and name one of its variants here"
    )]
    Section {
        /// Whether this variant is marked `#[section(sampled)]`.
        #[inline(always)]
        fn is_sampled(&self) -> bool {
            false
        }
    }
}

declared_enum! {
    /// An enum of events, implemented by `#[profile_counters]`.
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a counter",
        label = "expected a variant of a counter enum",
        note = "put `#[profile_counters]` on an enum and name one of its variants here"
    )]
    Counter {}
}
