//! `#[timed]` on an `async fn`, with recording compiled in.
//!
//! The function stays `async`, and its body moves into an async block that the runtime polls:
//!
//! ```text
//! async fn fetch(id: u32, (host, _): Peer) -> Page { body }
//!
//! async fn fetch(id: u32, argument1: Peer) -> Page {
//!     let output = Returns::NEW;
//!     if let Some(value) = output.none() { return value; }
//!     { start the section }.run(async move {
//!         let id = id;
//!         let mut argument1 = argument1;
//!         let (host, _) = argument1;
//!         { if let Some(value) = output.none() { return value; } body }
//!     }).await
//! }
//! ```
//!
//! Arguments are rebound as rustc does it, so they are dropped in the same order. The two dead
//! returns give the block the function's return type, so its results coerce as they did.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{ReturnType, Signature, Type};

use super::function::with_prologue;
use super::rebinding::{dead_return, rebindings};
use super::site::{Emitter, local};
use crate::parse::body::Body;
use crate::parse::item::Function;
use crate::tokens::refill;
use crate::validate::probe::Probe;

/// An expression that opens the section and gives a `Started`, which must be run and awaited at
/// once.
pub fn start(emitter: &Emitter, probe: &Probe) -> TokenStream {
    emitter.open(probe, quote!(start), quote!(__private::Started))
}

pub fn timed(emitter: &Emitter, probe: &Probe, function: &Function, mut body: Body) -> TokenStream {
    let (before, signature) = function.head.split_at(function.signature_start);
    let mut signature: Signature = match syn::parse2(signature.iter().cloned().collect()) {
        Ok(signature) => signature,
        Err(error) => {
            let (head, body) = (&function.head, body.braces);
            return super::with_error(error, quote!(#(#head)* #body));
        }
    };
    let rebindings = rebindings(&mut signature, function, probe);
    let (runtime, output, start) = (&emitter.runtime, local("output"), start(emitter, probe));
    let (declare_output, dead_return) = match &signature.output {
        // Nothing coerces to `!`, and returning one is reported as unreachable code.
        ReturnType::Type(_, declared) if is_never(declared) => (quote!(), quote!(let () = ();)),
        _ => (quote!(let #output = #runtime::__private::Returns::NEW;), dead_return(&output)),
    };
    let (braces, inner_attributes) =
        (body.braces.clone(), std::mem::take(&mut body.inner_attributes));
    let body = with_prologue(body, dead_return.clone());
    let body = refill(
        &braces,
        quote! {
            #(#inner_attributes)*
            #declare_output
            #dead_return
            (#start).run(async move { #rebindings #body }).await
        },
    );
    quote!(#(#before)* #signature #body)
}

fn is_never(declared: &Type) -> bool {
    match declared {
        Type::Group(fragment) => is_never(&fragment.elem),
        _ => matches!(declared, Type::Never(_)),
    }
}
