//! The calls into the runtime that every expansion is made of.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;
use syn::ext::IdentExt;

use super::Mode;
use crate::validate::probe::{Probe, Section, WORK};

/// A variable that the user's code cannot see. It has a prefix because hygiene does not cover
/// constants and statics: `let` would take a user's constant of the same name for a pattern.
pub fn local(name: &str) -> Ident {
    Ident::new(&format!("__phasetime_{name}"), Span::mixed_site())
}

/// An expression that always evaluates `taken`, while the compiler checks `unreached` like live
/// code.
///
/// The borrow checker assumes that any arm of a `match` may run, so types, moves, `Send` and unused
/// variables are judged as in a recording build. The compiler removes the arm before it lays out
/// drops and futures. `if false` would not do: its body stays until later, and what it borrows
/// would make a future larger.
pub fn checked_only(taken: TokenStream, unreached: TokenStream) -> TokenStream {
    quote!(match () { () => #taken, _ => #unreached })
}

/// `&value`, spanned so that a type error underlines what the user wrote.
pub fn borrowed(value: &Expr) -> TokenStream {
    let tokens = value.to_token_stream();
    match (value, tokens.clone().into_iter().next()) {
        (
            Expr::Path(_) | Expr::Lit(_) | Expr::Field(_) | Expr::Call(_) | Expr::MethodCall(_),
            Some(first),
        ) => quote_spanned!(first.span()=> &#tokens),
        _ => quote!(&(#tokens)),
    }
}

pub struct Emitter {
    pub mode: Mode,
    pub runtime: TokenStream,
}

impl Emitter {
    /// Gives `recording` if recording is compiled in. Otherwise it gives `idle`, and `recording` is
    /// only checked.
    pub fn value(&self, recording: TokenStream, idle: TokenStream) -> TokenStream {
        match self.mode {
            Mode::On => recording,
            Mode::Off => checked_only(idle, recording),
        }
    }

    /// The same for an expression of type `()`.
    pub fn effect(&self, recording: TokenStream) -> TokenStream {
        self.value(recording, quote!({}))
    }

    /// A reference to the section.
    pub fn section(&self, probe: &Probe) -> TokenStream {
        let runtime = &self.runtime;
        match &probe.section {
            Section::Value(value) => borrowed(value),
            Section::Label(label) => quote!(&#runtime::__private::label!(#label)),
            Section::Function(name) => {
                let label = name.unraw().to_string();
                // With the span of the function's name, `line!` gives the function's line. That
                // span also has the user's edition, which may lack `::core`, so the runtime imports
                // the macro under this name.
                let line = quote_spanned!(name.span()=> __phasetime_line!());
                quote!(&#runtime::__private::function!(#label, #line))
            }
        }
    }

    /// Looks the reference `variant` up with the runtime's function `lookup`, and calls `method` on
    /// the result only if it is recorded.
    pub fn if_recorded(
        &self,
        lookup: TokenStream,
        variant: TokenStream,
        method: TokenStream,
        otherwise: TokenStream,
    ) -> TokenStream {
        let (runtime, site) = (&self.runtime, local("site"));
        quote!({
            let #site = #runtime::__private::#lookup(#variant);
            if #site.is_recorded() { #site.#method } else { #otherwise }
        })
    }

    /// The two arguments `key, work` that the runtime's methods take.
    pub fn options(&self, probe: &Probe) -> TokenStream {
        let runtime = &self.runtime;
        let key = probe.key.as_ref().map_or_else(|| quote!(()), Expr::to_token_stream);
        if !probe.has_work() {
            return quote!(#key, #runtime::__private::Amounts::NONE);
        }
        let fields = WORK.iter().zip(&probe.work).map(|(name, amount)| {
            let name = Ident::new(name, Span::call_site());
            amount.as_ref().map_or_else(|| quote!(#name: 0), |amount| quote!(#name: #amount))
        });
        quote!(#key, #runtime::__private::Amounts { #(#fields),* })
    }

    /// Calls a `method` that takes the options, or else makes an idle value of the type `result`.
    pub fn open(&self, probe: &Probe, method: TokenStream, result: TokenStream) -> TokenStream {
        let (runtime, options) = (&self.runtime, self.options(probe));
        let idle = quote!(#runtime::#result::idle());
        self.if_recorded(quote!(site), self.section(probe), quote!(#method(#options)), idle)
    }

    /// An expression that enters the section, in either mode. Its type is `Guard`, except for a
    /// function's own section without options, whose smaller guard the user's code never sees.
    pub fn guard(&self, probe: &Probe) -> TokenStream {
        if probe.has_options() {
            return self.open(probe, quote!(enter), quote!(Guard));
        }
        let (runtime, section) = (&self.runtime, self.section(probe));
        match probe.section {
            Section::Function(_) => quote!(#runtime::__private::FunctionSection::enter(#section)),
            _ => quote!(#runtime::__private::enter(#section)),
        }
    }

    /// A statement that keeps `value` in `variable` if recording is compiled in.
    pub fn keep(&self, variable: &Ident, value: TokenStream) -> TokenStream {
        match self.mode {
            Mode::On => quote!(let #variable = #value;),
            Mode::Off => checked_only(quote!({}), quote!({ let _ = #value; })),
        }
    }
}
