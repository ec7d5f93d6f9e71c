//! Changes a finished function in place.

use crate::ir::{
    Block, BlockId, Choice, Function, Instruction, Jump, Op, Position, Temp, Terminator, Type,
    Value,
};

pub struct Editor<'a> {
    pub function: &'a mut Function,
    /// The block that is added to.
    pub block: BlockId,
    /// The source position that new instructions get.
    pub position: Option<Position>,
}

impl<'a> Editor<'a> {
    pub fn new(function: &'a mut Function, block: BlockId) -> Self {
        Self {
            function,
            block,
            position: None,
        }
    }

    pub fn push(&mut self, instruction: Instruction) {
        self.function.blocks[self.block]
            .instructions
            .push(instruction);
    }

    /// Adds an instruction whose results have been made beforehand.
    pub fn add(&mut self, op: Op, args: &[Value], results: &[Temp]) {
        self.push(Instruction {
            op,
            args: args.into(),
            results: results.into(),
            position: self.position,
        });
    }

    pub fn compute(&mut self, op: Op, args: &[Value], ty: impl Into<Type>) -> Value {
        let result = self.function.temp(ty);
        self.add(op, args, &[result]);
        result.into()
    }

    /// Gives the terminator that the block had.
    pub fn terminate(&mut self, choice: Choice, args: &[Value], jumps: Vec<Jump>) -> Terminator {
        let end = Terminator::new(choice, args, jumps);
        std::mem::replace(&mut self.function.blocks[self.block].terminator, end)
    }

    /// Goes on in a new last block.
    pub fn add_block(&mut self, params: Vec<Temp>, terminator: Terminator) {
        self.block = self.function.blocks.push(Block::new(params, terminator));
    }
}
