//! The value of `PHASETIME`.

use phasetime_report::Declaration;
use phasetime_report::settings::{glob_matches, nearest};

use super::{items, parse_switch};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    is_off: bool,
    is_on: bool,
    included: Vec<Term>,
    excluded: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Term {
    Label(String),
    Gate(String),
}

impl Term {
    fn parse(text: &str) -> Self {
        match text.strip_prefix('@') {
            Some(gate) => Self::Gate(gate.trim().to_owned()),
            None => Self::Label(text.to_owned()),
        }
    }

    fn names(&self, declaration: &Declaration) -> bool {
        match self {
            Self::Label(glob) => glob_matches(glob, declaration.label),
            Self::Gate(gate) => {
                !declaration.gate.is_empty() && glob_matches(gate, declaration.gate)
            }
        }
    }

    fn selects(&self, declaration: &Declaration) -> bool {
        matches!(self, Self::Gate(_)) != declaration.gate.is_empty() && self.names(declaration)
    }
}

impl Filter {
    pub fn parse(text: &str) -> Self {
        let mut filter = Self::default();
        for item in items(text) {
            match (parse_switch(item), item.strip_prefix('-')) {
                (Ok(true), _) => filter.is_on = true,
                (Ok(false), _) => filter.is_off = true,
                (_, Some(excluded)) => filter.excluded.push(Term::parse(excluded.trim())),
                (_, None) => filter.included.push(Term::parse(item)),
            }
        }
        filter
    }

    pub fn is_off(&self) -> bool {
        self.is_off
    }

    pub fn admits(&self, declaration: &Declaration) -> bool {
        let by_default = (self.is_on || self.included.is_empty()) && declaration.gate.is_empty();
        (by_default || self.included.iter().any(|term| term.selects(declaration)))
            && !self.excluded.iter().any(|term| term.names(declaration))
    }

    /// One line for each term that can have no effect.
    pub fn complaints(
        &self,
        declared: impl Iterator<Item = &'static Declaration> + Clone,
    ) -> Vec<String> {
        let unknown = |term: &Term| match term {
            Term::Label(glob) => {
                let labels = declared.clone().map(|declaration| declaration.label);
                let advice = nearest(glob, labels.chain(["on", "off"])).unwrap_or("on");
                format!("{glob:?} matches no section; did you mean {advice:?}?")
            }
            Term::Gate(gate) => {
                let gates = declared.clone().map(|declaration| declaration.gate);
                match nearest(gate, gates.filter(|gate| !gate.is_empty())) {
                    Some(advice) => {
                        format!("there is no gate {gate:?}; did you mean \"@{advice}\"?")
                    }
                    None => {
                        format!("there is no gate {gate:?}, nor any other; did you mean \"on\"?")
                    }
                }
            }
        };
        let complaint = |term: &Term, includes: bool| {
            let mut named = declared.clone().filter(|declaration| term.names(declaration));
            let Some(first) = named.clone().next() else { return Some(unknown(term)) };
            let is_shut = |declaration: &Declaration| {
                !declaration.gate.is_empty() && !self.admits(declaration)
            };
            let Term::Label(glob) = term else { return None };
            (includes && named.all(is_shut)).then(|| {
                format!("{glob:?} matches only sections behind a gate; add \"@{}\"", first.gate)
            })
        };
        let included = self.included.iter().filter_map(|term| complaint(term, true));
        included.chain(self.excluded.iter().filter_map(|term| complaint(term, false))).collect()
    }
}
