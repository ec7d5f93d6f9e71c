//! Builds a function, folding constants and sharing equal computations within a block.

use clast_binary::shader::Input;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{
    Block, BlockId, Choice, Function, Glsl, ImageOp, Instruction, Jump, Op, Position, Scalar, Spv,
    Temp, TempId, Terminator, Type, Unroll, Value, Values,
};
use crate::id::Id;

/// How many operations deep a truncation is moved into its operand.
const NARROWING_DEPTH: u32 = 4;

pub struct Builder {
    /// The source position that new instructions get.
    pub position: Option<Position>,
    function: Function,
    current: BlockId,
    /// Where each pure instruction's result was computed.
    definitions: FxHashMap<TempId, (BlockId, usize)>,
    computed: FxHashMap<(Op, Values, Type), Value>,
}

impl Builder {
    pub fn new(name: String, results: Vec<Type>) -> Self {
        Self {
            position: None,
            function: Function::new(name, results),
            current: BlockId::ENTRY,
            definitions: FxHashMap::default(),
            computed: FxHashMap::default(),
        }
    }

    pub fn finish(self) -> Function {
        self.function
    }

    /// Adds a block, which returns until it is given another terminator.
    pub fn block(&mut self, params: impl IntoIterator<Item = Type>) -> BlockId {
        let function = &mut self.function;
        let params = params.into_iter().map(|ty| function.temp(ty)).collect();
        let results = function.results.iter();
        let zeros: Values = results.map(|ty| Value::Const(ty.scalar, 0)).collect();
        let end = Terminator::new(Choice::Return, &zeros, Vec::new());
        function.blocks.push(Block::new(params, end))
    }

    pub fn set_unroll(&mut self, header: BlockId, unroll: Unroll) {
        self.function.blocks[header].unroll = unroll;
    }

    /// Goes on in `block`, and gives its parameters.
    pub fn enter(&mut self, block: BlockId) -> Values {
        self.current = block;
        self.computed = FxHashMap::default();
        let params = &self.function.blocks[block].params;
        params.iter().map(|&param| param.into()).collect()
    }

    pub fn terminate(&mut self, choice: Choice, args: &[Value], jumps: Vec<Jump>) {
        self.function.blocks[self.current].terminator = Terminator::new(choice, args, jumps);
    }

    pub fn jump(&mut self, target: BlockId, args: &[Value]) {
        self.terminate(Choice::Jump, &[], vec![Jump::new(target, args)]);
    }

    pub fn branch(&mut self, condition: Value, then: Jump, otherwise: Jump) {
        self.terminate(Choice::Branch, &[condition], vec![then, otherwise]);
    }

    /// Goes on in a block that runs if `condition` holds, and gives the one that runs otherwise.
    pub fn enter_if(&mut self, condition: Value) -> BlockId {
        let (then, otherwise) = (self.block([]), self.block([]));
        self.branch(condition, Jump::new(then, &[]), Jump::new(otherwise, &[]));
        self.enter(then);
        otherwise
    }

    /// Appends an instruction as it is.
    pub fn push(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        let results: SmallVec<[Temp; 1]> =
            results.iter().map(|&ty| self.function.temp(ty)).collect();
        let values = results.iter().map(|&result| result.into()).collect();
        self.function.blocks[self.current]
            .instructions
            .push(Instruction {
                op,
                args: args.into(),
                results,
                position: self.position,
            });
        values
    }

    /// Computes a value.
    pub fn op(&mut self, op: Op, args: &[Value], ty: impl Into<Type>) -> Value {
        let ty = ty.into();
        if op.has_effect()
            || matches!(
                op,
                Op::Load(_)
                    | Op::Image {
                        op: ImageOp::Read,
                        ..
                    }
            )
        {
            return self.push(op, args, &[ty])[0];
        }
        if let Some(folded) = self.fold(op, args, ty) {
            return folded;
        }
        let key = (op, Values::from(args), ty);
        if let Some(&value) = self.computed.get(&key) {
            return value;
        }
        let index = self.function.blocks[self.current].instructions.len();
        let id = TempId::new(self.function.temp_count);
        self.definitions.insert(id, (self.current, index));
        let value = self.push(op, args, &[ty])[0];
        self.computed.insert(key, value);
        value
    }

    /// The pure operation that gave `value`.
    pub fn definition(&self, value: Value) -> Option<(Op, &[Value])> {
        let &(block, index) = self.definitions.get(&value.temp()?.id)?;
        let instruction = &self.function.blocks[block].instructions[index];
        Some((instruction.op, &instruction.args))
    }

    pub fn unary(&mut self, op: Spv, a: Value) -> Value {
        self.op(Op::Core(op), &[a], a.ty())
    }

    pub fn binary(&mut self, op: Spv, a: Value, mut b: Value) -> Value {
        // The count is made 32 bits wide, since NVIDIA's driver keeps a 64-bit count in registers
        // even if it is a constant.
        if matches!(
            op,
            Spv::ShiftLeftLogical | Spv::ShiftRightLogical | Spv::ShiftRightArithmetic
        ) {
            b = self.resize(b, Scalar::I32);
        }
        self.op(Op::Core(op), &[a, b], a.ty())
    }

    /// A binary operation whose second operand is a constant.
    pub fn immediate(&mut self, op: Spv, a: Value, b: u64) -> Value {
        self.binary(op, a, a.like(b))
    }

    /// Multiplies by a constant, with a shift where that will do.
    pub fn scale(&mut self, value: Value, factor: u64) -> Value {
        match factor.is_power_of_two() && factor.ilog2() < value.scalar().bits() {
            true => self.immediate(Spv::ShiftLeftLogical, value, factor.ilog2().into()),
            false => self.immediate(Spv::IMul, value, factor),
        }
    }

    pub fn glsl(&mut self, op: Glsl, args: &[Value]) -> Value {
        self.op(Op::Glsl(op), args, args[0].ty())
    }

    pub fn compare(&mut self, op: Spv, a: Value, b: Value) -> Value {
        self.op(Op::Core(op), &[a, b], Scalar::Bool)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.op(Op::Core(Spv::Select), &[condition, a, b], a.ty())
    }

    /// Reinterprets a scalar as another of the same width.
    pub fn bitcast(&mut self, value: Value, to: Scalar) -> Value {
        self.op(Op::Core(Spv::Bitcast), &[value], to)
    }

    /// A float's or integer's bits.
    pub fn bits_of(&mut self, value: Value) -> Value {
        self.bitcast(value, Scalar::integer(value.scalar().bits()))
    }

    /// Truncates or zero-extends an integer or a `Bool`.
    pub fn resize(&mut self, value: Value, to: Scalar) -> Value {
        match (value.scalar(), to) {
            (from, to) if from == to => value,
            (Scalar::Bool, _) => self.select(value, Value::int(to, 1), Value::int(to, 0)),
            (_, Scalar::Bool) => {
                let low = self.immediate(Spv::BitwiseAnd, value, 1);
                self.compare(Spv::INotEqual, low, low.like(0))
            }
            _ => self.op(Op::Core(Spv::UConvert), &[value], to),
        }
    }

    /// Truncates or sign-extends an integer.
    pub fn resize_signed(&mut self, value: Value, to: Scalar) -> Value {
        if to.bits() <= value.scalar().bits() {
            return self.resize(value, to);
        }
        self.op(Op::Core(Spv::SConvert), &[value], to)
    }

    /// The low 32 bits of a 64-bit integer, computed in 32 bits where its operations allow.
    pub fn narrow(&mut self, value: Value) -> Value {
        self.narrow_within(value, NARROWING_DEPTH)
    }

    fn narrow_within(&mut self, value: Value, depth: u32) -> Value {
        use Spv::{BitwiseAnd, BitwiseOr, BitwiseXor, IAdd, IMul, ISub, ShiftLeftLogical};
        if depth > 0
            && let Some((Op::Core(op), &[a, b])) = self.definition(value)
            && (matches!(op, IAdd | ISub | IMul | BitwiseAnd | BitwiseOr | BitwiseXor)
                || op == ShiftLeftLogical && b.constant().is_some_and(|amount| amount < 32))
        {
            let a = self.narrow_within(a, depth - 1);
            let b = self.narrow_within(b, depth - 1);
            return self.binary(op, a, b);
        }
        self.resize(value, Scalar::I32)
    }

    /// A vector of `lanes`, or the lane itself if there is one.
    pub fn construct(&mut self, lanes: &[Value]) -> Value {
        match lanes {
            &[lane] => lane,
            _ => self.op(Op::Construct, lanes, lanes[0].scalar().vector(lanes.len())),
        }
    }

    pub fn lanes(&mut self, value: Value) -> Values {
        match value.ty().lanes {
            1 => smallvec![value],
            lanes => (0..lanes)
                .map(|lane| self.op(Op::Extract(lane), &[value], value.scalar()))
                .collect(),
        }
    }

    /// The first words of a slot in the argument block.
    pub fn input_words(&mut self, input: Input, count: u32) -> Values {
        (0..count)
            .map(|word| self.op(Op::Input(input, word), &[], Scalar::I32))
            .collect()
    }

    pub fn input(&mut self, input: Input, scalar: Scalar) -> Value {
        let words = self.input_words(input, scalar.bytes() / 4);
        self.reinterpret(&words, scalar, 1)[0]
    }

    /// `pointer` plus a constant number of bytes.
    pub fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        self.op(
            Op::Offset(1),
            &[pointer, Value::u64(bytes)],
            Scalar::Pointer,
        )
    }
}
