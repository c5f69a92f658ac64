//! The points at which lowering depends on the language.

use evocov_model::syntax::{Expr, ExprKind, Stmt};
use evocov_model::types::TypeId;

use super::Lowerer;
use super::exposure::Inventories;
use crate::clang::{ClangType, Cursor, TranslationUnit};

/// The shared code lowers all that C has. A language says how its file scope is walked, and takes
/// over the constructs that it adds or reads differently. The defaults are those of C.
pub(super) trait LanguageLowering {
    /// Lowers the declarations at file scope, or puts them among those that are pending.
    fn declarations<'a>(&self, lowerer: &mut Lowerer<'a>, tree: &'a TranslationUnit);

    /// Records the functions and variables that are used within code which is not lowered.
    fn note_uses<'a>(&self, lowerer: &mut Lowerer<'a>, cursor: Cursor<'a>);

    /// Records a word of an unread body, which may name something that the body uses.
    fn note_unread_word(&self, _lowerer: &mut Lowerer, _word: &str) {}

    /// Completes the model, once nothing is pending.
    fn finish(&self, _lowerer: &mut Lowerer) {}

    /// Adds the functions and variables that a public test may name to the exposure.
    fn expose(&self, lowerer: &mut Lowerer, inventories: &Inventories);

    /// Lowers a type without its qualifiers. `None` leaves it to the shared code.
    fn ty<'a>(&self, _lowerer: &mut Lowerer<'a>, _ty: ClangType<'a>) -> Option<TypeId> {
        None
    }

    /// Lowers a statement. `None` leaves it to the shared code.
    fn statement<'a>(
        &self,
        _lowerer: &mut Lowerer<'a>,
        _cursor: Cursor<'a>,
        _children: &[Cursor<'a>],
    ) -> Option<Stmt> {
        None
    }

    /// Makes a statement of an expression that has been lowered from `cursor`.
    fn expression_statement(&self, _lowerer: &Lowerer, _cursor: Cursor, expr: Expr) -> Stmt {
        Stmt::Expr(expr)
    }

    /// Lowers an expression. `None` leaves it to the shared code.
    fn expression<'a>(
        &self,
        _lowerer: &mut Lowerer<'a>,
        _cursor: Cursor<'a>,
        _operands: &[Cursor<'a>],
    ) -> Option<ExprKind> {
        None
    }

    /// Whether `cast`, which has been lowered from `cursor`, is to be replaced by its operand.
    fn drops_cast(&self, _lowerer: &Lowerer, _cursor: Cursor, _cast: &Expr) -> bool {
        false
    }

    /// Whether an operand is an object that a conversion function turns into its value.
    fn is_converted_object(&self, _operand: Cursor) -> bool {
        false
    }

    /// Whether a new variable of this record has values before anything is assigned to it.
    fn has_defaults(&self, _record: Cursor) -> bool {
        false
    }

    /// How a test spells the type of a record or an enum.
    fn tag_spelling(&self, _lowerer: &Lowerer, declaration: Cursor) -> String {
        declaration.ty().spelling()
    }

    /// How a test names an enum constant.
    fn enumerator_name(&self, constant: Cursor) -> String {
        constant.name()
    }
}
