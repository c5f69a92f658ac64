//! Seams that turn a statement of assembly or a call into a call of a stub, or a call into a trap.

use evocov_model::code::{ASSUME, Declaration, Parameter};
use evocov_model::literal;
use evocov_model::rules::Pattern;
use evocov_model::syntax::{Expr, ExprKind, Span, UnaryOp};
use evocov_model::types::{Kind, Signature, TypeId};

use super::SeamPlacer;
use crate::foreign::PLACEHOLDER;

impl SeamPlacer<'_> {
    pub(super) fn call(&mut self, call: &mut Expr) {
        let ExprKind::Call(callee, arguments) = &mut call.kind else { return };
        let ExprKind::Function(name) = &callee.bare().kind else { return };
        let name = name.clone();
        if name == PLACEHOLDER {
            callee.kind = ExprKind::Function(self.assembly(call.span, arguments).unwrap_or(name));
            return;
        }
        if !self.foreign.can_rewrite(self.source, call.span.start) {
            return;
        }
        if name == ASSUME && self.code.function(ASSUME).is_none() {
            self.edits.replace(callee.span, "evocov_assume");
        } else if Pattern::any(&self.rules.traps, &name) {
            let trap = format!("(evocov_trap({}, 0), ", literal::string(name.as_bytes()));
            self.edits.wrap(call.span, trap, ")");
            self.code.declared.entry(name).and_modify(|trap| trap.never_returns = true);
        } else if let Some(own) = self.code.function(&name)
            && self.rules.is_stubbed(&name, false)
        {
            // Within a unit, the linker has no say in where a call goes.
            let stub = format!("stub_{name}");
            let declaration = Declaration {
                name: stub.clone(),
                symbol: stub.clone(),
                is_static: false,
                ..own.declaration.clone()
            };
            self.edits.replace(
                callee.span,
                format!("__extension__({{ extern __typeof__({name}) {stub}; {stub}; }})"),
            );
            self.import(declaration);
            callee.kind = ExprKind::Function(stub);
        }
    }

    fn import(&mut self, declaration: Declaration) {
        self.code.used.insert(declaration.name.clone());
        self.code.declared.entry(declaration.name.clone()).or_insert(declaration);
    }

    /// Rewrites the placeholder for a statement of assembly as calls of stubs, one for each output:
    /// `(first) = name_1(), (last) = name(inputs)`. Returns the name of the last stub, and gives
    /// the model's call the inputs and then the addresses of the outputs as its `arguments`.
    fn assembly(&mut self, span: Span, arguments: &mut Vec<Expr>) -> Option<String> {
        let statement = self.foreign.statements.iter().find(|statement| statement.span == span)?;
        let mut outputs = arguments.split_off(1);
        let inputs = outputs.split_off(statement.outputs.min(outputs.len()));
        // The operands keep their text. This is the new text before each of them, and after the
        // last.
        let mut gaps = Vec::new();
        let mut separator = "";
        // The type of the latest output. One that is no scalar, such as an array, gets no value.
        let mut result = None;
        for (number, output) in outputs.iter().enumerate() {
            let gap = if result.is_some() {
                format!(
                    "= {}(), ",
                    self.assembly_stub(&format!("{}_{number}", statement.name), result, &[])
                )
            } else {
                separator.to_owned()
            };
            result = Some(output.bare().ty).filter(|ty| self.passed_as(*ty).is_some());
            gaps.push(if result.is_some() { gap } else { gap + "(void)" });
            separator = ", ";
        }
        let input_types = Vec::from_iter(inputs.iter().map(|input| input.ty));
        let name = self.assembly_stub(&statement.name, result, &input_types);
        let call = format!("{} {name}(", if result.is_some() { "=" } else { separator });
        for (number, ty) in input_types.iter().enumerate() {
            let address = if self.passed_as(*ty).is_some() { "" } else { "&" };
            gaps.push(format!("{}{address}", if number == 0 { &call } else { ", " }));
        }
        gaps.push(if inputs.is_empty() { call + ")" } else { ")".to_owned() });

        let operands = outputs.iter().chain(&inputs).map(|operand| operand.span);
        let mut start = span.start;
        for (gap, next) in
            gaps.into_iter().zip(operands.chain([Span { start: span.end, end: span.end }]))
        {
            self.edits.replace(Span { start, end: next.start }, gap);
            start = next.end;
        }

        let address_of = |output: Expr| Expr {
            kind: ExprKind::Unary(UnaryOp::AddressOf, Box::new(output.bare().clone())),
            ..output
        };
        *arguments = inputs.into_iter().chain(outputs.into_iter().map(address_of)).collect();
        Some(name)
    }

    /// The type of C in which a stub takes or returns a value of this type, if it is a scalar.
    fn passed_as(&self, ty: TypeId) -> Option<&'static str> {
        self.code.types.spell_plainly(ty).or(self.code.types.pointee(ty).map(|_| "void *"))
    }

    /// Declares a stub and returns its name. The same instruction with operands of other types gets
    /// another name.
    fn assembly_stub(
        &mut self,
        preferred: &str,
        result: Option<TypeId>,
        inputs: &[TypeId],
    ) -> String {
        let types = &self.code.types;
        let passed = Vec::from_iter(
            inputs.iter().map(|ty| types.spell_plainly(*ty).unwrap_or("const volatile void *")),
        );
        let returned = result.and_then(|ty| self.passed_as(ty)).unwrap_or("void");
        let list = if passed.is_empty() { "void".to_owned() } else { passed.join(", ") };
        let prototype = |name: &str| format!("{returned} {name}({list});\n");
        let name = evocov_model::free_name(preferred, "_v", |name| {
            let is_free =
                !self.code.identifiers.contains(name) && !self.code.declared.contains_key(name);
            is_free || self.declarations.contains(&prototype(name))
        });
        self.declarations.insert(prototype(&name));

        let parameters = (1..=inputs.len()).map(|number| Parameter {
            identifier: String::new(),
            name: format!("arg{number}"),
            array_len: None,
            static_bound: None,
        });
        let ty = self.stub_type(result, inputs);
        self.import(Declaration {
            name: name.clone(),
            symbol: name.clone(),
            ty,
            parameters: parameters.collect(),
            is_static: false,
            is_system: false,
            never_returns: false,
            has_odd_convention: false,
            is_weak: false,
            is_alias: false,
        });
        name
    }

    /// The type of a stub in the model. An input that is no number is a `const volatile void *`.
    fn stub_type(&mut self, result: Option<TypeId>, inputs: &[TypeId]) -> TypeId {
        let types = &mut self.code.types;
        let void = types.add(Kind::Void, 0, Some("void".to_owned()));
        let read_only = types.add(Kind::Void, 0, Some("void".to_owned()));
        let qualified = &mut types.types[read_only.0 as usize];
        qualified.is_const = true;
        qualified.is_volatile = true;
        let address = types.add(Kind::Pointer(read_only), types.pointer_size, None);
        let parameter =
            |ty: &TypeId| if types.spell_plainly(*ty).is_some() { *ty } else { address };
        let signature = Signature {
            result: result.unwrap_or(void),
            parameters: inputs.iter().map(parameter).collect(),
            variadic: false,
            prototyped: true,
        };
        types.add(Kind::Function(signature), 0, None)
    }
}
