//! What a test of one unit can name: functions to call, variables to set, stubs to script.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use crate::callable::{Callable, variadic_types};
use crate::case::Script;
use crate::code::{Code, Declaration};
use crate::constraints::Constraints;
use crate::cxx::{Cxx, Handle, How, Member, Shape};
use crate::hints::Reach;
use crate::linkage::{Linkage, UNKNOWN_ARRAY_LEN};
use crate::port::Port;
use crate::rules::Rules;
use crate::types::{Kind, Signature, TypeId, Types};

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
    /// Functions of the C library whose addresses a test may pass.
    pub library: Vec<&'a Declaration>,
    /// File-scope variables that exist in the test program.
    pub globals: BTreeMap<&'a str, TypeId>,
    /// Those that are constant but defined by nobody, with the types through which a test sets them.
    pub writable: BTreeMap<&'a str, TypeId>,
    /// Those that are known to start as zero.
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
        self.is_seam && self.signature.as_ref().is_some_and(|it| types.is_void(it.result))
    }
}

impl<'a> Scope<'a> {
    pub fn new(units: &[&'a Code], linkage: &Linkage, rules: &'a Rules, unit: usize) -> Self {
        let code = units[unit];
        let mut types = code.types.clone();
        let byte =
            types.add(Kind::Int { signed: false, text: false }, 1, Some("unsigned char".into()));
        let linked: BTreeSet<_> = linkage.closure(unit).into_iter().collect();
        let is_linked = |symbol| linkage.definers.get(symbol).is_some_and(|it| linked.contains(it));

        let taken = variadic_types(code);
        let own = code.functions.iter().map(|it| Callable::new(code, &it.declaration, &taken));
        // What is declared only inside a function has no name for a test.
        let declared = || code.declared.values().filter(|it| code.identifiers.contains(&it.name));
        let is_own = |it: &'a Declaration| {
            is_linked(&it.symbol) && !it.is_system && !linkage.stubs.contains_key(&it.symbol)
        };
        let others = code.declared.values().filter(|it| match code.member(&it.name) {
            Some(member) => member.unsupported.is_none() && (!member.is_imported || is_own(it)),
            None => !code.facts().has_thunks && code.identifiers.contains(&it.name) && is_own(it),
        });
        let mut callables: Vec<_> =
            own.chain(others.map(|it| Callable::new(code, it, &taken))).collect();
        for callable in callables
            .iter_mut()
            .filter(|it| code.is_whole_program() && it.declaration.shown_name() != "main")
        {
            callable.unsupported = Some("a whole program is run only from `main`".to_owned());
        }
        bind_contracts(&mut callables, code, |symbol| Some(units[*linkage.definers.get(symbol)?]));
        refuse_unlinked_classes(&mut callables, code.cxx(), linkage);
        rank(&mut callables, code.cxx());
        let library = declared().filter(|it| {
            it.is_system
                && code.facts().has_seams
                && code.used.contains(&it.name)
                && ["malloc", "realloc", "free"].contains(&it.name.as_str())
        });
        let (mut globals, mut writable) = (BTreeMap::new(), BTreeMap::new());
        for (name, global) in code.globals.iter().filter(|(_, it)| it.is_visible) {
            let is_used = code.used.contains(name);
            let is_storage =
                is_used && !global.is_defined && linkage.storage.contains_key(&global.symbol);
            let ty = if is_storage { completed(&mut types, global.ty) } else { global.ty };
            if (global.is_defined || is_used || is_linked(&global.symbol)) && types[ty].size > 0 {
                globals.insert(name.as_str(), ty);
                if is_storage && types.is_read_only(ty) {
                    let plain = unqualified(&mut types, ty);
                    writable.extend(types.spell(plain).map(|_| (name.as_str(), plain)));
                }
            }
        }

        let is_zeroed = |name: &&str| {
            let global = &code.globals[*name];
            let definer = linkage.definers.get(&global.symbol).filter(|_| !global.is_static);
            let definition = definer.map_or(Some(global), |it| units[*it].globals.get(*name));
            rules.set_up.is_none()
                && !global.is_system
                && definition.is_some_and(|it| !it.has_initialiser)
        };
        let zeroed = globals.keys().copied().filter(is_zeroed).collect();

        let devices = linkage.linked(unit).flat_map(|it| &units[it].devices);
        let devices = devices.filter_map(|(start, _)| u32::try_from(*start).ok()).collect();

        let stub = |(symbol, (user, name)): (&String, &(usize, String))| {
            let here = code.declared.get(name).filter(|it| it.symbol == *symbol);
            let signature = here.map(|it| code.signature(it).clone());
            let never_returns = units[*user].declared[name].never_returns;
            Stub {
                name: name.clone(),
                symbol: symbol.clone(),
                port: None,
                signature,
                fake: None,
                never_returns,
                is_seam: linkage.seams.contains_key(symbol),
            }
        };
        let seams = linkage
            .seams
            .iter()
            .filter(|(_, (_, name))| code.used.contains(name) && code.declared.contains_key(name));
        let mut stubs: Vec<_> = linkage.stubs.iter().chain(seams).map(stub).collect();
        for (symbol, (_, name)) in &linkage.ports {
            let mut users = linkage.linked(unit).map(|it| units[it]);
            let Some((user, port)) = users.find_map(|it| Some((it, it.ports.get(symbol)?))) else {
                continue;
            };
            let result =
                port.ty.and_then(|ty| port_type(&mut types, user, ty, std::ptr::eq(user, code)));
            let (parameters, variadic, prototyped) = (Vec::new(), false, true);
            stubs.push(Stub {
                name: name.clone(),
                symbol: symbol.clone(),
                signature: result.map(|result| Signature {
                    result,
                    parameters,
                    variadic,
                    prototyped,
                }),
                fake: None,
                never_returns: false,
                is_seam: false,
                port: Some(port),
            });
        }
        // A test may look at the bytes behind a `void *`.
        types.add(Kind::Pointer(byte), types.pointer_size, None);
        let plain =
            (0..types.types.len() as u32).rev().map(TypeId).filter(|ty| types[*ty].plain == *ty);
        let spellings = plain.filter_map(|ty| Some((types.spell(ty)?, ty))).collect();
        let library = library.collect();
        let constraints = OnceLock::new();
        let mut scope = Self {
            code,
            units: units.to_vec(),
            types,
            byte,
            callables,
            library,
            globals,
            writable,
            zeroed,
            devices,
            stubs,
            rules,
            constraints,
            spellings,
        };
        if code.facts().has_seams {
            scope.add_fakes();
        }
        scope
    }

    /// One fake for each name and type under which the unit holds a function pointer.
    fn add_fakes(&mut self) {
        let own = &self.callables[..self.code.functions.len()];
        let parameters =
            own.iter().flat_map(Callable::declared).map(|(it, ty)| (it.name.as_str(), *ty));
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
                    Some((_, known)) => known.fake.is_some_and(|it| self.types.same(it, ty)),
                    None => !self.code.identifiers.contains(name),
                });
            if self.stub(&name).is_none() {
                self.stubs.push(Stub {
                    name,
                    symbol: String::new(),
                    port: None,
                    signature: Some(signature.clone()),
                    fake: Some(ty),
                    never_returns: false,
                    is_seam: false,
                });
            }
        }
    }

    pub fn callable(&self, name: &str) -> Option<(usize, &Callable)> {
        self.callables.iter().enumerate().find(|(_, it)| it.declaration.shown_name() == name)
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

    pub fn is_device(&self, address: impl TryInto<u32>) -> bool {
        address.try_into().is_ok_and(|it| self.devices.contains(&it))
    }

    pub fn constraints(&self) -> &Constraints {
        self.constraints.get_or_init(|| Constraints::new(self))
    }

    /// Every function whose address a test may take, by its C name and with its type.
    pub fn addressable(&self) -> Vec<(&str, TypeId)> {
        let real = self
            .callables
            .iter()
            .filter(|it| !it.is_spec && it.member.is_none())
            .map(|it| &it.declaration)
            .chain(self.library.iter().copied());
        let fakes = self.stubs.iter().filter_map(|stub| Some((stub.name.as_str(), stub.fake?)));
        real.map(|it| (it.name.as_str(), it.ty)).chain(fakes).collect()
    }

    /// Whether it is what `FILE *` points to.
    pub fn is_stream(&self, ty: TypeId) -> bool {
        let streams = ["struct _IO_FILE", "struct __sFILE"].map(|it| self.type_named(it));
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
        self.object_type(to).filter(|_| self.types[to].size > 0 || self.types.is_void(to))
    }
}

/// No test makes an object whose class is partly in a library that the database lacks.
fn refuse_unlinked_classes(callables: &mut [Callable], cxx: &Cxx, linkage: &Linkage) {
    for Callable { member, unsupported, .. } in callables {
        let Some(Member { how: How::Constructor, output, .. }) = member else { continue };
        let Some(class) = output.handle().map(|handle| &cxx.classes[handle.class]) else {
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
        Vec::from_iter(callables.iter_mut().filter(|it| it.unsupported.is_none())),
    );
    let lacking = |callable: &Callable, given: &[Handle]| {
        let mut wanted = callable.member.iter().flat_map(|it| &it.inputs).filter_map(Shape::handle);
        wanted.find(|it| !it.may_be_null() && !given.iter().any(|given| cxx.fits(*given, *it)))
    };
    for depth in 0.. {
        let ready = Vec::from_iter(open.extract_if(.., |it| lacking(it, &given).is_none()));
        if ready.is_empty() {
            break;
        }
        for callable in ready {
            callable.depth = depth;
            given.extend(
                callable
                    .member
                    .as_ref()
                    .and_then(|it| it.output.handle())
                    .filter(|it| !given.contains(it)),
            );
        }
    }
    for callable in open {
        callable.unsupported = lacking(callable, &given)
            .map(|it| format!("nothing public makes a `{}`", cxx.classes[it.class].spelling));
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
        let function = definer(&declaration.symbol).and_then(|it| it.function(&declaration.name));
        if function.and_then(|it| it.contract.as_ref()).is_some_and(|it| it.has_precondition()) {
            *unsupported = Some(format!(
                "only its own unit can assert the precondition of `{}`",
                declaration.name
            ));
        }
    }
}

/// In `types`, that of a port of `user`. Another unit's names for it may be unknown here.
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
