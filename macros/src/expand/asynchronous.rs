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

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    Attribute, FnArg, Meta, Pat, PatIdent, PatType, Receiver, ReceiverKind, ReturnType, Signature,
    Token, Type,
};

use super::function::with_prologue;
use super::site::{Emitter, checked_only, local};
use crate::parse::body::Body;
use crate::parse::item::Function;
use crate::tokens::{mentions, refill};
use crate::validate::probe::Probe;

/// A `Started`, which must be run and awaited at once.
pub fn start(emitter: &Emitter, probe: &Probe) -> TokenStream {
    emitter.open(probe, quote!(start), quote!(__private::Started))
}

pub fn timed(emitter: &Emitter, probe: &Probe, function: &Function, mut body: Body) -> TokenStream {
    let (before, signature) = function.head.split_at(function.signature_start);
    let mut signature: Signature = match syn::parse2(signature.iter().cloned().collect()) {
        Ok(signature) => signature,
        Err(error) => {
            let (head, body) = (&function.head, body.braces);
            return super::beside(error, quote!(#(#head)* #body));
        }
    };
    let options = probe.expressions();
    let rebindings: TokenStream = (signature.inputs.iter_mut().enumerate())
        .map(|(position, argument)| match argument {
            FnArg::Typed(argument) => rebind(argument, position, &options),
            FnArg::Receiver(receiver) => capture(receiver),
        })
        .collect();

    let (runtime, output, start) = (&emitter.runtime, local("output"), start(emitter, probe));
    let (declare_output, dead_return) = match &signature.output {
        // Nothing coerces to `!`, and returning one is reported as unreachable code.
        ReturnType::Type(_, declared) if is_never(declared) => (quote!(), quote!(let () = ();)),
        _ => {
            let value = local("value");
            (
                quote!(let #output = #runtime::__private::Returns::NEW;),
                quote!(if let ::core::option::Option::Some(#value) = #output.none() {
                    return #value;
                };),
            )
        }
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

/// `self` cannot be rebound. This has it captured whole, and so dropped last.
fn capture(receiver: &Receiver) -> TokenStream {
    let Receiver { attrs, mutability, self_token, kind, .. } = receiver;
    if matches!(kind, ReceiverKind::Reference(..)) {
        return quote!();
    }
    // Unless the block is seen to drop `self`, setting a field is called an unused assignment.
    let replace = mutability.map(|_| quote!(#self_token = { #self_token };));
    let conditions = attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let using = checked_only(quote!({}), quote!({ #replace let _ = &#self_token; }));
    quote!(#(#conditions)* let () = #using;)
}

/// Statements that move `argument` into the async block. Its pattern may move with it.
fn rebind(argument: &mut PatType, position: usize, options: &TokenStream) -> TokenStream {
    let attributes = shared_attributes(&mut argument.attrs);
    let is_plain = matches!(*argument.pat, Pat::Ident(PatIdent { by_ref: None, subpat: None, .. }));
    let mut variables = Vec::new();
    collect_variables(&mut argument.pat, &mut variables);

    // The options are evaluated outside the block, so a pattern that they need stays there too.
    if !is_plain && !variables.iter().any(|variable| mentions(options, &variable.ident)) {
        let whole = local(&format!("argument{position}"));
        let pattern = std::mem::replace(&mut *argument.pat, Pat::Verbatim(quote!(#whole)));
        return quote!(#attributes let mut #whole = #whole; #attributes let #pattern = #whole;);
    }
    // A `mut` with our span keeps lints off a variable. One of the two would be reported as
    // needlessly mutable, and the outer one as used in spite of its underscore.
    let quiet_mut = <Token![mut]>::default();
    let mut statements = TokenStream::new();
    for PatIdent { by_ref, mutability, ident, .. } in variables {
        let in_options = mentions(options, ident);
        let inner_mutability = mutability.filter(|_| by_ref.is_none());
        let inner_mutability = inner_mutability.map(|own| if in_options { quiet_mut } else { own });
        if inner_mutability.is_some() || (is_plain && ident.to_string().starts_with('_')) {
            *mutability = Some(quiet_mut);
        }
        statements.extend(quote!(#attributes let #inner_mutability #ident = #ident;));
        if in_options {
            statements.extend(quote!(#attributes let _ = #ident;));
        }
    }
    statements
}

/// The attributes of an argument that must also hold where it is rebound. An `expect` can be met
/// in only one of the two places, so it becomes an `allow`.
fn shared_attributes(attributes: &mut [Attribute]) -> TokenStream {
    let allow = Ident::new("allow", Span::call_site());
    let mut shared = TokenStream::new();
    for attribute in attributes {
        let Meta::List(list) = &mut attribute.meta else { continue };
        if list.path.is_ident("expect") {
            list.path = allow.clone().into();
        }
        let is_conditional_allow = list.path.is_ident("cfg_attr") && mentions(&list.tokens, &allow);
        if list.path.is_ident("cfg") || list.path.is_ident("allow") || is_conditional_allow {
            attribute.to_tokens(&mut shared);
        }
    }
    shared
}

/// The variables that `pattern` binds, in order, but for those behind an `@`.
fn collect_variables<'a>(pattern: &'a mut Pat, found: &mut Vec<&'a mut PatIdent>) {
    let parts: Vec<&mut Pat> = match pattern {
        Pat::Ident(variable) => return found.push(variable),
        Pat::Or(or) => or.cases.iter_mut().take(1).collect(),
        Pat::Paren(paren) => vec![&mut paren.pat],
        Pat::Reference(reference) => vec![&mut reference.pat],
        Pat::Slice(slice) => slice.elems.iter_mut().collect(),
        Pat::Struct(fields) => fields.fields.iter_mut().map(|field| &mut *field.pat).collect(),
        Pat::Tuple(tuple) => tuple.elems.iter_mut().collect(),
        Pat::TupleStruct(tuple) => tuple.elems.iter_mut().collect(),
        _ => Vec::new(),
    };
    for part in parts {
        collect_variables(part, found);
    }
}
