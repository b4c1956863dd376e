//! Decides whether parsed input makes sense. Each error points at the culprit and says what to
//! write, and none depends on whether recording is compiled in.

pub mod declaration;
pub mod probe;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Error, Expr, Result};

use crate::parse::arguments::{Argument, ungrouped};

/// The arguments of an attribute or macro, checked so that every name is known and given only once.
pub struct Options {
    /// The attribute or macro, as users write it.
    owner: &'static str,
    known: &'static [&'static str],
    named: Vec<(Ident, Expr)>,
    unnamed: std::vec::IntoIter<Expr>,
}

impl Options {
    pub fn new(
        owner: &'static str,
        known: &'static [&'static str],
        arguments: Vec<Argument>,
    ) -> Result<Self> {
        let (mut named, mut unnamed) = (Vec::<(Ident, Expr)>::new(), Vec::new());
        for Argument { name, value } in arguments {
            match name {
                None => unnamed.push(value),
                Some(name) if !known.iter().any(|known| name == known) => {
                    let message = format!("unknown option `{name}`; {}", takes(owner, known));
                    return Err(Error::new(name.span(), message));
                }
                Some(name) if named.iter().any(|(earlier, _)| *earlier == name) => {
                    return Err(repeated(&name));
                }
                Some(name) => named.push((name, value)),
            }
        }
        Ok(Self { owner, known, named, unnamed: unnamed.into_iter() })
    }

    pub fn name(&self, option: &str) -> Option<&Ident> {
        self.named.iter().map(|(name, _)| name).find(|name| *name == option)
    }

    pub fn take(&mut self, option: &str) -> Option<Expr> {
        let at = self.named.iter().position(|(name, _)| name == option)?;
        Some(self.named.remove(at).1)
    }

    pub fn next_unnamed(&mut self) -> Option<Expr> {
        self.unnamed.next()
    }

    pub fn required(&mut self, what: &str, example: &str) -> Result<Expr> {
        self.next_unnamed().ok_or_else(|| missing(self.owner, what, example))
    }

    /// Rejects any unnamed argument that is left over.
    pub fn finish(mut self) -> Result<()> {
        let Some(surplus) = self.next_unnamed() else { return Ok(()) };
        let message = match word(&surplus) {
            Some(name) if self.known.iter().any(|known| name == known) => {
                format!("`{name}` needs a value: write `{name} = ..`")
            }
            _ => format!("unexpected argument; {}", takes(self.owner, self.known)),
        };
        Err(Error::new_spanned(surplus, message))
    }

    /// The path of the runtime crate.
    pub fn take_runtime(&mut self) -> Result<TokenStream> {
        match self.take("crate").as_ref().map(ungrouped) {
            None => Ok(default_runtime()),
            Some(Expr::Path(path)) => Ok(path.to_token_stream()),
            Some(other) => Err(Error::new_spanned(
                other,
                "`crate` takes a path without quotes, such as `crate = ::engine::phasetime`",
            )),
        }
    }
}

pub fn default_runtime() -> TokenStream {
    quote!(::phasetime)
}

/// The single name that `value` consists of.
fn word(value: &Expr) -> Option<&Ident> {
    match ungrouped(value) {
        Expr::Path(path) => path.path.get_ident(),
        _ => None,
    }
}

fn missing(owner: &str, what: &str, example: &str) -> Error {
    Error::new(Span::call_site(), format!("`{owner}` needs {what}, as in `{example}`"))
}

fn repeated(name: &Ident) -> Error {
    Error::new(name.span(), format!("`{name}` is given twice; remove one"))
}

fn takes(owner: &str, known: &[&str]) -> String {
    match known {
        [] => format!("`{owner}` takes no options"),
        [first @ .., last] => {
            format!("the options of `{owner}` are `{}` and `{last}`", first.join("`, `"))
        }
    }
}
