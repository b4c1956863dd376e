//! The values that can be a section's key.

#[cfg(feature = "on-demand")]
use phasetime_report::topics::{KEYS, KeyCode};

/// A key as the recorder compares it. Once a caller's key type is known, the parts that it does
/// not use fold away.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RawKey {
    pub(crate) integers: [i128; 3],
    pub(crate) text: &'static str,
    pub(crate) name: &'static str,
    /// How many integers there are, in the low two bits, and the flags below.
    pub(crate) shape: u8,
    /// The report's code for keys. Only a key that the program gives has it, so a program that
    /// gives none is linked without it. No fast path reads it.
    #[cfg(feature = "on-demand")]
    pub(crate) code: Option<&'static KeyCode>,
}

impl RawKey {
    pub(crate) const TEXT: u8 = 1 << 2;
    pub(crate) const NAMED: u8 = 1 << 3;
    /// The integers are the bits of `u128` values.
    pub(crate) const UNSIGNED: u8 = 1 << 4;

    #[inline(always)]
    pub(crate) const fn bare(shape: u8) -> Self {
        Self {
            integers: [0; 3],
            text: "",
            name: "",
            shape,
            #[cfg(feature = "on-demand")]
            code: None,
        }
    }

    /// The start of a key that the program gives.
    #[inline(always)]
    fn given(shape: u8) -> Self {
        Self {
            #[cfg(feature = "on-demand")]
            code: Some(&KEYS),
            ..Self::bare(shape)
        }
    }
}

/// What `key = ..` accepts: an integer of any type, a `&'static str`, an array of two or three
/// integers, or a pair of a name and one of those.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a section's key",
    label = "expected an integer, a `&'static str`, `[m, n]`, `[m, n, k]` or `(\"name\", one of those)`",
    note = "`phasetime::intern(&text)` makes a `&'static str` from run-time text"
)]
pub trait IntoKey: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    fn raw(self) -> RawKey;
}

/// The keys that can follow a name in a pair.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot follow a name in a key",
    label = "expected an integer, a `&'static str`, `[m, n]` or `[m, n, k]` after the name"
)]
pub trait UnnamedKey: IntoKey {}

#[diagnostic::do_not_recommend]
impl IntoKey for () {
    #[inline(always)]
    fn raw(self) -> RawKey {
        RawKey::bare(0)
    }
}

#[diagnostic::do_not_recommend]
impl IntoKey for &'static str {
    #[inline(always)]
    fn raw(self) -> RawKey {
        RawKey { text: self, ..RawKey::given(RawKey::TEXT) }
    }
}

#[diagnostic::do_not_recommend]
impl UnnamedKey for &'static str {}

#[diagnostic::do_not_recommend]
impl<K: UnnamedKey> IntoKey for (&'static str, K) {
    #[inline(always)]
    fn raw(self) -> RawKey {
        let key = self.1.raw();
        RawKey { name: self.0, shape: key.shape | RawKey::NAMED, ..key }
    }
}

macro_rules! integer_keys {
    ($flags:expr; $($integer:ty)*) => {$(
        integer_keys!(@ $integer, 1 | $flags, |key| [key, 0, 0]);
        integer_keys!(@ [$integer; 2], 2 | $flags, |key| [key[0], key[1], 0]);
        integer_keys!(@ [$integer; 3], 3 | $flags, |key| key);
    )*};
    (@ $type:ty, $shape:expr, |$key:ident| $three:expr) => {
        #[diagnostic::do_not_recommend]
        impl IntoKey for $type {
            #[inline(always)]
            fn raw(self) -> RawKey {
                let $key = self;
                let [a, b, c] = $three;
                RawKey { integers: [a as i128, b as i128, c as i128], ..RawKey::given($shape) }
            }
        }

        #[diagnostic::do_not_recommend]
        impl UnnamedKey for $type {}
    };
}
integer_keys!(0; u8 u16 u32 u64 usize i8 i16 i32 i64 i128 isize);
integer_keys!(RawKey::UNSIGNED; u128);
