//! Generates code. Beside an error it emits what the user wrote, so one mistake gives one message.
//!
//! Generated tokens keep the macro's own span: lints leave them alone, so no `allow` is injected
//! for a user's `forbid` to reject. They name only `::core` and the runtime.

mod asynchronous;
mod call;
mod declaration;
mod function;
mod methods;
mod site;

pub use call::call;
pub use declaration::{declare_enum, mark_enum};
use proc_macro2::TokenStream;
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
    try_timed(mode, arguments, &item).unwrap_or_else(|error| beside(error, item))
}

fn try_timed(mode: Mode, arguments: TokenStream, item: &TokenStream) -> Result<TokenStream> {
    let Some(timed) = Timed::new(arguments::list(arguments.clone())?)? else {
        return Ok(item.clone());
    };
    match Item::new(item.clone()) {
        Item::Function(function) => {
            let body = probe::timed_body(&function)?;
            let emitter = Emitter { mode, runtime: timed.runtime };
            Ok(function::timed(&emitter, &timed.probe, function, body))
        }
        Item::Methods { head, members } => {
            timed.check_for_methods()?;
            Ok(methods::timed(&timed.runtime, &arguments, head, members))
        }
        Item::Other(keyword) => Err(probe::not_timeable(keyword)),
    }
}

fn beside(error: syn::Error, original: TokenStream) -> TokenStream {
    let mut tokens = error.into_compile_error();
    tokens.extend(original);
    tokens
}
