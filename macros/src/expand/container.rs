//! `#[timed]` on an impl block, a trait or a module, which hands the attribute on to each member.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;

use super::Mode;
use crate::parse::body::Body;
use crate::parse::item::{self, Container, Function, Item};
use crate::tokens::{TokenExt, refill, trees};
use crate::validate::probe::{Section, Timed};

pub fn timed(mode: Mode, timed: &Timed, arguments: &TokenStream, of: Container) -> TokenStream {
    // mockall copies a method's attributes to fields and statements, where no macro may stand. So
    // under `#[automock]` each method is expanded here, and gets no attribute.
    let is_mocked = item::has_attribute(&of.head, "automock");
    let Body { braces, inner_attributes, mut items, statements } = Body::new(of.members);
    items.extend(statements);
    let mut contents: TokenStream = inner_attributes.into_iter().collect();
    for member in item::members(&items) {
        let member: TokenStream = member.iter().cloned().collect();
        let (head, body, key) = match Item::new(member.clone()) {
            Item::Function(Function { constness: None, body: Some(body), head, name, .. }) => {
                let key = name.unraw().to_string();
                (head, body, quote!(key = #key,))
            }
            Item::Container(Container { head, members }) => (head, members, quote!()),
            _ => {
                contents.extend(member);
                continue;
            }
        };
        let handed_on = timed.probe.as_ref().map(|probe| match probe.section {
            Section::Function(_) => arguments.clone(),
            _ => quote!(#key #arguments),
        });
        contents.extend(match handed_on {
            _ if is_mocked => expand_now(mode, handed_on, head, body.into()),
            Some(arguments) => {
                let exemptions = item::attributes(&head).filter_map(|inside| exemption(&inside));
                let runtime = &timed.runtime;
                quote! {
                    #[cfg_attr(not(any(#(#exemptions),*)), #runtime::timed(#arguments))]
                    #(#head)* #body
                }
            }
            None => member,
        });
    }
    of.head.into_iter().chain([refill(&braces, contents).into()]).collect()
}

/// Expands the method's own `#[timed]` if it has one, and otherwise the one that its container
/// hands on.
fn expand_now(
    mode: Mode,
    handed_on: Option<TokenStream>,
    mut head: Vec<TokenTree>,
    body: TokenTree,
) -> TokenStream {
    let own = item::attributes(&head).enumerate().find_map(|(at, attribute)| {
        let (name, arguments) = item::name_and_arguments(&attribute)?;
        name.is_word("timed").then_some((at, arguments))
    });
    if let Some((at, _)) = own {
        head.drain(2 * at..2 * at + 2);
    }
    let method = quote!(#(#head)* #body);
    match own.map(|(_, arguments)| arguments).or(handed_on) {
        Some(arguments) => super::timed(mode, arguments, method),
        None => method,
    }
}

/// If this attribute of a member exempts it from the container's `#[timed]`, returns the `cfg`
/// condition under which it does. A member is exempt if it has its own `#[timed]`, or is a naked
/// function.
fn exemption(attribute: &[TokenTree]) -> Option<TokenStream> {
    if let [TokenTree::Group(fragment)] = attribute {
        return exemption(&trees(fragment.stream()));
    }
    let (name, arguments) = item::name_and_arguments(attribute)?;
    let arguments = trees(arguments);
    if name.is_word("cfg_attr") {
        let mut parts = arguments.split(|token| token.is_punct(','));
        let (condition, nested) = (parts.next()?, parts.find_map(exemption)?);
        return Some(quote!(all(#(#condition)*, #nested)));
    }
    let is_naked = name.is_word("unsafe") && arguments.iter().any(|word| word.is_word("naked"));
    (name.is_word("timed") || is_naked).then(|| quote!(all()))
}
