//! Questions about raw tokens, for code that is passed through without being parsed.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use syn::ext::IdentExt;

pub trait TokenExt {
    fn is_word(&self, word: &str) -> bool;
    fn is_punct(&self, symbol: char) -> bool;
    fn group(&self, delimiter: Delimiter) -> Option<&Group>;
    /// Finds braces even inside the invisible group in which `macro_rules!` hands on a
    /// `$body:block`.
    fn braces(&self) -> Option<Group>;
}

impl TokenExt for TokenTree {
    fn is_word(&self, word: &str) -> bool {
        matches!(self, Self::Ident(ident) if ident == word)
    }

    fn is_punct(&self, symbol: char) -> bool {
        matches!(self, Self::Punct(punct) if punct.as_char() == symbol)
    }

    fn group(&self, delimiter: Delimiter) -> Option<&Group> {
        match self {
            Self::Group(group) if group.delimiter() == delimiter => Some(group),
            _ => None,
        }
    }

    fn braces(&self) -> Option<Group> {
        match self.group(Delimiter::None) {
            Some(invisible) => only_braces(invisible.stream()),
            None => self.group(Delimiter::Brace).cloned(),
        }
    }
}

/// The block that `tokens` consist of, if they are nothing else.
pub fn only_braces(tokens: TokenStream) -> Option<Group> {
    let mut tokens = tokens.into_iter();
    tokens.next().filter(|_| tokens.next().is_none())?.braces()
}

pub fn trees(tokens: TokenStream) -> Vec<TokenTree> {
    tokens.into_iter().collect()
}

/// A copy of `original` with other contents. It keeps the span, which carries the user's edition
/// and lint levels.
pub fn refill(original: &Group, contents: TokenStream) -> Group {
    let mut group = Group::new(original.delimiter(), contents);
    group.set_span(original.span());
    group
}

/// Whether `tokens` may use the variable `name`, be it only in a format string.
pub fn mentions(tokens: &TokenStream, name: &Ident) -> bool {
    tokens.clone().into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident.unraw() == name.unraw(),
        TokenTree::Group(group) => mentions(&group.stream(), name),
        TokenTree::Literal(text) => text.to_string().contains(&format!("{{{}", name.unraw())),
        TokenTree::Punct(_) => false,
    })
}

/// Whether `starts` holds for the tokens from some position on, at any depth. It is never given an
/// empty slice.
pub fn has_anywhere(tokens: &[TokenTree], starts: &dyn Fn(&[TokenTree]) -> bool) -> bool {
    tokens.iter().enumerate().any(|(at, token)| {
        starts(&tokens[at..])
            || matches!(token, TokenTree::Group(group) if has_anywhere(&trees(group.stream()), starts))
    })
}
