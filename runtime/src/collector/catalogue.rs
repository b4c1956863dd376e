//! Every section and counter that the program declares, with its place in a profile.

use std::ptr;

use phasetime_report::model::{CounterInfo, SectionInfo};
use phasetime_report::order::{OrderedMap, filled, sort_by_key};
use phasetime_report::{Declaration, Profile};

use super::function_path;
use crate::store::{room, topics};

/// Stands for the labels that are known only at run time and found no room.
const OTHER_LABELS: SetAndLabel = (Declaration::LABELS, "other labels");

type SetAndLabel = (&'static str, &'static str);

/// An annotated enum, a literal label or a function, as `inventory` lists it.
pub struct Registered {
    #[doc(hidden)]
    pub declarations: fn() -> &'static [Declaration],
    #[doc(hidden)]
    pub is_counter: bool,
}

inventory::collect!(Registered);

#[derive(Clone, Default)]
pub struct Catalogue {
    /// Each declaration by its address.
    known: OrderedMap<usize, Known>,
    /// The first declaration of each distinct set and label, with its number: sections, then counters.
    listed: [OrderedMap<SetAndLabel, (&'static Declaration, u32)>; 2],
}

#[derive(Clone, Copy)]
struct Known {
    declaration: &'static Declaration,
    /// Its position in a profile.
    position: usize,
    /// The section's number, from 1. Declarations with the same set and label share it, and so are
    /// one section.
    number: u32,
}

impl Catalogue {
    pub fn of_program() -> Self {
        let mut enums = Vec::new();
        for set in inventory::iter::<Registered> {
            enums.push(((set.declarations)(), set.is_counter));
        }
        // Functions are sorted by their file and line. Comparing the lengths of those texts first
        // puts line 9 before line 10.
        sort_by_key(&mut enums, |(declarations, _)| {
            declarations.first().map(|first| {
                (first.set, first.function.map(|_| (first.description.len(), first.description)))
            })
        });
        let mut catalogue = Self::default();
        for (declarations, is_counter) in enums {
            for declaration in declarations {
                catalogue.number(declaration, is_counter);
            }
        }
        catalogue
    }

    /// The declaration's number. A new one is added, as happens where `inventory` cannot list enums.
    pub fn number(&mut self, declaration: &'static Declaration, is_counter: bool) -> u32 {
        if let Some(known) = self.known.get(&address(declaration)) {
            return known.number;
        }
        if let Some(code) = declaration.category_code {
            topics::CATEGORIES.set(Some(code()));
        }
        if let Some(function) = declaration.function {
            function.in_full.get_or_init(|| self.in_full(declaration, (function.item)()));
        }
        let (in_full, listed) = (declaration.in_full(), &mut self.listed[usize::from(is_counter)]);
        let unused = self.known.items().len() as u32 + 1;
        let position = listed.position_with((in_full.set, in_full.label), |_| (in_full, unused));
        let number = listed.items()[position].1.1;
        for declaration in [declaration, in_full] {
            self.known.position_with(address(declaration), |_| Known {
                declaration,
                position,
                number,
            });
        }
        number
    }

    /// Makes a function's full declaration, whose set names the module and type around the
    /// function. If another function already has that set and label, the set gets a number.
    fn in_full(&self, function: &Declaration, item: &str) -> Declaration {
        let holder = function_path::set_of(function.set, item);
        let place = function_path::short_place(function.description);
        let mut set: &str = String::leak(holder.clone());
        // One call of a macro can write functions for two types whose shortened paths are equal.
        let is_of_item = |number| {
            let mut same = self.numbered().filter(|&(known, _)| known == number);
            same.any(|(_, known)| known.function.is_some_and(|known| (known.item)() == item))
        };
        for suffix in 2.. {
            match self.listed[0].get(&(set, function.label)) {
                Some((rival, number)) if rival.description != place || !is_of_item(*number) => {
                    set = String::leak(format!("{holder}#{suffix}"));
                }
                _ => break,
            }
        }
        Declaration::new(set, function.label, place, "", "", "")
    }

    /// The section with this set and label, which is added if it is new.
    #[inline]
    pub fn declare(&mut self, set: &'static str, label: &'static str) -> &'static Declaration {
        let is_new_one = || !label.trim().is_empty() && room::admits_section();
        let name = Some((set, label)).filter(|it| self.listed[0].get(it).is_some() || is_new_one());
        let (set, label) = name.unwrap_or(OTHER_LABELS);
        if let Some((known, _)) = self.listed[0].get(&(set, label)) {
            return known;
        }
        let declaration = Box::leak(Box::new(Declaration::new(set, label, "", "", "", "")));
        self.number(declaration, false);
        declaration
    }

    /// A position in `sections` or `counters`.
    pub fn position(&self, declaration: &Declaration) -> usize {
        let known = self.known.get(&address(declaration));
        known.expect("a declaration is met before it is recorded").position
    }

    pub fn numbered(&self) -> impl Iterator<Item = (u32, &'static Declaration)> + Clone {
        self.known.items().iter().map(|(_, known)| (known.number, known.declaration))
    }

    pub fn declarations(&self) -> impl Iterator<Item = &'static Declaration> + Clone {
        self.numbered().map(|(_, declaration)| declaration)
    }

    /// Fills the profile's tables of sections and counters.
    pub fn list(&self, profile: &mut Profile) {
        let [sections, counters] = &self.listed;
        for (_, (declared, _)) in sections.items() {
            profile.sections.push(SectionInfo {
                set: declared.set.to_owned(),
                label: declared.label.to_owned(),
                description: given(declared.description),
                category: given(declared.category),
                gate: given(declared.gate),
            });
        }
        for (_, (declared, _)) in counters.items() {
            profile.counters.push(CounterInfo {
                set: declared.set.to_owned(),
                label: declared.label.to_owned(),
                description: given(declared.description),
                unit: given(declared.unit),
            });
        }
        let mut is_listed = filled(false, profile.sections.len());
        for throttled in self.declarations().filter(|declared| declared.is_throttled()) {
            let position = self.position(throttled);
            if !std::mem::replace(&mut is_listed[position], true) {
                profile.throttled.push(profile.sections[position].path());
            }
        }
    }
}

fn address(declaration: &Declaration) -> usize {
    ptr::from_ref(declaration).addr()
}

#[inline(never)]
fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}
