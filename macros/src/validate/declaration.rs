//! Checks section and counter enums.

use std::collections::HashMap;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::{Error, Expr, Fields, Ident, ItemEnum, Result};

use super::{Options, default_runtime, repeated, word};
use crate::parse::arguments::Argument;
use crate::parse::declaration::{self, Kind};

/// The options of `#[profile_sections]` and `#[profile_counters]`.
pub struct EnumOptions {
    pub runtime: TokenStream,
    pub enabled: Option<Expr>,
}

impl Default for EnumOptions {
    fn default() -> Self {
        Self { runtime: default_runtime(), enabled: None }
    }
}

impl EnumOptions {
    pub fn new(kind: Kind, arguments: Vec<Argument>) -> Result<Self> {
        let mut options = Options::new(kind.enum_attribute(), &["enabled", "crate"], arguments)?;
        let checked = Self { runtime: options.take_runtime()?, enabled: options.take("enabled") };
        options.finish().map(|()| checked)
    }
}

pub fn not_an_enum(kind: Kind, span: Span) -> Error {
    let (attribute, noun) = (kind.enum_attribute(), kind.noun());
    Error::new(span, format!("`{attribute}` goes on an enum with one variant for each {noun}"))
}

/// A section or a counter. Texts that were not given are empty.
pub struct Variant {
    pub name: Ident,
    pub label: String,
    pub description: String,
    pub category: String,
    pub gate: String,
    pub unit: String,
    pub sampled: bool,
    /// Where the label comes from.
    label_span: Span,
}

impl Variant {
    fn new(source: &syn::Variant) -> Self {
        Self {
            name: source.ident.clone(),
            label: declaration::default_label(&source.ident),
            description: declaration::description(&source.attrs),
            category: String::new(),
            gate: String::new(),
            unit: String::new(),
            sampled: false,
            label_span: source.ident.span(),
        }
    }

    fn apply(&mut self, kind: Kind, mut arguments: Vec<Argument>) -> Result<()> {
        let mut options = match kind {
            Kind::Section => {
                self.sampled = take_flag(&mut arguments, "sampled")?;
                Options::new("#[section]", &["label", "category", "gate", "sampled"], arguments)?
            }
            Kind::Counter => Options::new("#[counter]", &["label", "unit"], arguments)?,
        };
        for (name, field) in [
            ("label", &mut self.label),
            ("category", &mut self.category),
            ("gate", &mut self.gate),
            ("unit", &mut self.unit),
        ] {
            if let Some(value) = options.take(name) {
                *field = text(name, &value)?;
                if name == "label" {
                    self.label_span = syn::spanned::Spanned::span(&value);
                }
            }
        }
        options.finish()
    }
}

fn take_flag(arguments: &mut Vec<Argument>, flag: &str) -> Result<bool> {
    let mut found = false;
    for Argument { name, value } in std::mem::take(arguments) {
        match (&name, word(&value)) {
            (Some(name), _) if name == flag => {
                let message = format!("`{flag}` takes no value: write `#[section({flag})]`");
                return Err(Error::new(name.span(), message));
            }
            (None, Some(word)) if word == flag && found => return Err(repeated(word)),
            (None, Some(word)) if word == flag => found = true,
            _ => arguments.push(Argument { name, value }),
        }
    }
    Ok(found)
}

fn text(option: &str, value: &Expr) -> Result<String> {
    let is_nameable =
        |gate: &str| !gate.contains(',') && !gate.starts_with('@') && gate.trim() == gate;
    let message = match declaration::string(value) {
        None => format!("`{option}` takes a string literal: write `{option} = \"..\"`"),
        Some(text) if text.trim().is_empty() => {
            format!("`{option}` is blank; give it a text or leave it out")
        }
        Some(gate) if option == "gate" && !is_nameable(&gate) => {
            "PHASETIME could not name this gate; write it without `@`, commas and outer spaces, \
             as in `gate = \"deep\"`"
                .to_owned()
        }
        Some(text) => return Ok(text),
    };
    Err(Error::new_spanned(value, message))
}

/// Returns the variants that can be declared, and the errors. Declaring those variants in spite of
/// an error keeps one mistake from causing another error at each use of the enum.
pub fn variants(kind: Kind, item: &ItemEnum) -> (Vec<Variant>, Vec<Error>) {
    let (mut variants, mut errors) = (Vec::new(), Vec::new());
    let noun = kind.noun();
    if !item.generics.params.is_empty() {
        let message = format!("a {noun} enum cannot be generic; remove the parameters");
        errors.push(Error::new_spanned(&item.generics, message));
    }
    let mut owners = HashMap::new();
    for source in &item.variants {
        if !matches!(source.fields, Fields::Unit) {
            let remedy = match kind {
                Kind::Section => "pass the value as `key = ..` where the section is timed",
                Kind::Counter => "pass the amount to `count!`",
            };
            let message = format!("a {noun} cannot have fields; remove them, and {remedy}");
            errors.push(Error::new_spanned(source.fields.to_token_stream(), message));
            continue;
        }
        let mut variant = Variant::new(source);
        let options = declaration::options(&source.attrs, noun);
        if let Err(error) = options.and_then(|options| variant.apply(kind, options)) {
            errors.push(error);
        } else if let Some(owner) = owners.insert(variant.label.clone(), &source.ident) {
            let message = format!(
                "`{owner}` already has the label {:?}; choose another with \
                 `#[{noun}(label = \"..\")]`",
                variant.label
            );
            errors.push(Error::new(variant.label_span, message));
        }
        variants.push(variant);
    }
    (variants, errors)
}
