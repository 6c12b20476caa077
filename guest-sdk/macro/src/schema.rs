//! The `#[schema]` attribute.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DataEnum, DeriveInput, Error, Fields, FieldsNamed, LitStr, Result, parse_quote};

use crate::docs::description;

const ONLY_RENAME: &str =
    "the schema would not follow this attribute; only `#[serde(rename = \"...\")]` on a field or variant is supported";

pub fn expand(mut item: DeriveInput) -> Result<TokenStream> {
    if !item.generics.params.is_empty() {
        return Err(Error::new_spanned(&item.generics, "a type with a schema cannot be generic"));
    }
    if let Some(attribute) = item.attrs.iter().find(|attribute| attribute.path().is_ident("serde")) {
        return Err(Error::new_spanned(attribute, ONLY_RENAME));
    }
    let shape = match &mut item.data {
        Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. }) => object(fields)?,
        Data::Enum(data) => choice(data)?,
        _ => return Err(Error::new_spanned(&item.ident, "use a struct with named fields, or an enum without fields")),
    };
    let name = &item.ident;
    Ok(quote! {
        #[derive(::remit_guest::serde::Serialize, ::remit_guest::serde::Deserialize)]
        #[serde(crate = "::remit_guest::serde", deny_unknown_fields)]
        #item

        impl ::remit_guest::Schema for #name {
            const SHAPE: &'static ::remit_guest::__private::Shape = &::remit_guest::__private::Shape::#shape;
        }
    })
}

fn object(fields: &mut FieldsNamed) -> Result<TokenStream> {
    let mut members = Vec::new();
    for field in &mut fields.named {
        let name = renamed(&field.attrs)?.or_else(|| field.ident.as_ref().map(|ident| ident.unraw().to_string()));
        let (description, ty) = (description(&field.attrs), &field.ty);
        members.push(quote! {
            ::remit_guest::__private::Field {
                name: #name,
                description: #description,
                shape: <#ty as ::remit_guest::Schema>::SHAPE,
            }
        });
        field.attrs.push(parse_quote!(#[serde(skip_serializing_if = "::remit_guest::Schema::is_absent")]));
    }
    Ok(quote!(Object(&[#(#members),*])))
}

fn choice(data: &mut DataEnum) -> Result<TokenStream> {
    let mut names = Vec::new();
    for variant in &mut data.variants {
        if !matches!(variant.fields, Fields::Unit) {
            return Err(Error::new_spanned(&variant.fields, "a variant cannot have fields; use a struct of Options"));
        }
        names.push(renamed(&variant.attrs)?.unwrap_or_else(|| {
            let name = snake_case(&variant.ident.unraw().to_string());
            variant.attrs.push(parse_quote!(#[serde(rename = #name)]));
            name
        }));
    }
    Ok(quote!(Enum(&[#(#names),*])))
}

fn renamed(attributes: &[Attribute]) -> Result<Option<String>> {
    let mut name = None;
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("serde")) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("rename") {
                return Err(meta.error(ONLY_RENAME));
            }
            name = Some(meta.value()?.parse::<LitStr>()?.value());
            Ok(())
        })?;
    }
    Ok(name)
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}
