//! How each type of the model is stored. One list of its fields gives both writing and reading.
//!
//! The lists are repeated here so that a change to the model cannot silently change the file.

#[cfg(feature = "read")]
use serde::{Deserialize, Deserializer};

use super::{Json, Shown, ToJson};
use crate::model::{
    Code, Comparable, Count, CounterInfo, Device, Extremes, Figures, FunctionSamples, Histogram,
    Key, Merged, Nesting, Obstacle, Path, Peak, Process, Quantity, Record, Run, SampledLine,
    SampledPath, SectionInfo, Source, Split, Step, StepCount, StepHistory, StepPhase, StepRole,
    StepSpan, Steps, Thread,
};

/// A type that is stored as an object, to which a writer may add figures of its own.
pub(super) trait Fields {
    fn write_fields(&self, json: &mut Json);
}

#[inline(never)]
fn unless_default<T: ToJson + Default + PartialEq>(json: &mut Json, name: &str, value: &T) {
    if *value != T::default() {
        value.write(json.key(name));
    }
}

/// Stores a struct or an enum as the given definition. Fields after `;` are left out while zero or
/// empty, and `..` says that the struct has further fields, which are not stored.
macro_rules! stored {
    ($model:ident {
        $($field:ident: $kind:ty),* $(; $($optional:ident: $optional_kind:ty),*)? $(, ..$rest:expr)?
    }) => {
        impl Fields for $model {
            fn write_fields(&self, json: &mut Json) {
                $(json.field(stringify!($field), &self.$field);)*
                $($(unless_default(json, stringify!($optional), &self.$optional);)*)?
            }
        }

        impl ToJson for $model {
            fn write(&self, json: &mut Json) {
                self.write_fields(json.object());
                json.end();
            }
        }

        #[cfg(feature = "read")]
        impl<'de> Deserialize<'de> for $model {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(Deserialize)]
                #[serde(expecting = "an object")]
                struct Stored {
                    $($field: $kind,)*
                    $($(#[serde(default)] $optional: $optional_kind,)*)?
                }
                let stored = Stored::deserialize(deserializer)?;
                Ok(Self { $($field: stored.$field,)* $($($optional: stored.$optional,)*)? $(..$rest)? })
            }
        }
    };
    ($model:ident = $($variant:ident $name:literal $(($inner:ident: $kind:ty))?)|*) => {
        impl ToJson for $model {
            fn write(&self, json: &mut Json) {
                match self {
                    $(Self::$variant $(($inner))? => stored!(@variant json $name $($inner)?),)*
                };
            }
        }

        #[cfg(feature = "read")]
        impl<'de> Deserialize<'de> for $model {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(Deserialize)]
                enum Stored {
                    $(#[serde(rename = $name)] $variant $(($kind))?),*
                }
                Ok(match Stored::deserialize(deserializer)? {
                    $(Stored::$variant $(($inner))? => Self::$variant $(($inner))?),*
                })
            }
        }
    };
    (@variant $json:ident $name:literal) => { $json.item(&$name) };
    (@variant $json:ident $name:literal $inner:ident) => { $json.object().field($name, $inner).end() };
}

stored!(Run {
    ; program: String, cpu: String, cores: u64, platform: String, clock: String, build: String,
    rank: Option<u64>, ranks: Option<u64>, process: Option<String>, began_us: Option<u64>,
    written_us: Option<u64>
});
stored!(Peak { ; flops_per_second: Option<f64>, bytes_per_second: Option<f64> });
stored!(Split = Unknown "unknown" | CpuOnly "cpu_only" | Whole "whole");
stored!(SectionInfo {
    set: String, label: String;
    description: Option<String>, category: Option<String>, gate: Option<String>
});
stored!(CounterInfo { set: String, label: String; description: Option<String>, unit: Option<String> });
stored!(Thread { name: String, count: u64 });
stored!(Path { parent: Option<usize>, section: usize; key: Option<Key>, overflow: bool });

stored!(Source = Guard "guard" | External "external" | Device "device" (id: usize));
stored!(Nesting = Outermost "outermost" | InSameSection "in_same_section" | InSameKey "in_same_key");
stored!(StepRole = Outside "outside" | Phase "phase" | Inside "inside");
stored!(Record {
    path: usize, thread: usize, figures: Figures; source: Source, nesting: Nesting, step: StepRole
});
stored!(Count { counter: usize, path: Option<usize>, thread: usize, value: u64; in_step: bool });
stored!(Device {
    name: String, method: String, intervals: u64, busy_ns: u64, idle_ns: u64;
    timer_cost_ns: u64, lost: u64, steps: u64, untimed_steps: u64, long_gaps_ns: u64,
    ..Device::default()
});

stored!(Steps {
    count: u64;
    total_ns: u64, covered_ns: u64, waiting_ns: u64, span_ns: u64, other_blocked_ns: u64,
    other_preempted_ns: u64, histogram: Histogram, history: StepHistory, slowest: Option<Step>,
    next_slowest: Vec<Step>
});
stored!(StepHistory { spans: Vec<StepSpan> });
stored!(StepSpan { count: u64, total_ns: u64, min_ns: u64, max_ns: u64; first: u64 });
stored!(Step {
    number: u64, duration_ns: u64, covered_ns: u64;
    is_warmup: bool, label: Option<String>, process: Option<usize>, start_ns: u64, waiting_ns: u64,
    other_blocked_ns: u64, other_preempted_ns: u64, phases: Vec<StepPhase>, counts: Vec<StepCount>
});
stored!(StepPhase {
    set: String, label: String, depth: usize, calls: u64, total_ns: u64;
    key: Option<Key>, external: bool, attached: bool, overflow: bool, waiting_ns: u64,
    self_ns: u64, self_blocked_ns: u64, self_preempted_ns: u64, self_off_cpu_ns: u64
});
stored!(StepCount { set: String, label: String, value: u64 });

stored!(FunctionSamples {
    period_ns: u64, lines: Vec<SampledLine>; unsampled_ns: u64, obstacles: Vec<Obstacle>
});
stored!(SampledLine { code: Code, paths: Vec<SampledPath> });
stored!(Code {
    function: String;
    file: Option<String>, line: Option<u64>, inlined_into: Option<String>, library: Option<String>
});
stored!(SampledPath { path: Option<usize>, cpu_ns: u64 });
stored!(Obstacle = Platform "platform" | SignalsOff "signals_off" | InLibrary "in_library"
    | OldKernel "old_kernel" | SignalTaken "signal_taken" | NoTimer "no_timer" | Stripped "stripped");

stored!(Merged { processes: Vec<Process>, extremes: Vec<Extremes>; comparable: Option<Comparable> });
stored!(Comparable { ; steps: Option<Extremes>, step_count: u64, sections: Vec<Extremes> });
stored!(Process {
    name: String, wall_ns: u64, steps: u64, step_total_ns: u64;
    program: String, rank: Option<u64>, suffix: Option<String>, began_us: Option<u64>,
    first_step: u64
});
stored!(Extremes {
    section: usize,
    processes: u64,
    sum_ns: u64,
    min_ns: u64,
    min_process: usize,
    max_ns: u64,
    max_process: usize
});

/// The quantities that are stored even when they are zero.
pub(super) const ALWAYS_STORED: [Quantity; 3] =
    [Quantity::Calls, Quantity::Total, Quantity::SelfTime];

// `decode` reads the three types below.

impl ToJson for Figures {
    fn write(&self, json: &mut Json) {
        json.object();
        for &quantity in Quantity::ALL {
            let value = self.get(quantity);
            if value > 0 || ALWAYS_STORED.contains(&quantity) {
                json.field(quantity.key(), &value);
            }
        }
        unless_default(json, "variance", &self.variance);
        unless_default(json, "doubt_ns", &self.doubt_ns);
        unless_default(json, "histogram", &self.histogram);
        json.end();
    }
}

impl ToJson for Histogram {
    fn write(&self, json: &mut Json) {
        json.object().field("min_ns", &self.min_ns()).field("max_ns", &self.max_ns());
        json.field("buckets", &self.buckets()).end();
    }
}

impl ToJson for Key {
    fn write(&self, json: &mut Json) {
        // JSON readers keep only 64 bits of an integer, so a wider one is written as text.
        let integer = |json: &mut Json, &value: &i128| {
            let fits = (i64::MIN.into()..=u64::MAX.into()).contains(&value);
            if fits { value.write(json) } else { Shown(&value).write(json) }
        };
        match self {
            Self::Int(value) => integer(json, value),
            Self::Shape(sides) => {
                json.array();
                sides.iter().for_each(|side| integer(json, side));
                json.end();
            }
            Self::Text(text) => text.write(json),
            Self::Named(name, key) => {
                _ = json.object().field("name", name).field("key", &**key).end()
            }
            Self::Other => _ = json.object().field("other", &true).end(),
        }
    }
}
