//! Finds whether a kernel depends on its work-groups, and guards the range of one that does not.
//!
//! Most kernels ask only for their global IDs. A launch may then choose any size of group, and
//! round the range up to whole groups. The shader starts with a test that makes the extra
//! work-items return.

use clast_binary::shader::{Input, Shader, Specialization};
use clast_binary::target::Target;
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, SelectionControl};

use super::function::FunctionEmitter;
use super::writer::ids;
use crate::ir::{
    Access, Cfg, Effect, FunctionId, Instruction, Loops, Module, Op, Place, Scalar, Spv,
};

pub fn describe(module: &Module, target: &Target, shader: Shader) -> Shader {
    let has = |wanted: fn(Op) -> bool| module.instructions().any(|each| wanted(each.op));
    let cooperates = shader.cooperates
        || has(|op| op.effect() == Effect::Barrier)
        || (module.arrays.iter()).any(|array| !array.home.is_private());
    let uses_sub_groups = has(Op::involves_sub_group);
    let dimensions = module.instructions().filter_map(|each| match each.op {
        Op::BuiltIn(BuiltIn::GlobalInvocationId, dimension) => dimension,
        _ => None,
    });
    Shader {
        cooperates,
        uses_sub_groups,
        has_one_row: uses_sub_groups && !target.quirks.fills_sub_groups_unasked,
        may_poll: may_poll(module),
        guarded_dimensions: match cooperates || has(describes_group) {
            true => 0,
            false => dimensions.max().unwrap_or(0) + 1,
        },
        ..shader
    }
}

fn describes_group(op: Op) -> bool {
    match op {
        Op::BuiltIn(built_in, _) => built_in != BuiltIn::GlobalInvocationId,
        Op::Input(input, _) => matches!(
            input,
            Input::GroupBase(_) | Input::GroupCount(_) | Input::EnqueuedLocalSize(_)
        ),
        _ => matches!(op, Op::Specialization(Specialization::LocalSize(_))),
    }
}

/// Whether it reads what another work-group may write meanwhile.
fn listens(instruction: &Instruction) -> bool {
    let is_global = |access: Access| matches!(access.place, Place::Physical { .. });
    match instruction.op {
        Op::Atomic(_, access) => is_global(access),
        Op::Load(access) => access.volatile && is_global(access),
        _ => false,
    }
}

fn may_poll(module: &Module) -> bool {
    module.functions.entries().any(|(id, function)| {
        let loops = std::cell::LazyCell::new(|| Loops::new(&Cfg::new(function)));
        function.blocks.entries().any(|(block, code)| {
            code.instructions.iter().any(listens)
                && (id != FunctionId::KERNEL || loops.around(block).next().is_some())
        })
    })
}

impl FunctionEmitter<'_, '_> {
    /// Makes the work-items return that lie beyond the dispatch's extent.
    pub fn guard_range(&mut self) {
        let mut is_beyond = None;
        for dimension in 0..self.e.shader.guarded_dimensions {
            let operands = [
                self.built_in(BuiltIn::GlobalInvocationId, Some(dimension)),
                self.input(Input::Extent(dimension), 0),
            ];
            let here = self.compute(Spv::UGreaterThanEqual, Scalar::Bool, &operands);
            is_beyond = Some(is_beyond.map_or(here, |before| {
                self.compute(Spv::LogicalOr, Scalar::Bool, &[before, here])
            }));
        }
        let Some(is_beyond) = is_beyond else {
            return;
        };
        let (beyond, within) = (self.e.w.id(), self.e.w.id());
        let merge = vec![Operand::IdRef(within), SelectionControl::NONE.into()];
        self.statement(Spv::SelectionMerge, merge);
        self.end(Spv::BranchConditional, ids(&[is_beyond, beyond, within]));
        self.begin(beyond);
        self.end(Spv::Return, Vec::new());
        self.begin(within);
        self.may_have_returned = true;
    }
}
