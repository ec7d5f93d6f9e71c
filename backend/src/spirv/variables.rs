//! Declares the variables that each hold one value, such as a block's parameter.
//!
//! Drivers turn them into registers. lavapipe, though, keeps each register that is written in a
//! loop alive through all of that loop, so its compile time grows with their number times the
//! loop's size. In a large kernel it therefore gets elements of arrays instead. Each array is
//! written once at an index that the driver cannot know, which keeps it in memory.
//!
//! Mali's driver gets the same for a large kernel that has too few registers. It would spill many of
//! the variables anyway, but takes seconds to choose each.

use clast_binary::target::Target;
use rspirv::spirv::{BuiltIn, StorageClass, Word};

use super::function::FunctionEmitter;
use super::writer::ids;
use crate::ir::{FunctionId, Module, Scalar, Spv, Type};
use crate::passes::registers;
use crate::passes::size::Sizes;

const ARRAY_LENGTH: u32 = 256;

/// The registers that a work-item can have with `slow_to_spill`.
const REGISTERS: u32 = 64;
/// Up to this size the driver's own spilling is quick enough, and it makes fewer accesses to memory.
const QUICKLY_SPILLED: u64 = 12_000;

/// Whether the kernel's variables are to be elements of arrays.
pub fn belong_in_memory(module: &Module, target: &Target) -> bool {
    let sizes = || Sizes::new(module, target);
    let spills_slowly = target.quirks.slow_to_spill
        && sizes().inlined[FunctionId::KERNEL] > QUICKLY_SPILLED
        && registers::for_values(module) > REGISTERS;
    spills_slowly || (target.quirks.slow_on_large_kernels && sizes().is_over_limit())
}

/// An array of variables, and how many of them are taken.
pub struct Pool {
    element: Type,
    array: Word,
    taken: u32,
}

impl FunctionEmitter<'_, '_> {
    /// Gives a pointer that is valid all through the function.
    pub fn variable(&mut self, element: Type) -> Word {
        let w = &mut self.e.w;
        let Some(pools) = &mut self.e.pools else {
            let ty = w.ty(element);
            return self.function_variable(ty);
        };
        let has_room = |pool: &Pool| pool.element == element && pool.taken < ARRAY_LENGTH;
        let pool = match pools.iter().rposition(has_room) {
            Some(index) => &mut pools[index],
            None => {
                let length = w.u32(ARRAY_LENGTH);
                let ty = w.array(element, length, false);
                pools.push_mut(Pool {
                    element,
                    array: w.variable(StorageClass::Private, ty),
                    taken: 0,
                })
            }
        };
        let path = [pool.array, w.u32(pool.taken)];
        pool.taken += 1;
        self.in_prologue(|this| this.access_chain(StorageClass::Private, element, &path))
    }

    pub fn function_variable(&mut self, ty: Word) -> Word {
        let w = &mut self.e.w;
        let (pointer, id) = (w.pointer(StorageClass::Function, ty), w.id());
        let operands = vec![StorageClass::Function.into()];
        self.variables
            .push(w.instruction(Spv::Variable, Some(pointer), Some(id), operands));
        id
    }

    /// An address that can always be read. It is computed at the kernel's start, since lavapipe
    /// loses a value that is computed in a loop which no work-item ran.
    pub fn harmless_address(&mut self) -> Word {
        let ty = self.address_type();
        let w = &mut self.e.w;
        let variable = *self.e.harmless_address.get_or_insert_with(|| {
            let ty = w.ty(ty);
            w.variable(StorageClass::Private, ty)
        });
        self.compute(Spv::Load, ty, &[variable])
    }

    /// For the kernel, once all else is emitted.
    pub fn prepare_variables(&mut self) {
        if let Some(variable) = self.e.harmless_address {
            self.in_prologue(|this| {
                let address = this.spill_address(0);
                this.statement(Spv::Store, ids(&[variable, address]));
            });
        }
        for pool in self.e.pools.take().unwrap_or_default() {
            self.in_prologue(|this| {
                let operands = [
                    this.built_in(BuiltIn::GlobalInvocationId, Some(0)),
                    this.e.w.u32(ARRAY_LENGTH - 1),
                ];
                let index = this.compute(Spv::BitwiseAnd, Scalar::I32, &operands);
                let path = [pool.array, index];
                let pointer = this.access_chain(StorageClass::Private, pool.element, &path);
                let ty = this.e.w.ty(pool.element);
                let zero = this.e.w.intern(Spv::ConstantNull, Some(ty), Vec::new());
                this.statement(Spv::Store, ids(&[pointer, zero]));
            });
        }
    }

    /// Puts what `emit` appends at the function's start.
    fn in_prologue<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        self.blocks.push(std::mem::take(&mut self.prologue));
        let result = emit(self);
        self.prologue = self.blocks.pop().unwrap_or_default();
        result
    }
}
