//! The C text of stubs: link-time ones for the whole project, and fakes for one unit.

use std::collections::BTreeSet;

use evocov_model::callable::Callable;
use evocov_model::code::{Code, Parameter};
use evocov_model::literal;
use evocov_model::rules::Pattern;
use evocov_model::scope::{Scope, Stub};
use evocov_model::types::{Kind, Signature, TypeId, Types};
use evocov_templates::{Template, context};

use crate::link::erase::Eraser;
use crate::link::log::{Logger, MOST_ELEMENTS};
use crate::link::usage::Usage;
use crate::link::{Purpose, Subject};

/// The bytes behind a variable in which the search notices an access. Behind an array of unknown
/// length that is no fault, since the real array may well be longer.
const WIDE_MARGIN: u64 = 1 << 18;
const NARROW_MARGIN: u64 = 256;

struct StubDefinition<'a> {
    name: &'a str,
    function: String,
    /// For a seam: the function that it calls unless it is scripted.
    real: Option<String>,
    types: &'a Types,
    signature: &'a Signature,
    parameters: &'a [Parameter],
    usage: &'a Usage,
    sets_errno: bool,
    channel: u32,
    never_returns: bool,
    is_fake: bool,
    /// Two symbols can have one C name, and then share its count and script.
    has_state: bool,
}

pub fn file(subject: &Subject, purpose: &Purpose) -> String {
    let (mut eraser, mut named) = (Eraser::default(), BTreeSet::new());
    let mut stubs = Vec::new();
    let usages = Usage::by_name(&subject.codes, |name| subject.channels.contains_key(name));
    let (unknown, sets_errno) =
        (Usage::default(), subject.codes.iter().any(|code| uses_errno(code)));
    let seams = subject.linkage.seams.iter().filter(|(_, (_, name))| purpose.wants_seam(name));
    for (symbol, (user, name)) in subject.linkage.stubs.iter().chain(seams) {
        let is_seam = subject.linkage.seams.contains_key(symbol);
        let code = subject.codes[*user];
        let declaration = &code.declared[name];
        let definition = StubDefinition {
            name,
            function: format!("evocov_{}_{symbol}", if is_seam { "seam" } else { "stub_of" }),
            real: is_seam.then(|| format!("evocov_subject_{symbol}")),
            types: &code.types,
            signature: code.signature(declaration),
            parameters: &declaration.parameters,
            usage: usages.get(name.as_str()).unwrap_or(&unknown),
            sets_errno,
            channel: subject.channels[name].start,
            never_returns: declaration.never_returns,
            is_fake: false,
            has_state: named.insert(name),
        };
        stubs.push(definition.render(|ty, name| eraser.declare(&code.types, ty, name)));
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
        context! { symbol, size, margin, is_open_ended }
    });
    let variables: Vec<_> = variables.collect();
    let ports = subject.linkage.ports.iter();
    named.extend(ports.clone().map(|(_, (_, name))| name));
    let ports = ports.map(
        |(symbol, (_, name))| context! { symbol, name, channel => subject.channels[name].start },
    );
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
    let definition = StubDefinition {
        name: &stub.name,
        function: stub.name.clone(),
        real: None,
        types: &scope.types,
        signature,
        parameters: &[],
        usage: &Usage::by_type(scope.code, signature),
        sets_errno: uses_errno(scope.code),
        channel,
        never_returns: false,
        is_fake: true,
        has_state: true,
    };
    definition
        .render(|ty, name| scope.types.declare(ty, name).expect("a fake's types have spellings"))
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
    fn render(&self, mut declare: impl FnMut(TypeId, &str) -> String) -> String {
        let (types, signature) = (self.types, self.signature);
        let numbered = || signature.parameters.iter().copied().zip(1u32..);
        let list =
            numbered().map(|(ty, number)| declare(ty, &format!("evocov_{number}"))).collect();
        let head =
            declare(signature.result, &format!("{}({})", self.function, signature.list(list)));
        let result = Some(types[signature.result].plain).filter(|ty| !types.is_void(*ty));
        let (parameters, usage, is_erased) = (self.parameters, self.usage, !self.is_fake);
        let logger = Logger { types, signature, parameters, usage, is_erased };
        let argument = |(at, ty): (usize, &TypeId)| {
            let logging = logger.argument(at);
            let (element, count) = logging.elements.unzip();
            context! {
                may_hold_address => types[*ty].size >= types.pointer_size && types[*ty].kind != Kind::Float,
                elements => element.map(|ty| declare(types[ty].plain, "*evocov_elements")),
                count,
                is_array => logging.is_array,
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
        let is_written = |ty: TypeId| {
            types
                .pointee(ty)
                .is_some_and(|to| !types.is_read_only(to) && types.signature(ty).is_none())
        };
        Template::Stub.render(context! {
            name => self.name,
            channel => self.channel,
            never_returns => self.never_returns,
            is_fake => self.is_fake,
            has_state => self.has_state,
            head,
            real => self.real.clone(),
            own_name => &self.function,
            result => result.map(|ty| declare(ty, "evocov_result")),
            arguments,
            formats,
            logged_elements => MOST_ELEMENTS,
            has_unknown_arguments => signature.variadic || !signature.prototyped,
            sets_errno => self.sets_errno,
            written => numbered().filter(|(ty, _)| is_written(*ty)).map(|(_, number)| number).collect::<Vec<_>>(),
        })
    }
}
