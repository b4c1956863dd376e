//! The attributes and macros of phasetime. Depend on `phasetime`, which re-exports and documents
//! them.
//!
//! Input goes through `parse`, `validate` and `expand`. This crate has no features, because Cargo
//! can unify them differently for host and target. Where an expansion depends on whether recording
//! is compiled in there are two entry points, and the runtime exports one of them.

mod expand;
mod parse;
mod tokens;
mod validate;

use proc_macro::TokenStream;

use crate::expand::Mode;
use crate::parse::declaration::Kind;

/// Recording is compiled into this build of `#[timed]`.
#[proc_macro_attribute]
pub fn timed_on(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand::timed(Mode::On, arguments.into(), item.into()).into()
}

/// Recording is compiled out of this build of `#[timed]`, which only checks its arguments.
#[proc_macro_attribute]
pub fn timed_off(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand::timed(Mode::Off, arguments.into(), item.into()).into()
}

/// Every function-like macro, with recording compiled in. The input is `$crate, name, arguments`.
#[doc(hidden)]
#[proc_macro]
pub fn call_on(input: TokenStream) -> TokenStream {
    expand::call(Mode::On, input.into()).into()
}

/// Every function-like macro, with recording compiled out. The input is `$crate, name, arguments`.
#[doc(hidden)]
#[proc_macro]
pub fn call_off(input: TokenStream) -> TokenStream {
    expand::call(Mode::Off, input.into()).into()
}

/// The expansion is the same whether recording is compiled in or out.
#[proc_macro_attribute]
pub fn profile_sections(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand::mark_enum(Kind::Section, arguments.into(), item.into()).into()
}

/// The expansion is the same whether recording is compiled in or out.
#[proc_macro_attribute]
pub fn profile_counters(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand::mark_enum(Kind::Counter, arguments.into(), item.into()).into()
}

/// The second half of `#[profile_sections]`.
#[doc(hidden)]
#[proc_macro_derive(DeclareSections, attributes(phasetime_options, section))]
pub fn declare_sections(item: TokenStream) -> TokenStream {
    expand::declare_enum(Kind::Section, item.into()).into()
}

/// The second half of `#[profile_counters]`.
#[doc(hidden)]
#[proc_macro_derive(DeclareCounters, attributes(phasetime_options, counter))]
pub fn declare_counters(item: TokenStream) -> TokenStream {
    expand::declare_enum(Kind::Counter, item.into()).into()
}
