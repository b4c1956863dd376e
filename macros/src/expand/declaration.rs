//! `#[profile_sections]` and `#[profile_counters]`.
//!
//! An attribute sees its enum before `cfg` and `cfg_attr` are resolved, and a derive sees it after.
//! So the attribute only hands its options to a hidden derive, which does the work.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Error, ItemEnum};

use super::with_error;
use crate::parse::arguments;
use crate::parse::declaration::{self, Kind};
use crate::parse::item::Item;
use crate::tokens::TokenExt;
use crate::validate::declaration::{EnumOptions, Variant, not_an_enum, variants};

pub fn mark_enum(kind: Kind, arguments: TokenStream, item: TokenStream) -> TokenStream {
    let culprit = match Item::new(item.clone()) {
        Item::Other(Some(keyword)) if keyword.is_word("enum") => None,
        Item::Other(Some(keyword)) => Some(keyword.span()),
        _ => Some(Span::call_site()),
    };
    if let Some(span) = culprit {
        return with_error(not_an_enum(kind, span), item);
    }
    let options = arguments::list(arguments.clone()).and_then(|list| EnumOptions::new(kind, list));
    let (runtime, arguments, error) = match options {
        Ok(options) => (options.runtime, arguments, None),
        Err(error) => (EnumOptions::default().runtime, quote!(), Some(error.into_compile_error())),
    };
    let derive = match kind {
        Kind::Section => quote!(DeclareSections),
        Kind::Counter => quote!(DeclareCounters),
    };
    quote! {
        #error
        #[::core::prelude::v1::derive(#runtime::__private::macros::#derive)]
        #[phasetime_options(#arguments)]
        #item
    }
}

pub fn declare_enum(kind: Kind, item: TokenStream) -> TokenStream {
    let expansion = syn::parse2::<ItemEnum>(item).and_then(|item| {
        let options =
            EnumOptions::new(kind, declaration::options(&item.attrs, "phasetime_options")?)?;
        let (variants, errors) = variants(kind, &item);
        let declared = Declared { kind, options, item: &item, variants };
        let (inherent, implementation) = (declared.inherent(), declared.implementation());
        let registration = errors.is_empty().then(|| declared.registration());
        let errors = errors.into_iter().map(Error::into_compile_error);
        Ok(quote!(#(#errors)* #inherent #implementation #registration))
    });
    expansion.unwrap_or_else(Error::into_compile_error)
}

/// Generated items never say `Self::ALL` or the like, which would find a variant of that name.
struct Declared<'a> {
    kind: Kind,
    options: EnumOptions,
    item: &'a ItemEnum,
    variants: Vec<Variant>,
}

impl Declared<'_> {
    fn all(&self) -> TokenStream {
        let names = self.variants.iter().map(|variant| &variant.name);
        quote!([#(Self::#names),*])
    }

    fn labels(&self) -> TokenStream {
        let labels = self.variants.iter().map(|variant| &variant.label);
        quote!([#(#labels),*])
    }

    /// The head of an impl block for the enum. `prefix` is `Trait for`, or empty for an inherent
    /// impl.
    fn header(&self, prefix: TokenStream) -> TokenStream {
        let (name, (parameters, arguments, bounds)) =
            (&self.item.ident, self.item.generics.split_for_impl());
        quote!(impl #parameters #prefix #name #arguments #bounds)
    }

    fn inherent(&self) -> TokenStream {
        let (runtime, header) = (&self.options.runtime, self.header(quote!()));
        let (count, all, labels) = (self.variants.len(), self.all(), self.labels());
        let names: Vec<_> = self.variants.iter().map(|variant| &variant.name).collect();
        let indices: Vec<_> = (0..count).collect();
        let rejected = (count < self.item.variants.len()).then(|| quote!(_ => 0,));
        let (usize, str) = (quote!(::core::primitive::usize), quote!(::core::primitive::str));
        let option = quote!(::core::option::Option);
        quote! {
            #header {
                /// The number of variants.
                pub const COUNT: #usize = #count;
                /// Every variant, in declaration order.
                pub const ALL: [Self; #count] = #all;
                /// Every label, in declaration order.
                pub const LABELS: [&'static #str; #count] = #labels;

                /// The position of this variant in declaration order.
                #[inline]
                pub const fn index(&self) -> #usize {
                    match *self { #(Self::#names => #indices,)* #rejected }
                }

                /// The name of this variant in reports.
                #[inline]
                pub const fn label(&self) -> &'static #str {
                    (&#labels as &[&#str])[Self::index(self)]
                }

                /// The variant at a position in declaration order.
                #[inline]
                pub const fn from_index(index: #usize) -> #option<Self> {
                    match index { #(#indices => #option::Some(Self::#names),)* _ => #option::None }
                }

                /// The variant with this label.
                #[inline]
                pub const fn from_label(label: &#str) -> #option<Self> {
                    Self::from_index(#runtime::__private::label_index(&#labels, label))
                }
            }
        }
    }

    fn implementation(&self) -> TokenStream {
        let EnumOptions { runtime, enabled } = &self.options;
        let header = self.header(match self.kind {
            Kind::Section => quote!(#runtime::Section for),
            Kind::Counter => quote!(#runtime::Counter for),
        });
        let (count, all, labels) = (self.variants.len(), self.all(), self.labels());
        let enabled = enabled.as_ref().map_or_else(|| quote!(true), |enabled| quote!(#enabled));
        let set = format!("::{}", self.item.ident.unraw());
        let declaration = quote!(#runtime::__private::Declaration);
        let declarations = self.variants.iter().map(|variant| {
            let Variant { label, description, category, gate, unit, .. } = variant;
            quote!(#declaration::new(__PHASETIME_SET, #label, #description, #category, #gate, #unit))
        });
        let sampled: Vec<_> = self.variants.iter().filter(|v| v.sampled).map(|v| &v.name).collect();
        let is_sampled = (!sampled.is_empty()).then(|| {
            quote! {
                #[inline]
                fn is_sampled(&self) -> ::core::primitive::bool {
                    ::core::matches!(*self, #(Self::#sampled)|*)
                }
            }
        });
        quote! {
            #[automatically_derived]
            #header {
                const ALL: &'static [Self] = &#all;
                const LABELS: &'static [&'static ::core::primitive::str] = &#labels;
                const ENABLED: ::core::primitive::bool = #enabled;

                #[inline]
                fn index(&self) -> ::core::primitive::usize {
                    Self::index(self)
                }

                #[inline]
                fn from_index(index: ::core::primitive::usize) -> ::core::option::Option<Self> {
                    Self::from_index(index)
                }

                #[inline]
                fn declarations() -> &'static [#declaration] {
                    const __PHASETIME_SET: &::core::primitive::str =
                        ::core::concat!(::core::module_path!(), #set);
                    static __PHASETIME_DECLARATIONS: [#declaration; #count] = [#(#declarations),*];
                    &__PHASETIME_DECLARATIONS
                }

                #is_sampled
            }
        }
    }

    fn registration(&self) -> TokenStream {
        let (runtime, name) = (&self.options.runtime, &self.item.ident);
        match self.kind {
            Kind::Section => quote!(#runtime::__private::register_sections!(#name);),
            Kind::Counter => quote!(#runtime::__private::register_counters!(#name);),
        }
    }
}
