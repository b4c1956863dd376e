//! Samples of the program counter, on their way from a signal handler to the reader.
//!
//! Handlers fill one buffer while the reader empties the other. A full buffer keeps a random choice of
//! all that it was offered, so memory is fixed and the end of a long run counts as much as its start.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};

use super::link::Link;
use super::node::PathNode;
use super::sampler::mix;
use super::stack;

/// With this many, the 95% margin of a share is at most 0.4 points.
const CAPACITY: u64 = 1 << 16;
const SECOND_BUFFER: u64 = 1 << 63;
/// Stands in a slot's `cpu_ns` while someone reads or writes the slot.
const IN_USE: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub struct Sample {
    pub address: usize,
    /// The node on top of the thread's stack, if it had one.
    pub node: Option<&'static PathNode>,
    pub cpu_ns: u64,
}

struct Slot {
    /// Zero in an empty slot.
    cpu_ns: AtomicU64,
    address: AtomicUsize,
    node: Link<PathNode>,
}

/// It is all zeros, so it takes no room in the executable, and no memory until it is used.
static SLOTS: [Slot; 2 * CAPACITY as usize] = [const {
    Slot { cpu_ns: AtomicU64::new(0), address: AtomicUsize::new(0), node: Link::none() }
}; 2 * CAPACITY as usize];
/// The top bit says which buffer is being filled, and the rest how many samples it has been
/// offered.
static OFFERED: AtomicU64 = AtomicU64::new(0);

impl Slot {
    /// Puts a sample in, and returns the one that was there. It does nothing rather than wait.
    fn replace(&self, new: Sample) -> Option<Sample> {
        let cpu_ns = Some(self.cpu_ns.swap(IN_USE, SeqCst)).filter(|&ns| ns != IN_USE)?;
        let old = Sample { address: self.address.load(SeqCst), node: self.node.get(), cpu_ns };
        self.address.store(new.address, SeqCst);
        self.node.set(new.node);
        self.cpu_ns.store(new.cpu_ns, SeqCst);
        (cpu_ns != 0).then_some(old)
    }
}

/// The buffer and the count in a value of `OFFERED`.
fn unpack(offered: u64) -> (&'static [Slot], u64) {
    let (first, second) = SLOTS.split_at(CAPACITY as usize);
    (if offered & SECOND_BUFFER == 0 { first } else { second }, offered & !SECOND_BUFFER)
}

/// Keeps a sample of the calling thread, with its open section. A signal handler may call it.
pub fn record(address: usize, cpu_ns: u64) {
    let node = stack::top().node.get();
    // The profiler's own work, such as reading a profile, is no part of the program.
    if stack::is_busy() || node.is_scratch() {
        return;
    }
    let (buffer, earlier) = unpack(OFFERED.fetch_add(1, SeqCst));
    let position = if earlier < CAPACITY { earlier } else { mix(earlier) % (earlier + 1) };
    if let Some(slot) = buffer.get(position as usize) {
        slot.replace(Sample { address, node: node.place.parent.map(|_| node), cpu_ns });
    }
}

/// Hands over the samples since the last call, and returns how many were taken.
/// Calls must not overlap.
pub fn drain(take: &mut dyn FnMut(Sample)) -> u64 {
    let other_buffer = !OFFERED.load(SeqCst) & SECOND_BUFFER;
    let (buffer, offered) = unpack(OFFERED.swap(other_buffer, SeqCst));
    let kept = offered.min(CAPACITY);
    for slot in &buffer[..kept as usize] {
        if let Some(sample) = slot.replace(Sample { address: 0, node: None, cpu_ns: 0 }) {
            let cpu_ns = u128::from(sample.cpu_ns) * u128::from(offered) / u128::from(kept);
            take(Sample { cpu_ns: cpu_ns as u64, ..sample });
        }
    }
    offered
}

/// Drops the samples of a fork's parent.
pub fn restart_in_child() {
    OFFERED.store(0, SeqCst);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_buffer_keeps_each_part_of_a_run_in_proportion() {
        let parts = [1, 3, 6];
        for (address, part) in parts.into_iter().enumerate() {
            (0..part * CAPACITY).for_each(|_| record(address, 1000));
        }
        let mut times = [0; 3];
        drain(&mut |sample| times[sample.address] += sample.cpu_ns);
        assert_eq!(times.iter().sum::<u64>(), 10 * CAPACITY * 1000);
        for (time, part) in times.into_iter().zip(parts) {
            assert!(time.abs_diff(part * CAPACITY * 1000) < CAPACITY * 50, "{times:?}");
        }
        drain(&mut |_| panic!("a sample came twice"));
    }
}
