//! Random programs of enters, exits and windows, against a simple model.

use phasetime::{Guard, enter, reset, snapshot, switch, take};

use crate::support::{advance, now, ns, recording};
use crate::{Phase, figures};

const SECTIONS: [Phase; 4] = [Phase::A, Phase::B, Phase::C, Phase::D];

struct Open {
    section: usize,
    start: u64,
    own: u64,
}

#[derive(Default)]
struct Model {
    stack: Vec<Open>,
    /// By section, each ended call as (elapsed, what it adds to the total, self time).
    ended: [Vec<(u64, u64, u64)>; 4],
}

impl Model {
    fn enter(&mut self, section: usize) {
        self.stack.push(Open { section, start: now(), own: 0 });
    }

    fn exit(&mut self) {
        let Open { section, start, own } = self.stack.pop().unwrap();
        let is_outermost = self.stack.iter().all(|open| open.section != section);
        let elapsed = now() - start;
        self.ended[section].push((elapsed, if is_outermost { elapsed } else { 0 }, own));
    }

    fn check(&self, profile: &phasetime::Profile, seed: u64) {
        for (at, calls) in self.ended.iter().enumerate() {
            let sums = calls
                .iter()
                .fold((0, 0, 0), |sum, call| (sum.0 + 1, sum.1 + call.1, sum.2 + call.2));
            assert_eq!(figures(profile, SECTIONS[at]), sums, "seed {seed}");
            let (stats, elapsed) = (profile.section(SECTIONS[at]), calls.iter().map(|call| call.0));
            let extremes =
                [elapsed.clone().min(), elapsed.max()].map(|extreme| ns(extreme.unwrap_or(0)));
            assert_eq!([stats.min, stats.max], extremes, "seed {seed}");
            let outermost = self.stack.iter().find(|open| open.section == at);
            assert_eq!(
                stats.open_time,
                ns(outermost.map_or(0, |open| now() - open.start)),
                "seed {seed}"
            );
        }
    }
}

fn run(seed: u64) {
    let (mut random, mut model) = (fastrand::Rng::with_seed(seed), Model::default());
    let mut guards: Vec<Guard> = Vec::new();
    reset();
    for _ in 0..300 {
        let (section, key) = (random.usize(..4), random.u8(..2));
        match (random.u8(..100), guards.last_mut()) {
            (0..28, _) if model.stack.len() < 7 => {
                guards.push(if seed.is_multiple_of(2) {
                    enter!(SECTIONS[section])
                } else {
                    enter!(SECTIONS[section], key = key)
                });
                model.enter(section);
            }
            (0..55, Some(_)) => {
                guards.pop();
                model.exit();
            }
            (55..62, Some(guard)) => {
                switch!(*guard, SECTIONS[section]);
                model.exit();
                model.enter(section);
            }
            (95..97, _) => model.check(&snapshot(), seed),
            (97..99, _) => {
                model.check(&take(), seed);
                model.ended = Default::default();
            }
            (99, _) => {
                reset();
                model.ended = Default::default();
                model.stack.iter_mut().for_each(|open| (open.start, open.own) = (now(), 0));
            }
            _ => {
                let spent = random.u64(1..5000);
                advance(spent);
                model.stack.last_mut().into_iter().for_each(|open| open.own += spent);
            }
        }
    }
    while guards.pop().is_some() {
        model.exit();
    }
    model.check(&take(), seed);
}

#[test]
fn random_programs_agree_with_the_model() {
    recording(|| (0..80).for_each(run));
}
