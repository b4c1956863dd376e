//! What an annotated enum says about its variants.

use core::sync::atomic::AtomicU32;

/// One variant of a section or counter enum. Texts that were not given are empty.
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
    /// The gate that a section waits behind.
    pub gate: &'static str,
    /// A counter's unit.
    pub unit: &'static str,
    /// Owned by the recorder, so that one load tells it whether and as what to record.
    #[doc(hidden)]
    pub state: AtomicU32,
}

impl Declaration {
    /// The `state` of a variant that the recorder has not met yet.
    #[doc(hidden)]
    pub const UNSEEN: u32 = u32::MAX;

    #[doc(hidden)]
    pub const fn new(
        set: &'static str,
        label: &'static str,
        description: &'static str,
        category: &'static str,
        gate: &'static str,
        unit: &'static str,
    ) -> Self {
        let state = AtomicU32::new(Self::UNSEEN);
        Self { set, label, description, category, gate, unit, state }
    }
}

/// Sections and counters have the same members, but must not stand in for each other.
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
    /// An enum of phases, implemented by `#[profile_sections]`.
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
