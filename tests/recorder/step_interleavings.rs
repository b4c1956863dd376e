//! Random requests that overlap, checked against what each of them notes down for itself.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{LazyLock, Mutex, MutexGuard};

use fastrand::Rng;
use phasetime::{
    Context, Step, TimedExt, context, count, label_step, on_step, record, reset, scope, snapshot,
    step, take, time,
};

use crate::futures::{pause, poll};
use crate::support::{advance, in_own_process, now, ns};
use crate::{Event, Phase, Phase::*, phases};

/// The section of each depth, so that none is recursive.
const SECTIONS: [Phase; 3] = [A, B, C];

/// What one step should hold: calls, total and waiting by path, and its count.
#[derive(Debug, Default, PartialEq)]
struct Expected {
    paths: BTreeMap<String, [u64; 3]>,
    hits: u64,
    duration: u64,
}

#[derive(Default)]
struct World {
    rng: Rng,
    open: BTreeMap<u64, Expected>,
    ended: BTreeMap<u64, Expected>,
    recorded: BTreeMap<u64, Expected>,
    /// Work that a step has asked for, which any thread may do at any time.
    jobs: Vec<(Context, Place)>,
    reset_at: u64,
    /// Whether resets are rare and keys many, so that threads batch their steps and nodes fall idle.
    is_long_run: bool,
}

fn world() -> MutexGuard<'static, World> {
    static WORLD: LazyLock<Mutex<World>> = LazyLock::new(Mutex::default);
    WORLD.lock().unwrap()
}

fn below(limit: u64) -> u64 {
    world().rng.u64(..limit)
}

#[derive(Clone)]
struct Place {
    step: u64,
    path: Vec<String>,
}

impl Place {
    fn under(&self, name: String) -> Self {
        Self { step: self.step, path: [&self.path[..], &[name]].concat() }
    }

    fn note(&self, figures: [u64; 3]) {
        if let Some(step) = world().open.get_mut(&self.step).filter(|_| figures != [0; 3]) {
            add(step.paths.entry(self.path.join("/")).or_default(), figures);
        }
    }

    /// Does something that has no `.await`.
    fn act(&self) {
        let (acts_per_reset, keys) = if world().is_long_run { (10_000, 5) } else { (30, 2) };
        match below(8) {
            6 if below(acts_per_reset) == 0 => reset_all(),
            7 => (0..below(20)).for_each(|_| {
                time!(Tiny, advance(2));
                self.under("tiny".into()).note([1, 2, 0]);
            }),
            0 => {
                let hits = 1 + below(9);
                count!(Event::Hit, hits);
                world().open.entry(self.step).and_modify(|step| step.hits += hits);
            }
            1 => {
                record!(D, ns(5));
                self.under("d".into()).note([1, 5, 0]);
            }
            2 => world().jobs.push((context(), self.clone())),
            3 => do_a_job(),
            4 | 5 if self.path.len() < SECTIONS.len() => {
                let (depth, key, start) = (self.path.len(), below(keys), now());
                let inner = self.under(format!("{}[{key}]", name(depth)));
                scope!(SECTIONS[depth], key = key);
                (0..below(4)).for_each(|_| inner.act());
                inner.note([1, since(start), 0]);
            }
            _ => advance(1 + below(100)),
        }
    }

    fn run(self) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        Box::pin(async move {
            for _ in 0..below(6) {
                match below(4) {
                    0 => pause().await,
                    1 if self.path.len() < SECTIONS.len() => self.call().await,
                    _ => self.act(),
                }
            }
        })
    }

    async fn call(&self) {
        let place = self.under(name(self.path.len()).into());
        let mut future = pin!(place.clone().run().timed(SECTIONS[self.path.len()]));
        let mut call = Call { place, start: now(), busy: 0 };
        poll_fn(|cx| {
            let (start, result) = (now(), future.as_mut().poll(cx));
            call.follow_reset();
            call.busy += since(start);
            call.place.note([0, since(start), 0]);
            result
        })
        .await;
    }
}

fn name(depth: usize) -> &'static str {
    ["a", "b", "c"][depth]
}

fn add(sums: &mut [u64; 3], figures: [u64; 3]) {
    sums.iter_mut().zip(figures).for_each(|(sum, more)| *sum += more);
}

fn reset_all() {
    reset();
    let world = &mut *world();
    world.open.values_mut().for_each(|step| *step = Expected::default());
    world.reset_at = now();
}

/// The time since `start`, or since a later reset.
fn since(start: u64) -> u64 {
    now() - start.max(world().reset_at)
}

fn do_a_job() {
    let job = world().jobs.pop();
    if let Some((context, place)) = job {
        let _in = context.attach();
        (0..below(4)).for_each(|_| place.act());
    }
}

/// A future's call or, with an empty path, a step. It is noted when it completes or is cancelled.
struct Call {
    place: Place,
    start: u64,
    busy: u64,
}

impl Call {
    fn follow_reset(&mut self) {
        let reset_at = world().reset_at;
        if self.start < reset_at {
            (self.start, self.busy) = (reset_at, 0);
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.follow_reset();
        let duration = now() - self.start;
        if !self.place.path.is_empty() {
            return self.place.note([1, 0, duration - self.busy]);
        }
        let world = &mut *world();
        let step = world.open.remove(&self.place.step).unwrap();
        world.ended.insert(self.place.step, Expected { duration, ..step });
    }
}

async fn request(step: u64) {
    label_step(step);
    world().open.insert(step, Expected::default());
    let whole = Call { place: Place { step, path: Vec::new() }, start: now(), busy: 0 };
    whole.place.clone().run().await;
}

fn keep(step: &Step) {
    let (hits, duration) = (step.counter(Event::Hit), step.duration_ns);
    let mut found = Expected { hits, duration, ..Expected::default() };
    for (path, calls, total, waiting) in phases(step) {
        if [calls, total, waiting] != [0; 3] {
            add(found.paths.entry(path.replace('+', "")).or_default(), [calls, total, waiting]);
        }
    }
    world().recorded.insert(step.label.as_ref().unwrap().parse().unwrap(), found);
}

/// Runs `work` here, on a thread that stays, or on a new one.
fn anywhere(pool: &rayon::ThreadPool, work: impl FnOnce() + Send) {
    match below(12) {
        0 => std::thread::scope(|threads| threads.spawn(work).join().unwrap()),
        1 | 2 => pool.install(work),
        _ => work(),
    }
}

/// Polls one of the tasks, or sometimes cancels it.
fn visit<F: Future>(tasks: &mut Vec<Pin<Box<F>>>) {
    if !tasks.is_empty() {
        let at = below(tasks.len() as u64) as usize;
        if below(10) == 0 || poll(tasks[at].as_mut()) {
            tasks.swap_remove(at);
        }
    }
}

/// Starts, polls and cancels requests at random, and calls `between` before each turn.
fn serve(pool: &rayon::ThreadPool, turns: u64, between: impl Fn(u64)) {
    let (mut moving, mut local) = (Vec::new(), Vec::new());
    for id in 0..turns {
        advance(1 + below(50));
        between(id);
        match below(38) {
            0..5 => moving.push(Box::pin(request(id).as_step())),
            5..8 => {
                let guarded = async move {
                    let _step = step();
                    request(id).await;
                };
                local.push(Box::pin(guarded.timed(D)));
            }
            8..14 => anywhere(pool, do_a_job),
            14..22 => visit(&mut local),
            _ => anywhere(pool, || visit(&mut moving)),
        }
    }
}

#[test]
fn every_step_holds_its_own_work_and_no_other() {
    in_own_process(|| {
        on_step(keep);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        for seed in 0..100 {
            *world() = World { rng: Rng::with_seed(seed), ..World::default() };
            serve(&pool, 200, |_| match below(40) {
                0 => reset_all(),
                1 => drop(take()),
                _ => {}
            });
            let World { ended, recorded, .. } = std::mem::take(&mut *world());
            assert!(ended.len() > 10 && ended.len() == recorded.len(), "seed {seed}");
            for (id, expected) in &ended {
                assert_eq!(&recorded[id], expected, "step {id} of seed {seed}");
            }
        }
    });
}

/// Without a callback most steps are batched, and only those that are kept get a breakdown.
#[test]
fn the_slowest_steps_hold_their_own_work_when_the_rest_are_batched() {
    in_own_process(|| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        *world() = World { rng: Rng::with_seed(1), is_long_run: true, ..World::default() };
        serve(&pool, 30_000, |turn| match turn % 200 {
            // Each stall is longer than the last, so the steps that are open in it will be kept.
            0 => advance(10 * turn),
            100 => snapshot().steps.kept().for_each(keep),
            _ => {}
        });
        let World { ended, recorded, .. } = std::mem::take(&mut *world());
        assert!((100..ended.len() / 10).contains(&recorded.len()), "{}", recorded.len());
        for (id, found) in &recorded {
            assert_eq!(found, &ended[id], "step {id}");
        }
    });
}
