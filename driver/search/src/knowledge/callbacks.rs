//! What a test may put into a function pointer: the fake that is named after it, and the real functions
//! that the code itself puts there.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use evocov_analysis::flow::{Holder, HolderKeys, ValueFlow};
use evocov_executor::{Cell, Input};
use evocov_model::types::{Kind, RecordId, TypeId};

use super::Knowledge;

/// All of it is worked out when first needed.
#[derive(Default)]
pub struct Callbacks {
    flow: OnceLock<ValueFlow>,
    choices: Mutex<BTreeMap<CallbackSite, Arc<[u32]>>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CallbackSite {
    function_type: TypeId,
    field: Option<(RecordId, u32)>,
    /// The numbers of a callable and of its parameter.
    parameter: Option<(usize, usize)>,
    /// The address of a global variable.
    global: Option<u32>,
}

impl Knowledge<'_> {
    /// The addresses that a function pointer may hold: real functions first, and a fake last. `None`
    /// for any other cell.
    pub fn callees(&self, input: &Input, cell: Cell) -> Option<Arc<[u32]>> {
        let types = self.target.types();
        let function_type = types.pointee(cell.ty)?;
        if !matches!(types[function_type].kind, Kind::Function(_)) {
            return None;
        }
        let site = CallbackSite {
            function_type,
            field: cell.field,
            parameter: self.parameter(input, cell),
            global: self.target.global_at(cell.address.into()).map(|global| global.bytes.start),
        };
        let mut choices = self.callbacks.choices.lock().expect("no thread has panicked");
        Some(choices.entry(site).or_insert_with_key(|site| self.choices(site)).clone())
    }

    /// With the name that it has in the code. `None` for a pointer without one, such as a stub's result.
    fn holder(&self, site: &CallbackSite) -> Option<(Holder, &str)> {
        let (target, keys) = (self.target, HolderKeys::of(self.target.scope.code));
        if let Some((record, field)) = site.field {
            let name = target.types().record(record).fields[field as usize].name.as_ref()?;
            Some((keys.field(record, name), name))
        } else if let Some((callable, index)) = site.parameter {
            let callable = &target.scope.callables[callable];
            let holder = keys.parameter(callable.declaration.shown_name(), index);
            Some((holder, &callable.parameters[index].0.name))
        } else {
            let name = target.global_at(site.global?.into())?.name;
            Some((keys.global(name), name))
        }
    }

    fn choices(&self, site: &CallbackSite) -> Arc<[u32]> {
        let flow = self.callbacks.flow.get_or_init(|| ValueFlow::of(&self.target.scope));
        let scope = &self.target.scope;
        let all = self.target.functions.iter();
        let mut fitting =
            Vec::from_iter(all.filter(|(_, ty, _)| scope.types.same(*ty, site.function_type)));
        if let Some((holder, name)) = self.holder(site) {
            // A number sets apart the fakes of one name that have different types.
            let is_own_fake = |function: &str| {
                let rest = function.strip_prefix("fake_").and_then(|rest| rest.strip_prefix(name));
                rest.is_some_and(|rest| {
                    rest.is_empty()
                        || rest.strip_prefix('_').is_some_and(|n| n.parse::<u32>().is_ok())
                })
            };
            let mut functions = fitting.iter().map(|(function, ..)| function.as_str());
            if let Some(fake) = functions.find(|function| is_own_fake(function)) {
                let is_allocator =
                    |function: &str| scope.library.iter().any(|own| own.name == function);
                fitting.retain(|(function, ..)| {
                    function == fake || is_allocator(function) || flow.may_hold(&holder, function)
                });
            }
        }
        fitting.into_iter().map(|(.., address)| *address).collect()
    }
}
