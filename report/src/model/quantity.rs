//! The one list of quantities: everything that is added up for a path.
//!
//! The recorder's sums, [`Figures`], [`Timing`](crate::Timing), merging, JSON, CSV, Prometheus and
//! the statistics that tables and budgets name are all made from it.

use super::Histogram;
use crate::units::Unit;

/// Hands the list to the macro `$declare`.
///
/// A line gives the variant of [`Quantity`], the name in files and in [`Figures`], the field of
/// `Timing`, the [`Unit`], and the title in tables. `outermost` marks a time that holds the time
/// of the calls inside it, and so must not be added twice when a section recurses.
macro_rules! each_quantity {
    ($declare:ident) => {
        $declare! {
            // The recorder keeps a sum of each of these on every path.
            recorded {
                /// Calls that ended, recursive and cancelled ones included.
                Calls calls calls Count "calls";
                /// Time inside calls, summed over threads. For futures, time inside polls.
                Total total_ns total Time "total" outermost;
                /// Time inside calls, less their children on the same thread.
                SelfTime self_ns self_time Time "self";
                /// The part of self time that the thread slept in the kernel.
                Blocked self_blocked_ns self_blocked Time "blocked";
                /// The part of self time that the thread was ready, and had no core.
                Preempted self_preempted_ns self_preempted Time "preempted";
                /// The part of self time off the CPU, where the platform does not say why.
                OffCpu self_off_cpu_ns self_off_cpu Time "off CPU";
                /// Time that futures spent between polls.
                Waiting waiting_ns waiting Time "waiting" outermost;
                /// Futures dropped before they completed.
                Cancelled cancelled cancelled Count "cancelled";
                /// Allocations made directly in the calls, not in their children.
                Allocations allocations allocations Count "allocations";
                /// The bytes that those allocations asked for.
                AllocatedBytes allocated_bytes allocated_bytes Bytes "allocated";
            }
            // These are recorded too, from what the program declares. Two have 128 bits, since a
            // GPU passes `u64::MAX` operations within hours.
            work {
                /// Floating-point operations.
                Flops flops u128 Count "flops";
                /// Bytes moved.
                Bytes bytes u128 Bytes "bytes";
                /// Items processed.
                Items items u64 Count "items";
            }
            // These are worked out when a profile is read from the recorder.
            derived {
                /// Calls that had not ended.
                OpenCalls open_calls open_calls Count "open calls";
                /// Their time so far, which is not in the total.
                Open open_ns open_time Time "open" outermost;
                /// Futures that were between polls, and had not ended.
                PendingCalls pending_calls pending_calls Count "pending calls";
                /// Their waiting so far in the window, which is not in the waiting time.
                Pending pending_ns pending Time "pending" outermost;
                /// Time that a device stood idle just before these intervals.
                Idle idle_ns idle Time "idle";
                /// Calls of a sampled section that were counted but not timed.
                EstimatedCalls estimated_calls estimated_calls Count "untimed calls";
                /// The estimated cost of recording the calls.
                Overhead overhead_ns overhead Time "overhead";
            }
        }
    };
}

macro_rules! declare_figures {
    (
        recorded { $(#[doc = $help:literal] $name:ident $key:ident $field:ident $unit:ident $title:literal $($outermost:ident)?;)* }
        work { $(#[doc = $w_help:literal] $w_name:ident $w_key:ident $w_type:ident $w_unit:ident $w_title:literal;)* }
        derived { $(#[doc = $d_help:literal] $d_name:ident $d_key:ident $d_field:ident $d_unit:ident $d_title:literal $($d_outermost:ident)?;)* }
    ) => {
        declare_figures! {
            [$($name)* $($w_name)*]
            $($help $name $key u64 $unit $title [$($outermost)?])*
            $($w_help $w_name $w_key $w_type $w_unit $w_title [])*
            $($d_help $d_name $d_key u64 $d_unit $d_title [$($d_outermost)?])*
        }
    };
    (
        [$($recorded:ident)*]
        $($help:literal $name:ident $key:ident $type:ident $unit:ident $title:literal [$($outermost:ident)?])*
    ) => {
        /// Something that adds up over calls.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Quantity {
            $(#[doc = $help] $name,)*
        }

        impl Quantity {
            /// Every quantity. Each is at the position that `as usize` gives.
            pub const ALL: &[Self] = &[$(Self::$name),*];
            /// The quantities that the recorder keeps sums of. They come first in `ALL`.
            pub const RECORDED: &[Self] = &[$(Self::$recorded),*];

            const DECLARED: &[Declared] = &[$(Declared {
                unit: Unit::$unit,
                is_wide: size_of::<$type>() > size_of::<u64>(),
                is_outermost_only: !stringify!($($outermost)?).is_empty(),
            }),*];
        }

        /// These are no part of `DECLARED`, since each module that indexes a constant gets a copy.
        static WORDS: [Words; Quantity::ALL.len()] =
            [$(Words { key: stringify!($key), title: $title, help: $help.trim_ascii() }),*];

        /// Measurements that add up.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Figures {
            $(#[doc = $help] pub $key: $type,)*
            /// The variance of a sampled section's estimated total, in square nanoseconds.
            pub variance: f64,
            /// Time that could belong either to a sampled section or to its caller. The estimate
            /// can err the same way on every path, so this is added to the margin in full.
            pub doubt_ns: u64,
            /// The elapsed time of each call. Calls that were recorded as a sum are not in it, and
            /// each sample counts for the calls that it stands for.
            pub histogram: Histogram,
        }

        impl Figures {
            /// The value of a quantity. A time is in nanoseconds.
            #[inline]
            pub fn get(&self, quantity: Quantity) -> u128 {
                match quantity {
                    $(Quantity::$name => self.$key.into(),)*
                }
            }

            /// Sets a quantity, to the most that it can hold if `value` is more.
            #[inline]
            pub fn set(&mut self, quantity: Quantity, value: u128) {
                match quantity {
                    $(Quantity::$name => self.$key = value.try_into().unwrap_or($type::MAX),)*
                }
            }

            /// Adds the quantities of `other`. If its calls ran inside calls that this sum holds
            /// already, it `is_nested`, and the times that those cover are left out.
            #[inline(never)]
            pub(crate) fn add_quantities(&mut self, other: &Self, is_nested: bool) {
                $(if !(is_nested && Quantity::$name.declared().is_outermost_only) {
                    self.$key = self.$key.saturating_add(other.$key);
                })*
                self.variance += other.variance;
                self.doubt_ns = self.doubt_ns.saturating_add(other.doubt_ns);
            }
        }
    };
}
each_quantity!(declare_figures);

/// The words in a line of the list.
struct Words {
    key: &'static str,
    title: &'static str,
    help: &'static str,
}

/// The rest of that line.
struct Declared {
    unit: Unit,
    is_wide: bool,
    is_outermost_only: bool,
}

impl Quantity {
    const fn declared(self) -> &'static Declared {
        &Self::DECLARED[self as usize]
    }

    /// Its name in files, such as `waiting_ns`.
    pub const fn key(self) -> &'static str {
        WORDS[self as usize].key
    }

    /// Its name in tables, such as `waiting`.
    pub const fn title(self) -> &'static str {
        WORDS[self as usize].title
    }

    /// What it means, in a sentence.
    pub const fn help(self) -> &'static str {
        WORDS[self as usize].help
    }

    /// What it counts. The recorder keeps a [`Unit::Time`] in ticks.
    pub const fn unit(self) -> Unit {
        self.declared().unit
    }

    /// Whether its sum needs 128 bits.
    pub const fn is_wide(self) -> bool {
        self.declared().is_wide
    }
}

impl Figures {
    /// A 95% margin is this many standard deviations.
    #[doc(hidden)]
    pub const DEVIATIONS_IN_A_MARGIN: f64 = 1.96;

    /// Adds to a quantity. Sums saturate.
    #[cfg_attr(feature = "render", inline(never))]
    #[cfg_attr(not(feature = "render"), inline)]
    pub fn add(&mut self, quantity: Quantity, amount: u128) {
        self.set(quantity, self.get(quantity).saturating_add(amount));
    }

    /// Adds `other`. Sums saturate.
    #[cfg_attr(feature = "render", inline(never))]
    #[cfg_attr(not(feature = "render"), inline)]
    pub fn merge(&mut self, other: &Self) {
        self.add_quantities(other, false);
        self.histogram.merge(&other.histogram);
    }
}
