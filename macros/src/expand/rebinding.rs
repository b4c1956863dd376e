//! Moves a function's arguments and return type into the async block or closure that holds its body.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    Attribute, FnArg, Meta, Pat, PatIdent, PatType, Receiver, ReceiverKind, Signature, Token,
};

use super::site::{checked_only, local};
use crate::parse::item::Function;
use crate::tokens::mentions;
use crate::validate::probe::Probe;

/// A `return` that is never taken. It ties the type in `output`, which is a `Returns`, to the
/// return type of the function or block in which it stands.
pub fn dead_return(output: &Ident) -> TokenStream {
    let value = local("value");
    quote!(if let ::core::option::Option::Some(#value) = #output.none() { return #value; };)
}

/// The statements that move the arguments into the block. `signature` is changed to suit them.
pub fn rebindings(signature: &mut Signature, function: &Function, probe: &Probe) -> TokenStream {
    let (options, has_other_macro) = (probe.expressions(), function.has_other_macro());
    (signature.inputs.iter_mut().enumerate())
        .map(|(position, argument)| match argument {
            FnArg::Typed(argument) => rebind(argument, position, &options, has_other_macro),
            FnArg::Receiver(receiver) => capture(receiver),
        })
        .collect()
}

/// `self` cannot be rebound, so this makes the block capture all of it. It is then dropped last, as
/// it was in the function.
fn capture(receiver: &Receiver) -> TokenStream {
    let Receiver { attrs, mutability, self_token, kind, .. } = receiver;
    if matches!(kind, ReceiverKind::Reference(..)) {
        return quote!();
    }
    // Without this move, the compiler would report a write to a field of `self` as an unused
    // assignment.
    let replace = mutability.map(|_| quote!(#self_token = { #self_token };));
    let conditions = attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let using = checked_only(quote!({}), quote!({ #replace let _ = &#self_token; }));
    quote!(#(#conditions)* let () = #using;)
}

/// Statements that move `argument` into the block. Its pattern may move with it, unless another
/// macro is to read the signature, which must then stay as the user wrote it.
fn rebind(
    argument: &mut PatType,
    position: usize,
    options: &TokenStream,
    has_other_macro: bool,
) -> TokenStream {
    let attributes = shared_attributes(&mut argument.attrs);
    let is_plain = matches!(*argument.pat, Pat::Ident(PatIdent { by_ref: None, subpat: None, .. }));
    let mut variables = Vec::new();
    collect_variables(&mut argument.pat, &mut variables);

    // The options are evaluated outside the block, so a pattern that they need stays there too.
    if !is_plain
        && !has_other_macro
        && !variables.iter().any(|variable| mentions(options, &variable.ident))
    {
        let whole = local(&format!("argument{position}"));
        let pattern = std::mem::replace(&mut *argument.pat, Pat::Verbatim(quote!(#whole)));
        return quote!(#attributes let mut #whole = #whole; #attributes let #pattern = #whole;);
    }
    // A `mut` that has our span keeps lints off its variable. Without it, either the argument or
    // its copy would be reported as needlessly mutable, and an argument with a leading underscore
    // as used.
    let quiet_mut = <Token![mut]>::default();
    let mut statements = TokenStream::new();
    for PatIdent { by_ref, mutability, ident, .. } in variables {
        let in_options = mentions(options, ident);
        let inner_mutability = mutability.filter(|_| by_ref.is_none());
        let inner_mutability = inner_mutability.map(|own| if in_options { quiet_mut } else { own });
        let has_underscore = is_plain && !has_other_macro && ident.to_string().starts_with('_');
        if inner_mutability.is_some() || has_underscore {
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

/// Collects the variables that `pattern` binds, in order, except those to the right of an `@`.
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
