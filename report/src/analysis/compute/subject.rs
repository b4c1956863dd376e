//! Chooses the roots that a user waits for, in a profile without steps.
//!
//! Roots that take turns on a thread form one activity, and each root future is one by itself.
//! Activities that run side by side cannot be added up, so one of them is chosen.

use super::*;

/// An activity only waits if it is asleep for more than this part of its time.
const ONLY_WAITS: f64 = 0.9;
/// Activities took turns if together they last no longer than this many times the wall time.
const IN_TURNS: f64 = 1.05;
/// An activity that lasts less than this part of the wall time gets no preference over background
/// ones.
const MINOR: f64 = 0.1;
/// A root future with this many calls serves requests, however long each one is.
const MANY_CALLS: f64 = 10.0;

#[derive(Clone, Copy, Default)]
struct Activity {
    roots: usize,
    /// These two are means over merged processes.
    calls: f64,
    threads: f64,
    /// The time of all its nodes, and that of its roots alone.
    time: ByState,
    in_roots: ByState,
    has_children: bool,
    is_future: bool,
    has_completed: bool,
    is_on_main: bool,
    is_background: bool,
}

impl Activity {
    fn elapsed(&self) -> f64 {
        self.time.sum()
    }

    /// Whether it is a single root that spends most of its time waiting, outside any child.
    #[inline(never)]
    fn waits_by_itself(&self) -> bool {
        self.roots == 1 && self.in_roots.asleep() > self.elapsed() / 2.0
    }

    fn has_structure(&self) -> bool {
        self.has_children && !self.waits_by_itself()
    }

    /// Whether it is a loop that waits for most of the run, on each of its threads or tasks.
    fn idles(&self, wall_ns: f64) -> bool {
        let strands = match self.is_future {
            true if self.elapsed() <= IN_TURNS * wall_ns => 1.0,
            true if self.calls >= MANY_CALLS => return false,
            true => self.calls,
            false => self.threads,
        };
        only_waits(&self.time) && self.elapsed() / strands.max(1.0) > wall_ns / 2.0
    }

    /// A rank by which activities are compared. The greatest is the likeliest to be what the user
    /// waits for.
    #[inline(never)]
    fn rank(&self, wall_ns: f64) -> (u8, bool, f64) {
        if self.is_on_main && self.elapsed() - self.time.asleep() > wall_ns / 2.0 {
            (3, true, self.elapsed())
        } else if !self.is_background && self.elapsed() >= MINOR * wall_ns {
            (2, self.has_structure() && self.elapsed() >= wall_ns / 2.0, self.elapsed())
        } else if self.is_background && self.waits_by_itself() {
            (0, self.is_on_main || self.is_future && self.calls >= MANY_CALLS, self.elapsed())
        } else {
            (1, self.has_children, self.calls)
        }
    }
}

fn only_waits(time: &ByState) -> bool {
    time.asleep() > ONLY_WAITS * time.sum()
}

/// For each node, whether it is in the chosen activities. None is, if all are in the background.
/// `own` holds each node's own time.
pub(super) fn choose(facts: &Facts, tree: &Tree, own: &[ByState]) -> Vec<bool> {
    let (of_node, mut activities) = activities(facts, tree, own);
    let wall_ns = real_ns(facts.summed_wall);
    // This test allows no slack, because a quiet server's requests overlap its listener only a
    // little.
    let all_take_turns = activities.iter().map(Activity::elapsed).sum::<f64>() <= wall_ns + 1e3;
    let structured = activities.iter().filter(|activity| activity.has_structure()).count();
    for activity in &mut activities {
        // A main thread that waits is still what the user waits for, unless another activity has
        // children. That one then says more about the cause.
        let is_main_work = activity.is_on_main
            && !activity.waits_by_itself()
            && structured == usize::from(activity.has_structure());
        let is_awaited = activity.is_future && activity.has_completed && all_take_turns;
        activity.is_background = activity.idles(wall_ns) && !is_main_work && !is_awaited;
    }

    let (mut best, mut best_rank, mut foreground_ns) = (None, (0, true, 0.0), 0.0);
    for (position, activity) in activities.iter().enumerate().filter(|(_, of)| of.roots > 0) {
        if activity.rank(wall_ns) >= best_rank {
            (best, best_rank) = (Some(position), activity.rank(wall_ns));
        }
        foreground_ns += if activity.is_background { 0.0 } else { activity.elapsed() };
    }
    let take_turns = foreground_ns <= IN_TURNS * wall_ns
        && best.is_some_and(|best| !activities[best].is_background);
    let is_chosen = |(position, node): (usize, &Node)| {
        let activity = &activities[of_node[position]];
        // Between its jobs, a worker waits for the next one.
        let awaits_work = node.parent.is_none()
            && node.children.is_empty()
            && only_waits(&own[position])
            && activity.has_children
            && !activity.is_on_main;
        !awaits_work && (Some(of_node[position]) == best || take_turns && !activity.is_background)
    };
    tree.nodes.iter().enumerate().map(is_chosen).collect()
}

/// Returns each node's activity, and the activities. The list has a place for every root and
/// thread, so most of its entries are unused and have no root.
fn activities(facts: &Facts, tree: &Tree, own: &[ByState]) -> (Vec<usize>, Vec<Activity>) {
    // Roots and threads are joined into sets, each of which is known by its first member.
    let roots = tree.roots.len();
    let mut links = positions(roots + facts.profile.threads.len());
    let mut of_node = filled(0, tree.nodes.len());
    tree.roots.iter().enumerate().for_each(|(number, &root)| of_node[root] = number);
    for (entry, &position) in facts.entries.iter().zip(&tree.node_of_entry) {
        let node = &tree.nodes[position];
        if node.parent.is_none() && node.measure == Measure::Guard && !node.is_future() {
            let root = first_member(&mut links, of_node[position]);
            let thread = first_member(&mut links, roots + entry.thread);
            links[root.max(thread)] = root.min(thread);
        }
    }

    let mut activities = filled(Activity::default(), links.len());
    let processes = facts.processes();
    for (position, thread) in facts.profile.threads.iter().enumerate() {
        let activity = &mut activities[first_member(&mut links, roots + position)];
        activity.threads += thread.count as f64 / processes;
        activity.is_on_main |= thread.name == "main";
    }
    for (position, node) in tree.nodes.iter().enumerate() {
        of_node[position] = match node.parent {
            Some(parent) => of_node[parent],
            None => first_member(&mut links, of_node[position]),
        };
        let (activity, timing) = (&mut activities[of_node[position]], &node.timing);
        activity.time.add(&own[position], 1.0);
        if node.parent.is_some() {
            activity.has_children = true;
        } else if node.measure == Measure::Guard && !facts.is_idle(node.path) {
            activity.roots += 1;
            activity.calls += timing.calls as f64 / processes;
            activity.in_roots.add(&own[position], 1.0);
            activity.is_future = node.is_future();
            activity.has_completed = timing.calls > timing.cancelled;
        }
    }
    (of_node, activities)
}

#[inline(never)]
fn first_member(links: &mut [usize], mut member: usize) -> usize {
    while links[member] != member {
        links[member] = links[links[member]];
        member = links[member];
    }
    member
}
