//! What the search knows about a unit before anything runs: its static analysis, joined to the
//! addresses that the worker has given it.

mod callbacks;
mod public_rules;

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::OnceLock;

use evocov_analysis::UnitAnalysis;
use evocov_analysis::guidance::{self, Guidance};
use evocov_analysis::interface::ObjectUses;
use evocov_analysis::pointees::PointerSite;
use evocov_executor::{Cell, ENVIRONMENT, Input, InputObject, Target};
use evocov_model::types::{Kind, TypeId, Types};

pub use self::public_rules::{AllocatorHook, PublicRules, VariableAccess};
use crate::features::{Feature, Features};
use crate::input_scope::InputScope;

/// All that `UnitAnalysis` answers can be asked of this directly.
pub struct Knowledge<'a> {
    pub target: &'a Target<'a>,
    pub features: Features,
    analysis: UnitAnalysis<'a>,
    /// For each function, worked out when first needed.
    guidance: Vec<OnceLock<Vec<Guidance>>>,
    callbacks: callbacks::Callbacks,
    /// These are worked out when first needed too. There is a preamble for each callable.
    public_rules: OnceLock<PublicRules>,
    preambles: Vec<OnceLock<Vec<u32>>>,
    failing_initialisers: Vec<u32>,
}

impl<'a> Deref for Knowledge<'a> {
    type Target = UnitAnalysis<'a>;

    fn deref(&self) -> &Self::Target {
        &self.analysis
    }
}

impl<'a> Knowledge<'a> {
    /// With all features on.
    pub fn new(target: &'a Target<'a>) -> Self {
        Self::with_features(target, Features::default())
    }

    pub fn with_features(target: &'a Target<'a>, features: Features) -> Self {
        let scope = &target.scope;
        let mut analysis = UnitAnalysis::of(scope);
        if !features.has(Feature::LengthPairs) {
            for (callable, conventions) in analysis.conventions.iter_mut().enumerate() {
                conventions.forget_guessed_lengths(scope, callable);
            }
        }
        if !features.has(Feature::PointeeTypes) {
            analysis.pointees.clear();
        }
        if !features.has(Feature::Producers) {
            analysis.interface.producers.clear();
        }
        Self {
            target,
            features,
            analysis,
            guidance: scope.code.functions.iter().map(|_| OnceLock::new()).collect(),
            callbacks: Default::default(),
            public_rules: OnceLock::new(),
            preambles: scope.callables.iter().map(|_| OnceLock::new()).collect(),
            failing_initialisers: Vec::new(),
        }
    }

    pub fn public_rules(&self) -> &PublicRules {
        self.public_rules.get_or_init(|| PublicRules::of(self))
    }

    /// Whether an input of a scope may set the word at an address.
    pub fn may_set(&self, scope: InputScope, address: u32) -> bool {
        let target = self.target;
        // `fake_libc.is_plain` comes first, and is for stored tests alone.
        if address == target.fake_libc.start && !target.fake_libc.is_empty() {
            return false;
        }
        if scope >= InputScope::Fields || address >= ENVIRONMENT {
            return InputScope::at(target, address) <= scope.max(InputScope::Fields);
        }
        let widest =
            if scope == InputScope::Calls { VariableAccess::Input } else { VariableAccess::State };
        self.public_rules().access_at(target, address) <= widest
    }

    /// The initialisers that a program calls before a callable, in order.
    pub fn preamble(&self, callable: usize) -> &[u32] {
        if !self.features.has(Feature::Preamble) {
            return &[];
        }
        self.preambles[callable].get_or_init(|| {
            self.public().preamble(&self.target.scope, callable as u32, &self.failing_initialisers)
        })
    }

    /// From now on no preamble has any of these.
    pub fn avoid_initialisers(&mut self, failing: Vec<u32>) {
        self.failing_initialisers = failing;
        self.preambles.fill_with(OnceLock::new);
    }

    /// The objects that only calls can make within an input scope.
    pub fn objects(&self, input_scope: InputScope) -> &ObjectUses {
        if input_scope.is_public() { &self.public().objects } else { &self.interface.classes }
    }

    /// Whether a function's open goals get more patience, longer runs and more of the solver.
    ///
    /// That is spent on a self-contained function: one that works on numbers, and on arrays and structs of
    /// them, and calls no other unit. A goal of such a function is mostly open because its condition is hard
    /// to solve, and effort helps with that. In any other, the usual cause is a state that no input builds.
    pub fn gets_extra_effort(&self, function: usize) -> bool {
        let (scope, types) = (&self.target.scope, self.target.types());
        let reach = self.reach(function);
        let mut parameters = scope.callables[function].declared().iter();
        let mut globals = reach.globals.iter().filter_map(|name| scope.code.globals.get(name));
        self.features.has(Feature::ExtraEffort)
            && function < self.reaches.len()
            && parameters
                .all(|(_, ty)| holds_only_numbers(types, types.pointee(*ty).unwrap_or(*ty)))
            && globals
                .all(|global| types.is_read_only(global.ty) || holds_only_numbers(types, global.ty))
            && reach.imports.iter().all(|name| scope.callable(name).is_none())
    }

    /// What the code says about how to reach a goal, or the branch that the goal stands behind.
    pub fn guidance(&self, goal: u32) -> Option<&Guidance> {
        let code = self.target.scope.code;
        let goal = code.goals.get(goal as usize)?.edge.unwrap_or(goal);
        let function = self.owner(goal)? as usize;
        let all = self.guidance[function].get_or_init(|| self.analyse_goals(function));
        all.get((goal - code.functions[function].goals.start) as usize)
    }

    fn analyse_goals(&self, function: usize) -> Vec<Guidance> {
        let mut all = guidance::for_goals(self.target.scope.code, function);
        if !self.features.has(Feature::Relevance) {
            for guidance in &mut all {
                guidance.irrelevant = 0;
            }
        }
        all
    }

    /// Whether a function has state that only calls can reach within an input scope.
    pub fn needs_calls(&self, function: usize, input_scope: InputScope) -> bool {
        if self.has_hidden_state(function) || !input_scope.is_public() {
            return self.has_hidden_state(function);
        }
        let (public, scope) = (self.public(), &self.target.scope);
        let effects = public.program.effects(function);
        let mut parameters = public.objects.parameters_of(function as u32);
        let steps_object = scope.callables[function].member.is_none()
            && parameters.any(|(_, parameter)| parameter.is_required)
            && !effects.writes.is_disjoint(&effects.reads);
        steps_object || !public.preparers_of(scope, function as u32).is_empty()
    }

    /// Whether an internal input can give a public function a state that no public input sets.
    pub fn gains_from_internal_inputs(&self, function: usize) -> bool {
        let (target, types, rules) = (self.target, self.target.types(), self.public_rules());
        let reach = self.reach(function);
        let uses_hidden_variable = target.globals.iter().any(|global| {
            global.is_settable
                && reach.globals.contains(global.name)
                && rules.access_at(target, global.bytes.start) > VariableAccess::State
        });
        let uses_private_field = reach.fields.iter().any(|(record, _)| {
            !target.scope.code.exposure.records.contains(record)
                || self.public().managed.contains(record)
        });
        let takes_more_than_numbers = target.scope.callables[function]
            .declared()
            .iter()
            .any(|(_, ty)| !holds_only_numbers(types, types.pointee(*ty).unwrap_or(*ty)));
        let mut objects = self.public().objects.parameters_of(function as u32);
        let has_other_inputs = !reach.globals.is_empty() || target.scope.has_stubs_in(reach);
        uses_hidden_variable
            || objects.any(|(_, parameter)| parameter.is_required)
            || (uses_private_field && (takes_more_than_numbers || has_other_inputs))
    }

    /// Whether a function calls some function of another unit that a test may script.
    pub fn has_seams(&self, function: usize) -> bool {
        let (imports, mut stubs) = (&self.reach(function).imports, self.target.scope.stubs.iter());
        stubs.any(|stub| stub.is_seam && imports.contains(&stub.name))
    }

    /// The callables that may be called before `function` to prepare a state for it.
    pub fn preparers(&self, function: usize, input_scope: InputScope) -> Vec<u32> {
        let scope = &self.target.scope;
        if !input_scope.is_public() {
            let all = (0..scope.callables.len()).filter(|other| self.may_prepare(*other, function));
            return all.map(|other| other as u32).collect();
        }
        let mut preparers = self.public().preparers_of(scope, function as u32);
        preparers.extend(self.protocol_partners(function));
        preparers.retain(|other| self.public().is_exposed(*other as usize));
        preparers
    }

    /// The callable and the number of the parameter that a cell is the whole of.
    pub fn parameter(&self, input: &Input, cell: Cell) -> Option<(usize, usize)> {
        let frame = input.object_at(cell.address.into())?;
        let callable = frame.callable()?;
        let mut parameters = self.target.frames[callable as usize].parameters.iter();
        let number = parameters.position(|leaf| {
            frame.address() + leaf.offset as u32 == cell.address && leaf.ty == cell.ty
        })?;
        Some((callable as usize, number))
    }

    /// Whether the user has said how long the buffer is that the argument at this address points to.
    pub fn has_stated_length(&self, input: &Input, address: u32) -> bool {
        let Some(frame) = input.object_at(address.into()) else { return false };
        let mut stated = self.target.scope.constraints().of_parameters.iter();
        stated.any(|(&(callable, at), constraint)| {
            constraint.length.is_some()
                && frame.callable() == Some(callable as u32)
                && frame.address() + self.target.frames[callable].parameters[at].offset as u32
                    == address
        })
    }

    /// The types that the code converts this `void *` to.
    pub fn pointees(&self, input: &Input, cell: Cell) -> Option<&BTreeSet<TypeId>> {
        let target = self.target;
        let site = if let Some((record, field)) = cell.field {
            let name = target.types().record(record).fields[field as usize].name.clone()?;
            PointerSite::Field(record, name)
        } else if let Some((callable, number)) = self.parameter(input, cell) {
            let function = target.scope.callables[callable].declaration.shown_name();
            PointerSite::parameter(function, number)
        } else if let Some(site) = self.scripted_site(input, cell) {
            site
        } else {
            PointerSite::Global(target.global_at(cell.address.into())?.name.to_owned())
        };
        self.analysis.pointees.get(&site)
    }

    /// The result or the parameter of a stub that an item of a script is for.
    fn scripted_site(&self, input: &Input, item: Cell) -> Option<PointerSite> {
        let target = self.target;
        let script = input.object_at(item.address.into()).filter(InputObject::repeats_last_item)?;
        let channel = (0..target.channels.last()?.end).find(|channel| {
            input.pointer(target, Target::channel_address(*channel)) == u64::from(script.address())
        })?;
        let (stub, number) = target.channel_owner(channel)?;
        let name = &target.scope.stubs[stub].name;
        Some(match number.checked_sub(1) {
            Some(at) => PointerSite::parameter(name, at as usize),
            None => PointerSite::Result(name.clone()),
        })
    }
}

/// Whether an input can set all of such an object without building any other.
fn holds_only_numbers(types: &Types, ty: TypeId) -> bool {
    match types[ty].kind {
        Kind::Bool | Kind::Int { .. } | Kind::Enum(_) | Kind::Float | Kind::Complex(_) => true,
        Kind::Array { element, .. } => holds_only_numbers(types, element),
        Kind::Record(id) => {
            let (record, is_opaque) = (types.record(id), types[ty].size == 0);
            !is_opaque
                && record.class.is_none()
                && record.fields.iter().all(|field| holds_only_numbers(types, field.ty))
        }
        Kind::Void | Kind::Pointer(_) | Kind::Function(_) | Kind::Opaque => false,
    }
}
