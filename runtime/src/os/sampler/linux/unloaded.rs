//! Remembers the libraries that have been unloaded, since their samples are named later.
//!
//! Another library may take the same addresses. So the unused high bits of a sample's address say
//! how many libraries had been unloaded when it was taken. Only a library that was unloaded later,
//! or is still loaded, can have held it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::images::{Image, Source};

const MOST: usize = 1 << 12;
/// Linux gives a program no address above this many bits unless it asks for one.
const ADDRESS_BITS: u32 = 48;

pub struct Unloaded {
    pub image: Image,
    pub source: Option<Source>,
}

/// The libraries in the order in which they were unloaded. There is no lock, since a fork could
/// leave it held.
static GONE: [OnceLock<Box<Unloaded>>; MOST] = [const { OnceLock::new() }; MOST];
static COUNT: AtomicUsize = AtomicUsize::new(0);

#[cfg(all(target_env = "gnu", not(target_feature = "crt-static")))]
pub fn note(library: Unloaded) {
    if let Ok(at) = COUNT.fetch_update(SeqCst, SeqCst, |count| (count < MOST).then(|| count + 1)) {
        _ = GONE[at].set(Box::new(library));
    }
}

pub fn count() -> usize {
    COUNT.load(SeqCst)
}

pub fn get(position: usize) -> Option<&'static Unloaded> {
    GONE[position].get().map(|library| &**library)
}

/// Puts the present count into the high bits of an address. A signal handler may call it.
pub fn dated(address: usize) -> usize {
    address & !(usize::MAX << ADDRESS_BITS) | count() << ADDRESS_BITS
}

/// The plain address, and the position of the library that held it if that has gone since.
pub fn resolve(dated: usize) -> (u64, Option<usize>) {
    let address = (dated & !(usize::MAX << ADDRESS_BITS)) as u64;
    let held_it = |&at: &usize| get(at).is_some_and(|gone| gone.image.extent.contains(&address));
    (address, (dated >> ADDRESS_BITS..count()).find(held_it))
}
