//! Checks `#[timed]` and the function-like macros.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::quote;
use syn::{Error, Expr, ExprLit, Lit, LitStr, Result};

use super::{Options, missing, word};
use crate::parse::arguments::{Argument, ungrouped};
use crate::parse::body::first_await;
use crate::parse::item::Function;

pub const WORK: [&str; 3] = ["flops", "bytes", "items"];
const PROBE: [&str; 4] = ["key", "flops", "bytes", "items"];
const RECORD: [&str; 5] = ["key", "flops", "bytes", "items", "calls"];
const TIMED: [&str; 5] = ["key", "flops", "bytes", "items", "crate"];

pub enum Section {
    /// An expression that the runtime evaluates.
    Value(Box<Expr>),
    Label(LitStr),
    /// Named after the function that has the attribute.
    Function(Ident),
}

impl Section {
    fn new(given: Expr) -> Result<Self> {
        match ungrouped(&given) {
            Expr::Lit(ExprLit { lit: Lit::Str(label), .. }) if label.value().trim().is_empty() => {
                Err(Error::new(label.span(), "a label cannot be blank"))
            }
            Expr::Lit(ExprLit { lit: Lit::Str(label), .. }) => Ok(Self::Label(label.clone())),
            _ => Ok(Self::Value(Box::new(given))),
        }
    }
}

/// A section and the options to record it with.
pub struct Probe {
    pub section: Section,
    pub key: Option<Expr>,
    /// In the order of [`WORK`].
    pub work: [Option<Expr>; 3],
}

impl Probe {
    fn take(section: Section, options: &mut Options) -> Self {
        Self { section, key: options.take("key"), work: WORK.map(|name| options.take(name)) }
    }

    /// The arguments of a macro that takes a section and options only.
    pub fn new(owner: &'static str, arguments: Vec<Argument>) -> Result<Self> {
        let mut options = Options::new(owner, &PROBE, arguments)?;
        let section = options.required("a section", &format!("{owner}(Phase::Load)"))?;
        let probe = Self::take(Section::new(section)?, &mut options);
        options.finish().map(|()| probe)
    }

    pub fn has_options(&self) -> bool {
        self.key.is_some() || self.has_work()
    }

    pub fn has_work(&self) -> bool {
        self.work.iter().any(Option::is_some)
    }

    /// Every expression of the user's that the probe evaluates.
    pub fn expressions(&self) -> TokenStream {
        let Self { section, key, work } = self;
        let section = if let Section::Value(value) = section { Some(value) } else { None };
        quote!(#section #key #(#work)*)
    }
}

pub struct Timed {
    pub runtime: TokenStream,
    /// `None` for `#[timed(skip)]`.
    pub probe: Option<Probe>,
    key_name: Option<Ident>,
}

impl Timed {
    /// If the arguments give no section, it is named after `function`.
    pub fn new(arguments: Vec<Argument>, function: Ident) -> Result<Self> {
        let mut options = Options::new("#[timed]", &TIMED, arguments)?;
        let (runtime, key_name) = (options.take_runtime()?, options.name("key").cloned());
        let given = options.next_unnamed();
        let skip = given.as_ref().and_then(word).filter(|word| *word == "skip").cloned();
        let section = given.map_or(Ok(Section::Function(function)), Section::new)?;
        let probe = Probe::take(section, &mut options);
        options.finish()?;
        match skip {
            Some(skip) if probe.has_options() => {
                Err(Error::new(skip.span(), "`skip` takes no options: write `#[timed(skip)]`"))
            }
            _ => Ok(Self { runtime, probe: skip.is_none().then_some(probe), key_name }),
        }
    }

    pub fn check_for_members(&self) -> Result<()> {
        let message = "here each function goes by its name; for a key, put \
                       `#[timed(.., key = ..)]` on the function";
        self.key_name.as_ref().map_or(Ok(()), |key| Err(Error::new(key.span(), message)))
    }
}

/// The body of a function that can be timed.
pub fn timed_body(function: &Function) -> Result<Group> {
    if let Some(constness) = &function.constness {
        let message = "a `const fn` cannot read a clock; remove `const`, or time the call with \
                       `time!(..)`";
        return Err(Error::new(constness.span(), message));
    }
    function.body.clone().ok_or_else(|| {
        let message = "this function has no body to time; put `#[timed]` on its implementations";
        Error::new(function.name.span(), message)
    })
}

pub fn not_timeable(keyword: Option<TokenTree>) -> Error {
    let message = "`#[timed]` goes on a function, an impl block, a trait or a module with braces; \
                   use `scope!` or `time!` for other code";
    Error::new(keyword.map_or_else(Span::call_site, |keyword| keyword.span()), message)
}

pub fn time(arguments: Vec<Argument>, body: &TokenStream) -> Result<Probe> {
    if arguments.is_empty() {
        return Err(missing("time!", "a section and then a body", "time!(Phase::Load, load())"));
    }
    let probe = Probe::new("time!", arguments)?;
    let message = "`time!` cannot span an `.await`; write `future.timed(section).await`, or put \
                   `#[timed]` on an async function";
    first_await(body.clone()).map_or(Ok(probe), |found| Err(Error::new(found.span(), message)))
}

/// Checks the arguments of `switch!`, and returns the guard and what it switches to.
pub fn switch(arguments: Vec<Argument>) -> Result<(Expr, Probe)> {
    let mut options = Options::new("switch!", &PROBE, arguments)?;
    let example = "switch!(guard, Phase::Load)";
    let guard = options.required("a guard and a section", example)?;
    let section = options.required("a guard and a section", example)?;
    let probe = Probe::take(Section::new(section)?, &mut options);
    options.finish().map(|()| (guard, probe))
}

pub struct Record {
    pub probe: Probe,
    pub calls: Option<Expr>,
    pub duration: Expr,
}

pub fn record(arguments: Vec<Argument>) -> Result<Record> {
    let example = "record!(Phase::Load, watch.elapsed())";
    let mut options = Options::new("record!", &RECORD, arguments)?;
    let section = options.required("a section", example)?;
    let probe = Probe::take(Section::new(section)?, &mut options);
    let duration = options.required("a duration", example)?;
    let calls = options.take("calls");
    options.finish().map(|()| Record { probe, calls, duration })
}

/// Checks the arguments of `count!`, and returns the counter and the amount.
pub fn count(arguments: Vec<Argument>) -> Result<(Expr, Option<Expr>)> {
    let mut options = Options::new("count!", &[], arguments)?;
    let counter = options.required("a counter", "count!(Event::CacheMiss)")?;
    let amount = options.next_unnamed();
    options.finish().map(|()| (counter, amount))
}
