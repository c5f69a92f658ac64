//! The C text of stubs: link-time ones for the whole project, and fakes for one unit.

use std::collections::BTreeSet;

use evocov_model::scope::{Scope, Stub};
use evocov_model::types::{Kind, Signature, TypeId, Types};
use evocov_templates::{Template, context};

use crate::Subject;
use crate::erase::Eraser;

struct Definition<'a> {
    name: &'a str,
    function: String,
    types: &'a Types,
    signature: &'a Signature,
    channel: u32,
    never_returns: bool,
    is_fake: bool,
    /// Two symbols can have one C name, and then share its count and script.
    has_state: bool,
}

pub fn file(subject: &Subject) -> String {
    let (mut eraser, mut named) = (Eraser::default(), BTreeSet::new());
    let mut stubs = Vec::new();
    for (symbol, (user, name)) in &subject.linkage.stubs {
        let code = subject.codes[*user];
        let declaration = &code.declared[name];
        let definition = Definition {
            name,
            function: format!("evocov_stub_of_{symbol}"),
            types: &code.types,
            signature: code.signature(declaration),
            channel: subject.channels[name].start,
            never_returns: declaration.never_returns,
            is_fake: false,
            has_state: named.insert(name),
        };
        stubs.push(definition.render(|ty, name| eraser.declare(&code.types, ty, name)));
    }
    let variables = subject.linkage.storage.iter().map(|(symbol, size)| context! { symbol, size });
    let variables: Vec<_> = variables.collect();
    Template::Stubs.render(context! { records => eraser.records, variables, stubs })
}

pub fn fake(scope: &Scope, stub: &Stub, channel: u32) -> String {
    let definition = Definition {
        name: &stub.name,
        function: stub.name.clone(),
        types: &scope.types,
        signature: stub.signature.as_ref().expect("a fake has a signature"),
        channel,
        never_returns: false,
        is_fake: true,
        has_state: true,
    };
    definition
        .render(|ty, name| scope.types.declare(ty, name).expect("a fake's types have spellings"))
}

impl Definition<'_> {
    fn render(&self, mut declare: impl FnMut(TypeId, &str) -> String) -> String {
        let (types, signature) = (self.types, self.signature);
        let numbered = || signature.parameters.iter().copied().zip(1u32..);
        let list =
            numbered().map(|(ty, number)| declare(ty, &format!("evocov_{number}"))).collect();
        let head =
            declare(signature.result, &format!("{}({})", self.function, signature.list(list)));
        let result = Some(types[signature.result].plain).filter(|ty| !types.is_void(*ty));
        let argument = |(ty, number): (TypeId, u32)| match types[ty].kind {
            Kind::Pointer(_) => format!("pointer(evocov_{number} != 0)"),
            Kind::Float => format!("real((double)evocov_{number})"),
            _ if types.is_signed(ty) => format!("signed(evocov_{number})"),
            _ if types.is_integer(ty) => format!("unsigned(evocov_{number})"),
            _ => "other()".to_owned(),
        };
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
            result => result.map(|ty| declare(ty, "evocov_result")),
            arguments => numbered().map(argument).collect::<Vec<_>>(),
            written => numbered().filter(|(ty, _)| is_written(*ty)).map(|it| it.1).collect::<Vec<_>>(),
        })
    }
}
