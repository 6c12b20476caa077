//! The JSON shape of a Rust type, as a constant.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZero;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// A type that can be a tool's argument or output. [`schema`](macro@crate::schema) implements it for your own types.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no JSON Schema",
    note = "put `#[remit_guest::schema]` on your own structs and enums; take text as `String`"
)]
pub trait Schema {
    #[doc(hidden)]
    const SHAPE: &'static Shape;

    /// Whether the value is left out of the object that holds it.
    #[doc(hidden)]
    fn is_absent(&self) -> bool {
        false
    }
}

/// The JSON values that a type stands for.
#[derive(Debug)]
pub enum Shape {
    /// Any value.
    Any,
    /// Any value of this JSON Schema type.
    Scalar(&'static str),
    /// An integer between these bounds, both included.
    Integer(i128, i128),
    /// A string that the gate judges.
    Judged(Mark),
    /// One of these strings.
    Enum(&'static [&'static str]),
    /// A list.
    List(&'static Shape),
    /// An object with any keys.
    Map(&'static Shape),
    /// An object with these keys.
    Object(&'static [Field]),
    /// A member of an object that may be left out.
    Optional(&'static Shape),
}

/// A member of an object.
#[derive(Debug)]
pub struct Field {
    /// Its key.
    pub name: &'static str,
    /// Its doc comment, which may be empty.
    pub description: &'static str,
    /// Its type.
    pub shape: &'static Shape,
}

/// What a judged string stands for.
#[derive(Clone, Copy, Debug)]
pub enum Mark {
    ReadPath,
    WritePath,
    Url,
    Method,
}

macro_rules! shapes {
    ($($type:ty => $shape:expr,)*) => {$(
        impl Schema for $type {
            const SHAPE: &'static Shape = &$shape;
        }
    )*};
}

shapes! {
    String => Shape::Scalar("string"),
    bool => Shape::Scalar("boolean"),
    f32 => Shape::Scalar("number"),
    f64 => Shape::Scalar("number"),
    Value => Shape::Any,
    Box<RawValue> => Shape::Any,
    Map<String, Value> => Shape::Map(&Shape::Any),
}

macro_rules! integers {
    ($($type:ty),*; $($unsigned:ty),*) => {
        shapes! {
            $($type => Shape::Integer(<$type>::MIN as i128, <$type>::MAX as i128),)*
            $($unsigned => Shape::Integer(0, <$unsigned>::MAX as i128),)*
            $(NonZero<$unsigned> => Shape::Integer(1, <$unsigned>::MAX as i128),)*
        }
    };
}

integers!(i8, i16, i32, i64, isize; u8, u16, u32, u64, usize);

impl Schema for () {
    const SHAPE: &'static Shape = &Shape::Object(&[]);

    fn is_absent(&self) -> bool {
        true
    }
}

impl<T: Schema> Schema for Option<T> {
    const SHAPE: &'static Shape = &Shape::Optional(T::SHAPE);

    fn is_absent(&self) -> bool {
        self.as_ref().is_none_or(T::is_absent)
    }
}

impl<T: Schema> Schema for Vec<T> {
    const SHAPE: &'static Shape = &Shape::List(T::SHAPE);
}

impl<T: Schema> Schema for BTreeMap<String, T> {
    const SHAPE: &'static Shape = &Shape::Map(T::SHAPE);
}

impl<T: Schema, S> Schema for HashMap<String, T, S> {
    const SHAPE: &'static Shape = &Shape::Map(T::SHAPE);
}
