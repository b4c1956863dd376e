//! Which sections and counters are recorded.
//!
//! The answer for each lives in its declaration's `state`: zero for no, else its id. Changing
//! a setting rewrites all of them, so that the hot path has one load to make.

use std::collections::HashMap;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use phasetime_report::Declaration;
use phasetime_report::model::{CounterInfo, SectionInfo};
use phasetime_report::settings::Filter;

use crate::collector;
use crate::recorder::identity::{Named, STRUCTURE};
use crate::recorder::stack;

/// An annotated enum, as `inventory` lists it.
pub struct Registered {
    #[doc(hidden)]
    pub declarations: fn() -> &'static [Declaration],
    #[doc(hidden)]
    pub is_counter: bool,
}

inventory::collect!(Registered);

/// Every declaration that is known, with its place in a profile.
#[derive(Default)]
pub struct Catalogue {
    /// A declaration's number is its position here, plus one.
    entries: Vec<Entry>,
    numbers: HashMap<usize, u32>,
    /// The first declaration of each distinct set and label: sections, then counters.
    listed: [Vec<&'static Declaration>; 2],
    positions: HashMap<(bool, &'static str, &'static str), usize>,
}

struct Entry {
    declaration: &'static Declaration,
    position: usize,
}

impl Catalogue {
    fn of_program() -> Self {
        let mut enums: Vec<_> = inventory::iter::<Registered>()
            .map(|set| ((set.declarations)(), set.is_counter))
            .collect();
        enums.sort_by_key(|(declarations, _)| declarations.first().map(|first| first.set));
        let mut catalogue = Self::default();
        for (declarations, is_counter) in enums {
            declarations
                .iter()
                .for_each(|declaration| _ = catalogue.number(declaration, is_counter));
        }
        catalogue
    }

    /// Adds the declaration if it is new, as it is where `inventory` cannot list enums.
    fn number(&mut self, declaration: &'static Declaration, is_counter: bool) -> u32 {
        *self.numbers.entry(ptr::from_ref(declaration).addr()).or_insert_with(|| {
            let listed = &mut self.listed[usize::from(is_counter)];
            let identity = (is_counter, declaration.set, declaration.label);
            let position = *self.positions.entry(identity).or_insert_with(|| {
                listed.push(declaration);
                listed.len() - 1
            });
            self.entries.push(Entry { declaration, position });
            self.entries.len() as u32
        })
    }

    /// A position in `sections` or `counters`.
    pub fn position(&self, named: Named) -> usize {
        self.entries[self.numbers[&ptr::from_ref(named.declaration).addr()] as usize - 1].position
    }

    pub fn declarations(&self) -> impl Iterator<Item = &'static Declaration> + Clone {
        self.entries.iter().map(|entry| entry.declaration)
    }

    pub fn sections(&self) -> Vec<SectionInfo> {
        let describe = |declared: &&Declaration| SectionInfo {
            set: declared.set.to_owned(),
            label: declared.label.to_owned(),
            description: given(declared.description),
            category: given(declared.category),
            gate: given(declared.gate),
        };
        self.listed[0].iter().map(describe).collect()
    }

    pub fn counters(&self) -> Vec<CounterInfo> {
        let describe = |declared: &&Declaration| CounterInfo {
            set: declared.set.to_owned(),
            label: declared.label.to_owned(),
            description: given(declared.description),
            unit: given(declared.unit),
        };
        self.listed[1].iter().map(describe).collect()
    }
}

fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

pub struct Switches {
    pub catalogue: Catalogue,
    /// What is recorded now. `None` while nothing is.
    active: Option<Filter>,
    /// Whether recording has ever been on.
    pub has_recorded: bool,
}

impl Default for Switches {
    fn default() -> Self {
        Self { catalogue: Catalogue::of_program(), active: None, has_recorded: false }
    }
}

impl Switches {
    pub fn set(&mut self, active: Option<Filter>) {
        self.active = active;
        self.has_recorded |= self.active.is_some();
        STRUCTURE.state.store(self.active.is_some().into(), Relaxed);
        for (number, declaration) in (1..).zip(self.catalogue.declarations()) {
            self.publish(declaration, number);
        }
    }

    fn publish(&self, declaration: &Declaration, number: u32) {
        let is_recorded = self.active.as_ref().is_some_and(|filter| filter.admits(declaration));
        declaration.state.store(if is_recorded { Named::id_of(number) } else { 0 }, Relaxed);
    }
}

/// The state of a declaration that has not been met, which may be the first use of the recorder.
#[cold]
#[inline(never)]
pub fn meet(declaration: &'static Declaration, is_counter: bool) -> u32 {
    if stack::is_busy() {
        return 0;
    }
    collector::with(|state| {
        if !ptr::eq(declaration, &STRUCTURE) {
            let number = state.switches.catalogue.number(declaration, is_counter);
            state.switches.publish(declaration, number);
        }
    });
    declaration.state.load(Relaxed)
}

/// Fills in the id of a declaration that had not been met. `None` if it is not recorded.
pub fn resolve(named: Named, is_counter: bool) -> Option<Named> {
    let id = if named.id == Declaration::UNSEEN {
        meet(named.declaration, is_counter)
    } else {
        named.id
    };
    (id != 0).then_some(Named { id, ..named })
}

/// Whether anything is being recorded.
#[inline]
pub fn is_recording() -> bool {
    match STRUCTURE.state.load(Relaxed) {
        0 => false,
        Declaration::UNSEEN => meet(&STRUCTURE, false) != 0,
        _ => true,
    }
}
