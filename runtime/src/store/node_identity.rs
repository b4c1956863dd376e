//! The identity that a node holds. Its key can be replaced once a reset has left the node unused.

use std::sync::atomic::{Ordering, fence};

use super::identity::{Identity, Named, NodeKind};
use super::link::TextCell;
use super::word::Word;
use crate::input::key::RawKey;

/// Only the key's value ever changes, so an old reference to a node is still on a true path of sections.
#[repr(C)]
pub struct NodeIdentity {
    /// The key's three integers, each as its low and its high half.
    integers: [[Word; 2]; 3],
    text: TextCell,
    name: TextCell,
    /// The number of the reset that freed the node for its present key, or zero for its first key.
    replaced_at: Word,
    pub named: Named,
    pub shape: u8,
    pub kind: NodeKind,
}

const fn halves(integer: i128) -> [u64; 2] {
    [integer as u64, (integer >> 64) as u64]
}

impl NodeIdentity {
    pub const fn new(Identity { key, named, kind }: Identity) -> Self {
        const fn words(integer: i128) -> [Word; 2] {
            [Word::new(halves(integer)[0]), Word::new(halves(integer)[1])]
        }
        Self {
            integers: [words(key.integers[0]), words(key.integers[1]), words(key.integers[2])],
            text: TextCell::new(key.text),
            name: TextCell::new(key.name),
            replaced_at: Word::new(0),
            named,
            shape: key.shape,
            kind,
        }
    }

    #[inline(always)]
    fn integer(&self, at: usize) -> i128 {
        let [low, high] = &self.integers[at];
        i128::from(high.get()) << 64 | i128::from(low.get())
    }

    pub fn has_key(&self) -> bool {
        self.shape & !(RawKey::OVERFLOW | RawKey::NESTED) != 0
    }

    /// Whether it has a key, and not the one that stands for others.
    pub fn has_own_key(&self) -> bool {
        self.has_key() && self.shape & RawKey::OTHER == 0
    }

    /// Compares with a key that has the same tag. Texts are compared by address: equal texts at two
    /// addresses make two nodes, which become one path in a profile.
    #[inline(always)]
    pub fn holds(&self, key: &RawKey) -> bool {
        let same = |at: usize| match key.is_wide() {
            _ if key.integer_count() <= at => true,
            true => key.integers[at] == self.integer(at),
            false => key.integers[at] as u64 == self.integers[at][0].get(),
        };
        same(0)
            && same(1)
            && same(2)
            && (key.shape & RawKey::TEXT == 0 || self.text.is(key.text))
            && (key.shape & RawKey::NAMED == 0 || self.name.is(key.name))
    }

    /// Only the node's writer may call this, or a thread that knows the node to be in use. Any
    /// other could see a key that is being replaced, and must use `as_of`.
    #[inline(never)]
    pub fn get(&self) -> Identity {
        let integers = [self.integer(0), self.integer(1), self.integer(2)];
        let (text, name) = (self.text.get(), self.name.get());
        let key = RawKey { integers, text, name, ..RawKey::bare(self.shape) };
        Identity { key, named: self.named, kind: self.kind }
    }

    /// The identity as seen by a reference that was taken after this many resets. If the key has
    /// been replaced since, the old one counts among the "other keys".
    pub fn as_of(&self, resets: u64) -> Identity {
        let identity = self.get();
        fence(Ordering::Acquire);
        if self.replaced_at.get() > resets { identity.with_other_keys() } else { identity }
    }

    /// `key` has this identity's tag.
    pub fn replace_key(&self, key: &RawKey, resets: u64) {
        if self.holds(key) {
            return;
        }
        self.replaced_at.set(resets);
        fence(Ordering::Release);
        for (words, integer) in self.integers.iter().zip(key.integers) {
            words.iter().zip(halves(integer)).for_each(|(word, half)| word.set(half));
        }
        self.text.set(key.text);
        self.name.set(key.name);
    }
}
