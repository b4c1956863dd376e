//! `#[timed]` on an impl block or a trait, which hands the attribute on to each method.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;

use crate::parse::body::Body;
use crate::parse::item::{self, Function, Item};
use crate::tokens::{TokenExt, refill, trees};

pub fn timed(
    runtime: &TokenStream,
    arguments: &TokenStream,
    head: Vec<TokenTree>,
    members: Group,
) -> TokenStream {
    let Body { braces, inner_attributes, mut items, statements } = Body::new(members);
    items.extend(statements);
    let mut contents: TokenStream = inner_attributes.into_iter().collect();
    for member in item::members(&items) {
        let member: TokenStream = member.iter().cloned().collect();
        match Item::new(member.clone()) {
            Item::Function(method @ Function { constness: None, body: Some(_), .. }) => {
                let key = method.name.unraw().to_string();
                let exemptions = method.attributes().filter_map(|inside| exemption(&trees(inside)));
                let (head, body) = (&method.head, &method.body);
                contents.extend(quote! {
                    #[cfg_attr(not(any(#(#exemptions),*)), #runtime::timed(key = #key, #arguments))]
                    #(#head)* #body
                });
            }
            _ => contents.extend(member),
        }
    }
    head.into_iter().chain([refill(&braces, contents).into()]).collect()
}

/// The `cfg` condition under which this attribute keeps the block's `#[timed]` off its method: it
/// is the method's own `#[timed]`, or it marks a naked function.
fn exemption(attribute: &[TokenTree]) -> Option<TokenStream> {
    if let [fragment] = attribute {
        return exemption(&trees(fragment.group(Delimiter::None)?.stream()));
    }
    let [.., name, arguments] = attribute else { return None };
    let arguments = trees(arguments.group(Delimiter::Parenthesis)?.stream());
    if name.is_word("cfg_attr") {
        let mut parts = arguments.split(|token| token.is_punct(','));
        let (condition, nested) = (parts.next()?, parts.find_map(exemption)?);
        return Some(quote!(all(#(#condition)*, #nested)));
    }
    let is_naked = name.is_word("unsafe") && arguments.iter().any(|word| word.is_word("naked"));
    (name.is_word("timed") || is_naked).then(|| quote!(all()))
}
