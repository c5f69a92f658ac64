//! One translation unit: its functions, variables, conditions and the goals that they give.

mod addresses;
mod goals;
mod named_numbers;
mod tables;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

pub use self::addresses::{AddressFlow, PointerParameter};
pub use self::named_numbers::{IntegerMacro, Vocabulary};
pub use self::tables::{TableBytes, TableValue};
use crate::contract::{Contract, StructureParameter};
use crate::criteria::{Criterion, Decision, Exclusion, Transition};
use crate::cxx::{Cxx, Member};
use crate::deviation::Deviation;
use crate::exposure::Exposure;
use crate::identifiers::{identifier, is_identifier};
use crate::language::Language;
use crate::port::Port;
pub use crate::syntax::ConditionId;
use crate::syntax::{Expr, ExprKind, Span, Stmt, Variable, VariableBinding};
use crate::types::{Signature, TypeId, Types};
pub use goals::{Change, Condition, Goal, Label, Outcomes, Role, Site};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    /// Relative to the project's root where the file is below it.
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// The data model that a unit was compiled for, and so that its recordings hold for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abi {
    pub pointer_bits: u32,
    pub long_bits: u32,
    pub char_signed: bool,
    pub big_endian: bool,
}

/// The name under which a unit's `main` is compiled, so that a test program can have its own.
pub const SUBJECT_MAIN: &str = "evocov_subject_main";
/// The variable that holds files, environment variables, the clock and random numbers.
pub const FAKE_LIBC: &str = "fake_libc";
/// The variable that stands for `errno`, which is a macro.
pub const ERRNO: &str = "evocov_errno";

/// How the names start of the functions that give a whole program its inputs.
pub const NONDET: &str = "__VERIFIER_nondet_";
/// Ends a whole program's run unless its argument holds.
pub const ASSUME: &str = "__VERIFIER_assume";

/// How the words for a mutant start.
pub const MUTANT: &str = "mutant: ";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Code {
    pub language: Language,
    pub abi: Abi,
    pub types: Types,
    /// Functions with a body in the unit's object file, outside system headers.
    pub functions: Vec<Function>,
    /// Every other function that the unit uses, or that a project header declares.
    pub declared: BTreeMap<String, Declaration>,
    /// File-scope variables of the project, and those of the system that the unit uses.
    pub globals: BTreeMap<String, Global>,
    /// The functions and variables that the unit's object file refers to, by C name.
    pub used: BTreeSet<String>,
    /// Further symbols that it may refer to unseen: the words in its assembly and its `weakref`s,
    /// what its built-in functions stand for, and what code that is unread calls.
    pub possible_imports: BTreeSet<String>,
    /// The functions that are declared never to return a null pointer.
    pub never_null: BTreeSet<String>,
    /// The functions that are used other than by calling them.
    pub address_taken: BTreeSet<String>,
    /// Every file-scope identifier, which a test's own names must avoid.
    pub identifiers: BTreeSet<String>,
    /// The names that are macros where a test starts, after the unit's last line.
    pub macros: BTreeSet<String>,
    /// Those of them that the project or its flags define, and not a system header.
    pub own_macros: BTreeSet<String>,
    /// Its names for numbers.
    pub vocabulary: Vocabulary,
    /// The file-scope identifiers that the project declares and no system header does.
    pub own_names: BTreeMap<String, NameKind>,
    /// The functions of C that the unit uses and has only an inline definition of.
    pub inline_only: BTreeSet<String>,
    /// The relative names that `#line` gives, each with the file that `Location` has for it.
    pub line_files: BTreeMap<String, String>,
    /// The unit's ports, by symbol.
    pub ports: BTreeMap<String, Port>,
    /// The start and size of what each constant that the code makes a pointer of points to.
    pub devices: BTreeSet<(u64, u64)>,
    /// The pointers that its calls pass on. Those from fixed addresses come first.
    pub address_flows: BTreeSet<AddressFlow>,
    /// For each function, the buffers among its parameters whose lengths its code shows.
    pub length_pairs: Vec<Vec<LengthPair>>,
    /// For each function, a fingerprint that the names of its parameters and locals do change.
    pub verbatim_fingerprints: Vec<u64>,
    pub conditions: Vec<Condition>,
    pub goals: Vec<Goal>,
    /// Sorted by their goal and then their monitor.
    pub transitions: Vec<Transition>,
    /// The last goal of a query. The transitions on it are made when a run ends.
    pub closing: Option<u32>,
    pub exclusions: Vec<Exclusion>,
    /// Its classes, members and views. A unit of C has none.
    pub cxx: Cxx,
    /// How the real build differs from the one that this was read from.
    pub deviations: BTreeSet<Deviation>,
    /// The constants and case labels whose values may differ there.
    pub doubtful_constants: BTreeSet<Span>,
    /// The names whose definitions a linker or a loader may replace.
    pub replaceable: BTreeSet<String>,
    /// What its public tests may name.
    pub exposure: Exposure,
}

/// The numbers of two parameters: a buffer, and how many elements it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LengthPair {
    pub pointer: usize,
    pub length: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NameKind {
    Function,
    Namespace,
    /// A variable, a type or an enumerator.
    Other,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    pub name: String,
    /// The linker's name, which an `asm` label may change.
    pub symbol: String,
    /// Always a function type.
    pub ty: TypeId,
    /// As many as the signature has parameters.
    pub parameters: Vec<Parameter>,
    pub is_static: bool,
    pub is_system: bool,
    pub never_returns: bool,
    /// Such as `ms_abi`, which its type here does not show.
    pub has_odd_convention: bool,
    /// Another unit's definition takes its place.
    pub is_weak: bool,
    /// Defined by the unit, but with no body that the model has: as another name of a function, as
    /// `= default`, by a `try` block or by code that clang cannot read.
    pub is_alias: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    /// As the function has it; empty if it has none.
    pub identifier: String,
    /// As tests have it.
    pub name: String,
    /// `N` for a parameter written `T name[N]`.
    pub array_len: Option<u64>,
    /// What follows `static` in `T name[static 6]` or `T name[static n]`: a number, or an expression.
    pub static_bound: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub declaration: Declaration,
    pub location: Location,
    pub in_header: bool,
    /// It is the wrapper of a contract, or stands in a side file. It gets no tests.
    pub is_spec: bool,
    pub contract: Option<Contract>,
    pub structures: Vec<StructureParameter>,
    /// Has a static local that can change, so that only earlier calls can prepare it.
    pub keeps_state: bool,
    pub body: Stmt,
    pub body_span: Span,
    /// Where its code starts: at its body, or at a constructor's first initialiser.
    pub code_start: u32,
    /// It may hold nothing but assembly, and so no probe.
    pub is_naked: bool,
    /// Its static locals, by number. One that starts as zero has no initialiser.
    pub statics: BTreeMap<u32, Option<Expr>>,
    /// It has code that `body` lacks, such as assembly.
    pub has_hidden_code: bool,
    /// Those of its variables that are not as in C.
    pub bindings: BTreeMap<Variable, VariableBinding>,
    /// Those with several conditions, if a criterion is about them.
    pub decisions: Vec<Decision>,
    /// The criteria that it is too large for, each with the reason.
    pub refusals: Vec<(Criterion, String)>,
    /// The symbols of the ports that it uses.
    pub ports: BTreeSet<String>,
    /// Of its preprocessed tokens, so that comments and moved lines leave it as it is. So do the names
    /// of its parameters and locals.
    pub fingerprint: u64,
    /// The constants that `__LINE__` became.
    pub line_numbers: Vec<Span>,
    /// Its goals; the first is that the function is entered, and those with a site come last.
    pub goals: Range<u32>,
    /// Worked out when first needed, which must be after all its goals are placed.
    #[serde(skip)]
    pub goal_words: OnceLock<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Global {
    pub symbol: String,
    pub ty: TypeId,
    pub is_static: bool,
    pub is_system: bool,
    pub is_defined: bool,
    /// Another unit's definition takes its place.
    pub is_weak: bool,
    pub has_initialiser: bool,
    /// The initialiser of a small one that nothing can change.
    pub constant: Option<Expr>,
    /// What one holds that nothing can change, in the order of the offsets. All other bytes are zero.
    pub table: Option<Vec<TableBytes>>,
    /// The name in its `section` attribute.
    pub section: Option<String>,
    /// Declared at file scope, rather than only inside a function, so that a test can name it.
    pub is_visible: bool,
    /// Inline code that the model lacks may refer to it, so the unit needs it even if `used` does not say so.
    pub may_be_used_unseen: bool,
}

impl Declaration {
    /// The name that the user knows it by.
    pub fn shown_name(&self) -> &str {
        if self.name == SUBJECT_MAIN { "main" } else { &self.name }
    }
}

impl Function {
    pub fn name(&self) -> &str {
        self.declaration.shown_name()
    }
}

impl Code {
    /// An empty unit.
    pub fn new(language: Language) -> Self {
        Self { language, ..Self::default() }
    }

    /// A callable of another unit has none.
    pub fn length_pairs_of(&self, function: usize) -> &[LengthPair] {
        self.length_pairs.get(function).map_or(&[], Vec::as_slice)
    }

    pub fn condition(&self, id: ConditionId) -> &Condition {
        &self.conditions[id.0 as usize]
    }

    pub fn transitions_on(&self, goal: u32) -> &[Transition] {
        let rest = &self.transitions
            [self.transitions.partition_point(|transition| transition.on < goal)..];
        &rest[..rest.partition_point(|transition| transition.on == goal)]
    }

    /// Whether all its inputs come from `__VERIFIER_nondet_*`, so that a test may only run `main`.
    pub fn is_whole_program(&self) -> bool {
        self.function("main").is_some()
            && self
                .used
                .iter()
                .any(|name| name.starts_with(NONDET) && self.declared.contains_key(name))
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name() == name)
    }

    /// Whether it has a strong definition in place of another unit's weak one.
    pub fn overrides(&self, weak: &Declaration) -> bool {
        let mut own = self.functions.iter().map(|function| &function.declaration);
        weak.is_weak && own.any(|own| own.symbol == weak.symbol && !own.is_weak && !own.is_static)
    }

    /// The function whose contract this one is the wrapper of.
    pub fn wrapped_by(&self, wrapper: usize) -> Option<(&Function, &Contract)> {
        self.functions
            .iter()
            .filter_map(|function| Some((function, function.contract.as_ref()?)))
            .find(|(_, contract)| contract.wrapper == wrapper)
    }

    /// The names of the functions that a body mentions.
    pub fn named_in(function: &Function) -> impl Iterator<Item = &String> {
        let all = function.body.expressions().into_iter();
        all.filter_map(
            |expr| if let ExprKind::Function(name) = &expr.kind { Some(name) } else { None },
        )
    }

    pub fn member(&self, name: &str) -> Option<&Member> {
        self.cxx.members.get(name)
    }

    /// Whether the worker calls a function through a thunk, and so knows its objects only by their handles
    /// and its values by their images.
    pub fn has_thunk(&self, function: &str) -> bool {
        self.cxx.members.contains_key(function)
    }

    /// A function's name as an identifier.
    pub fn id_of<'a>(&'a self, name: &'a str) -> std::borrow::Cow<'a, str> {
        match self.member(name) {
            Some(member) => (&member.id).into(),
            None if is_identifier(name) => name.into(),
            None => identifier(name).into(),
        }
    }

    /// A function that the unit defines or declares.
    pub fn declaration(&self, name: &str) -> Option<&Declaration> {
        self.declared.get(name).or_else(|| Some(&self.function(name)?.declaration))
    }

    pub fn signature(&self, declaration: &Declaration) -> &Signature {
        self.types.signature(declaration.ty).expect("a declaration has a function type")
    }
}
