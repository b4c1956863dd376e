//! The function-like macros.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Error, Result};

use super::function::with_prologue;
use super::site::{Emitter, borrowed, checked_only, local};
use super::{Mode, with_error};
use crate::parse::arguments::{self, Call};
use crate::parse::body::{Body, borrows_temporary};
use crate::tokens::only_braces;
use crate::validate::probe::{self, Probe, Record};

pub fn call(mode: Mode, input: TokenStream) -> TokenStream {
    let Call { runtime, name, arguments } = arguments::call(input);
    let emitter = Emitter { mode, runtime };
    let expansion = match &*name {
        "time" => time(&emitter, arguments),
        name => arguments::list(arguments).and_then(|arguments| match name {
            "scope" => Ok(scope(&emitter, &Probe::new("scope!", arguments)?)),
            "enter" => Ok(enter(&emitter, &Probe::new("enter!", arguments)?)),
            "launch" => Ok(launch(&emitter, &Probe::new("launch!", arguments)?)),
            "switch" => Ok(switch(&emitter, probe::switch(arguments)?)),
            "record" => Ok(record(&emitter, probe::record(arguments)?)),
            "count" => Ok(count(&emitter, probe::count(arguments)?)),
            _ => Err(Error::new(Span::call_site(), format!("phasetime has no macro `{name}!`"))),
        }),
    };
    expansion.unwrap_or_else(Error::into_compile_error)
}

fn scope(emitter: &Emitter, probe: &Probe) -> TokenStream {
    let (variable, guard) = (local("guard"), emitter.guard(probe));
    if emitter.mode == Mode::On {
        return quote!(let #variable = #guard;);
    }
    // A future that holds the guard across an `.await` must be `!Send` in every build. With
    // profiling off the guard has no `Drop`, so it takes a borrow to make the compiler count it as
    // held.
    let check = checked_only(quote!({}), quote!({ #variable = #guard; let _ = &#variable; }));
    quote!(let #variable; #check;)
}

fn enter(emitter: &Emitter, probe: &Probe) -> TokenStream {
    let runtime = &emitter.runtime;
    emitter.value(emitter.guard(probe), quote!(#runtime::Guard::idle()))
}

fn launch(emitter: &Emitter, probe: &Probe) -> TokenStream {
    let runtime = &emitter.runtime;
    let launch = emitter.open(probe, quote!(launch), quote!(Launch));
    emitter.value(launch, quote!(#runtime::Launch::idle()))
}

fn time(emitter: &Emitter, arguments: TokenStream) -> Result<TokenStream> {
    let (arguments, body) = arguments::list_and_body(arguments)?;
    let has_body = !arguments.is_empty();
    let probe = match probe::time(arguments, &body) {
        Ok(probe) => probe,
        Err(error) if has_body => {
            let body = with_error(error, body);
            return Ok(quote!({ #body }));
        }
        Err(error) => return Err(error),
    };
    if let Some(braces) = only_braces(body.clone()) {
        return Ok(with_prologue(Body::new(braces), scope(emitter, &probe)).into_token_stream());
    }
    if !borrows_temporary(&body) {
        let scope = scope(emitter, &probe);
        return Ok(quote!({ #scope #body }));
    }
    // A block would drop the body's temporaries early, so the body becomes an argument, whose
    // temporaries last to the end of the user's statement. Other bodies do not take this form,
    // because the call would be unreachable code after one that diverges.
    let (runtime, guard) = (&emitter.runtime, enter(emitter, &probe));
    Ok(quote!(#runtime::__private::close_after(#guard, #body)))
}

fn switch(emitter: &Emitter, (guard, probe): (syn::Expr, Probe)) -> TokenStream {
    let (runtime, variable, options) = (&emitter.runtime, local("guard"), emitter.options(&probe));
    let (method, close) = (quote!(switch(#variable, #options)), quote!(#variable.close()));
    let switch = emitter.if_recorded(quote!(site), emitter.section(&probe), method, close);
    emitter.effect(quote!({ let #variable: &mut #runtime::Guard = &mut (#guard); #switch }))
}

fn record(emitter: &Emitter, Record { probe, calls, duration }: Record) -> TokenStream {
    let options = emitter.options(&probe);
    let method = match calls {
        Some(calls) => quote!(record_summed(#options, #calls, #duration)),
        None => quote!(record(#options, #duration)),
    };
    emitter.effect(emitter.if_recorded(quote!(site), emitter.section(&probe), method, quote!()))
}

fn count(emitter: &Emitter, (counter, amount): (syn::Expr, Option<syn::Expr>)) -> TokenStream {
    let amount = amount.map_or_else(|| quote!(1), ToTokens::into_token_stream);
    emitter.effect(emitter.if_recorded(
        quote!(counter),
        borrowed(&counter),
        quote!(add(#amount)),
        quote!(),
    ))
}
