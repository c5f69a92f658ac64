//! What a test of one unit can name: functions to call, variables to set, stubs to script.

mod callables;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use crate::callable::Callable;
use crate::case::{Scenario, Script};
use crate::code::{Code, Declaration};
use crate::constraints::Constraints;
use crate::ids::UnitId;
use crate::linkage::{FURTHER_OUTPUTS, Linkage, UNKNOWN_ARRAY_LEN};
use crate::port::Port;
use crate::reach::Reach;
use crate::rules::Rules;
use crate::syntax::ExprKind;
use crate::types::{Field, Kind, Signature, TypeId, Types};

pub struct Scope<'a> {
    pub code: &'a Code,
    /// All of the project's.
    pub units: Vec<&'a Code>,
    /// The unit's types under the same numbers, and a few more.
    pub types: Types,
    /// The element type of memory about which nothing more is known.
    pub byte: TypeId,
    /// The unit's own functions, under the same numbers; then those of the units that it is linked with.
    pub callables: Vec<Callable>,
    /// The C library's `free`, which only a clean-up calls. It is none of the callables.
    pub free: Callable,
    /// Functions of the C library whose addresses a test may pass.
    pub library: Vec<&'a Declaration>,
    /// File-scope variables that exist in the test program.
    pub globals: BTreeMap<&'a str, TypeId>,
    /// Those that are constant but defined by nobody, with the types through which a test sets them.
    pub writable: BTreeMap<&'a str, TypeId>,
    /// The variables that are known to start as zero.
    pub zeroed: BTreeSet<&'a str>,
    /// The constants that its program makes pointers of, which a test may use as such.
    devices: BTreeSet<u32>,
    /// Link-time stubs in the order of `Linkage::stubs`, then the seams that the unit calls, the ports
    /// of its program, and fakes.
    pub stubs: Vec<Stub<'a>>,
    pub rules: &'a Rules,
    constraints: OnceLock<Constraints>,
    spellings: BTreeMap<String, TypeId>,
}

/// Anything for which a test may have a script.
#[derive(Default)]
pub struct Stub<'a> {
    pub name: String,
    /// Empty for a fake.
    pub symbol: String,
    /// In the unit's types. `None` if only other units know the function: a test can then count
    /// its calls but not script it.
    pub signature: Option<Signature>,
    /// For a fake, which a test defines in order to pass it by address: its function type.
    pub fake: Option<TypeId>,
    pub never_returns: bool,
    /// A function of another unit, which runs for real unless a test scripts it.
    pub is_seam: bool,
    pub port: Option<&'a Port>,
}

impl Stub<'_> {
    /// Whether a script does no more than keep a real function from running. A result is then zero.
    pub fn is_stubbed_out(&self, script: &Script, types: &Types) -> bool {
        self.is_void_seam(types)
            || (self.is_seam && script.returns.is_empty() && script.writes.is_empty())
    }

    /// It has no results to script, so any script at all is what keeps it from running.
    pub fn is_void_seam(&self, types: &Types) -> bool {
        self.is_seam
            && self.signature.as_ref().is_some_and(|signature| types.is_void(signature.result))
    }
}

impl<'a> Scope<'a> {
    pub fn new(units: &[&'a Code], linkage: &Linkage, rules: &'a Rules, unit: UnitId) -> Self {
        let code = units[unit];
        let mut types = code.types.clone();
        let byte =
            types.add(Kind::Int { signed: false, text: false }, 1, Some("unsigned char".into()));
        let free = callables::free(&mut types);
        let linked: BTreeSet<_> = linkage.closure(unit).into_iter().collect();
        let is_linked = |symbol: &String| {
            linkage.definers.get(symbol).is_some_and(|definer| linked.contains(definer))
        };
        let devices = linkage.linked(unit).flat_map(|other| &units[other].devices);
        let mut scope = Self {
            code,
            units: units.to_vec(),
            types,
            byte,
            callables: callables::find(units, code, linkage, is_linked),
            free,
            library: Vec::new(),
            globals: BTreeMap::new(),
            writable: BTreeMap::new(),
            zeroed: BTreeSet::new(),
            devices: devices.filter_map(|(start, _)| u32::try_from(*start).ok()).collect(),
            stubs: Vec::new(),
            rules,
            constraints: OnceLock::new(),
            spellings: BTreeMap::new(),
        };
        scope.add_globals(linkage, is_linked);
        scope.add_stubs(linkage);
        scope.add_ports(linkage, unit);
        scope.index_types();
        if code.language.facts().has_seams {
            scope.add_allocators();
            scope.add_fakes();
        }
        scope
    }

    fn add_globals(&mut self, linkage: &Linkage, is_linked: impl Fn(&String) -> bool) {
        let (code, types) = (self.code, &mut self.types);
        for (name, global) in code.globals.iter().filter(|(_, global)| global.is_visible) {
            let is_used = code.used.contains(name);
            let is_storage =
                is_used && !global.is_defined && linkage.storage.contains_key(&global.symbol);
            let ty = if is_storage { completed(types, global.ty) } else { global.ty };
            let exists = global.is_defined || is_used || is_linked(&global.symbol);
            if !exists || types[ty].size == 0 || linkage.is_end_of_range(&global.symbol) {
                continue;
            }
            self.globals.insert(name, ty);
            if is_storage && types.is_read_only(ty) {
                let plain = unqualified(types, ty);
                if types.spell(plain).is_some() {
                    self.writable.insert(name, plain);
                }
            }
            let definition = match linkage.definers.get(&global.symbol) {
                Some(definer) if !global.is_static => self.units[*definer].globals.get(name),
                _ => Some(global),
            };
            // The user's set-up function may give any variable a value.
            if self.rules.set_up.is_none()
                && !global.is_system
                && definition.is_some_and(|definition| !definition.has_initialiser)
            {
                self.zeroed.insert(name);
            }
        }
    }

    /// Adds all the project's link-time stubs, and the seams that the unit calls.
    fn add_stubs(&mut self, linkage: &Linkage) {
        let code = self.code;
        let seams = linkage
            .seams
            .iter()
            .filter(|(_, (_, name))| code.used.contains(name) && code.declared.contains_key(name));
        for (symbol, (user, name)) in linkage.stubs.iter().chain(seams) {
            let here = code.declared.get(name).filter(|function| function.symbol == *symbol);
            self.stubs.push(Stub {
                name: name.clone(),
                symbol: symbol.clone(),
                signature: here.map(|function| with_further_arguments(code, function)),
                never_returns: self.units[*user].declared[name].never_returns,
                is_seam: linkage.seams.contains_key(symbol),
                ..Stub::default()
            });
        }
    }

    /// Adds the ports of the unit's program, each as a stub without parameters.
    fn add_ports(&mut self, linkage: &Linkage, unit: UnitId) {
        for (symbol, (_, name)) in &linkage.ports {
            let mut users = linkage.linked(unit).map(|other| self.units[other]);
            let Some((user, port)) = users.find_map(|user| Some((user, user.ports.get(symbol)?)))
            else {
                continue;
            };
            let is_own = std::ptr::eq(user, self.code);
            let result = port.ty.and_then(|ty| port_type(&mut self.types, user, ty, is_own));
            self.stubs.push(Stub {
                name: name.clone(),
                symbol: symbol.clone(),
                signature: result.map(|result| Signature {
                    result,
                    parameters: Vec::new(),
                    variadic: false,
                    prototyped: true,
                }),
                port: Some(port),
                ..Stub::default()
            });
        }
    }

    /// Finds each type by its spelling. No type may be added after this.
    fn index_types(&mut self) {
        let types = &mut self.types;
        // A test may look at the bytes behind a `void *`.
        types.add(Kind::Pointer(self.byte), types.pointer_size, None);
        // Of several types with one spelling, the first wins.
        let plain =
            (0..types.types.len() as u32).rev().map(TypeId).filter(|ty| types[*ty].plain == *ty);
        self.spellings = plain.filter_map(|ty| Some((types.spell(ty)?, ty))).collect();
    }

    /// A test may pass the C library's allocator for a hook, if the unit uses that itself.
    fn add_allocators(&mut self) {
        let code = self.code;
        self.library.extend(code.declared.values().filter(|function| {
            function.is_system
                && code.identifiers.contains(&function.name)
                && code.used.contains(&function.name)
                && ["malloc", "realloc", "free"].contains(&function.name.as_str())
        }));
    }

    /// One fake for each name and type under which the unit holds a function pointer.
    fn add_fakes(&mut self) {
        let parameters = self
            .callables
            .iter()
            .flat_map(Callable::declared)
            .map(|(parameter, ty)| (parameter.name.as_str(), *ty));
        let fields = self.types.records.iter().flat_map(|record| &record.fields);
        let fields = fields.filter_map(|field| Some((field.name.as_deref()?, field.ty)));
        for (site, mut ty) in parameters.chain(fields).chain(self.globals.clone()) {
            while let Kind::Array { element: inner, .. } | Kind::Pointer(inner) =
                self.types[ty].kind
            {
                ty = inner;
            }
            let Some(signature) = self.types.signature(ty) else { continue };
            let is_complete =
                |ty: &TypeId| self.types[*ty].size > 0 && self.types.spell(*ty).is_some();
            if !signature.parameters.iter().all(is_complete)
                || !(self.types.is_void(signature.result) || is_complete(&signature.result))
            {
                continue;
            }
            let name =
                crate::free_name(&format!("fake_{site}"), "_", |name| match self.stub(name) {
                    Some((_, known)) => known.fake.is_some_and(|other| self.types.same(other, ty)),
                    None => !self.code.identifiers.contains(name),
                });
            if self.stub(&name).is_none() {
                self.stubs.push(Stub {
                    name,
                    signature: Some(signature.clone()),
                    fake: Some(ty),
                    ..Stub::default()
                });
            }
        }
    }

    pub fn callable(&self, name: &str) -> Option<(usize, &Callable)> {
        self.callables
            .iter()
            .enumerate()
            .find(|(_, callable)| callable.declaration.shown_name() == name)
    }

    /// Whether the tested call of a scenario goes through a thunk. Such a test observes by accessors and
    /// ends with its objects' destructors, so it has no calls of its own for either.
    pub fn tests_by_thunk(&self, scenario: &Scenario) -> bool {
        scenario.calls.last().is_some_and(|call| self.code.has_thunk(&call.function))
    }

    /// Whether calls may follow the tested one. In C++, destructors end all but what raw pointers hold.
    pub fn may_have_ending(&self, scenario: &Scenario) -> bool {
        let mut members = scenario.calls.iter().filter_map(|call| self.code.member(&call.function));
        !self.tests_by_thunk(scenario) || members.any(|member| member.gives_raw_pointer())
    }

    pub fn stub(&self, name: &str) -> Option<(usize, &Stub<'a>)> {
        self.stubs.iter().enumerate().find(|(_, stub)| stub.name == name)
    }

    /// The stubs and ports that a function uses whatever the test says, by number.
    pub fn stubs_in(&self, reach: &Reach) -> impl Iterator<Item = (usize, &Stub<'a>)> {
        self.stubs.iter().enumerate().filter(move |(_, stub)| {
            reach.ports.contains(&stub.symbol)
                || (!stub.is_seam && reach.imports.contains(&stub.name))
        })
    }

    /// Whether there is any whose calls a test counts.
    pub fn has_stubs_in(&self, reach: &Reach) -> bool {
        self.stubs_in(reach).any(|(_, stub)| stub.name != crate::port::ITERATIONS)
    }

    pub fn is_device(&self, address: impl TryInto<u32>) -> bool {
        address.try_into().is_ok_and(|address| self.devices.contains(&address))
    }

    /// Whether its volatile writes go to the objects that its interface makes, such as their reference
    /// counts, and not to a device. They are then private, as any other write to a field is.
    pub fn has_volatile_objects(&self) -> bool {
        let is_volatile = |field: &Field| self.types[field.ty].is_volatile;
        self.devices.is_empty()
            && self.callables.iter().any(|callable| {
                let made =
                    self.types.pointee(callable.result).and_then(|to| self.types.as_record(to));
                made.is_some_and(|record| record.fields.iter().any(is_volatile))
            })
    }

    /// Whether any unit may have floating-point results rounded other than to the nearest.
    pub fn sets_rounding(&self) -> bool {
        let setters = ["fesetround", "fesetenv", "fesetmode", "feupdateenv"];
        self.units.iter().any(|code| setters.iter().any(|name| code.used.contains(*name)))
    }

    pub fn constraints(&self) -> &Constraints {
        self.constraints.get_or_init(|| Constraints::new(self))
    }

    /// Every function whose address a test may take, by its C name and with its type.
    pub fn addressable(&self) -> Vec<(&str, TypeId)> {
        let real = self
            .callables
            .iter()
            .filter(|callable| !callable.is_spec && callable.member.is_none())
            .map(|callable| &callable.declaration)
            .chain(self.library.iter().copied());
        let fakes = self.stubs.iter().filter_map(|stub| Some((stub.name.as_str(), stub.fake?)));
        real.map(|declaration| (declaration.name.as_str(), declaration.ty)).chain(fakes).collect()
    }

    /// Whether it is what `FILE *` points to.
    pub fn is_stream(&self, ty: TypeId) -> bool {
        let streams =
            ["struct _IO_FILE", "struct __sFILE"].map(|spelling| self.type_named(spelling));
        streams.into_iter().flatten().any(|stream| self.types.same(stream, ty))
    }

    pub fn type_named(&self, spelling: &str) -> Option<TypeId> {
        self.spellings.get(spelling).copied()
    }

    /// The type of the objects that a test declares for a pointer to `to`, if it can declare any.
    pub fn object_type(&self, to: TypeId) -> Option<TypeId> {
        let types = &self.types;
        match types[to].kind {
            Kind::Function(_) => None,
            Kind::Record(id) if types.record(id).is_va_list || types.record(id).class.is_some() => {
                None
            }
            Kind::Array { element, len: None } => self.object_type(element),
            // Elements are declared without the qualifiers that would stop a test from filling them.
            Kind::Array { element, .. } if types.is_read_only(element) => self.object_type(element),
            _ if types[to].size == 0 => Some(self.byte),
            _ => self.type_named(&types.spell(types[to].plain)?),
        }
    }

    /// The type of what a stub may write through a parameter of this type.
    pub fn written_type(&self, parameter: TypeId) -> Option<TypeId> {
        let to = self
            .types
            .pointee(parameter)
            .filter(|to| !self.types.is_read_only(*to) && !self.is_stream(*to))?;
        if self.types[to].size == 0 && !self.types.is_void(to) {
            return None;
        }
        self.object_type(to)
    }
}

/// A stub's signature, in which variable arguments follow the named ones so that a script can write through
/// them. Each has the type of the first pointer that a call passes there.
fn with_further_arguments(code: &Code, function: &Declaration) -> Signature {
    let (types, mut signature) = (&code.types, code.signature(function).clone());
    let named = signature.parameters.len();
    if !signature.variadic {
        return signature;
    }
    let is_output = |ty: TypeId| types.pointee(ty).is_some_and(|to| !types.is_read_only(to));
    for expr in code.functions.iter().flat_map(|caller| caller.body.expressions()) {
        let ExprKind::Call(callee, arguments) = &expr.kind else { continue };
        if !matches!(&callee.bare().kind, ExprKind::Function(name) if *name == function.name) {
            continue;
        }
        for (at, argument) in arguments.iter().enumerate().skip(named).take(FURTHER_OUTPUTS) {
            match signature.parameters.get_mut(at) {
                Some(known) if !is_output(*known) && is_output(argument.ty) => *known = argument.ty,
                Some(_) => {}
                None => signature.parameters.push(argument.ty),
            }
        }
    }
    signature
}

/// Adds to `types` the type that a port has in `user`. Another unit's names for it may be unknown here.
fn port_type(types: &mut Types, user: &Code, ty: TypeId, is_own: bool) -> Option<TypeId> {
    if is_own && types.spell(types[ty].plain).is_some() {
        return Some(types[ty].plain);
    }
    let kind = match &user.types[ty].kind {
        kind @ (Kind::Bool | Kind::Float) => kind.clone(),
        _ => Kind::Int { signed: user.types.is_signed(ty), text: false },
    };
    Some(types.add(kind, user.types[ty].size, Some(user.types.spell_plainly(ty)?.to_owned())))
}

/// The type of the storage that an undefined variable gets.
fn completed(types: &mut Types, ty: TypeId) -> TypeId {
    let Kind::Array { element, len: None } = types[ty].kind else { return ty };
    let kind = Kind::Array { element, len: Some(UNKNOWN_ARRAY_LEN) };
    let whole = types.add(kind, types[element].size * UNKNOWN_ARRAY_LEN, None);
    types.types[whole.0 as usize].is_const = types[ty].is_const;
    whole
}

fn unqualified(types: &mut Types, ty: TypeId) -> TypeId {
    let Kind::Array { element, len } = types[ty].kind else { return types[ty].plain };
    let element = unqualified(types, element);
    types.add(Kind::Array { element, len }, types[ty].size, None)
}
