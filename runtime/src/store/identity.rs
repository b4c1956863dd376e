//! What tells a node from its siblings.

use phasetime_report::Declaration;
use phasetime_report::model::Key;

use crate::input::key::RawKey;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NodeKind {
    /// Timed at every call. It comes first because its number, zero, need not be added to a tag.
    Exact,
    /// Like `Exact`, and entered on the clock read that ended the previous phase.
    Switched,
    Sampled,
    External,
    Device,
    Counter,
    /// A marker above the work inside steps. Reports do not show it.
    Step,
    /// A marker above work that was attached to its parent. Reports do not show it, and recursion stops at it.
    Attached,
    Root,
    /// The placeholder in empty slots, and under threads that are not recording.
    Nowhere,
}

impl NodeKind {
    /// Whether the node is a section that the recorder times on this thread.
    pub fn is_guarded(self) -> bool {
        matches!(self, Self::Exact | Self::Switched | Self::Sampled)
    }

    /// Whether the node only marks a step or an attachment, and is no part of a path.
    pub fn is_marker(self) -> bool {
        matches!(self, Self::Step | Self::Attached)
    }
}

/// A declaration with the id that the recorder knows it by.
#[derive(Clone, Copy)]
pub struct Named {
    pub declaration: &'static Declaration,
    pub id: u32,
}

impl Named {
    /// The id of the declaration with this number, counting from 1: the number times the golden
    /// ratio, which serves as its hash. The sign bit is clear, and the low bits are free for a `NodeKind`.
    pub const fn id_of(number: u32) -> u32 {
        (number.wrapping_mul(0x9e37_79b9 >> 5) << 4) & i32::MAX as u32
    }

    /// `Identity::tag` without a key.
    #[inline(always)]
    pub const fn tag(self, kind: NodeKind) -> u64 {
        self.id.wrapping_add(kind as u32) as u64
    }

    /// `Identity::hash` without a key.
    #[inline(always)]
    pub const fn hash(self, kind: NodeKind) -> u32 {
        (self.id << 1).wrapping_add((kind as u32).wrapping_mul(0x1f83_d9ab))
    }
}

/// The declaration of the nodes that are neither section nor counter. Its state says whether
/// anything is being recorded.
pub static STRUCTURE: Declaration = Declaration::new("", "", "", "", "", "");

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Identity {
    pub key: RawKey,
    pub named: Named,
    pub kind: NodeKind,
}

impl Identity {
    pub const fn structural(kind: NodeKind) -> Self {
        Self { key: RawKey::bare(0), named: Named { declaration: &STRUCTURE, id: 0 }, kind }
    }

    /// All of the identity but the key's value, in one word.
    #[inline(always)]
    pub const fn tag(&self) -> u64 {
        self.named.tag(self.kind)
            | (self.key.shape as u64) << 32
            | (self.key.is_wide() as u64) << 40
    }

    /// Multiples of an irrational number spread consecutive values evenly over the top bits, so an
    /// enum's variants, or a model's layers, rarely share a slot. An id is such a multiple already.
    /// The other factors are the fractional parts of the roots of small primes.
    #[inline(always)]
    pub fn hash(&self) -> u32 {
        let key = &self.key;
        let fold = |at: usize| key.integers[at] as u64 ^ (key.integers[at] >> 64) as u64 >> 1;
        let address = |flag: u8, text: &str| {
            if key.shape & flag == 0 { 0 } else { text.as_ptr().addr() as u64 }
        };
        let rest = fold(0)
            .wrapping_mul(0x6a09_e667_f3bc_c909)
            .wrapping_add(fold(1).wrapping_mul(0xbb67_ae85_84ca_a73b))
            .wrapping_add(fold(2).wrapping_mul(0xa54f_f53a_5f1d_36f1))
            .wrapping_add(address(RawKey::TEXT, key.text).wrapping_mul(0x510e_527f_ade6_82d1))
            .wrapping_add(address(RawKey::NAMED, key.name).wrapping_mul(0x9b05_688c_2b3e_6c1f));
        let shape = u32::from(key.shape).wrapping_mul(0xf83d_9abf);
        self.named.hash(self.kind).wrapping_add(shape).wrapping_add((rest >> 32) as u32)
    }

    /// The same section, with the key that stands for all those which found no room.
    #[inline(always)]
    pub fn with_other_keys(&self) -> Self {
        Self { key: RawKey::bare(RawKey::OTHER), ..*self }
    }
}

impl RawKey {
    /// Stands for the keys that found no room.
    pub(crate) const OTHER: u8 = 1 << 5;
    /// Marks a section's overflow row.
    pub(crate) const OVERFLOW: u8 = 1 << 6;
    /// Marks the overflow row for calls inside another call of the section.
    pub(crate) const NESTED: u8 = 1 << 7;

    #[inline(always)]
    pub(super) fn integer_count(&self) -> usize {
        usize::from(self.shape & 3)
    }

    /// Whether any of its integers does not fit a `u64`.
    #[inline(always)]
    pub(super) const fn is_wide(&self) -> bool {
        (self.integers[0] | self.integers[1] | self.integers[2]) >> 64 != 0
    }

    /// Whether it is one integer that fits a `u64`, as most keys are.
    #[inline(always)]
    pub(super) const fn is_one_word(&self) -> bool {
        self.shape & !Self::UNSIGNED == 1 && !self.is_wide()
    }

    pub(crate) fn is_equal(&self, other: &Self) -> bool {
        (self.shape, self.integers, self.text, self.name)
            == (other.shape, other.integers, other.text, other.name)
    }

    pub(crate) fn to_key(self) -> Option<Key> {
        let integers = &self.integers[..self.integer_count()];
        let unsigned = self.shape & Self::UNSIGNED != 0;
        let narrow = if unsigned { 0 } else { i64::MIN.into() }..=u64::MAX.into();
        let key = match integers {
            _ if self.shape & Self::OTHER != 0 => Key::Other,
            _ if self.shape & Self::TEXT != 0 => Key::Text(self.text.to_owned()),
            [] => return None,
            _ if !integers.iter().all(|integer| narrow.contains(integer)) => {
                let mut text = String::new();
                for bits in integers {
                    let separator = if text.is_empty() { "" } else { "x" };
                    text = match unsigned {
                        true => format!("{text}{separator}{}", *bits as u128),
                        false => format!("{text}{separator}{bits}"),
                    };
                }
                Key::Text(text)
            }
            [integer] => Key::Int(*integer),
            _ => Key::Shape(integers.to_vec()),
        };
        Some(match self.shape & Self::NAMED {
            0 => key,
            _ => Key::Named(self.name.to_owned(), Box::new(key)),
        })
    }
}
