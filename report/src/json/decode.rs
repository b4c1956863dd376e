//! Reading the stored types that are no plain list of fields: figures, histograms and keys.

use std::fmt;

use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Number, Value};

use super::schema::ALWAYS_STORED;
use crate::model::{Figures, Histogram, Key, Quantity};

impl<'de> Deserialize<'de> for Figures {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(FiguresVisitor)
    }
}

struct FiguresVisitor;

impl<'de> Visitor<'de> for FiguresVisitor {
    type Value = Figures;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Figures, A::Error> {
        let (mut figures, mut is_given) = (Figures::default(), [false; Quantity::ALL.len()]);
        while let Some(field) = fields.next_key()? {
            match field {
                FigureField::Quantity(quantity) => {
                    if std::mem::replace(&mut is_given[quantity as usize], true) {
                        return Err(Error::duplicate_field(quantity.key()));
                    }
                    let value = match quantity.is_wide() {
                        true => wide(&fields.next_value()?)?,
                        false => fields.next_value::<u64>()?.into(),
                    };
                    figures.set(quantity, value);
                }
                FigureField::Variance => figures.variance = fields.next_value()?,
                FigureField::Doubt => figures.doubt_ns = fields.next_value()?,
                FigureField::Histogram => figures.histogram = fields.next_value()?,
                FigureField::Unknown => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        match ALWAYS_STORED.iter().find(|&&quantity| !is_given[quantity as usize]) {
            Some(missing) => Err(Error::missing_field(missing.key())),
            None => Ok(figures),
        }
    }
}

enum FigureField {
    Quantity(Quantity),
    Variance,
    Doubt,
    Histogram,
    Unknown,
}

impl<'de> Deserialize<'de> for FigureField {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_identifier(NameVisitor)
    }
}

struct NameVisitor;

impl Visitor<'_> for NameVisitor {
    type Value = FigureField;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of a field")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<FigureField, E> {
        Ok(match Quantity::ALL.iter().find(|quantity| quantity.key() == name) {
            Some(&quantity) => FigureField::Quantity(quantity),
            None if name == "variance" => FigureField::Variance,
            None if name == "doubt_ns" => FigureField::Doubt,
            None if name == "histogram" => FigureField::Histogram,
            None => FigureField::Unknown,
        })
    }
}

/// An integer past `u64` is read as a float, which is also how tools that reformat JSON rewrite it.
fn wide<E: Error>(number: &Number) -> Result<u128, E> {
    let rounded =
        number.as_f64().filter(|&value| value >= u64::MAX as f64).map(|value| value as u128);
    let amount = number.as_u64().map(u128::from).or(rounded);
    amount.ok_or_else(|| E::custom(format_args!("{number} is not a whole amount of work")))
}

impl<'de> Deserialize<'de> for Histogram {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(expecting = "a histogram")]
        struct Stored {
            min_ns: u64,
            max_ns: u64,
            buckets: Vec<(u64, u64)>,
        }
        let Stored { min_ns, max_ns, buckets } = Stored::deserialize(deserializer)?;
        if min_ns > max_ns {
            return Err(Error::custom("a histogram's min_ns is above its max_ns"));
        }
        Ok(Self::from_parts(buckets, min_ns, max_ns))
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        key(&Value::deserialize(deserializer)?).ok_or_else(|| {
            Error::custom("a key must be an integer, a list of them, a text or a named key")
        })
    }
}

fn key(value: &Value) -> Option<Key> {
    let integer = |value: &Value| value.as_number()?.as_i128();
    Some(match value {
        Value::String(text) => Key::Text(text.clone()),
        Value::Array(sides) => Key::Shape(sides.iter().map(integer).collect::<Option<_>>()?),
        Value::Object(_) if value["other"] == true => Key::Other,
        Value::Object(_) => {
            Key::Named(value["name"].as_str()?.to_owned(), key(&value["key"])?.into())
        }
        _ => Key::Int(integer(value)?),
    })
}
