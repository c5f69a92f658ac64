//! The code that a test's calls may run, found by a breadth-first search of the call graph.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use evocov_model::case::{Scenario, Value};
use evocov_model::code::{Code, Function};
use evocov_model::linkage::BUILT_IN;
use evocov_model::scope::Scope;
use evocov_model::syntax::ExprKind;
use evocov_support::Imports;

/// The functions of a whole project, as the tests of one unit reach them.
pub struct CallGraph<'a> {
    own: &'a Code,
    /// The units that define each external function, by its symbol.
    definers: BTreeMap<&'a str, Vec<&'a Code>>,
}

#[derive(Clone, Copy)]
pub struct ReachedFunction<'a> {
    pub code: &'a Code,
    pub function: &'a Function,
}

impl<'a> CallGraph<'a> {
    pub fn new(scope: &Scope<'a>) -> Self {
        let mut definers = BTreeMap::<_, Vec<_>>::new();
        for code in &scope.units {
            for Function { declaration, .. } in &code.functions {
                if !declaration.is_static {
                    definers.entry(declaration.symbol.as_str()).or_default().push(*code);
                }
            }
        }
        Self { own: scope.code, definers }
    }

    /// Follows direct calls and the functions that are named, into other units too. The nearest to
    /// the last call come first.
    pub fn reached(&self, scenario: &Scenario) -> Vec<ReachedFunction<'a>> {
        let mut queue = VecDeque::new();
        let calls = scenario.calls.iter().rev().chain(&scenario.observers);
        queue.extend(calls.map(|call| (self.own, call.function.as_str())));
        let passed = scenario.all_calls().flat_map(|call| &call.arguments).map(|(_, value)| value);
        for value in passed.chain(scenario.assignments.iter().map(|(_, value)| value)) {
            if let Value::Name(name) = value {
                queue.push_back((self.own, name));
            }
        }
        let (mut reached, mut seen) = (Vec::new(), BTreeSet::new());
        while let Some((code, name)) = queue.pop_front() {
            if !seen.insert((std::ptr::from_ref(code), name)) {
                continue;
            }
            let Some(function) = code.function(name) else {
                let symbol = code.declared.get(name).map(|declaration| &*declaration.symbol);
                let definers = symbol.and_then(|symbol| self.definers.get(symbol));
                queue.extend(definers.into_iter().flatten().map(|definer| (*definer, name)));
                continue;
            };
            reached.push(ReachedFunction { code, function });
            queue.extend(named_functions(function).map(|callee| (code, callee)));
        }
        reached
    }

    /// Whether a function that `code` names is a library's, because the project does not define it.
    pub fn is_library_function(&self, code: &Code, name: &str) -> bool {
        code.function(name).is_none() && !self.definers.contains_key(name)
    }

    /// Whether the calls may use a function of libm whose last digits depend on the library.
    pub(crate) fn uses_inexact_libm(&self, scenario: &Scenario) -> bool {
        self.reached(scenario).into_iter().any(|ReachedFunction { code, function }| {
            named_functions(function)
                .any(|callee| is_inexact(callee) && self.is_library_function(code, callee))
        })
    }
}

fn named_functions(function: &Function) -> impl Iterator<Item = &str> {
    function.body.expressions().into_iter().filter_map(|expr| match &expr.kind {
        ExprKind::Function(name) => Some(name.as_str()),
        _ => None,
    })
}

/// Whether the last digits of this library function's results depend on the library.
pub fn is_inexact(name: &str) -> bool {
    let name = name.trim_start_matches(BUILT_IN);
    Imports::Inexact
        .words()
        .any(|word| name.strip_prefix(word).is_some_and(|suffix| ["", "f", "l"].contains(&suffix)))
}
