//! JSON to WIT values and back, in the forms that [`schema`](super::schema) describes.

use serde_json::{Number, Value};
use wasmtime::component::{Type, Val};

/// JavaScript and many JSON libraries round an integer beyond this.
const EXACT: u64 = 1 << 53;

/// `name` says where `json` stands in the arguments.
pub(super) fn from_json(json: &Value, wanted: &Type, name: &str) -> Result<Val, String> {
    convert(json, wanted).map_err(|(below, what)| format!("{name}{below} must be {what}"))
}

/// The way to the value that is wrong, and what it must be.
type Mismatch = (String, &'static str);

fn convert(json: &Value, wanted: &Type) -> Result<Val, Mismatch> {
    let not = |what| (String::new(), what);
    let inside = |step: &dyn std::fmt::Display, json: &Value, wanted: &Type| {
        convert(json, wanted).map_err(|(below, what)| (format!(".{step}{below}"), what))
    };
    let items = || json.as_array().ok_or(not("a list"));
    let payload = |case: &str, json: Option<&Value>, wanted: Option<Type>| match (json, wanted) {
        (Some(json), Some(wanted)) => inside(&case, json, &wanted).map(|value| Some(Box::new(value))),
        (None, None) => Ok(None),
        _ => Err(not("one of its cases")),
    };
    Ok(match wanted {
        Type::Bool => Val::Bool(json.as_bool().ok_or(not("true or false"))?),
        Type::U8 => Val::U8(integer(json)?),
        Type::U16 => Val::U16(integer(json)?),
        Type::U32 => Val::U32(integer(json)?),
        Type::U64 => Val::U64(integer(json)?),
        Type::S8 => Val::S8(integer(json)?),
        Type::S16 => Val::S16(integer(json)?),
        Type::S32 => Val::S32(integer(json)?),
        Type::S64 => Val::S64(integer(json)?),
        Type::Float32 => {
            let narrowed = json.as_f64().map(|number| number as f32).filter(|number| number.is_finite());
            Val::Float32(narrowed.ok_or(not("a number that fits 32 bits"))?)
        }
        Type::Float64 => Val::Float64(json.as_f64().ok_or(not("a number"))?),
        Type::Char => Val::Char(json.as_str().and_then(|text| text.parse().ok()).ok_or(not("one character"))?),
        Type::String => Val::String(json.as_str().ok_or(not("a string"))?.into()),
        Type::List(list) => {
            let wanted = list.ty();
            Val::List(
                items()?.iter().enumerate().map(|(at, item)| inside(&at, item, &wanted)).collect::<Result<_, _>>()?,
            )
        }
        Type::Tuple(tuple) if items()?.len() == tuple.types().len() => {
            let pairs = items()?.iter().zip(tuple.types()).enumerate();
            Val::Tuple(pairs.map(|(at, (item, wanted))| inside(&at, item, &wanted)).collect::<Result<_, _>>()?)
        }
        Type::Record(record) if json.is_object() => {
            let field = |name: &str, wanted| Ok((name.to_owned(), inside(&name, &json[name], &wanted)?));
            Val::Record(record.fields().map(|wanted| field(wanted.name, wanted.ty)).collect::<Result<_, _>>()?)
        }
        Type::Enum(cases) => Val::Enum(cases.names().find(|name| json == name).ok_or(not("one of its names"))?.into()),
        Type::Flags(flags) => {
            let flag = |json: &Value| flags.names().find(|name| json == name).map(str::to_owned);
            Val::Flags(items()?.iter().map(flag).collect::<Option<_>>().ok_or(not("a list of its flags"))?)
        }
        Type::Variant(variant) => {
            let (name, json) = case(json).ok_or(not("one of its cases"))?;
            let wanted = variant.cases().find(|case| case.name == name).ok_or(not("one of its cases"))?;
            Val::Variant(name.into(), payload(name, json, wanted.ty)?)
        }
        Type::Result(result) => match case(json) {
            Some(("ok", json)) => Val::Result(Ok(payload("ok", json, result.ok())?)),
            Some(("err", json)) => Val::Result(Err(payload("err", json, result.err())?)),
            _ => return Err(not("ok or err")),
        },
        Type::Option(_) if json.is_null() => Val::Option(None),
        Type::Option(option) => Val::Option(Some(Box::new(match option.ty() {
            wanted @ Type::Option(_) if json.is_object() => inside(&"some", &json["some"], &wanted)?,
            Type::Option(_) => return Err(not("an object with `some`")),
            wanted => convert(json, &wanted)?,
        }))),
        _ => return Err(not("of the type that its schema gives")),
    })
}

fn integer<T: TryFrom<i128>>(json: &Value) -> Result<T, Mismatch> {
    let wide = match json {
        Value::String(digits) => digits.parse().ok(),
        Value::Number(number) => number.as_i128().or_else(|| {
            number
                .as_f64()
                .filter(|float| float.fract() == 0.0 && float.abs() < EXACT as f64)
                .map(|float| float as i128)
        }),
        _ => None,
    };
    wide.and_then(|wide| wide.try_into().ok()).ok_or((String::new(), "an integer within its type's range"))
}

fn case(json: &Value) -> Option<(&str, Option<&Value>)> {
    match json {
        Value::String(name) => Some((name, None)),
        Value::Object(fields) if fields.len() == 1 => {
            fields.iter().next().map(|(name, payload)| (&**name, Some(payload)))
        }
        _ => None,
    }
}

pub(super) fn to_json(value: Val) -> Value {
    let case = |name: &str, payload: Option<Box<Val>>| match payload {
        Some(payload) => Value::from_iter([(name, to_json(*payload))]),
        None => name.into(),
    };
    // By way of text, so that the 32-bit 0.1 does not become 0.10000000149.
    let float = |text: String| text.parse().ok().and_then(Number::from_f64).map_or(Value::String(text), Value::Number);
    match value {
        Val::Bool(value) => value.into(),
        Val::U8(value) => value.into(),
        Val::U16(value) => value.into(),
        Val::U32(value) => value.into(),
        Val::S8(value) => value.into(),
        Val::S16(value) => value.into(),
        Val::S32(value) => value.into(),
        Val::U64(value) if value < EXACT => value.into(),
        Val::S64(value) if value.unsigned_abs() < EXACT => value.into(),
        Val::U64(value) => value.to_string().into(),
        Val::S64(value) => value.to_string().into(),
        Val::Float32(value) => float(value.to_string()),
        Val::Float64(value) => float(value.to_string()),
        Val::Char(value) => value.to_string().into(),
        Val::String(text) | Val::Enum(text) => text.into(),
        Val::List(items) | Val::Tuple(items) => items.into_iter().map(to_json).collect(),
        Val::Record(fields) => fields.into_iter().map(|(name, field)| (name, to_json(field))).collect(),
        Val::Flags(names) => names.into(),
        Val::Variant(name, payload) => case(&name, payload),
        Val::Result(Ok(payload)) => case("ok", payload),
        Val::Result(Err(payload)) => case("err", payload),
        Val::Option(Some(inner)) if matches!(*inner, Val::Option(_)) => case("some", Some(inner)),
        Val::Option(Some(inner)) => to_json(*inner),
        // A function with any other type is no tool.
        _ => Value::Null,
    }
}
