//! The C text of stubs: link-time ones for the whole project, and fakes for one unit.

use std::collections::BTreeSet;

use evocov_analysis::stubs::{CallSites, Callee, PointerUse, is_tick_counter};
use evocov_model::callable::Callable;
use evocov_model::code::Code;
use evocov_model::linkage::start_of_range;
use evocov_model::literal;
use evocov_model::rules::{InputKind, Pattern};
use evocov_model::scope::{Scope, Stub};
use evocov_model::types::{Kind, TypeId, Types};
use evocov_support::StubContract;
use evocov_templates::{Template, context};

use crate::link::callbacks::{callbacks, may_hold_callback};
use crate::link::conduct::{Declare, ResultRules, outputs};
use crate::link::erase::Eraser;
use crate::link::further::further_outputs;
use crate::link::log::{Logger, MOST_ELEMENTS};
use crate::link::usage::Usage;
use crate::link::{Purpose, Subject};

/// The bytes behind a variable in which the search notices an access. Behind an array of unknown
/// length that is no fault, since the real array may well be longer.
const WIDE_MARGIN: u64 = 1 << 18;
const NARROW_MARGIN: u64 = 256;

struct StubDefinition<'a> {
    callee: Callee<'a>,
    function: String,
    /// For a seam: the function that it calls unless it is scripted.
    real: Option<String>,
    /// That of the C library's function.
    contract: Option<StubContract>,
    /// The user has said what it returns.
    has_own_results: bool,
    sets_errno: bool,
    channel: u32,
    never_returns: bool,
    is_fake: bool,
    /// Two symbols can have one C name, and then share its count and script.
    has_state: bool,
    /// Some stub of the project is given a function, which this one may have to call.
    may_call_back: bool,
}

pub fn file(subject: &Subject, purpose: &Purpose) -> String {
    let (mut eraser, mut named) = (Eraser::default(), BTreeSet::new());
    let mut stubs = Vec::new();
    let all_sites = CallSites::of(&subject.codes);
    let sets_errno = subject.codes.iter().any(|code| uses_errno(code));
    let has_callbacks = subject.linkage.stubs.values().any(|(user, name)| {
        let code = subject.codes[*user];
        code.signature(&code.declared[name])
            .parameters
            .iter()
            .any(|ty| may_hold_callback(&code.types, *ty))
    });
    let seams = subject.linkage.seams.iter().filter(|(_, (_, name))| purpose.wants_seam(name));
    for (symbol, (user, name)) in subject.linkage.stubs.iter().chain(seams) {
        let is_seam = subject.linkage.seams.contains_key(symbol);
        let code = subject.codes[*user];
        let declaration = &code.declared[name];
        let definition = StubDefinition {
            callee: Callee {
                name,
                code,
                types: &code.types,
                signature: code.signature(declaration),
                parameters: &declaration.parameters,
                sites: all_sites.named(name),
                all_sites: &all_sites,
            },
            function: format!("evocov_{}_{symbol}", if is_seam { "seam" } else { "stub_of" }),
            real: is_seam.then(|| format!("evocov_subject_{symbol}")),
            contract: if declaration.is_system && !is_seam {
                subject.library.contract(symbol)
            } else {
                None
            },
            has_own_results: subject.rules.constrains_result(name),
            sets_errno,
            channel: subject.channels[name].start,
            never_returns: declaration.never_returns,
            is_fake: false,
            has_state: named.insert(name),
            may_call_back: has_callbacks && !is_seam,
        };
        stubs.push(definition.render(&mut |types, ty, name| eraser.declare(types, ty, name)));
    }
    let variables = subject.linkage.storage.iter().map(|(symbol, size)| {
        let is_open_ended = subject.linkage.open_ended.contains(symbol);
        let margin = match purpose {
            // A worker for C++ copies all variables between runs.
            Purpose::Search
                if is_open_ended && !subject.any_language(|facts| facts.has_inline_library) =>
            {
                WIDE_MARGIN
            }
            Purpose::Search => NARROW_MARGIN,
            _ => 0,
        };
        let start = start_of_range(symbol, &subject.linkage.storage).cloned();
        context! { symbol, size, margin, is_open_ended, start }
    });
    let variables: Vec<_> = variables.collect();
    let ports = subject.linkage.ports.iter();
    named.extend(ports.clone().map(|(_, (_, name))| name));
    let ports = ports.map(|(symbol, (user, name))| {
        let is_clock = subject.codes[*user].ports[symbol].aliases.iter().any(|(kind, variable)| {
            *kind == InputKind::Global && is_tick_counter(&subject.codes, variable)
        });
        context! { symbol, name, is_clock, channel => subject.channels[name].start }
    });
    let devices = BTreeSet::from_iter(subject.codes.iter().flat_map(|code| &code.devices));
    let devices =
        devices.into_iter().map(|(start, size)| format!("0x{start:X}u, {}", size.max(&1)));
    let defined = |fixture: &Option<Pattern>| {
        fixture
            .as_ref()
            .map(|pattern| pattern.text().to_owned())
            .filter(|name| subject.linkage.definers.contains_key(name))
    };
    Template::Stubs.render(context! {
        records => eraser.records,
        variables,
        has_callbacks,
        stubs,
        ports => Vec::from_iter(ports),
        devices => Vec::from_iter(devices),
        counted => Vec::from_iter(named.into_iter().cloned()),
        set_up => defined(&subject.rules.set_up),
        tear_down => defined(&subject.rules.tear_down),
    })
}

pub fn fake(scope: &Scope, stub: &Stub, channel: u32) -> String {
    let signature = stub.signature.as_ref().expect("a fake has a signature");
    let all_sites = CallSites::of(&[scope.code]);
    let holder = stub.name.strip_prefix("fake_").unwrap_or(&stub.name);
    let definition = StubDefinition {
        callee: Callee {
            name: &stub.name,
            code: scope.code,
            types: &scope.types,
            signature,
            parameters: &[],
            sites: &all_sites.through_pointers(signature, holder),
            all_sites: &all_sites,
        },
        function: stub.name.clone(),
        real: None,
        contract: None,
        has_own_results: scope.rules.constrains_result(&stub.name),
        sets_errno: uses_errno(scope.code),
        channel,
        never_returns: false,
        is_fake: true,
        has_state: true,
        may_call_back: false,
    };
    definition.render(&mut |types, ty, name| {
        types.declare(ty, name).expect("a fake's types have spellings")
    })
}

/// If no code does, the search need not try values for it.
fn uses_errno(code: &Code) -> bool {
    ["__errno_location", "__errno", "perror"].iter().any(|name| code.used.contains(*name))
}

/// A variadic function through which tests call one that takes a `va_list`. Since C wants a named
/// parameter before `...`, it starts with an unused one if it would have none.
pub fn va_list_wrapper(types: &Types, callable: &Callable) -> Option<String> {
    if callable.unsupported.is_some() {
        return None;
    }
    let position = callable.va_list?;
    let mut arguments: Vec<_> =
        (1..=callable.declared_count).map(|number| format!("evocov_{number}")).collect();
    let named =
        callable.declared().iter().zip(&arguments).map(|((_, ty), name)| types.declare(*ty, name));
    let parameters = if arguments.is_empty() {
        vec!["int evocov_0".to_owned()]
    } else {
        named.collect::<Option<_>>()?
    };
    let head = types.declare(
        callable.result,
        &format!("{}({}, ...)", callable.called_name(), parameters.join(", ")),
    )?;
    let taken = types.signature(callable.declaration.ty)?.parameters[position];
    let is_pointer = types.as_record(types.pointee(taken)?).is_none();
    arguments.insert(position, format!("{}evocov_list", if is_pointer { "&" } else { "" }));
    Some(Template::VaListWrapper.render(context! {
        function => &callable.declaration.name,
        last => format!("evocov_{}", callable.declared_count),
        has_result => !types.is_void(callable.result),
        head,
        arguments,
    }))
}

impl StubDefinition<'_> {
    fn render(&self, declare: &mut Declare) -> String {
        let (callee, usage) = (&self.callee, &Usage::of(self.callee.sites));
        let (types, signature) = (callee.types, callee.signature);
        let numbered = signature.parameters.iter().zip(1..);
        let list =
            numbered.map(|(ty, number)| declare(types, *ty, &format!("evocov_{number}"))).collect();
        let head = declare(
            types,
            signature.result,
            &format!("{}({})", self.function, signature.list(list)),
        );
        let result = Some(types[signature.result].plain).filter(|ty| !types.is_void(*ty));
        let pointers =
            Vec::from_iter((0..signature.parameters.len()).map(|at| PointerUse::of(callee, at)));
        let logger = Logger { callee, usage, fields: None, is_erased: !self.is_fake };
        let argument = |(at, ty): (usize, &TypeId)| {
            let logging = logger.argument(at, pointers[at].as_ref());
            let (element, count) = logging.elements.unzip();
            context! {
                may_hold_address => types[*ty].size >= types.pointer_size && types[*ty].kind != Kind::Float,
                elements => element.map(|ty| declare(types, types[ty].plain, "*evocov_elements")),
                count,
                is_array => logging.is_array,
                is_inferred => logging.is_inferred,
                calls => logging.calls,
            }
        };
        let arguments: Vec<_> = signature.parameters.iter().enumerate().map(argument).collect();
        let mut formats = Vec::new();
        if signature.variadic {
            for (text, kinds) in &usage.formats {
                formats.push(context! { text => literal::string(text), kinds });
            }
        }
        let mut results = ResultRules::default();
        if !self.has_own_results {
            results = ResultRules::of(callee, &pointers, self.contract.as_ref());
        }
        Template::Stub.render(context! {
            name => callee.name,
            channel => self.channel,
            never_returns => self.never_returns,
            is_fake => self.is_fake,
            has_state => self.has_state,
            head,
            real => self.real.clone(),
            own_name => &self.function,
            result => result.map(|ty| declare(types, ty, "evocov_result")),
            arguments,
            formats,
            logged_elements => MOST_ELEMENTS,
            has_unknown_arguments => signature.variadic || !signature.prototyped,
            sets_errno => self.sets_errno,
            outputs => outputs(&logger, &pointers, declare),
            further => if self.is_fake { Vec::new() } else { further_outputs(callee, declare) },
            callbacks => if self.may_call_back { callbacks(callee, declare) } else { Vec::new() },
            may_call_back => self.may_call_back,
            usual => results.usual,
            usual_object => results.usual_object,
            conditions => results.conditions,
            is_clock => results.is_clock,
            may_fail => results.may_fail,
        })
    }
}
