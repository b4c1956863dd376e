//! The argument grammar that every attribute and macro shares.

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Expr, Result, Token};

use crate::tokens::{TokenExt, trees};

/// `value` or `name = value`.
pub struct Argument {
    pub name: Option<Ident>,
    pub value: Expr,
}

impl Parse for Argument {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut name = None;
        if input.peek(Ident::peek_any) && input.peek2(Token![=]) && !input.peek2(Token![==]) {
            let option = Ident::parse_any(input)?;
            input.parse::<Token![=]>()?;
            if input.is_empty() || input.peek(Token![,]) {
                let message = format!("`{option}` needs a value after the `=`");
                return Err(syn::Error::new(option.span(), message));
            }
            name = Some(option);
        }
        Ok(Self { name, value: input.parse()? })
    }
}

pub fn list(tokens: TokenStream) -> Result<Vec<Argument>> {
    let parser = |input: ParseStream| input.parse_terminated(Argument::parse, Token![,]);
    Ok(parser.parse2(tokens)?.into_iter().collect())
}

/// Splits off the last argument and leaves it as tokens.
pub fn list_and_body(tokens: TokenStream) -> Result<(Vec<Argument>, TokenStream)> {
    let mut tokens = trees(tokens);
    if tokens.last().is_some_and(|last| last.is_punct(',')) {
        tokens.pop();
    }
    let parser = |input: ParseStream| {
        let mut arguments = Vec::new();
        // A comma may also belong to the body, as in `parse::<A, B>()`.
        while has_comma(input) {
            let ahead = input.fork();
            let Ok(argument) = ahead.parse() else { break };
            if ahead.parse::<Token![,]>().is_err() {
                break;
            }
            input.advance_to(&ahead);
            arguments.push(argument);
        }
        Ok((arguments, input.parse()?))
    };
    parser.parse2(tokens.into_iter().collect())
}

fn has_comma(input: ParseStream) -> bool {
    let first = input.cursor().token_tree();
    std::iter::successors(first, |(_, rest)| rest.token_tree())
        .any(|(token, _)| token.is_punct(','))
}

/// What the runtime's `macro_rules!` wrappers hand over: `$crate, name, arguments`.
pub struct Call {
    pub runtime: TokenStream,
    pub name: String,
    pub arguments: TokenStream,
}

pub fn call(tokens: TokenStream) -> Call {
    let mut tokens = tokens.into_iter();
    let mut field = || -> TokenStream {
        tokens.by_ref().take_while(|token: &TokenTree| !token.is_punct(',')).collect()
    };
    let (runtime, name) = (field(), field().to_string());
    Call { runtime, name, arguments: tokens.collect() }
}

/// `value` without the invisible groups that `macro_rules!` puts around a fragment.
pub fn ungrouped(mut value: &Expr) -> &Expr {
    while let Expr::Group(group) = value {
        value = &group.expr;
    }
    value
}
