//! How version 1 stores each type of the model.
//!
//! The field lists are repeated here so that a change to the model cannot silently change the file.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Number, Value, json};

use crate::model::{
    Count, CounterInfo, Device, Extremes, Figures, Histogram, Key, Merged, Nesting, Path, Peak,
    Process, Record, Run, SectionInfo, Source, Step, StepCount, StepHistory, StepPhase, StepRole,
    StepSpan, Steps, Thread,
};

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// An integer past `u64` is read as a float, which is also how tools that reformat JSON rewrite it.
fn wide<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u128, D::Error> {
    let number = Number::deserialize(deserializer)?;
    let rounded =
        number.as_f64().filter(|&value| value >= u64::MAX as f64).map(|value| value as u128);
    let amount = number.as_u64().map(u128::from).or(rounded);
    amount.ok_or_else(|| D::Error::custom(format_args!("{number} is not a whole amount of work")))
}

/// Stores a type as the given definition. Fields after `;` are left out while zero or empty.
macro_rules! stored {
    ($name:literal $model:ident {
        $($(#[$attribute:meta])* $field:ident: $kind:ty),*
        $(; $($(#[$optional_attribute:meta])* $optional:ident: $optional_kind:ty),*)?
    }) => {
        stored!($model as #[serde(remote = $name, expecting = "an object")] struct Stored {
            $($(#[$attribute])* $field: $kind,)*
            $($(#[serde(default, skip_serializing_if = "is_default")] $(#[$optional_attribute])* $optional: $optional_kind,)*)?
        });
    };
    ($name:literal $model:ident = $($variant:ident $(($inner:ty))?)|*) => {
        stored!($model as #[serde(remote = $name, rename_all = "snake_case")] enum Stored {
            $($variant $(($inner))?),*
        });
    };
    ($model:ident as $definition:item) => {
        const _: () = {
            #[derive(Serialize, Deserialize)]
            $definition

            impl Serialize for $model {
                fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    Stored::serialize(self, serializer)
                }
            }

            impl<'de> Deserialize<'de> for $model {
                fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    Stored::deserialize(deserializer)
                }
            }
        };
    };
}

stored!("Run" Run {
    ; program: String, cpu: String, cores: u64, platform: String, clock: String, build: String,
    rank: Option<u64>
});
stored!("Peak" Peak { ; flops_per_second: Option<f64>, bytes_per_second: Option<f64> });
stored!("SectionInfo" SectionInfo {
    set: String, label: String;
    description: Option<String>, category: Option<String>, gate: Option<String>
});
stored!("CounterInfo" CounterInfo {
    set: String, label: String; description: Option<String>, unit: Option<String>
});
stored!("Thread" Thread { name: String, count: u64 });
stored!("Path" Path { parent: Option<usize>, section: usize; key: Option<Key>, overflow: bool });

stored!("Source" Source = Guard | External | Device(usize));
stored!("Nesting" Nesting = Outermost | InSameSection | InSameKey);
stored!("StepRole" StepRole = Outside | Phase | Inside);
stored!("Record" Record {
    path: usize, thread: usize, figures: Figures; source: Source, nesting: Nesting, step: StepRole
});
stored!("Figures" Figures {
    calls: u64, total_ns: u64, self_ns: u64;
    waiting_ns: u64, cancelled: u64, open_calls: u64, open_ns: u64,
    #[serde(deserialize_with = "wide")] flops: u128,
    #[serde(deserialize_with = "wide")] bytes: u128,
    items: u64, allocations: u64, allocated_bytes: u64, idle_ns: u64, estimated_calls: u64,
    variance: f64, overhead_ns: u64, histogram: Histogram
});
stored!("Count" Count {
    counter: usize, path: Option<usize>, thread: usize, value: u64; in_step: bool
});
stored!("Device" Device {
    name: String, method: String, intervals: u64, busy_ns: u64, idle_ns: u64,
    #[serde(skip)] frontier_ns: Option<u64>;
    timer_cost_ns: u64, lost: u64, steps: u64, untimed_steps: u64
});

stored!("Steps" Steps {
    count: u64;
    total_ns: u64, covered_ns: u64, histogram: Histogram, history: StepHistory,
    slowest: Option<Step>
});
stored!("StepHistory" StepHistory { spans: Vec<StepSpan> });
stored!("StepSpan" StepSpan { count: u64, total_ns: u64, min_ns: u64, max_ns: u64 });
stored!("Step" Step {
    number: u64, duration_ns: u64, covered_ns: u64;
    is_warmup: bool, phases: Vec<StepPhase>, counts: Vec<StepCount>
});
stored!("StepPhase" StepPhase {
    set: String, label: String, depth: usize, calls: u64, total_ns: u64;
    key: Option<Key>, external: bool, waiting_ns: u64
});
stored!("StepCount" StepCount { set: String, label: String, value: u64 });

stored!("Merged" Merged { processes: Vec<Process>, extremes: Vec<Extremes> });
stored!("Process" Process { name: String, wall_ns: u64, steps: u64, step_total_ns: u64 });
stored!("Extremes" Extremes {
    section: usize, processes: u64, sum_ns: u64, min_ns: u64, min_process: usize, max_ns: u64,
    max_process: usize
});

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a histogram")]
struct StoredHistogram<Buckets> {
    min_ns: u64,
    max_ns: u64,
    buckets: Buckets,
}

impl Serialize for Histogram {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredHistogram { min_ns: self.min_ns(), max_ns: self.max_ns(), buckets: self.buckets() }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Histogram {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredHistogram { min_ns, max_ns, buckets } =
            StoredHistogram::<Vec<(u64, u64)>>::deserialize(deserializer)?;
        if min_ns > max_ns {
            return Err(D::Error::custom("a histogram's min_ns is above its max_ns"));
        }
        Ok(Self::from_parts(buckets, min_ns, max_ns))
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        key_to_value(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        key_from_value(&Value::deserialize(deserializer)?).ok_or_else(|| {
            D::Error::custom("a key must be an integer, a list of them, a text or a named key")
        })
    }
}

fn key_to_value(key: &Key) -> Value {
    let integer = |&value: &i128| {
        Number::from_i128(value).map_or_else(|| value.to_string().into(), Value::from)
    };
    match key {
        Key::Int(value) => integer(value),
        Key::Shape(sides) => sides.iter().map(integer).collect(),
        Key::Text(text) => json!(text),
        Key::Named(name, key) => json!({ "name": name, "key": key }),
        Key::Other => json!({ "other": true }),
    }
}

fn key_from_value(value: &Value) -> Option<Key> {
    let integer = |value: &Value| value.as_number()?.as_i128();
    Some(match value {
        Value::String(text) => Key::Text(text.clone()),
        Value::Array(sides) => Key::Shape(sides.iter().map(integer).collect::<Option<_>>()?),
        Value::Object(_) if value["other"] == true => Key::Other,
        Value::Object(_) => {
            Key::Named(value["name"].as_str()?.to_owned(), key_from_value(&value["key"])?.into())
        }
        _ => Key::Int(integer(value)?),
    })
}
