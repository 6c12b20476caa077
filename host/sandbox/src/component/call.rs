//! The three ways into a component.

use remit_gate::Args;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wasmtime::Store;
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, Instance, Val};

use super::{Function, values};
use crate::state::State;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Entry {
    /// The SDK's `call`, which takes and gives JSON.
    Sdk,
    /// `run` in this version of `wasi:cli/run`.
    Command { interface: String },
    /// Any other function.
    Export { interface: Option<String>, name: String },
}

pub(crate) enum Returned {
    Json(String),
    Value(Value),
    Error(String),
    Exit(i32),
}

impl Entry {
    /// A dynamic value takes more room in the host than in its JSON.
    pub fn bytes_per_output_byte(&self) -> usize {
        if let Self::Export { .. } = self { size_of::<Val>() / 2 } else { 1 }
    }

    fn export(&self) -> (Option<&str>, &str) {
        match self {
            Self::Sdk => (None, "call"),
            Self::Command { interface } => (Some(interface), "run"),
            Self::Export { interface, name } => (interface.as_deref(), name),
        }
    }
}

impl Function {
    pub(super) fn check(&self, component: &Component, args: &Args) -> Result<(), String> {
        let Entry::Export { interface, name } = &self.entry else { return Ok(()) };
        let interface = interface.as_deref().and_then(|interface| component.get_export_index(None, interface));
        match component.get_export(interface.as_ref(), &**name) {
            Some((ComponentItem::ComponentFunc(signature), _)) => parameters(&signature, args).map(drop),
            _ => Err(format!("the component exports no function {name}")),
        }
    }

    pub(crate) async fn call(
        &self,
        store: &mut Store<State>,
        instance: Instance,
        args: &Args,
    ) -> wasmtime::Result<Returned> {
        let (interface, name) = self.entry.export();
        let interface = interface.and_then(|interface| instance.get_export_index(&mut *store, None, interface));
        let index = instance.get_export_index(&mut *store, interface.as_ref(), name);
        let Some(function) = index.and_then(|index| instance.get_func(&mut *store, index)) else {
            wasmtime::bail!("it exports no function {name}");
        };
        Ok(match self.entry {
            Entry::Sdk => {
                let call = function.typed::<(&str, &str), (Result<String, String>,)>(&*store)?;
                let (returned,) = call.call_async(store, (&self.manifest.name, &serde_json::to_string(args)?)).await?;
                returned.map_or_else(Returned::Error, Returned::Json)
            }
            Entry::Command { .. } => {
                let (exited,) = function.typed::<(), (Result<(), ()>,)>(&*store)?.call_async(store, ()).await?;
                Returned::Exit(exited.is_err().into())
            }
            Entry::Export { .. } => {
                let signature = function.ty(&*store);
                let parameters = parameters(&signature, args).map_err(wasmtime::Error::msg)?;
                let mut results = vec![Val::Bool(false); signature.results().len()];
                function.call_async(store, &parameters, &mut results).await?;
                let json = |payload: Option<Box<Val>>| payload.map_or(Value::Null, |payload| values::to_json(*payload));
                match results.pop() {
                    Some(Val::Result(Err(error))) => Returned::Error(match json(error) {
                        Value::String(message) => message,
                        Value::Null => "the function returned an error".into(),
                        other => other.to_string(),
                    }),
                    Some(Val::Result(Ok(value))) => Returned::Value(json(value)),
                    value => Returned::Value(json(value.map(Box::new))),
                }
            }
        })
    }
}

fn parameters(signature: &ComponentFunc, args: &Args) -> Result<Vec<Val>, String> {
    signature
        .params()
        .map(|(name, wanted)| values::from_json(args.get(name).unwrap_or(&Value::Null), &wanted, name))
        .collect()
}
