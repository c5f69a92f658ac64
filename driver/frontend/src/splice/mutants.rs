//! Splices mutants as mutant schemata: all are in one build, and each is a choice at run time.
//! The probes for run-time errors are spliced here too, since they wrap the same expressions.

use evocov_model::code::Change;
use evocov_model::criteria::Risk;
use evocov_model::syntax::{Expr, ExprKind, Span};
use evocov_model::types::Kind;

use super::dialect::integer_cast;
use super::{PendingSite, Splicer, numbered};
use crate::edits::Edits;

impl Splicer<'_> {
    /// Splices the mutants of one expression. The original comes last in each choice, so that the
    /// probes within it nest as they would without the mutants.
    pub(super) fn mutate(&mut self, expr: &Expr) {
        let span = expr.span;
        let types = &self.code.types;
        for PendingSite { goal, change } in self.sites.remove(&span).unwrap_or_default() {
            let is_on = format!("__evocov_mutant({})", numbered(goal));
            match change {
                Change::InProbe | Change::Watched => {}
                Change::Risk(risk) => self.risk(goal, risk, expr),
                Change::Deletion => {
                    self.edits.wrap(span, format!("({is_on} ? (void)0 : (void)("), "))")
                }
                Change::Constant => {
                    self.dialect.mutate_constant(types, expr, &is_on, &mut self.edits)
                }
                Change::Literal(new) => self.edits.wrap(span, format!("({is_on} ? {new} : "), ")"),
                Change::Operator(place, new) => self.replace_operator(expr, place, new, &is_on),
            }
        }
        // A line number differs between the two recordings, so that no test comes to expect one.
        if matches!(expr.kind, ExprKind::Int(_))
            && self.line_numbers.iter().any(|number| span.contains(*number))
        {
            let cast = integer_cast(types, expr.ty);
            self.edits.wrap(span, format!("({cast}__evocov_line_shift() ^ {cast}("), "))");
        }
    }

    /// Puts a copy of `expr`, on one line and with the `new` operator at `place`, before it.
    fn replace_operator(&mut self, expr: &Expr, place: Span, new: String, is_on: &str) {
        let mut edits = Edits::default();
        // The second call keeps the mutant from being a constant. clang would evaluate two
        // constants whichever is chosen, and check both for undefined behaviour.
        edits.wrap(expr.span, format!("({is_on} ? ((void){is_on}, "), ") : (");
        // Operands get parentheses, since the new operator may have another precedence.
        for operand in expr.operands() {
            edits.wrap(operand.span, "(", ")");
        }
        edits.replace(place, new);
        edits.include(self.seams, expr.span);
        let mut copy = edits.apply(self.text, expr.span);
        for byte in copy.iter_mut().filter(|byte| **byte == b'\n') {
            *byte = b' ';
        }
        self.edits.wrap(expr.span, copy, "))");
    }

    /// The operands pass through probes, and the operation itself stays for the sanitizer to stop.
    fn risk(&mut self, goal: u32, risk: Risk, expr: &Expr) {
        let [left, right] = expr.operands()[..] else { return };
        let goal = numbered(goal);
        let cast = integer_cast(&self.code.types, right.ty);
        let bits = 8 * self.code.types[right.ty].size;
        // `__evocov_keep` stores the left operand, or the array's length, for the probe on the
        // right.
        let mut keep = String::new();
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
}
