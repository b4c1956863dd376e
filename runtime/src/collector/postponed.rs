//! Puts off describing the slowest steps until something looks at them.
//!
//! A description takes hundreds of small allocations. In the middle of a run those move the program's
//! own buffers, after which its allocator may give pages back and fault them in again at every step.
//! Most slow steps are displaced by slower ones before anyone reads them, so until then their gains
//! wait in buffers that are used again and again.

use super::Collector;
use super::breakdown::Breakdown;
use super::steps::EndedStep;
use crate::store::label::Label;
use crate::store::node::PathNode;
use crate::store::recent::Gain;
use crate::store::room;
use crate::store::storage::ThreadId;

/// The steps are described under the collector's lock, which ten of this size hold for under 1 ms.
const MOST_PATHS: usize = 200;

#[derive(Default)]
pub struct Postponed {
    steps: Vec<Undescribed>,
    /// While a step waits, this is `describe_all`, which a program without steps is thus linked without.
    describe: Option<fn(&mut Collector)>,
}

#[derive(Default)]
struct Undescribed {
    /// The number of the step, or `None` once it has been described.
    number: Option<u64>,
    label: Label,
    gains: Vec<(&'static PathNode, Gain)>,
    ns_per_tick: f64,
}

impl Postponed {
    /// Forgets the waiting steps, and keeps their buffers.
    pub fn discard(&mut self) {
        self.describe = None;
        self.steps.iter_mut().for_each(|step| step.number = None);
    }
}

impl Collector {
    /// Whether the step is small, its nodes will keep their keys, and the window's log is the only one
    /// that it belongs in.
    pub(super) fn may_postpone(&self, thread: ThreadId, ended: &EndedStep) -> bool {
        // The first step may have been ending during the reset, and then ran on nodes that are now spare.
        let may_lose_keys = self.window.steps.sums.count == 0 && room::given_back_at() > 0;
        let has_one_log = self.steppers.is_only(thread) && !self.has_own_steps;
        has_one_log && !may_lose_keys && ended.gains.len() <= MOST_PATHS
    }

    /// Keeps what is needed to describe the step, whose outline is now among the window's slowest.
    pub(super) fn postpone(&mut self, number: u64, ended: &EndedStep) {
        let (Postponed { steps, describe }, kept) =
            (&mut self.postponed, self.window.steps.sums.kept());
        let is_free = |old: &Undescribed| !kept.clone().any(|step| Some(step.number) == old.number);
        let at = steps.iter().position(is_free).unwrap_or_else(|| {
            steps.push(Undescribed::default());
            steps.len() - 1
        });
        let step = &mut steps[at];
        (step.number, step.label, step.ns_per_tick) =
            (Some(number), ended.label.clone(), ended.ns_per_tick);
        ended.gains.clone_into(&mut step.gains);
        *describe = Some(Self::describe_all);
    }

    /// Call it before the window's steps are read or copied, and before a reset can give their nodes
    /// other keys.
    #[inline(always)]
    pub(super) fn describe_postponed(&mut self) {
        if let Some(describe) = self.postponed.describe.take() {
            describe(self);
        }
    }

    fn describe_all(&mut self) {
        for Undescribed { number, label, gains, ns_per_tick } in &mut self.postponed.steps {
            let number = number.take();
            if let Some(step) =
                self.window.steps.sums.kept_mut().find(|step| Some(step.number) == number)
            {
                step.label = label.text();
                Breakdown::of(gains).shortened().fill(step, *ns_per_tick);
            }
        }
    }
}
