//! Changes a finished function in place.

use smallvec::smallvec;

use crate::ir::{
    Block, BlockId, Choice, Function, Instruction, Jump, Op, Temp, Terminator, Type, Unroll, Value,
};

pub struct Editor<'a> {
    pub function: &'a mut Function,
    /// The block that is added to.
    pub block: BlockId,
}

impl Editor<'_> {
    pub fn temp(&mut self, ty: impl Into<Type>) -> Temp {
        let id = self.function.temp_count;
        self.function.temp_count += 1;
        Temp { id, ty: ty.into() }
    }

    pub fn push(&mut self, instruction: Instruction) {
        self.function.blocks[self.block]
            .instructions
            .push(instruction);
    }

    pub fn compute(&mut self, op: Op, args: &[Value], ty: impl Into<Type>) -> Value {
        let result = self.temp(ty);
        self.push(Instruction {
            op,
            args: args.into(),
            results: smallvec![result],
        });
        result.into()
    }

    /// Gives the terminator that the block had.
    pub fn terminate(&mut self, choice: Choice, args: &[Value], jumps: Vec<Jump>) -> Terminator {
        let end = Terminator {
            choice,
            args: args.into(),
            jumps,
        };
        std::mem::replace(&mut self.function.blocks[self.block].terminator, end)
    }

    /// Goes on in a new last block.
    pub fn add_block(&mut self, params: Vec<Temp>, terminator: Terminator) {
        self.block = self.function.blocks.len();
        self.function.blocks.push(Block {
            params,
            instructions: Vec::new(),
            terminator,
            unroll: Unroll::Open,
        });
    }
}
