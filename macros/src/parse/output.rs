//! Whether a function returns something that does its work later.
//!
//! Only names are seen here. The runtime decides by the type, and times the function as a plain one
//! where a name was misleading.

use proc_macro2::{Delimiter, Ident, TokenTree};
use quote::ToTokens;
use syn::{
    GenericArgument, PathArguments, ReturnType, Signature, Type, TypeImplTrait, TypeParamBound,
};

use super::body::{Body, ReturnedFuture};
use super::item::{Function, has_attribute};
use crate::tokens::{TokenExt, has_anywhere, trees};

const ITERATORS: [&str; 4] =
    ["Iterator", "DoubleEndedIterator", "ExactSizeIterator", "FusedIterator"];
const STREAMS: [&str; 2] = ["Stream", "FusedStream"];
/// The other traits that our adaptors implement whenever the value that they wrap does.
const PASSED_ON: [&str; 8] =
    ["Clone", "Debug", "RefUnwindSafe", "Send", "Sized", "Sync", "Unpin", "UnwindSafe"];

#[derive(Clone, Copy)]
pub enum Kind {
    /// `impl Iterator`
    Iterator,
    /// `impl Stream`
    Stream,
    /// Perhaps a box of an iterator, a stream or a future.
    Boxed,
}

pub struct LazyOutput {
    pub signature: Signature,
    pub kind: Kind,
    /// Whether the lazy value is inside an `Option` or a `Result`.
    pub is_held: bool,
}

impl LazyOutput {
    pub fn of(function: &Function, body: &Body) -> Option<Self> {
        // The body would move into a closure, which loses the caller's location.
        if has_attribute(&function.head, "track_caller") {
            return None;
        }
        let is_suggestive = |tokens: &[TokenTree]| match &tokens[0] {
            TokenTree::Ident(name) => name == "impl" || name.to_string().contains("Box"),
            _ => false,
        };
        if !has_anywhere(return_type(function), &is_suggestive) && !boxes_result(&body.statements) {
            return None;
        }
        let signature = function.head[function.signature_start..].iter().cloned().collect();
        let signature: Signature = syn::parse2(signature).ok()?;
        let ReturnType::Type(_, declared) = &signature.output else { return None };
        let held = held(declared);
        let kind = match bare(held.unwrap_or(declared)) {
            Type::ImplTrait(_) if may_return_itself(&function.name, &body.statements) => None,
            Type::ImplTrait(opaque) => opaque_kind(opaque),
            _ if is_opaque(function) => None,
            _ if !names_items(function) && is_ready_at_once(&body.statements) => None,
            named => may_be_boxed(named, body).then_some(Kind::Boxed),
        }?;
        let is_held = held.is_some();
        Some(Self { signature, kind, is_held })
    }
}

/// The async block that the body ends in, if the function can return no other future.
pub fn only_future(function: &Function, body: &Body) -> Option<ReturnedFuture> {
    body.returned_future().filter(|future| {
        let has_one_exit = function.was_async() || !body.may_return_before(future);
        has_one_exit || LazyOutput::of(function, body).is_none()
    })
}

/// What lies between the parameters and any `where`.
fn return_type(function: &Function) -> &[TokenTree] {
    let signature = &function.head[function.signature_start..];
    let mut angle_depth = 0;
    let parameters = signature.windows(2).position(|pair| {
        let closes = pair[1].is_punct('>') && !pair[0].is_punct('-');
        angle_depth += i32::from(pair[1].is_punct('<')) - i32::from(closes);
        angle_depth == 0 && pair[1].group(Delimiter::Parenthesis).is_some()
    });
    let after = parameters.map_or(&[][..], |at| &signature[at + 2..]);
    after.split(|token| token.is_word("where")).next().unwrap_or_default()
}

/// Whether the return type has an `impl`, or a macro that may stand for one.
fn is_opaque(function: &Function) -> bool {
    has_anywhere(return_type(function), &|tokens| {
        tokens[0].is_word("impl") || tokens[0].is_punct('!')
    })
}

fn names_items(function: &Function) -> bool {
    has_anywhere(return_type(function), &|tokens| {
        ["Iterator", "Stream"].iter().any(|name| tokens[0].to_string().ends_with(name))
    })
}

fn bare(mut declared: &Type) -> &Type {
    loop {
        declared = match declared {
            Type::Group(fragment) => &fragment.elem,
            Type::Paren(parentheses) => &parentheses.elem,
            _ => return declared,
        };
    }
}

/// What an `Option` or a `Result` holds.
fn held(declared: &Type) -> Option<&Type> {
    let Type::Path(path) = bare(declared) else { return None };
    let last = path.path.segments.last()?;
    let is_holder = last.ident == "Option" || last.ident.to_string().ends_with("Result");
    let PathArguments::AngleBracketed(generics) = &last.arguments else { return None };
    match generics.args.first()? {
        GenericArgument::Type(held) if is_holder => Some(held),
        _ => None,
    }
}

/// The kind of an `impl Trait` type, or `None` if it has a bound that our adaptors cannot meet.
fn opaque_kind(opaque: &TypeImplTrait) -> Option<Kind> {
    let mut names = Vec::new();
    for bound in &opaque.bounds {
        match bound {
            TypeParamBound::Trait(bound) => {
                names.push(bound.path.segments.last()?.ident.to_string())
            }
            TypeParamBound::Lifetime(_) | TypeParamBound::PreciseCapture(_) => {}
            _ => return None,
        }
    }
    names.retain(|name| !PASSED_ON.contains(&&**name));
    let all_among = |traits: &[&str]| names.iter().all(|name| traits.contains(&&**name));
    match (all_among(&ITERATORS), all_among(&STREAMS)) {
        (true, false) => Some(Kind::Iterator),
        (false, true) => Some(Kind::Stream),
        _ => None,
    }
}

/// Whether a type is written as a box of one of the three traits, or seems to be an alias of one.
fn may_be_boxed(declared: &Type, body: &Body) -> bool {
    let Type::Path(path) = declared else { return false };
    let Some(last) = path.path.segments.last() else { return false };
    if last.ident != "Box" && last.ident != "Pin" {
        let name = last.ident.to_string();
        return ["Box", "LocalBox", "PinBox"].iter().any(|prefix| name.starts_with(prefix))
            || boxes_result(&body.statements);
    }
    let mut traits = ITERATORS.iter().chain(&STREAMS).chain(&["Future"]);
    let arguments = trees(last.arguments.to_token_stream());
    traits.any(|name| has_anywhere(&arguments, &|tokens| tokens[0].is_word(name)))
}

/// The contents of a block or a macro's fragment, where a function's result may be.
fn nested_statements(token: &TokenTree) -> Option<Vec<TokenTree>> {
    let group = token.group(Delimiter::Brace).or_else(|| token.group(Delimiter::None))?;
    Some(trees(group.stream()))
}

/// Whether some branch or `return` gives an expression whose last tokens `fit`.
fn has_result(statements: &[TokenTree], fit: &dyn Fn(&[TokenTree]) -> bool) -> bool {
    let mut parts = statements.split_inclusive(|token| token.is_punct(';') || token.is_punct(','));
    let fits = |part: &[TokenTree]| match part {
        [value @ .., end] if end.is_punct(';') => {
            value.iter().any(|token| token.is_word("return")) && fit(value)
        }
        [value @ .., end] if end.is_punct(',') => fit(value),
        value => fit(value),
    };
    parts.any(fits)
        || statements.iter().filter_map(nested_statements).any(|inner| has_result(&inner, fit))
}

/// Whether the body returns a new box somewhere, whatever its type is called.
fn boxes_result(statements: &[TokenTree]) -> bool {
    has_result(statements, &|value| match value {
        [.., owner, _, _, method, _] if owner.is_word("Box") => {
            method.is_word("pin") || method.is_word("new")
        }
        [.., holder, TokenTree::Group(held)] if holder.is_word("Ok") || holder.is_word("Some") => {
            boxes_result(&trees(held.stream()))
        }
        [.., dot, method, _] if dot.is_punct('.') => {
            method.is_word("boxed") || method.is_word("boxed_local")
        }
        _ => false,
    })
}

/// Whether the body does its own work, and only hands the result over in a future.
fn is_ready_at_once(statements: &[TokenTree]) -> bool {
    let is_ready = |tokens: &[TokenTree]| match tokens {
        [name, TokenTree::Group(_), ..] if name.is_word("ready") => true,
        [module, _, _, name, ..] if module.is_word("future") => {
            name.is_word("ok") || name.is_word("err")
        }
        _ => false,
    };
    has_anywhere(statements, &is_ready)
        && !has_anywhere(statements, &|tokens| tokens[0].is_word("async"))
}

/// Whether one of several results may be a recursive call. Such a function cannot have its result
/// wrapped: that branch would have the adaptor's type, and the others would not.
fn may_return_itself(name: &Ident, statements: &[TokenTree]) -> bool {
    let is_own_call = |value: &[TokenTree]| {
        let mut names = value.iter().rev().filter(|token| matches!(token, TokenTree::Ident(_)));
        let is_generic = value.iter().rev().nth(1).is_some_and(|token| token.is_punct('>'));
        let is_name = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == name);
        if is_generic { names.any(is_name) } else { names.next().is_some_and(is_name) }
    };
    if has_anywhere(statements, &|tokens| tokens[0].is_word("return")) {
        return has_result(statements, &is_own_call);
    }
    statements.iter().filter_map(nested_statements).any(|inner| has_result(&inner, &is_own_call))
}
