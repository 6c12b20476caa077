//! From a filter's text to a program, or to an error that shows the place.

use jaq_core::compile::Undefined;
use jaq_core::data::JustLut;
use jaq_core::load::parse::Def;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::native::Fun;
use jaq_core::{Compiler, Native};
use jaq_json::Val;

pub type Program = jaq_core::compile::Filter<Native<JustLut<Val>>>;

pub fn compile(filter: &str) -> Result<Program, String> {
    // Loading the standard library is most of the cost of a small call, and a path such as `.a[0]` needs none of it.
    build(filter, Vec::new(), []).or_else(|_| {
        let own = load::parse(include_str!("defs.jq"), |parser| parser.defs()).expect("defs.jq parses");
        let defs = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(own);
        build(filter, defs.collect(), jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()))
    })
}

fn build(
    filter: &str,
    defs: Vec<Def<&str>>,
    funs: impl IntoIterator<Item = Fun<JustLut<Val>>>,
) -> Result<Program, String> {
    let arena = Arena::default();
    let modules = Loader::new(defs)
        .load(&arena, File { code: filter, path: () })
        .map_err(|errors| invalid(errors.iter().find_map(|(_, error)| syntax(filter, error))))?;
    Compiler::default()
        .with_funs(funs)
        .compile(modules)
        .map_err(|errors| invalid(errors.iter().flat_map(|(_, names)| names).map(undefined).next()))
}

fn invalid(reason: Option<String>) -> String {
    format!("`filter` is not valid: {}", reason.unwrap_or_default())
}

fn syntax(filter: &str, error: &load::Error<&str>) -> Option<String> {
    let (expected, found) = match error {
        load::Error::Io(_) => return Some("modules cannot be imported; define what you need in the filter".to_owned()),
        load::Error::Lex(errors) => errors.first().map(|(expected, found)| (expected.as_str(), found))?,
        load::Error::Parse(errors) => errors.first().map(|(expected, found)| (expected.as_str(), found))?,
    };
    let (before, rest) = filter.split_at(load::span(filter, found).start);
    if rest.is_empty() {
        return Some(format!("expected {expected} at the end"));
    }
    let shown = &rest[..rest.floor_char_boundary(30)];
    Some(format!("expected {expected} at character {}, before `{shown}`", before.chars().count() + 1))
}

fn undefined((name, kind): &(&str, Undefined)) -> String {
    match kind {
        Undefined::Filter(_) if name.starts_with('@') => format!("there is no format {name}"),
        Undefined::Filter(arity) => format!("there is no function {name}/{arity}; a field is written .{name}"),
        _ => format!("the {} {name} is not defined", kind.as_str()),
    }
}
