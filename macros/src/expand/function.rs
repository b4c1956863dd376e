//! `#[timed]` on a function.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::quote;

use super::site::{Emitter, local};
use super::{Mode, asynchronous, lazy};
use crate::parse::body::{Body, ReturnedFuture};
use crate::parse::item::Function;
use crate::parse::output::{self, LazyOutput};
use crate::tokens::{TokenExt, mentions, refill, trees};
use crate::validate::probe::{Probe, Section};

pub fn timed(emitter: &Emitter, probe: &Probe, function: Function, body: Group) -> TokenStream {
    let has_nothing_to_check = !matches!(probe.section, Section::Value(_)) && !probe.has_options();
    if emitter.mode == Mode::Off && has_nothing_to_check {
        return function.head.into_iter().chain([body.into()]).collect();
    }
    let body = Body::new(body);
    let body = if function.is_async {
        if emitter.mode == Mode::On {
            return match LazyOutput::of(&function, &body) {
                Some(output) => lazy::timed(emitter, probe, &function, body, output),
                None => asynchronous::timed(emitter, probe, &function, body),
            };
        }
        with_prologue(body, emitter.keep(&local("started"), asynchronous::start(emitter, probe)))
    } else if let Some(future) = output::only_future(&function, &body) {
        time_future(emitter, probe, function.was_async(), body, future)
    } else if let Some(output) =
        (emitter.mode == Mode::On).then(|| LazyOutput::of(&function, &body)).flatten()
    {
        return lazy::timed(emitter, probe, &function, body, output);
    } else {
        with_prologue(body, emitter.keep(&local("guard"), emitter.guard(probe)))
    };
    function.head.into_iter().chain([body.into()]).collect()
}

/// Puts `prologue` into the user's own braces, before the first statement.
pub fn with_prologue(body: Body, prologue: TokenStream) -> Group {
    let mut contents: TokenStream = body.inner_attributes.into_iter().chain(body.items).collect();
    contents.extend([prologue, body.statements.into_iter().collect()]);
    refill(&body.braces, contents)
}

/// Times the async block that a function returns, since making it takes no time worth knowing.
fn time_future(
    emitter: &Emitter,
    probe: &Probe,
    was_async: bool,
    mut body: Body,
    ReturnedFuture { keywords, mut block, place, parentheses }: ReturnedFuture,
) -> Group {
    if was_async {
        block = use_rebound_arguments(&block, &probe.expressions());
    }
    let future = quote!(#(#keywords)* #block);
    let deferred = local("deferred");
    let defer = || emitter.open(probe, quote!(defer), quote!(__private::Deferred));
    let (prologue, future) = match emitter.mode {
        Mode::Off => (emitter.keep(&deferred, defer()), future),
        // The future of a former `async fn` holds every argument, so the options can wait for its
        // first poll.
        Mode::On if was_async => {
            let start = asynchronous::start(emitter, probe);
            (quote!(), quote!(async move { (#start).run(#future).await }))
        }
        Mode::On => (emitter.keep(&deferred, defer()), quote!(#deferred.run(#future))),
    };
    let future = match parentheses {
        Some(parentheses) => TokenTree::from(refill(&parentheses, future)).into(),
        None => future,
    };
    body.statements.splice(place, future);
    with_prologue(body, prologue)
}

/// Marks as used the arguments that only an option names. `async_trait` starts its block with
/// `let name = name;` for each argument, and the compiler would report that variable as unused.
fn use_rebound_arguments(block: &Group, options: &TokenStream) -> Group {
    let mut contents = TokenStream::new();
    for statement in trees(block.stream()).split_inclusive(|token| token.is_punct(';')) {
        contents.extend(statement.iter().cloned());
        if let [.., TokenTree::Ident(new), equals, TokenTree::Ident(old), _] = statement {
            if new == old && equals.is_punct('=') && mentions(options, new) {
                contents.extend(quote!(let _ = #new;));
            }
        }
    }
    refill(block, contents)
}
