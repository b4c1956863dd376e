//! Adds up the samples of the program counter, and names their code when a profile is read.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

use phasetime_report::model::{FunctionSamples, Obstacle, SampleSums, SampledPath};
use phasetime_report::order::{OrderedMap, sort_by_key};

use super::ledger::Ledger;
use crate::clock;
use crate::os::sampler::{self, Symbols};
use crate::store::function_samples::{self, Sample};
use crate::store::node::{PathNode, Serial};
use crate::store::sampler::mix;

/// The most pairs of an address and a node that a ledger keeps.
const MAX_PLACES: usize = 1 << 16;

/// Whether this process has ever wanted samples.
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
/// The sampler's `unsampled_ns` at the latest harvest.
static HARVESTED_NS: AtomicI64 = AtomicI64::new(0);

/// The samples of one span of time.
#[derive(Clone, Default)]
pub struct Samples {
    places: OrderedMap<(usize, Option<Serial>), Sample>,
    taken: u64,
    unsampled_ns: i64,
    /// False in a ledger that samples do not go to, such as that of one thread.
    is_kept: bool,
}

/// Starts or stops function samples, so that they are taken while anything is recorded. `signals`
/// is `PHASETIME_SIGNALS`, if it is given.
pub fn follow(is_recording: bool, signals: Option<bool>) {
    // An injected clock's times have nothing to do with the processor's.
    if is_recording && clock::ticker().is_real() {
        HAS_BEGUN.store(true, SeqCst);
        sampler::start(function_samples::record, signals);
    } else {
        sampler::stop();
    }
}

/// Moves the samples since the last harvest to some ledgers. Call it before the threads are read, so
/// that each sample's section is known by then.
pub fn harvest(ledgers: &mut [Ledger]) {
    let is_kept = clock::ticker().is_real() && HAS_BEGUN.load(SeqCst);
    let so_far_ns = sampler::unsampled_ns();
    let unsampled_ns = so_far_ns - HARVESTED_NS.swap(so_far_ns, SeqCst);
    let taken = function_samples::drain(&mut |sample| {
        ledgers.iter_mut().for_each(|ledger| ledger.samples.add(sample));
    });
    for Ledger { samples, .. } in ledgers {
        samples.taken += taken;
        samples.unsampled_ns += unsampled_ns;
        samples.is_kept = is_kept;
    }
}

/// A forked child drops its parent's samples and takes its own. This neither allocates nor locks.
pub fn restart_in_child() {
    HARVESTED_NS.store(0, SeqCst);
    function_samples::restart_in_child();
    sampler::restart_in_child();
}

impl Samples {
    fn add(&mut self, sample: Sample) {
        if self.places.items().len() >= MAX_PLACES {
            self.thin();
        }
        let place = (sample.address, sample.node.map(|node| node.place.serial));
        self.places.join(place, sample, |kept, new| kept.cpu_ns += new.cpu_ns);
    }

    /// Makes room by pairing off the lighter half of the places. One of each pair gets the time of
    /// both, and is chosen with odds in proportion to its own time. So on average every function
    /// and section keeps the time that it had.
    fn thin(&mut self) {
        let mut places = std::mem::take(&mut self.places).into_values();
        sort_by_key(&mut places, |sample| sample.cpu_ns);
        let (light, heavy) = places.split_at(places.len() / 4 * 2);
        let mut seed = heavy.iter().map(|sample| sample.cpu_ns).sum();
        for pair in light.chunks_exact(2) {
            let cpu_ns = pair[0].cpu_ns + pair[1].cpu_ns;
            seed = mix(seed);
            self.add(Sample { cpu_ns, ..pair[usize::from(seed % cpu_ns >= pair[0].cpu_ns)] });
        }
        heavy.iter().for_each(|&sample| self.add(sample));
    }

    /// Names the sampled code, which reads files and may take a second. `path_of` finds a node's
    /// path in the profile.
    pub fn named(
        &self,
        path_of: &mut dyn FnMut(&'static PathNode) -> Option<usize>,
    ) -> Option<FunctionSamples> {
        // Only the reader takes this lock, and a fork waits for the reader, so a child always finds
        // it free.
        static SYMBOLS: Mutex<Option<Symbols>> = Mutex::new(None);

        if !self.is_kept {
            return None;
        }
        let mut symbols = SYMBOLS.lock().unwrap_or_else(PoisonError::into_inner);
        let symbols = symbols.get_or_insert_default();
        let (mut addresses, mut sampled_ns) = (OrderedMap::<_, Vec<_>>::default(), 0u64);
        for &(_, Sample { address, node, cpu_ns }) in self.places.items() {
            let path = node.and_then(&mut *path_of);
            addresses.at(address).push(SampledPath { path, cpu_ns });
            sampled_ns += cpu_ns;
        }
        if !addresses.items().is_empty() {
            symbols.look_for_libraries();
        }
        let mut sums = SampleSums::default();
        for (address, paths) in addresses.into_items() {
            sums.add(symbols.describe(address), paths);
        }
        let mut obstacles = sampler::obstacles();
        obstacles.extend(symbols.is_stripped().then_some(Obstacle::Stripped));
        let period_ns = sampled_ns.checked_div(self.taken).unwrap_or_else(sampler::period_ns);
        sums.add_facts(period_ns, self.unsampled_ns.max(0) as u64, &obstacles);
        Some(sums.finish())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_cap_on_places_early_and_late_code_keep_their_shares() {
        let (mut samples, early) = (Samples::default(), MAX_PLACES);
        for address in 0..4 * early {
            let cpu_ns = if address < early { 3000 } else { 1000 };
            samples.add(Sample { address, node: None, cpu_ns });
        }
        let places = samples.places.items();
        assert!(places.len() <= MAX_PLACES);
        let time_below = |end: usize| -> u64 {
            places.iter().filter(|(_, of)| of.address < end).map(|(_, of)| of.cpu_ns).sum()
        };
        let all = 6000 * early as u64;
        assert_eq!(time_below(usize::MAX), all);
        assert!(time_below(early).abs_diff(all / 2) < all / 100);
    }
}
