//! Seams that make a stub of a statement of assembly or of a call, or a trap of a call.

use evocov_model::code::{ASSUME, Declaration, Parameter};
use evocov_model::literal;
use evocov_model::rules::Pattern;
use evocov_model::syntax::{Expr, ExprKind, Span, UnaryOp};
use evocov_model::types::{Kind, Signature, TypeId};

use super::{PLACEHOLDER, Placer};

impl Placer<'_> {
    pub(super) fn call(&mut self, call: &mut Expr) {
        let ExprKind::Call(callee, arguments) = &mut call.kind else { return };
        let ExprKind::Function(name) = &callee.bare().kind else { return };
        let name = name.clone();
        if name == PLACEHOLDER {
            callee.kind = ExprKind::Function(self.assembly(call.span, arguments).unwrap_or(name));
        } else if !self.foreign.can_rewrite(self.source, call.span.start) {
        } else if name == ASSUME && self.code.function(ASSUME).is_none() {
            self.edits.replace(callee.span, "evocov_assume");
        } else if Pattern::any(&self.rules.traps, &name) {
            let trap = format!("(evocov_trap({}, 0), ", literal::string(name.as_bytes()));
            self.edits.wrap(call.span, trap, ")");
            self.code.declared.entry(name).and_modify(|it| it.never_returns = true);
        } else if let Some(own) =
            self.code.function(&name).filter(|_| self.rules.is_stubbed(&name, false))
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

    /// Makes it `(first) = name_2(), (last) = name(inputs)`, and gives the name.
    fn assembly(&mut self, span: Span, arguments: &mut Vec<Expr>) -> Option<String> {
        let statement = self.foreign.statements.iter().find(|it| it.span == span)?;
        let mut inputs = arguments.split_off(1);
        let outputs = Vec::from_iter(inputs.drain(..statement.outputs.min(inputs.len())));
        let (mut gap, mut done) = (String::new(), span.start);
        let mut pass = |this: &mut Self, gap: String, operand: Span| {
            this.edits.replace(
                Span { start: std::mem::replace(&mut done, operand.end), end: operand.start },
                gap,
            );
        };
        let mut result = None;
        for (number, output) in outputs.iter().enumerate() {
            if let Some(ty) = result {
                gap = format!(
                    "= {}(), ",
                    self.assembly_stub(&format!("{}_{number}", statement.name), Some(ty), &[])
                );
            }
            // What is no scalar, such as an array in memory, is left as it is.
            result = Some(output.bare().ty).filter(|ty| self.passed_as(*ty).is_some());
            let start = if result.is_some() { "" } else { "(void)" };
            pass(self, std::mem::replace(&mut gap, ", ".to_owned()) + start, output.span);
        }
        let name = self.assembly_stub(
            &statement.name,
            result,
            &Vec::from_iter(inputs.iter().map(|it| it.ty)),
        );
        gap = format!("{} {name}(", if result.is_some() { "=" } else { &gap });
        for input in &inputs {
            let address = if self.passed_as(input.ty).is_some() { "" } else { "&" };
            pass(self, std::mem::replace(&mut gap, ", ".to_owned()) + address, input.span);
        }
        let end = if inputs.is_empty() { gap + ")" } else { ")".to_owned() };
        pass(self, end, Span { start: span.end, end: span.end });

        let written = |it: Expr| Expr {
            kind: ExprKind::Unary(UnaryOp::AddressOf, Box::new(it.bare().clone())),
            ..it
        };
        *arguments = inputs.into_iter().chain(outputs.into_iter().map(written)).collect();
        Some(name)
    }

    fn passed_as(&self, ty: TypeId) -> Option<&'static str> {
        self.code.types.spell_plainly(ty).or(self.code.types.pointee(ty).map(|_| "void *"))
    }

    /// Declares a stub. One instruction with operands of other types gets a name of its own.
    fn assembly_stub(&mut self, wish: &str, result: Option<TypeId>, inputs: &[TypeId]) -> String {
        let passed = inputs
            .iter()
            .map(|ty| self.code.types.spell_plainly(*ty).unwrap_or("const volatile void *"));
        let (passed, returned) =
            (Vec::from_iter(passed), result.and_then(|ty| self.passed_as(ty)).unwrap_or("void"));
        let list = if passed.is_empty() { "void".to_owned() } else { passed.join(", ") };
        let text = |name: &str| format!("{returned} {name}({list});\n");
        let is_free = |name: &String| {
            !self.code.identifiers.contains(name) && !self.code.declared.contains_key(name)
        };
        let name = evocov_model::free_name(wish, "_v", |it| {
            is_free(it) || self.declarations.contains(&text(it))
        });
        self.declarations.insert(text(&name));

        let types = &mut self.code.types;
        let void = types.add(Kind::Void, 0, Some("void".to_owned()));
        let read_only = types.add(Kind::Void, 0, Some("void".to_owned()));
        (
            types.types[read_only.0 as usize].is_const,
            types.types[read_only.0 as usize].is_volatile,
        ) = (true, true);
        let address = types.add(Kind::Pointer(read_only), types.pointer_size, None);
        let parameters =
            inputs.iter().map(|ty| types.spell_plainly(*ty).map_or(address, |_| *ty)).collect();
        let signature = Signature {
            result: result.unwrap_or(void),
            parameters,
            variadic: false,
            prototyped: true,
        };
        let parameter = |it| Parameter {
            identifier: String::new(),
            name: format!("arg{it}"),
            array_len: None,
            static_bound: None,
        };
        let (is_static, is_system, never_returns, is_weak, is_alias) = Default::default();
        let (ty, parameters) = (
            types.add(Kind::Function(signature), 0, None),
            (1..=inputs.len()).map(parameter).collect(),
        );
        self.import(Declaration {
            name: name.clone(),
            symbol: name.clone(),
            ty,
            parameters,
            is_static,
            is_system,
            never_returns,
            has_odd_convention: false,
            is_weak,
            is_alias,
        });
        name
    }
}
