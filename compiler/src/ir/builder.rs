//! Builds a function, folding constants and sharing equal computations within a block.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{
    Block, BlockId, Choice, Function, Glsl, ImageOp, Instruction, Jump, Op, Scalar, Spv, Temp,
    Terminator, Type, Unroll, Value, Values, mask,
};

/// How many operations deep a truncation is moved into its operand.
const NARROWING_DEPTH: u32 = 4;

pub struct Builder {
    function: Function,
    current: BlockId,
    /// Where each pure instruction's result was computed.
    definitions: FxHashMap<u32, (BlockId, usize)>,
    computed: FxHashMap<(Op, Values, Type), Value>,
}

impl Builder {
    pub fn new(name: String, results: Vec<Type>) -> Self {
        Self {
            function: Function {
                name,
                results,
                blocks: Vec::new(),
                temp_count: 0,
            },
            current: 0,
            definitions: FxHashMap::default(),
            computed: FxHashMap::default(),
        }
    }

    pub fn finish(self) -> Function {
        self.function
    }

    fn temp(&mut self, ty: Type) -> Temp {
        let id = self.function.temp_count;
        self.function.temp_count += 1;
        Temp { id, ty }
    }

    /// Adds a block, which returns until it is given another terminator.
    pub fn block(&mut self, params: impl IntoIterator<Item = Type>) -> BlockId {
        let params = params.into_iter().map(|ty| self.temp(ty)).collect();
        let results = self.function.results.iter();
        self.function.blocks.push(Block {
            params,
            instructions: Vec::new(),
            terminator: Terminator {
                choice: Choice::Return,
                args: results.map(|ty| Value::Const(ty.scalar, 0)).collect(),
                jumps: Vec::new(),
            },
            unroll: Unroll::Open,
        });
        self.function.blocks.len() - 1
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
        self.function.blocks[self.current].terminator = Terminator {
            choice,
            args: args.into(),
            jumps,
        };
    }

    pub fn jump(&mut self, target: BlockId, args: &[Value]) {
        self.terminate(Choice::Jump, &[], vec![Jump::new(target, args)]);
    }

    pub fn branch(&mut self, condition: Value, then: Jump, otherwise: Jump) {
        self.terminate(Choice::Branch, &[condition], vec![then, otherwise]);
    }

    /// Appends an instruction as it is.
    pub fn push(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        let results: SmallVec<[Temp; 1]> = results.iter().map(|&ty| self.temp(ty)).collect();
        let values = results.iter().map(|&result| result.into()).collect();
        self.function.blocks[self.current]
            .instructions
            .push(Instruction {
                op,
                args: args.into(),
                results,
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
        let position = self.function.blocks[self.current].instructions.len();
        self.definitions
            .insert(self.function.temp_count, (self.current, position));
        let value = self.push(op, args, &[ty])[0];
        self.computed.insert(key, value);
        value
    }

    /// The pure operation that gave `value`.
    pub fn definition(&self, value: Value) -> Option<(Op, &[Value])> {
        let &(block, position) = self.definitions.get(&value.temp()?.id)?;
        let instruction = &self.function.blocks[block].instructions[position];
        Some((instruction.op, &instruction.args))
    }

    pub fn unary(&mut self, op: Spv, a: Value) -> Value {
        self.op(Op::Core(op), &[a], a.ty())
    }

    pub fn binary(&mut self, op: Spv, a: Value, mut b: Value) -> Value {
        // NVIDIA's driver keeps a 64-bit distance in registers, even a constant one.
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

    /// `pointer` plus a constant number of bytes.
    pub fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        self.op(
            Op::Offset(1),
            &[pointer, Value::u64(bytes)],
            Scalar::Pointer,
        )
    }

    fn fold(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        match (op, args) {
            (Op::Extract(lane), &[vector]) => match self.definition(vector)? {
                (Op::Construct, lanes) => Some(lanes[usize::from(lane)]),
                _ => None,
            },
            (Op::Offset(scale), &[pointer, index]) => {
                (scale == 0 || index.constant() == Some(0)).then_some(pointer)
            }
            (Op::Expose, &[Value::Const(..)]) => Some(Value::u64(0)),
            (Op::FromAddress(_), &[Value::Const(_, 0)]) => Some(Value::Const(Scalar::Pointer, 0)),
            (Op::Core(Spv::Select), &[condition, a, b]) if ty.lanes == 1 => {
                match condition.constant() {
                    Some(0) => Some(b),
                    Some(_) => Some(a),
                    None => (a == b).then_some(a),
                }
            }
            (Op::Core(op), &[a]) if ty.lanes == 1 => self.fold_conversion(op, a, ty.scalar),
            (Op::Core(op), &[a, b]) if ty.lanes == 1 => self.fold_binary(op, a, b),
            _ => None,
        }
    }

    fn fold_conversion(&mut self, op: Spv, value: Value, to: Scalar) -> Option<Value> {
        if !matches!(op, Spv::Bitcast | Spv::UConvert | Spv::SConvert) {
            return None;
        }
        if value.ty() == to.into() {
            return Some(value);
        }
        if let Some(bits) = value.constant() {
            let signed = value.signed_constant()? as u64;
            return Some(Value::int(
                to,
                if op == Spv::SConvert { signed } else { bits },
            ));
        }
        // LLVM turns masks of the sign bit into these, which a device need not do bit for bit.
        if let (inner @ (Op::Glsl(Glsl::FAbs) | Op::Core(Spv::FNegate)), &[source]) =
            self.definition(value)?
            && source.ty().lanes == 1
        {
            let (bits, magnitude) = (self.bitcast(source, to), mask(to.bits() - 1));
            return Some(match inner {
                Op::Glsl(_) => self.immediate(Spv::BitwiseAnd, bits, magnitude),
                _ => self.immediate(Spv::BitwiseXor, bits, !magnitude),
            });
        }
        let (Op::Core(inner), &[source]) = self.definition(value)? else {
            return None;
        };
        let truncates = to.bits() < value.scalar().bits();
        let extended = source.scalar().bits() < value.scalar().bits();
        match (op, inner) {
            (Spv::Bitcast, Spv::Bitcast) => Some(self.bitcast(source, to)),
            (Spv::UConvert, Spv::UConvert) if truncates || extended => {
                Some(self.resize(source, to))
            }
            (Spv::UConvert, Spv::SConvert) if truncates => Some(self.resize_signed(source, to)),
            // A 64-bit value that was put together from two words.
            (Spv::UConvert, Spv::Bitcast) if source.ty() == Scalar::I32.vector(2) => {
                let low = self.op(Op::Extract(0), &[source], Scalar::I32);
                Some(self.resize(low, to))
            }
            _ => None,
        }
    }

    /// LLVM writes `x * y + y` as `(x + 1) * y`, but GPUs multiply and add in one instruction.
    fn unfactor(&mut self, a: Value, b: Value) -> Option<Value> {
        let (x, y) =
            [(a, b), (b, a)]
                .into_iter()
                .find_map(|(sum, y)| match self.definition(sum)? {
                    (Op::Core(Spv::IAdd), &[x, Value::Const(_, 1)]) => Some((x, y)),
                    _ => None,
                })?;
        let product = self.binary(Spv::IMul, x, y);
        Some(self.binary(Spv::IAdd, product, y))
    }

    /// Whether `value` is `x & 1`. NVIDIA's driver turns a product with that into a selection
    /// whose condition is wrong if `x` has or had 64 bits, so the selection is made here.
    fn is_low_bit(&self, value: Value) -> bool {
        match self.definition(value) {
            Some((Op::Core(Spv::BitwiseAnd), &[_, Value::Const(_, 1)])) => true,
            Some((Op::Core(Spv::UConvert | Spv::SConvert), &[source])) => self.is_low_bit(source),
            _ => false,
        }
    }

    fn fold_binary(&mut self, op: Spv, a: Value, b: Value) -> Option<Value> {
        use Spv::{
            BitwiseAnd, BitwiseOr, BitwiseXor, IAdd, IEqual, IMul, INotEqual, ISub, LogicalAnd,
            LogicalOr, ShiftLeftLogical, ShiftRightArithmetic, ShiftRightLogical,
        };
        if op == IMul
            && let Some((bit, factor)) = [(a, b), (b, a)]
                .into_iter()
                .find(|pair| self.is_low_bit(pair.0))
        {
            let set = self.compare(INotEqual, bit, bit.like(0));
            return Some(self.select(set, factor, factor.like(0)));
        }
        let ones = mask(a.scalar().bits());
        match (a.constant(), b.constant()) {
            (Some(x), Some(y)) => Some(match op {
                IAdd => a.like(x.wrapping_add(y)),
                ISub => a.like(x.wrapping_sub(y)),
                IMul => a.like(x.wrapping_mul(y)),
                BitwiseAnd | LogicalAnd => a.like(x & y),
                BitwiseOr | LogicalOr => a.like(x | y),
                BitwiseXor => a.like(x ^ y),
                ShiftLeftLogical => a.like(x << (y & 63)),
                ShiftRightLogical => a.like(x >> (y & 63)),
                ShiftRightArithmetic => a.like((a.signed_constant()? >> (y & 63)) as u64),
                IEqual => Value::int(Scalar::Bool, (x == y).into()),
                INotEqual => Value::int(Scalar::Bool, (x != y).into()),
                _ => return None,
            }),
            (Some(_), None) => {
                let commutes = matches!(
                    op,
                    IAdd | IMul | BitwiseAnd | BitwiseOr | BitwiseXor | LogicalAnd | LogicalOr
                );
                commutes.then(|| self.binary(op, b, a))
            }
            (None, Some(y)) => match op {
                IAdd | ISub | BitwiseOr | BitwiseXor | LogicalOr | ShiftLeftLogical
                | ShiftRightLogical | ShiftRightArithmetic
                    if y == 0 =>
                {
                    Some(a)
                }
                IMul | BitwiseAnd | LogicalAnd if y == 0 => Some(b),
                BitwiseAnd | LogicalAnd if y == ones => Some(a),
                IMul if y == 1 => Some(a),
                IAdd => match self.definition(a)? {
                    (Op::Core(IAdd), &[base, Value::Const(_, x)]) => {
                        Some(self.immediate(IAdd, base, x.wrapping_add(y)))
                    }
                    _ => None,
                },
                _ => None,
            },
            (None, None) if op == IMul && a.scalar() == Scalar::I32 => self.unfactor(a, b),
            (None, None) => None,
        }
    }
}
