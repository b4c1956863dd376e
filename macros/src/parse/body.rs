//! Finds the few places in a block that the expansions need, without parsing it.

use std::ops::Range;

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};

use super::item::{is_path, item_length, starts_with_item};
use crate::tokens::{TokenExt, has_anywhere, trees};

/// The contents of a pair of braces.
pub struct Body {
    pub braces: Group,
    pub inner_attributes: Vec<TokenTree>,
    /// Items before the first statement. Generated statements go after them, or Clippy would
    /// report `items_after_statements`.
    pub items: Vec<TokenTree>,
    pub statements: Vec<TokenTree>,
}

impl Body {
    pub fn new(braces: Group) -> Self {
        let mut tokens = trees(braces.stream());
        let is_inner = |three: &&[TokenTree]| three[0].is_punct('#') && three[1].is_punct('!');
        let items_start = 3 * tokens.chunks_exact(3).take_while(is_inner).count();
        let mut items_end = items_start;
        while starts_with_item(&tokens[items_end..]) {
            let Some(length) = item_length(&tokens[items_end..]) else { break };
            items_end += length;
        }
        let statements = tokens.split_off(items_end);
        let items = tokens.split_off(items_start);
        Self { braces, inner_attributes: tokens, items, statements }
    }

    /// Whether the statements before `future` can return. Any macro call among them might.
    pub fn may_return_before(&self, future: &ReturnedFuture) -> bool {
        let before = &self.statements[..future.place.start];
        let last = before.iter().rposition(|token| token.is_punct(';') || token.braces().is_some());
        has_anywhere(&before[..last.map_or(0, |at| at + 1)], &|tokens| match tokens {
            [TokenTree::Ident(_), bang, TokenTree::Group(_), ..] if bang.is_punct('!') => true,
            _ => tokens[0].is_word("return"),
        })
    }

    /// The async block that this body ends by returning, bare or boxed.
    pub fn returned_future(&self) -> Option<ReturnedFuture> {
        let (tokens, needs_return) = match self.statements.split_last()? {
            (last, before) if last.is_punct(';') => (before, true),
            _ => (&self.statements[..], false),
        };
        let (start, future) = pinned_future(tokens).or_else(|| bare_future(tokens))?;
        // The future is returned only if it starts a statement or follows `return`. After any other
        // token it is an operand, or the body of a closure.
        let is_returned = match tokens[..start].last() {
            Some(before) if before.is_word("return") => true,
            _ if needs_return => false,
            Some(before) => before.is_punct(';') || matches!(before, TokenTree::Group(_)),
            None => true,
        };
        is_returned.then_some(future)
    }
}

pub struct ReturnedFuture {
    /// `async` or `async move`.
    pub keywords: Vec<TokenTree>,
    pub block: Group,
    /// The statement tokens that hold the future.
    pub place: Range<usize>,
    /// The parentheses of `Box::pin(..)`, if the future is inside them. `place` then refers to
    /// these.
    pub parentheses: Option<Group>,
}

/// `Box::pin(async { .. })` at the end of `tokens`, and where it starts.
fn pinned_future(tokens: &[TokenTree]) -> Option<(usize, ReturnedFuture)> {
    let [.., owner, _, _, function, argument] = tokens else { return None };
    let parentheses = argument.group(Delimiter::Parenthesis)?;
    if !(owner.is_word("Box") && function.is_word("pin")) {
        return None;
    }
    let mut inside = trees(parentheses.stream());
    if inside.last()?.is_punct(',') {
        inside.pop();
    }
    let future = async_block(&inside).filter(|future| future.place.start == 0)?;
    let end = tokens.len() - 1;
    let in_path = |&at: &usize| is_path(&tokens[at..end]) && !tokens[at].is_word("return");
    let start = (0..end).rev().take_while(in_path).last()?;
    let parentheses = Some(parentheses.clone());
    Some((start, ReturnedFuture { place: end..end + 1, parentheses, ..future }))
}

/// `async { .. }` or `async { .. }.boxed()` at the end of `tokens`, and where it starts.
fn bare_future(tokens: &[TokenTree]) -> Option<(usize, ReturnedFuture)> {
    let future = async_block(match tokens {
        [receiver @ .., dot, method, _]
            if dot.is_punct('.') && (method.is_word("boxed") || method.is_word("boxed_local")) =>
        {
            receiver
        }
        _ => tokens,
    })?;
    Some((future.place.start, future))
}

fn async_block(tokens: &[TokenTree]) -> Option<ReturnedFuture> {
    let (last, before) = tokens.split_last()?;
    let start = before.len().checked_sub(1 + usize::from(before.last()?.is_word("move")))?;
    let block = before[start].is_word("async").then(|| last.braces())??;
    let keywords = before[start..].to_vec();
    Some(ReturnedFuture { keywords, block, place: start..tokens.len(), parentheses: None })
}

/// The first `.await` in `tokens` that suspends the code around them.
pub fn first_await(tokens: TokenStream) -> Option<Ident> {
    let mut tokens = tokens.into_iter();
    let mut after_dot = false;
    while let Some(token) = tokens.next() {
        match &token {
            TokenTree::Ident(word) if after_dot && word == "await" => return Some(word.clone()),
            TokenTree::Ident(word) if word == "async" => {
                // An async closure needs no braces, so it may reach to the end of the statement.
                let end = tokens.find(|next| next.is_punct('|') || next.braces().is_some());
                if end.is_some_and(|end| end.is_punct('|')) {
                    tokens.find(|next| next.is_punct(';'));
                }
            }
            TokenTree::Group(group) => {
                if let Some(found) = first_await(group.stream()) {
                    return Some(found);
                }
            }
            _ => {}
        }
        after_dot = token.is_punct('.');
    }
    None
}

/// Whether an expression computes a value and then borrows it, as `name().as_str()` and
/// `first(&list())` do. Jumps, macro calls and `&value` as a whole do not count.
pub fn borrows_temporary(expression: &TokenStream) -> bool {
    match &trees(expression.clone())[..] {
        [TokenTree::Group(only)] => borrows_temporary(&only.stream()),
        [first, ..] if first.is_word("return") || first.is_word("break") => false,
        [first, ..] if first.is_punct('&') => false,
        [name @ .., bang, TokenTree::Group(_)] if bang.is_punct('!') && is_path(name) => false,
        tokens => has_borrowed_value(tokens),
    }
}

fn has_borrowed_value(tokens: &[TokenTree]) -> bool {
    let mut after_ampersand = false;
    tokens.iter().enumerate().any(|(at, token)| {
        let TokenTree::Group(group) = token else {
            after_ampersand = token.is_punct('&') || (after_ampersand && !token.is_punct(','));
            return false;
        };
        let is_receiver = (tokens[at + 1..].iter().find(|next| !next.is_punct('?')))
            .is_some_and(|next| next.is_punct('.') || next.group(Delimiter::Bracket).is_some());
        let is_block = group.delimiter() == Delimiter::Brace;
        after_ampersand || is_receiver || (!is_block && has_borrowed_value(&trees(group.stream())))
    })
}
