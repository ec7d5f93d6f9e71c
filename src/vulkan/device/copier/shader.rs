//! The SPIR-V of the shader that copies words. In GLSL it would be:
//!
//! ```glsl
//! uint first = gl_WorkGroupID.x * GROUP_WORDS + gl_LocalInvocationID.x, words[EACH];
//! for (uint i = 0; i < EACH; i++)
//!     words[i] = from[min(first + i * GROUP, last)];
//! for (uint i = 0; i < EACH; i++)
//!     if (first + i * GROUP <= last)
//!         to[first + i * GROUP] = words[i];
//! ```
//!
//! The loads come first, so that they overlap.

use clast_binary::shader::ENTRY_POINT;
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Error, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel,
    FunctionControl, MemoryAccess, MemoryModel, SelectionControl, StorageClass, Word,
};

/// The work-items of a group, which every device allows, and the words that each copies.
const GROUP: u32 = 128;
const EACH: u32 = 8;
pub const GROUP_WORDS: u32 = GROUP * EACH;
pub const PUSH_BYTES: u32 = 20;

/// The shader's arguments: two device addresses, and the index of the last word.
pub fn push_constants(from: u64, to: u64, last: u32) -> [u8; PUSH_BYTES as usize] {
    let mut bytes = [0; _];
    bytes[..8].copy_from_slice(&from.to_ne_bytes());
    bytes[8..16].copy_from_slice(&to.to_ne_bytes());
    bytes[16..].copy_from_slice(&last.to_ne_bytes());
    bytes
}

pub fn spirv() -> Vec<u32> {
    let mut b = Builder::new();
    b.set_version(1, 5);
    b.capability(Capability::Shader);
    b.capability(Capability::PhysicalStorageBufferAddresses);
    b.memory_model(
        AddressingModel::PhysicalStorageBuffer64,
        MemoryModel::GLSL450,
    );
    write_main(&mut b).expect("the instructions come in a valid order");
    b.module().assemble()
}

fn write_main(b: &mut Builder) -> Result<(), Error> {
    use StorageClass::{Input, PhysicalStorageBuffer, PushConstant};
    let (void, bool, uint) = (b.type_void(), b.type_bool(), b.type_int(32, 0));
    let [triple, array] = [b.type_vector(uint, 3), b.type_runtime_array(uint)];
    b.decorate(array, Decoration::ArrayStride, [Operand::LiteralBit32(4)]);
    let buffer = block(b, [(array, 0)]);
    let [address, word] = [buffer, uint].map(|ty| b.type_pointer(None, PhysicalStorageBuffer, ty));
    let arguments = block(b, [(address, 0), (address, 8), (uint, 16)]);
    let variables = [(PushConstant, arguments), (Input, triple), (Input, triple)];
    let variables @ [arguments, group, local] = variables.map(|(class, ty)| {
        let pointer = b.type_pointer(None, class, ty);
        b.variable(pointer, None, class, None)
    });
    for (id, name) in [
        (group, BuiltIn::WorkgroupId),
        (local, BuiltIn::LocalInvocationId),
    ] {
        b.decorate(id, Decoration::BuiltIn, [Operand::BuiltIn(name)]);
    }

    let signature = b.type_function(void, []);
    let main = b.begin_function(void, None, FunctionControl::NONE, signature)?;
    b.entry_point(
        ExecutionModel::GLCompute,
        main,
        ENTRY_POINT.to_string_lossy(),
        variables,
    );
    b.execution_mode(main, ExecutionMode::LocalSize, [GROUP, 1, 1]);
    b.begin_block(None)?;
    let mut member = |class, variable, ty, index| {
        let (pointer, index) = (
            b.type_pointer(None, class, ty),
            b.constant_bit32(uint, index),
        );
        let pointer = b.access_chain(pointer, None, variable, [index])?;
        b.load(ty, None, pointer, None, [])
    };
    let from = member(PushConstant, arguments, address, 0)?;
    let to = member(PushConstant, arguments, address, 1)?;
    let last = member(PushConstant, arguments, uint, 2)?;
    let group = member(Input, group, uint, 0)?;
    let local = member(Input, local, uint, 0)?;
    let [zero, step, group_words] = [0, GROUP, GROUP_WORDS].map(|n| b.constant_bit32(uint, n));
    let (aligned, by_four) = (Some(MemoryAccess::ALIGNED), || [Operand::LiteralBit32(4)]);

    let start = b.i_mul(uint, None, group, group_words)?;
    let mut index = b.i_add(uint, None, start, local)?;
    let mut loaded = Vec::new();
    for _ in 0..EACH {
        let is_within = b.u_less_than_equal(bool, None, index, last)?;
        let clamped = b.select(uint, None, is_within, index, last)?;
        let source = b.access_chain(word, None, from, [zero, clamped])?;
        let value = b.load(uint, None, source, aligned, by_four())?;
        loaded.push((index, is_within, value));
        index = b.i_add(uint, None, index, step)?;
    }
    for (index, is_within, value) in loaded {
        let (inside, after) = (b.id(), b.id());
        b.selection_merge(after, SelectionControl::NONE)?;
        b.branch_conditional(is_within, inside, after, [])?;
        b.begin_block(Some(inside))?;
        let target = b.access_chain(word, None, to, [zero, index])?;
        b.store(target, value, aligned, by_four())?;
        b.branch(after)?;
        b.begin_block(Some(after))?;
    }
    b.ret()?;
    b.end_function()
}

/// A struct with members of these types, at these offsets.
fn block<const N: usize>(b: &mut Builder, members: [(Word, u32); N]) -> Word {
    let id = b.type_struct(members.map(|(ty, _)| ty));
    b.decorate(id, Decoration::Block, []);
    for (index, (_, offset)) in (0..).zip(members) {
        let offset = [Operand::LiteralBit32(offset)];
        b.member_decorate(id, index, Decoration::Offset, offset);
    }
    id
}
