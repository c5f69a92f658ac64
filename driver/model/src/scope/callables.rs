//! Which functions a test of a unit can call, and why it cannot call the others.

use crate::callable::{Callable, variadic_types};
use crate::code::{Code, Declaration, Parameter};
use crate::cxx::{Cxx, Handle, How, Shape};
use crate::linkage::Linkage;
use crate::types::{Kind, Signature, Types};

/// The unit's own functions, and then those of linked units that a test of it can name.
pub(super) fn find(
    units: &[&Code],
    code: &Code,
    linkage: &Linkage,
    is_linked: impl Fn(&String) -> bool,
) -> Vec<Callable> {
    let is_real = |function: &Declaration| {
        is_linked(&function.symbol)
            && !function.is_system
            && !linkage.stubs.contains_key(&function.symbol)
    };
    let own = code.functions.iter().map(|function| &function.declaration);
    let others = code.declared.values().filter(|function| match code.member(&function.name) {
        Some(member) => member.unsupported.is_none() && (!member.is_imported || is_real(function)),
        // What is declared only inside a function has no name for a test.
        None => {
            !code.language.facts().has_thunks
                && code.identifiers.contains(&function.name)
                && is_real(function)
        }
    });
    let variadic_types = variadic_types(code);
    let mut callables: Vec<_> =
        own.chain(others).map(|function| Callable::new(code, function, &variadic_types)).collect();
    for callable in
        callables.iter_mut().take(code.functions.len()).filter(|own| own.declaration.is_weak)
    {
        if units.iter().any(|other| other.overrides(&callable.declaration)) {
            callable.unsupported = Some("another unit's definition takes its place".to_owned());
        }
    }
    if code.is_whole_program() {
        for callable in &mut callables {
            if callable.declaration.shown_name() != "main" {
                callable.unsupported = Some("a whole program is run only from `main`".to_owned());
            }
        }
    }
    bind_contracts(&mut callables, code, |symbol| Some(units[*linkage.definers.get(symbol)?]));
    refuse_unlinked_classes(&mut callables, &code.cxx, linkage);
    rank(&mut callables, &code.cxx);
    callables
}

/// The C library's `free`, which the unit need not declare. It adds the types that it needs.
pub(super) fn free(types: &mut Types) -> Callable {
    let void = types.add(Kind::Void, 0, Some("void".into()));
    let pointer = types.add(Kind::Pointer(void), types.pointer_size, None);
    let signature =
        Signature { result: void, parameters: vec![pointer], variadic: false, prototyped: true };
    let parameter = Parameter {
        identifier: String::new(),
        name: "pointer".to_owned(),
        array_len: None,
        static_bound: None,
    };
    Callable {
        declaration: Declaration {
            name: "free".to_owned(),
            symbol: "free".to_owned(),
            ty: types.add(Kind::Function(signature), 0, None),
            parameters: vec![parameter.clone()],
            is_static: false,
            is_system: true,
            never_returns: false,
            has_odd_convention: false,
            is_weak: false,
            is_alias: false,
        },
        result: void,
        parameters: vec![(parameter, pointer)],
        declared_count: 1,
        va_list: None,
        wrapper: None,
        is_spec: false,
        member: None,
        depth: 0,
        unsupported: None,
    }
}

/// No test makes an object whose class is partly in a library that the database lacks.
fn refuse_unlinked_classes(callables: &mut [Callable], cxx: &Cxx, linkage: &Linkage) {
    for Callable { member, unsupported, .. } in callables {
        let Some(member) = member else { continue };
        let object = match member.how {
            How::Constructor | How::New => &member.output,
            How::Delete => &member.inputs[0],
            _ => continue,
        };
        let Some(class) = object.handle().map(|handle| &cxx.classes[handle.class]) else {
            continue;
        };
        if class.imports.iter().any(|symbol| !linkage.definers.contains_key(symbol)) {
            *unsupported = Some(format!(
                "no unit defines the destructor or a virtual function of `{}`",
                class.spelling
            ));
        }
    }
}

/// Gives each callable its depth. One that needs an object which nothing makes cannot be called.
fn rank(callables: &mut [Callable], cxx: &Cxx) {
    let (mut given, mut open) = (
        Vec::<Handle>::new(),
        Vec::from_iter(callables.iter_mut().filter(|callable| callable.unsupported.is_none())),
    );
    let lacking = |callable: &Callable, given: &[Handle]| {
        let mut wanted =
            callable.member.iter().flat_map(|member| &member.inputs).filter_map(Shape::handle);
        wanted.find(|handle| {
            !handle.may_be_null() && !given.iter().any(|given| cxx.fits(*given, *handle))
        })
    };
    for depth in 0.. {
        let ready =
            Vec::from_iter(open.extract_if(.., |callable| lacking(callable, &given).is_none()));
        if ready.is_empty() {
            break;
        }
        for callable in ready {
            callable.depth = depth;
            given.extend(
                callable
                    .member
                    .as_ref()
                    .and_then(|member| member.output.handle())
                    .filter(|handle| !given.contains(handle)),
            );
        }
    }
    for callable in open {
        callable.unsupported = lacking(callable, &given).map(|handle| {
            format!("nothing public makes a `{}`", cxx.classes[handle.class].spelling)
        });
    }
}

/// `definer` gives the unit that defines a symbol.
fn bind_contracts<'a>(
    callables: &mut [Callable],
    code: &Code,
    definer: impl Fn(&String) -> Option<&'a Code>,
) {
    for (number, function) in code.functions.iter().enumerate() {
        callables[number].is_spec = function.is_spec;
        if let Some(contract) = &function.contract {
            callables[number].wrapper = Some(code.functions[contract.wrapper].name().to_owned());
            callables[contract.wrapper].unsupported = Some("it asserts a contract".to_owned());
        }
    }
    for Callable { declaration, unsupported, .. } in &mut callables[code.functions.len()..] {
        let function =
            definer(&declaration.symbol).and_then(|code| code.function(&declaration.name));
        if function
            .and_then(|function| function.contract.as_ref())
            .is_some_and(|contract| contract.has_precondition())
        {
            *unsupported = Some(format!(
                "only its own unit can assert the precondition of `{}`",
                declaration.name
            ));
        }
    }
}
