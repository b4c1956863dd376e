//! Keys, which tell the uses of one section apart.

use std::fmt;

/// A layer number, a kernel name, a matrix shape, or a name paired with one of those.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Key {
    /// An integer that fits `i64` or `u64`. Wider ones are kept as text.
    Int(i128),
    /// Two or three such integers.
    Shape(Vec<i128>),
    /// A name.
    Text(String),
    /// A name and one of the kinds above.
    Named(String, Box<Key>),
    /// All the keys that were folded together at the limit on memory.
    Other,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Shape(sides) => {
                for (at, side) in sides.iter().enumerate() {
                    write!(f, "{}{side}", if at == 0 { "" } else { "x" })?;
                }
                Ok(())
            }
            Self::Text(text) => f.write_str(text),
            Self::Named(name, key) => write!(f, "{name} {key}"),
            Self::Other => f.write_str("other keys"),
        }
    }
}

macro_rules! from_integers {
    ($($integer:ty)*) => {$(
        impl From<$integer> for Key {
            #[inline]
            fn from(value: $integer) -> Self {
                Self::Int(value as i128)
            }
        }

        impl<const N: usize> From<[$integer; N]> for Key {
            #[inline]
            fn from(sides: [$integer; N]) -> Self {
                Self::Shape(sides.map(|side| side as i128).to_vec())
            }
        }
    )*};
}
from_integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

impl From<&str> for Key {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl<K: Into<Key>> From<(&str, K)> for Key {
    fn from((name, key): (&str, K)) -> Self {
        Self::Named(name.to_owned(), Box::new(key.into()))
    }
}
