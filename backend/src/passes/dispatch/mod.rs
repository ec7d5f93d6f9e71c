//! Puts code that Vulkan cannot take as it stands into one *dispatch loop*.
//!
//! There are three kinds: loops with several entries, which SPIR-V lacks; nesting too deep for a
//! driver; and calls within calls, which multiply the code since drivers inline every one.
//!
//! The functions concerned, and all that call them, are merged into the kernel and cut into
//! *segments* without any of the three. Each work-item holds the number of its next segment, and the
//! loop runs that. A call passes the number to come back to. Values go from segment to segment
//! through *slots*, which are variables that drivers keep in registers.
//!
//! In each round, a sub-group runs only the lowest segment that any of its work-items wants.
//! Segments are numbered in the order of the code, with a loop's before what follows it and a
//! function's before its callers'. So whoever is ahead waits, and work-items meet again wherever they
//! would have without the cuts. A work-group's barrier must be one instruction that all reach equally
//! often, so a work-item leaves the dispatch loop for it, and an outer loop brings it back.

mod choice;
mod merge;
mod segments;
mod slots;

use clast_binary::shader::Shader;
use clast_binary::target::Target;

use self::choice::Choice;
use crate::error::Error;
use crate::id::Table;
use crate::ir::{FunctionId, Home, Module, Op};

pub fn dispatch(module: &mut Module, target: &Target, shader: &mut Shader) -> Result<(), Error> {
    // This is noted before the loop adds a sub-group function of its own, which works in a
    // work-group of any size.
    shader.cooperates = (module.instructions()).any(|each| each.op.involves_sub_group());
    if let Some(choice) = Choice::new(module, target) {
        module.functions[FunctionId::KERNEL] = merge::merge(module, &choice, target);
        remove_merged(module, &choice);
        module.is_dispatched = true;
    }
    Ok(())
}

fn remove_merged(module: &mut Module, choice: &Choice) {
    let mut ids = Table::filled(FunctionId::KERNEL, module.functions.len());
    let old = std::mem::take(&mut module.functions);
    for (id, function) in old.ids().zip(old) {
        if id == FunctionId::KERNEL || !choice.is_merged[id] {
            ids[id] = module.functions.push(function);
        }
    }
    let blocks = module
        .functions
        .iter_mut()
        .flat_map(|each| &mut each.blocks);
    for instruction in blocks.flat_map(|block| &mut block.instructions) {
        if let Op::Call(callee) = &mut instruction.op {
            *callee = ids[*callee];
        }
    }
    for array in &mut module.arrays {
        if let Home::Function(owner) = &mut array.home {
            *owner = ids[*owner];
        }
    }
}
