//! Checks `#[timed]` and the function-like macros.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::quote;
use syn::{Error, Expr, Result};

use super::{Options, missing, word};
use crate::parse::arguments::Argument;
use crate::parse::body::first_await;
use crate::parse::item::Function;

pub const WORK: [&str; 3] = ["flops", "bytes", "items"];
const PROBE: [&str; 4] = ["key", "flops", "bytes", "items"];
const RECORD: [&str; 5] = ["key", "flops", "bytes", "items", "calls"];
const TIMED: [&str; 5] = ["key", "flops", "bytes", "items", "crate"];

/// A section and the options to record it with.
pub struct Probe {
    pub section: Expr,
    pub key: Option<Expr>,
    /// In the order of [`WORK`].
    pub work: [Option<Expr>; 3],
}

impl Probe {
    fn take(section: Expr, options: &mut Options) -> Self {
        Self { section, key: options.take("key"), work: WORK.map(|name| options.take(name)) }
    }

    /// The arguments of a macro that takes a section and options only.
    pub fn new(owner: &'static str, arguments: Vec<Argument>) -> Result<Self> {
        let mut options = Options::new(owner, &PROBE, arguments)?;
        let section = options.required("a section", &format!("{owner}(Phase::Load)"))?;
        let probe = Self::take(section, &mut options);
        options.finish().map(|()| probe)
    }

    pub fn has_work(&self) -> bool {
        self.work.iter().any(Option::is_some)
    }

    /// Every expression of the user's that the probe evaluates.
    pub fn expressions(&self) -> TokenStream {
        let Self { section, key, work } = self;
        quote!(#section #key #(#work)*)
    }
}

pub struct Timed {
    pub runtime: TokenStream,
    pub probe: Probe,
    key_name: Option<Ident>,
}

impl Timed {
    /// `None` stands for `#[timed(skip)]`.
    pub fn new(arguments: Vec<Argument>) -> Result<Option<Self>> {
        let mut options = Options::new("#[timed]", &TIMED, arguments)?;
        let (runtime, key_name) = (options.take_runtime()?, options.name("key").cloned());
        let section = options.required("a section", "#[timed(Phase::Load)]")?;
        let probe = Probe::take(section, &mut options);
        options.finish()?;
        match word(&probe.section).filter(|word| *word == "skip") {
            None => Ok(Some(Self { runtime, probe, key_name })),
            Some(_) if probe.key.is_none() && !probe.has_work() => Ok(None),
            Some(skip) => {
                Err(Error::new(skip.span(), "`skip` takes no options: write `#[timed(skip)]`"))
            }
        }
    }

    pub fn check_for_methods(&self) -> Result<()> {
        let message = "here each method is keyed by its name; for another key, put \
                       `#[timed(.., key = ..)]` on the method";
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
    let message = "`#[timed]` goes on a function, an impl block or a trait; use `scope!` or \
                   `time!` for other code";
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

/// The guard and what it switches to.
pub fn switch(arguments: Vec<Argument>) -> Result<(Expr, Probe)> {
    let mut options = Options::new("switch!", &PROBE, arguments)?;
    let example = "switch!(guard, Phase::Load)";
    let guard = options.required("a guard and a section", example)?;
    let section = options.required("a guard and a section", example)?;
    let probe = Probe::take(section, &mut options);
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
    let probe = Probe::take(section, &mut options);
    let duration = options.required("a duration", example)?;
    let calls = options.take("calls");
    options.finish().map(|()| Record { probe, calls, duration })
}

/// The counter and the amount.
pub fn count(arguments: Vec<Argument>) -> Result<(Expr, Option<Expr>)> {
    let mut options = Options::new("count!", &[], arguments)?;
    let counter = options.required("a counter", "count!(Event::CacheMiss)")?;
    let amount = options.next_unnamed();
    options.finish().map(|()| (counter, amount))
}
