//! Writes the probes into the preprocessed text. No line is added or lost.
//!
//! The probes are declared in the worker's `probes.h`. A comparison hands over its operands, after
//! the conversions that C would apply, so that the probe can measure how far they are apart.

use std::collections::BTreeMap;

use evocov_model::callable::type_tag;
use evocov_model::code::{Change, Code, Condition, Function, Outcomes, Site};
use evocov_model::criteria::Risk;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Node, Passage, Relation, Span, Stmt};
use evocov_model::types::{Kind, TypeId};

use crate::edits::Edits;
use crate::endings::can_complete;
use crate::seams::Seams;
use crate::unread::{STAND_IN, UnreadBody};
use crate::{Omitted, addresses, tokens};

pub fn instrument(
    code: &Code,
    text: &[u8],
    seams: &Seams,
    unread: &[UnreadBody],
    omitted: &Omitted,
) -> Vec<u8> {
    let (edits, kept, mutants, line_numbers) = Default::default();
    let (tables, seams) = (seams.declarations.replace('\n', " "), &seams.edits);
    let mut splicer = Splicer { code, text, seams, edits, tables, kept, mutants, line_numbers };
    for (number, function) in code.functions.iter().enumerate() {
        if function.is_naked || omitted.entries.contains(&number) {
            continue;
        }
        let end = if omitted.seams { String::new() } else { splicer.supply_results(function) };
        // In a block of its own, since some declarations and pragmas must come first in theirs.
        let (start, end) = (format!("{{{}", entry_probe(code, function)), format!("{end}}}"));
        splicer.edits.wrap(function.body_span, start, &end);
        if omitted.probes.contains(&number) {
            continue;
        }
        let is_spliced = |site: &&Site| match site.change {
            Change::Watched => false,
            Change::Risk(_) => true,
            _ => !omitted.mutants.contains(&number),
        };
        for goal in function.goals.clone() {
            if let Some(site) = code.goals[goal as usize].site.as_deref().filter(is_spliced) {
                splicer.mutants.entry(site.span).or_default().push((goal, site.change.clone()));
            }
        }
        // A protothread's line numbers are its states, and must keep matching its labels.
        splicer.line_numbers.clone_from(&function.line_numbers);
        function.body.walk(&mut |node| {
            if let Node::Stmt(Stmt::Case(Some(case))) = node
                && function
                    .line_numbers
                    .iter()
                    .any(|it| case.span.range().contains(&it.range().start))
            {
                splicer.line_numbers.clear();
            }
        });
        function.body.walk(&mut |node| splicer.visit(node));
    }
    for body in unread {
        splicer.edits.replace(body.span, STAND_IN);
    }
    splicer.apply()
}

struct Splicer<'a> {
    code: &'a Code,
    text: &'a [u8],
    seams: &'a Edits,
    edits: Edits,
    /// What goes before the text, on its first line: the seams' declarations, and the labels of each switch.
    tables: String,
    /// The first operand of the `a ?: b` being visited, whose value must come through.
    kept: Option<Span>,
    /// The mutants and boundaries that are still to be spliced.
    mutants: BTreeMap<Span, Vec<(u32, Change)>>,
    line_numbers: Vec<Span>,
}

/// How the operands of a comparison reach a probe.
struct Operands {
    probe: &'static str,
    cast: String,
}

impl Splicer<'_> {
    /// A function of C may return without the value that its type promises, if no caller uses that.
    /// It then gets one that differs between the two recordings, so that no test expects any. Gives
    /// the statement that is to follow the body.
    fn supply_results(&mut self, function: &Function) -> String {
        let (types, shift) = (&self.code.types, "__evocov_line_shift()");
        let result = self.code.signature(&function.declaration).result;
        let value = match (&types[result].kind, types.spell(types[result].plain)) {
            _ if self.code.cxx.is_some() => return String::new(),
            (Kind::Pointer(_), _) => format!("(void *)(unsigned long){shift}"),
            (Kind::Record(_), Some(ty)) => format!(
                "({{ {ty} __evocov_it; __builtin_memset(&__evocov_it, {shift}, sizeof __evocov_it); __evocov_it; }})"
            ),
            (Kind::Void | Kind::Record(_) | Kind::Opaque, _) => return String::new(),
            _ => shift.to_owned(),
        };
        for pair in tokens::split(&self.text[function.body_span.range()]).windows(2) {
            if pair[0].text == b"return" && pair[1].text == b";" {
                self.edits.insert(function.body_span.start + pair[1].offset, value.clone());
            }
        }
        if can_complete(self.code, &function.body) {
            format!("return {value};")
        } else {
            String::new()
        }
    }

    fn visit(&mut self, node: Node) {
        if let Node::Expr(expr) = node
            && !matches!(expr.kind, ExprKind::Cast(_) | ExprKind::Probed(..))
        {
            self.mutate(expr);
        }
        if let Node::Expr(expr) = node {
            addresses::probe(self.code, expr, &mut self.edits);
        }
        match node {
            Node::Expr(Expr { kind: ExprKind::OrElse(first, _), .. }) => {
                self.kept = Some(first.span)
            }
            Node::Expr(Expr { kind: ExprKind::Probed(id, operand), .. }) => {
                self.condition(self.code.condition(*id), operand);
            }
            Node::Expr(Expr { kind: ExprKind::VaArg(list), ty, .. }) => {
                let after = format!("), {}u))", type_tag(&self.code.types, *ty));
                // On x86-64 a list is an array, and so stands for its address.
                let address = if self.code.abi.pointer_bits == 32 { "&" } else { "" };
                self.edits.wrap(
                    list.span,
                    format!("(*(__builtin_va_list *)__evocov_va_arg({address}("),
                    &after,
                );
            }
            // The worker must know of the write to a jump buffer, and `setjmp` cannot be wrapped.
            Node::Expr(Expr { kind: ExprKind::Call(callee, arguments), .. }) => {
                if let (ExprKind::Function(name), [buffer, ..]) =
                    (&callee.bare().kind, &arguments[..])
                    && self.code.cxx.is_none()
                    && ["setjmp", "_setjmp", "__sigsetjmp"].contains(&name.as_str())
                {
                    self.edits.wrap(buffer.span, "__evocov_jump_buffer(".to_owned(), ")");
                }
            }
            // Every cycle must count steps, or it could not be ended.
            Node::Stmt(Stmt::Loop(repeat)) if !repeat.is_endless => match repeat
                .condition
                .as_ref()
                .map(|it| &it.kind)
            {
                None => self
                    .edits
                    .insert(repeat.condition_span.start, "(__evocov_step(), 1)".to_owned()),
                Some(ExprKind::Int(value)) if *value != 0 => {
                    self.edits.wrap(repeat.condition_span, "(__evocov_step(), ".to_owned(), ")");
                }
                Some(_) => {}
            },
            Node::Stmt(Stmt::Goto { span, .. }) => {
                self.edits.insert(span.start, "if (__evocov_step(), 0) {} else ".to_owned());
            }
            _ => {}
        }
    }

    /// Makes each mutant of an expression a choice at run time. The original comes last, so that
    /// the probes within it nest as they would without.
    fn mutate(&mut self, expr: &Expr) {
        let (span, cast) = (expr.span, self.integer_cast(expr.ty));
        for (goal, change) in self.mutants.remove(&span).unwrap_or_default() {
            let is_on = format!("__evocov_mutant({})", numbered(goal));
            match change {
                Change::InProbe | Change::Watched => {}
                Change::Risk(risk) => self.risk(goal, risk, expr),
                Change::Deletion => {
                    self.edits.wrap(span, format!("({is_on} ? (void)0 : (void)("), "))")
                }
                Change::Constant if self.code.cxx.is_some() => {
                    let ty =
                        self.code.types.spell(self.code.types[expr.ty].plain).unwrap_or_default();
                    self.edits.wrap(span, format!("(({ty})(({ty}){is_on} ^ ({ty})("), ")))")
                }
                Change::Constant => {
                    // The text may be of another type, such as 0.5 or 1L << 32 where a boolean is wanted.
                    let is_bool = self.code.types[expr.ty].kind == Kind::Bool;
                    let conversion = if is_bool { "!!" } else { &cast };
                    self.edits.wrap(span, format!("({cast}{is_on} ^ {conversion}("), "))")
                }
                Change::Operator(place, new) => {
                    // Operands get parentheses, since the new operator may bind otherwise.
                    let mut copy = Edits::default();
                    // The second call keeps the mutant from being a constant. clang would evaluate
                    // two constants whichever is chosen, and check both for undefined behaviour.
                    copy.wrap(span, format!("({is_on} ? ((void){is_on}, "), ") : (");
                    expr.operands().iter().for_each(|operand| copy.wrap(operand.span, "(", ")"));
                    copy.replace(place, new);
                    copy.include(self.seams, span);
                    let flat = copy
                        .apply(self.text, span)
                        .into_iter()
                        .map(|it| if it == b'\n' { b' ' } else { it });
                    self.edits.wrap(span, Vec::from_iter(flat), "))");
                }
            }
        }
        let holds = |line: &Span| span.contains(*line);
        if matches!(expr.kind, ExprKind::Int(_)) && self.line_numbers.iter().any(holds) {
            self.edits.wrap(span, format!("({cast}__evocov_line_shift() ^ {cast}("), "))");
        }
    }

    /// The operands pass through probes, and the operation itself stays for the sanitizer to stop.
    fn risk(&mut self, goal: u32, risk: Risk, expr: &Expr) {
        let [left, right] = expr.operands()[..] else { return };
        let (goal, cast) = (numbered(goal), self.integer_cast(right.ty));
        let (bits, mut keep) = (8 * self.code.types[right.ty].size, String::new());
        match (risk, &expr.kind, &self.code.types[left.bare().ty].kind) {
            (Risk::Division, ..) => {}
            (Risk::Index, _, Kind::Array { len, .. }) => {
                keep = format!("__evocov_keep({goal}, {}), ", len.unwrap_or(0))
            }
            (_, ExprKind::Assign(..), _) => {
                let place =
                    String::from_utf8_lossy(&self.text[left.span.range()]).replace('\n', " ");
                keep = format!("__evocov_keep({goal}, {place}), ");
            }
            _ => self.edits.wrap(left.span, format!("({cast}__evocov_keep({goal}, {cast}("), ")))"),
        }
        let before = format!("({keep}{cast}__evocov_risk({goal}, {}, {bits}, {cast}(", risk as u32);
        self.edits.wrap(right.span, before, ")))");
    }

    fn condition(&mut self, condition: &Condition, operand: &Expr) {
        let first = numbered(condition.first_goal);
        let mutants = self.mutants.get(&operand.span).into_iter().flatten();
        let mutant = mutants.into_iter().find(|it| it.1 == Change::InProbe);
        let mutant = mutant.map_or("0".to_owned(), |it| numbered(it.0));
        let goal = format!("{first}, {mutant}");
        if let ExprKind::Passage(passage) = &operand.kind {
            return self.passage(&first, passage);
        }
        if self.kept.take() == Some(operand.span) {
            let after =
                format!(")); __evocov_truth({first}, 0, !!__evocov_kept); __evocov_kept; }})");
            return self.edits.wrap(
                operand.span,
                "({ __auto_type __evocov_kept = (0, (".to_owned(),
                &after,
            );
        }
        if let Outcomes::Switch(labels) = &condition.outcomes {
            let bounds =
                labels.iter().map(|it| format!("{}ULL, {}ULL, ", it.low as u64, it.high as u64));
            let (bounds, table) =
                (bounds.collect::<String>(), format!("__evocov_labels_{}", condition.first_goal));
            self.tables += &format!("static const unsigned long long {table}[] = {{ {bounds}}}; ");
            let (cast, count) = (self.integer_cast(operand.ty), labels.len());
            if self.code.cxx.is_some() {
                // An object must be converted once, and before the probe gets it.
                let is_number = matches!(self.code.types[operand.ty].kind, Kind::Int { .. });
                let cast = if is_number { &cast } else { "" };
                return self.edits.wrap(
                    operand.span,
                    format!("__evocov_switch_on({first}, {table}, {count}, {cast}("),
                    "))",
                );
            }
            let before = format!("{cast}__evocov_switch({first}, {table}, {count}, {cast}(");
            return self.edits.wrap(operand.span, before, "))");
        }
        if let ExprKind::Binary(op, left, right) = &operand.kind
            && let Some(Operands { probe, cast }) = self.operands(left.ty)
            && self.operands(right.ty).is_some()
            && !self.moves_address(left)
            && !self.moves_address(right)
        {
            let is_constant = |operand: &Expr| matches!(operand.bare().kind, ExprKind::Int(_));
            let probe = match op {
                BinaryOp::Compare(relation @ (Relation::Equal | Relation::NotEqual)) => {
                    Some(format!("{probe}_{}", suffix(*relation)))
                }
                // The old idiom `p > 0` asks only whether the pointer is null.
                BinaryOp::Compare(relation)
                    if probe == "pointer"
                        && self.code.cxx.is_none()
                        && (is_constant(left) || is_constant(right)) =>
                {
                    Some(format!("unsigned_{}", suffix(*relation)))
                }
                BinaryOp::Compare(relation) => Some(format!("{probe}_{}", suffix(*relation))),
                BinaryOp::BitAnd => Some("mask".to_owned()),
                _ => None,
            };
            if let Some(probe) = probe {
                let both = Span { start: left.span.start, end: right.span.end };
                self.edits.wrap(both, format!("__evocov_{probe}({goal}, {cast}("), "))");
                let span = Span { start: left.span.end, end: right.span.start };
                return self.edits.replace(span, format!("), {cast}("));
            }
        }
        match self.operands(operand.ty) {
            Some(Operands { probe, cast }) => {
                self.edits.wrap(
                    operand.span,
                    format!("__evocov_{probe}_ne({goal}, {cast}("),
                    "), 0)",
                );
            }
            None => {
                // A class may have an `operator!` of its own.
                let truth = if self.code.cxx.is_some() { "(bool)" } else { "!!" };
                self.edits.wrap(operand.span, format!("__evocov_truth({goal}, {truth}("), "))")
            }
        }
    }

    fn passage(&mut self, goal: &str, Passage { reached, taken, variable, .. }: &Passage) {
        if let Some(name) = variable {
            return self.edits.insert(*taken, format!("; __evocov_truth({goal}, 0, (bool){name})"));
        }
        for (at, outcome) in [(*reached, 0), (*taken, 1)] {
            // Just inside a brace, there may be no statement for it to go before.
            let end = if outcome == 1 && self.text[at as usize - 1] == b'{' { ";" } else { "" };
            self.edits.insert(
                at,
                format!("if (__evocov_truth({goal}, 0, {outcome}), 0) {{}} else {end}"),
            );
        }
    }

    /// Whether C++ converts a pointer to one to a base class, which need not have the same address.
    fn moves_address(&self, operand: &Expr) -> bool {
        let (types, to) = (&self.code.types, |ty| {
            self.code.types.pointee(ty).filter(|it| self.code.types.as_record(*it).is_some())
        });
        self.code.cxx.is_some()
            && to(operand.ty).zip(to(operand.bare().ty)).is_some_and(|(a, b)| !types.same(a, b))
    }

    fn integer_cast(&self, ty: TypeId) -> String {
        let types = &self.code.types;
        let sign = if types.is_signed(ty) || types[ty].size < 4 { "" } else { "unsigned " };
        format!("({sign}{})", if types[ty].size <= 4 { "int" } else { "long long" })
    }

    fn operands(&self, ty: TypeId) -> Option<Operands> {
        let types = &self.code.types;
        let (probe, cast) = match (&types[ty].kind, types[ty].size) {
            (Kind::Pointer(_), _) if self.code.cxx.is_some() => {
                ("pointer", "__evocov_address".to_owned())
            }
            (Kind::Bool, _) if self.code.cxx.is_some() => ("signed", "(bool)".to_owned()),
            (Kind::Pointer(_) | Kind::Array { .. } | Kind::Function(_), _) => {
                ("pointer", "(unsigned long)".to_owned())
            }
            (Kind::Float, 4) => ("real", "(float)".to_owned()),
            (Kind::Float, 8) => ("real", "(double)".to_owned()),
            (Kind::Float, _) => ("extended", "(long double)".to_owned()),
            (_, size) if types.is_integer(ty) && size <= 8 => {
                (if types.is_signed(ty) { "signed" } else { "unsigned" }, self.integer_cast(ty))
            }
            _ => return None,
        };
        Some(Operands { probe, cast })
    }

    fn apply(mut self) -> Vec<u8> {
        let (text, whole) = (self.text, Span { start: 0, end: self.text.len() as u32 });
        self.edits.include(self.seams, whole);
        let mut result = self.tables.into_bytes();
        result.extend(self.edits.apply(text, whole));
        result
    }
}

fn entry_probe(code: &Code, function: &Function) -> String {
    let (goal, declaration) = (numbered(function.goals.start), &function.declaration);
    if code.cxx.is_some() {
        return format!(" __evocov_enter({goal});");
    }
    let parameters = declaration.parameters.iter().zip(&code.signature(declaration).parameters);
    let words = Vec::from_iter(parameters.map(|(parameter, ty)| {
        let (name, is_atomic) = (&parameter.identifier, code.types.spell(*ty).is_none_or(|it| it.contains("tomic")));
        match code.types[*ty].kind {
            _ if name.is_empty() => ", 0ULL".to_owned(),
            Kind::Bool | Kind::Int { .. } | Kind::Enum(_) | Kind::Pointer(_) => format!(", (unsigned long long){name}"),
            Kind::Float => format!(", __evocov_real_bits({name})"),
            // By way of a copy, since a parameter may be `register`.
            Kind::Record(_) if !is_atomic => {
                format!(", ({{ __typeof__({name}) __evocov_it = {name}; __evocov_copy_of(&__evocov_it, sizeof {name}); }})")
            }
            _ => ", 0ULL".to_owned(),
        }
    }));
    format!(
        " if (__evocov_enter({goal})) __evocov_called({goal}, {}{});",
        words.len(),
        words.concat()
    )
}

/// A goal's number among those of all units.
fn numbered(goal: u32) -> String {
    format!("__EVOCOV_GOAL({goal})")
}

fn suffix(relation: Relation) -> &'static str {
    match relation {
        Relation::Equal => "eq",
        Relation::NotEqual => "ne",
        Relation::Less => "lt",
        Relation::LessEqual => "le",
        Relation::Greater => "gt",
        Relation::GreaterEqual => "ge",
    }
}
