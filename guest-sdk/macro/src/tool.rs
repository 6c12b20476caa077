//! The `#[tool]` attribute.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Error, FnArg, Ident, ItemFn, Pat, Result, ReturnType};

use crate::docs::description;

#[derive(Debug, Default)]
struct Declaration {
    effect: String,
    read: bool,
    write: bool,
    http: bool,
}

impl Declaration {
    fn parse(tokens: TokenStream) -> Result<Self> {
        const EFFECTS: &str = "declare `effect = read`, `effect = write` or `effect = irreversible`";
        let mut declared = Self::default();
        let parser = syn::meta::parser(|meta| {
            if meta.path.is_ident("effect") {
                declared.effect = meta.value()?.parse::<Ident>()?.to_string();
                return Ok(());
            }
            if !meta.path.is_ident("needs") {
                return Err(meta.error("expected `effect = ...` or `needs(...)`"));
            }
            meta.parse_nested_meta(|need| {
                match need.path.require_ident()?.to_string().as_str() {
                    "read" => declared.read = true,
                    "write" => declared.write = true,
                    "http" => declared.http = true,
                    _ => return Err(need.error("a need is `read`, `write` or `http`")),
                }
                Ok(())
            })
        });
        parser.parse2(tokens)?;
        match declared.effect.as_str() {
            "read" if declared.write => Err(Error::new(
                Span::call_site(),
                "a tool with `needs(write)` has the effect `write` or `irreversible`",
            )),
            "read" | "write" | "irreversible" => Ok(declared),
            _ => Err(Error::new(Span::call_site(), EFFECTS)),
        }
    }
}

pub fn expand(declaration: TokenStream, mut function: ItemFn) -> Result<TokenStream> {
    let Declaration { effect, read, write, http } = Declaration::parse(declaration)?;
    let ident = function.sig.ident.clone();
    if function.sig.asyncness.is_some() || !function.sig.generics.params.is_empty() {
        return Err(Error::new_spanned(&function.sig, "a tool is a plain function, neither async nor generic"));
    }
    let description = description(&function.attrs);
    if description.is_empty() {
        return Err(Error::new_spanned(&ident, "give the tool a doc comment: it is what the model reads"));
    }

    let (mut fields, mut parameters) = (Vec::new(), Vec::new());
    for input in &mut function.sig.inputs {
        let FnArg::Typed(parameter) = input else {
            return Err(Error::new_spanned(input, "a tool is a free function, without `self`"));
        };
        let Pat::Ident(pattern) = &*parameter.pat else {
            return Err(Error::new_spanned(&parameter.pat, "give the parameter a plain name: it names the argument"));
        };
        // Rust allows no doc comment on a parameter, so they move to the struct of arguments.
        let docs: Vec<_> = parameter.attrs.extract_if(.., |attribute| attribute.path().is_ident("doc")).collect();
        let (name, ty) = (&pattern.ident, &parameter.ty);
        fields.push(quote!(#(#docs)* #name: #ty));
        parameters.push(name.clone());
    }

    let output = match &function.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    };
    let (name, visibility) = (ident.unraw().to_string(), &function.vis);
    let (args, sdk) = (Ident::new("args", Span::mixed_site()), quote!(::remit_guest::__private));
    Ok(quote! {
        #function

        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #visibility enum #ident {}

        const _: () = {
            #[::remit_guest::schema]
            struct __Arguments { #(#fields),* }

            impl ::remit_guest::Tool for #ident {
                const MANIFEST: #sdk::Manifest = #sdk::Manifest {
                    name: #name,
                    description: #description,
                    effect: #effect,
                    needs: #sdk::Needs { read: #read, write: #write, http: #http },
                    input: <__Arguments as ::remit_guest::Schema>::SHAPE,
                    output: <<#output as #sdk::Outcome>::Value as ::remit_guest::Schema>::SHAPE,
                };

                #[allow(unused_variables)]
                fn call(#args: &str) -> ::core::result::Result<String, String> {
                    let #args: __Arguments = #sdk::arguments(#args)?;
                    #sdk::answer(#ident(#(#args.#parameters),*))
                }
            }

            // Writing the manifest checks it, so a mismatch shows here even before the tool is exported.
            const _: usize = <#ident as ::remit_guest::Tool>::MANIFEST.json_len();
        };
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_declaration_says_what_to_write() {
        for (tokens, remedy) in [
            (quote!(), "declare `effect = read`"),
            (quote!(effect = delete), "declare `effect = read`"),
            (quote!(effect = read, needs(write)), "has the effect `write`"),
            (quote!(effect = read, needs(network)), "`read`, `write` or `http`"),
            (quote!(effects = read), "expected `effect = ...`"),
        ] {
            assert!(Declaration::parse(tokens).unwrap_err().to_string().contains(remedy), "{remedy}");
        }
    }
}
