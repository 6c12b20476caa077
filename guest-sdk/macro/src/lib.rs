//! The attributes of `remit-guest`. Use them through that crate.

mod docs;
mod schema;
mod tool;

use proc_macro::TokenStream;
use syn::parse::Nothing;
use syn::{DeriveInput, Error, ItemFn, parse_macro_input};

/// Makes a function a tool: `#[tool(effect = write, needs(read, write))]`.
///
/// `effect` is `read`, `write` or `irreversible`. `needs` lists any of `read`, `write` and `http`; leave it out for a
/// pure tool. The doc comments of the function and of its parameters are what the model reads.
///
/// The function stays callable. A type of the same name implements `Tool`, and is what `export!` takes.
#[proc_macro_attribute]
pub fn tool(declaration: TokenStream, function: TokenStream) -> TokenStream {
    let function = parse_macro_input!(function as ItemFn);
    tool::expand(declaration.into(), function).unwrap_or_else(Error::into_compile_error).into()
}

/// Lets a struct with named fields, or an enum without fields, be a tool's argument or output.
///
/// It derives serde's traits too. Doc comments on fields become their descriptions, and variants are spelled in
/// `snake_case`. Of serde's attributes only `#[serde(rename = "...")]`, on a field or a variant, is accepted.
#[proc_macro_attribute]
pub fn schema(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as Nothing);
    schema::expand(parse_macro_input!(item as DeriveInput)).unwrap_or_else(Error::into_compile_error).into()
}
