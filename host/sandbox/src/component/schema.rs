//! JSON Schemas for WIT functions. [`values`](super::values) converts by the same rules.

use serde_json::{Map, Value, json};
use wit_parser::{Function, FunctionKind, Resolve, Type, TypeDefKind};

/// Types refer to each other, so a few can unfold into a vast schema.
const NODES: usize = 10_000;
const DEPTH: usize = 40;

struct Writer<'a> {
    resolve: &'a Resolve,
    is_output: bool,
    nodes: usize,
}

/// The schemas of the arguments and of the output, or why there are none.
pub(super) fn of_function(resolve: &Resolve, function: &Function) -> Result<(Value, Value), String> {
    if function.kind != FunctionKind::Freestanding {
        return Err("it is async or belongs to a resource, and a tool is a plain function".into());
    }
    let mut writer = Writer { resolve, is_output: false, nodes: 0 };
    let input = writer.object(function.params.iter().map(|param| (&*param.name, &param.ty)), 0)?;
    writer.is_output = true;
    let returned = match function.result.as_ref().map(|returned| (returned, writer.kind(returned))) {
        Some((_, Some(TypeDefKind::Result(result)))) => {
            result.err.as_ref().map(|error| writer.schema(error, 0)).transpose()?;
            result.ok.as_ref()
        }
        other => other.map(|(returned, _)| returned),
    };
    let result = returned.map_or(Ok(json!({"type": "null"})), |returned| writer.schema(returned, 0))?;
    Ok((input, json!({"type": "object", "properties": {"result": result}, "required": ["result"]})))
}

impl<'a> Writer<'a> {
    /// Looks through aliases. `None` for a primitive.
    fn kind(&self, of: &Type) -> Option<&'a TypeDefKind> {
        let Type::Id(id) = of else { return None };
        match &self.resolve.types[*id].kind {
            TypeDefKind::Type(aliased @ Type::Id(_)) => self.kind(aliased),
            kind => Some(kind),
        }
    }

    fn schema(&mut self, of: &Type, depth: usize) -> Result<Value, String> {
        self.nodes += 1;
        if self.nodes > NODES || depth > DEPTH {
            return Err("its types are too large for a schema".into());
        }
        let integer = |minimum: i64, maximum: i64| json!({"type": "integer", "minimum": minimum, "maximum": maximum});
        let wide = "A 64-bit integer. Beyond 2^53 it is written as a string of digits.";
        let depth = depth + 1;
        Ok(match (of, self.kind(of)) {
            (Type::Bool, _) => json!({"type": "boolean"}),
            (Type::U8, _) => integer(0, u8::MAX.into()),
            (Type::U16, _) => integer(0, u16::MAX.into()),
            (Type::U32, _) => integer(0, u32::MAX.into()),
            (Type::S8, _) => integer(i8::MIN.into(), i8::MAX.into()),
            (Type::S16, _) => integer(i16::MIN.into(), i16::MAX.into()),
            (Type::S32, _) => integer(i32::MIN.into(), i32::MAX.into()),
            (Type::U64, _) => json!({"type": ["integer", "string"], "minimum": 0, "description": wide}),
            (Type::S64, _) => json!({"type": ["integer", "string"], "description": wide}),
            (Type::F32 | Type::F64, _) if self.is_output => {
                json!({"anyOf": [{"type": "number"}, {"enum": ["NaN", "inf", "-inf"]}]})
            }
            (Type::F32 | Type::F64, _) => json!({"type": "number"}),
            (Type::Char, _) => json!({"type": "string", "minLength": 1, "maxLength": 1}),
            (Type::String, _) => json!({"type": "string"}),
            (_, Some(TypeDefKind::Type(primitive))) => self.schema(primitive, depth)?,
            (_, Some(TypeDefKind::List(item))) => json!({"type": "array", "items": self.schema(item, depth)?}),
            (_, Some(TypeDefKind::Record(record))) => {
                self.object(record.fields.iter().map(|field| (&*field.name, &field.ty)), depth)?
            }
            (_, Some(TypeDefKind::Tuple(tuple))) => {
                let items = tuple.types.iter().map(|item| self.schema(item, depth)).collect::<Result<Vec<_>, _>>()?;
                json!({"type": "array", "minItems": items.len(), "maxItems": items.len(), "prefixItems": items, "items": {}})
            }
            (_, Some(TypeDefKind::Enum(cases))) => self.names(cases.cases.iter().map(|case| &*case.name)),
            (_, Some(TypeDefKind::Flags(flags))) => {
                json!({"type": "array", "items": self.names(flags.flags.iter().map(|flag| &*flag.name))})
            }
            (_, Some(TypeDefKind::Variant(variant))) => {
                self.cases(variant.cases.iter().map(|case| (&*case.name, case.ty.as_ref())), depth)?
            }
            (_, Some(TypeDefKind::Result(result))) => {
                self.cases([("ok", result.ok.as_ref()), ("err", result.err.as_ref())].into_iter(), depth)?
            }
            (_, Some(TypeDefKind::Option(inner))) => json!({"anyOf": [self.some(inner, depth)?, {"type": "null"}]}),
            (_, Some(TypeDefKind::Handle(_))) => {
                return Err("it takes or gives a resource, which JSON cannot hold".into());
            }
            (_, kind) => {
                let kind = kind.map_or("error-context", TypeDefKind::as_str);
                return Err(format!("it takes or gives a {kind}, which has no JSON form"));
            }
        })
    }

    /// An option inside an option is `{"some": ...}`, so that the two absences differ.
    fn some(&mut self, inner: &Type, depth: usize) -> Result<Value, String> {
        match self.kind(inner) {
            Some(TypeDefKind::Option(_)) => self.object([("some", inner)].into_iter(), depth),
            _ => self.schema(inner, depth),
        }
    }

    fn object<'t>(&mut self, fields: impl Iterator<Item = (&'t str, &'t Type)>, depth: usize) -> Result<Value, String> {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, field) in fields {
            let schema = match self.kind(field) {
                Some(TypeDefKind::Option(inner)) if !self.is_output => self.some(inner, depth)?,
                _ => {
                    required.push(name);
                    self.schema(field, depth)?
                }
            };
            properties.insert(name.into(), schema);
        }
        Ok(json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false}))
    }

    fn names<'t>(&mut self, names: impl Iterator<Item = &'t str>) -> Value {
        let names: Vec<_> = names.collect();
        self.nodes += names.len();
        json!({"type": "string", "enum": names})
    }

    /// A case is its name, or with a payload `{"name": payload}`.
    fn cases<'t>(
        &mut self,
        cases: impl Iterator<Item = (&'t str, Option<&'t Type>)>,
        depth: usize,
    ) -> Result<Value, String> {
        let (mut choices, mut bare) = (Vec::new(), Vec::new());
        for (name, payload) in cases {
            let Some(payload) = payload else {
                bare.push(name);
                continue;
            };
            let properties = Value::from_iter([(name, self.schema(payload, depth)?)]);
            choices.push(
                json!({"type": "object", "properties": properties, "required": [name], "additionalProperties": false}),
            );
        }
        choices.extend((!bare.is_empty()).then(|| self.names(bare.into_iter())));
        Ok(json!({"anyOf": choices}))
    }
}
