//! Generates code. With an error it also emits what the user wrote, so that one mistake gives one
//! message.
//!
//! Generated tokens keep the macro's own span, which lints leave alone. So they need no `allow`,
//! which a user's `forbid` would reject. They name only `::core` and the runtime.

mod asynchronous;
mod call;
mod container;
mod declaration;
mod function;
mod lazy;
mod rebinding;
mod site;

pub use call::call;
pub use declaration::{declare_enum, mark_enum};
use proc_macro2::{Ident, Span, TokenStream};
use syn::Result;

use self::site::Emitter;
use crate::parse::arguments;
use crate::parse::item::Item;
use crate::validate::probe::{self, Timed};

/// Whether recording is compiled in.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    On,
    Off,
}

pub fn timed(mode: Mode, arguments: TokenStream, item: TokenStream) -> TokenStream {
    try_timed(mode, arguments, &item).unwrap_or_else(|error| with_error(error, item))
}

fn try_timed(mode: Mode, arguments: TokenStream, item: &TokenStream) -> Result<TokenStream> {
    let parsed = Item::new(item.clone());
    let name = match &parsed {
        Item::Function(function) => function.name.clone(),
        _ => Ident::new("each", Span::call_site()),
    };
    let timed = Timed::new(arguments::list(arguments.clone())?, name)?;
    match (parsed, &timed.probe) {
        (Item::Container(container), _) => {
            timed.check_for_members()?;
            Ok(container::timed(mode, &timed, &arguments, container))
        }
        (_, None) => Ok(item.clone()),
        (Item::Function(function), Some(probe)) => {
            let body = probe::timed_body(&function)?;
            let emitter = Emitter { mode, runtime: timed.runtime.clone() };
            Ok(function::timed(&emitter, probe, function, body))
        }
        (Item::Other(keyword), _) => Err(probe::not_timeable(keyword)),
    }
}

fn with_error(error: syn::Error, original: TokenStream) -> TokenStream {
    let mut tokens = error.into_compile_error();
    tokens.extend(original);
    tokens
}
