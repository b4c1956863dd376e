//! The value of `PHASETIME`, and of the command's `--filter`.

use std::fmt::Arguments;

use super::{glob_matches, items, nearest, parse_switch};
use crate::{Declaration, model::SectionInfo};

/// `on`, `off`, or a comma list of label globs, `@gate` and `-exclusions`.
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

    fn fits(&self, label: &str, gate: &str) -> bool {
        match self {
            Self::Label(glob) => glob_matches(glob, label),
            Self::Gate(glob) => !gate.is_empty() && glob_matches(glob, gate),
        }
    }

    fn names(&self, declaration: &Declaration) -> bool {
        self.fits(declaration.label, declaration.gate)
    }

    fn names_saved(&self, section: &SectionInfo) -> bool {
        self.fits(&section.label, section.gate.as_deref().unwrap_or_default())
    }

    fn selects(&self, declaration: &Declaration) -> bool {
        matches!(self, Self::Gate(_)) != declaration.gate.is_empty() && self.names(declaration)
    }
}

impl Filter {
    /// Any text is a filter, though its terms may name nothing.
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

    /// Whether it says to record nothing.
    pub fn is_off(&self) -> bool {
        self.is_off
    }

    /// Whether to record a section or counter. Only `@gate` opens a gate.
    pub fn admits(&self, declaration: &Declaration) -> bool {
        let by_default = (self.is_on || self.included.is_empty()) && declaration.gate.is_empty();
        (by_default || self.included.iter().any(|term| term.selects(declaration)))
            && !self.excluded.iter().any(|term| term.names(declaration))
    }

    /// Whether to keep a section of a saved profile, whose gates were opened when it was recorded.
    pub fn keeps(&self, section: &SectionInfo) -> bool {
        let any = |terms: &[Term]| terms.iter().any(|term| term.names_saved(section));
        let is_included = self.is_on || self.included.is_empty() || any(&self.included);
        !self.is_off && is_included && !any(&self.excluded)
    }

    /// The first term that names none of these sections, as it is written.
    pub fn first_unmatched(&self, sections: &[&SectionInfo]) -> Option<String> {
        let mut terms = self.included.iter().chain(&self.excluded);
        Some(
            match terms.find(|term| !sections.iter().any(|section| term.names_saved(section)))? {
                Term::Label(glob) => glob.clone(),
                Term::Gate(gate) => format!("@{gate}"),
            },
        )
    }

    /// Gives `complain` one line for each term that can have no effect.
    pub fn complaints(&self, declared: &[&Declaration], complain: &mut dyn FnMut(Arguments)) {
        let (mut labels, mut gates) = (Vec::new(), Vec::new());
        for declaration in declared {
            labels.push(declaration.label);
            if !declaration.gate.is_empty() {
                gates.push(declaration.gate);
            }
        }
        labels.extend(["off", "on"]);
        let is_shut = |of: &&Declaration| !of.gate.is_empty() && !self.admits(of);
        for (at, term) in self.included.iter().chain(&self.excluded).enumerate() {
            let named = || declared.iter().filter(|declaration| term.names(declaration));
            match (term, named().next()) {
                (Term::Label(glob), None) => {
                    let advice = nearest(glob, &labels).unwrap_or("on");
                    complain(format_args!("{glob:?} matches no section; did you mean {advice:?}?"));
                }
                (Term::Gate(gate), None) => match nearest(gate, &gates) {
                    Some(advice) => complain(format_args!(
                        "there is no gate {gate:?}; did you mean \"@{advice}\"?"
                    )),
                    None => complain(format_args!(
                        "there is no gate {gate:?}, nor any other; did you mean \"on\"?"
                    )),
                },
                (Term::Label(glob), Some(Declaration { gate, .. }))
                    if at < self.included.len() && named().all(is_shut) =>
                {
                    complain(format_args!(
                        "{glob:?} matches only sections behind a gate; add \"@{gate}\""
                    ));
                }
                _ => {}
            }
        }
    }
}
