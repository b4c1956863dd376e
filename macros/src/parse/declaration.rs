//! What a section or counter enum says about itself.

use syn::{Attribute, Expr, ExprLit, Ident, Lit, Meta, Result, ext::IdentExt};

use super::arguments::{self, Argument, ungrouped};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Section,
    Counter,
}

impl Kind {
    /// The attribute on the enum.
    pub fn enum_attribute(self) -> &'static str {
        match self {
            Self::Section => "#[profile_sections]",
            Self::Counter => "#[profile_counters]",
        }
    }

    /// The name of the attribute on a variant.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Section => "section",
            Self::Counter => "counter",
        }
    }
}

/// The arguments of every `#[name(..)]` among `attributes`.
pub fn options(attributes: &[Attribute], name: &str) -> Result<Vec<Argument>> {
    let mut found = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident(name)) {
        let Meta::List(list) = &attribute.meta else {
            let message = format!("write the options in parentheses: `#[{name}(label = \"..\")]`");
            return Err(syn::Error::new_spanned(&attribute.meta, message));
        };
        found.extend(arguments::list(list.tokens.clone())?);
    }
    Ok(found)
}

/// The written doc comments among `attributes`, as one line.
pub fn description(attributes: &[Attribute]) -> String {
    let comments = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => string(&doc.value),
        _ => None,
    });
    let mut words = Vec::new();
    for comment in comments {
        for (number, line) in comment.lines().enumerate() {
            // Later lines of a block comment often start with a star.
            let line = if number == 0 { line } else { line.trim_start().trim_start_matches('*') };
            words.extend(line.split_whitespace().map(str::to_owned));
        }
    }
    words.join(" ")
}

pub fn string(value: &Expr) -> Option<String> {
    match ungrouped(value) {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    }
}

/// The variant's name in snake case. A capital after a digit starts a word only if lower case
/// follows, so `Conv2D` is `conv2d` and `L2Norm` is `l2_norm`.
pub fn default_label(variant: &Ident) -> String {
    let letters: Vec<char> = variant.unraw().to_string().chars().collect();
    let mut label = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let lower_follows = letters.get(at + 1).is_some_and(|next| next.is_lowercase());
        let ends_word = |before: &char| before.is_lowercase() || (lower_follows && *before != '_');
        if letter.is_uppercase() && letters[..at].last().is_some_and(ends_word) {
            label.push('_');
        }
        label.extend(letter.to_lowercase());
    }
    label
}
