//! `#[timed]` on a function that returns an iterator, a stream or a boxed future, with recording
//! compiled in.
//!
//! The body moves into a closure, or for an `async fn` into an async block, so that every way out of
//! it gives one value to wrap:
//!
//! ```text
//! fn rows(path: &Path) -> impl Iterator<Item = Row> { body }
//!
//! fn rows(path: &Path) -> impl Iterator<Item = Row> {
//!     let call = { the section and its options };
//!     let _guard = call.enter();
//!     let value = call_once(move || { let path = path; body });
//!     Shape::<_, Iterators>::of(&value).time_output(value, call, call)
//! }
//! ```

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse_quote;

use super::function::with_prologue;
use super::rebinding::{dead_return, rebindings};
use super::site::{Emitter, local};
use crate::parse::body::Body;
use crate::parse::item::Function;
use crate::parse::output::{Kind, LazyOutput};
use crate::tokens::refill;
use crate::validate::probe::{Probe, Section};

pub fn timed(
    emitter: &Emitter,
    probe: &Probe,
    function: &Function,
    mut body: Body,
    LazyOutput { mut signature, kind, is_held }: LazyOutput,
) -> TokenStream {
    let runtime = &emitter.runtime;
    let private = quote!(#runtime::__private);
    let [call, items, guard, output, value] =
        ["call", "items", "guard", "output", "result"].map(local);
    let lazily = |probe| emitter.open(probe, quote!(lazily), quote!(__private::LazyCall));
    let of_call = lazily(probe);
    let separate = items_probe(probe);
    let of_items = separate.as_ref().map_or_else(|| quote!(#call), lazily);

    let marker = match kind {
        Kind::Iterator => quote!(#private::Iterators),
        Kind::Stream => quote!(#private::Streams),
        Kind::Boxed => quote!(#private::Boxes),
    };
    let marker = if is_held { quote!(#private::Holding<#marker>) } else { marker };
    let shape = quote!(#private::Shape::<_, #marker>);
    // The closure gets as much of the function's return type as timing leaves unchanged, so that
    // the body's results coerce as before. That is all of it for a box, and only the `Option` or
    // `Result` around an `impl Trait`.
    let returns = dead_return(&output);
    let declare = quote!(let #output = #private::Returns::NEW; #returns);
    let (declare, enter, returns) = match (kind, is_held) {
        (Kind::Boxed, _) => {
            (declare, quote!(#shape::of_output(&#output).enter_body(#call)), returns)
        }
        (_, true) => {
            (quote!(#declare let #output = #output.emptied();), quote!(#call.enter()), returns)
        }
        (_, false) => (quote!(), quote!(#call.enter()), quote!(let () = ();)),
    };

    let rebindings = rebindings(&mut signature, function, probe);
    let (braces, inner_attributes) =
        (body.braces.clone(), std::mem::take(&mut body.inner_attributes));
    let body = with_prologue(body, returns);
    let run = match function.is_async {
        true => quote! {
            let #value = #call.start().run(async move { #rebindings #body }).await;
            let #call = #private::LazyCall::<()>::idle();
        },
        false => quote! {
            let #guard = #enter;
            let #value = #private::call_once(move || { #rebindings #body });
        },
    };
    let body = refill(
        &braces,
        quote! {
            #(#inner_attributes)*
            #declare
            let #call = #of_call;
            let #items = #of_items;
            #run
            #shape::of(&#value).time_output(#value, #call, #items)
        },
    );
    let before = &function.head[..function.signature_start];
    quote!(#(#before)* #signature #body)
}

/// Gives the items of a section named after a function their own declaration and key. Tiny, hot
/// items can then be throttled while a heavy body stays recorded.
fn items_probe(probe: &Probe) -> Option<Probe> {
    let (Section::Function(name), None) = (&probe.section, &probe.key) else { return None };
    let section = Section::Function(name.clone());
    Some(Probe { section, key: Some(parse_quote!("next")), work: Default::default() })
}
