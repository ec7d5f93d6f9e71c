//! Imports a kernel from LLVM IR. Vectors and aggregates become scalars, integers get the widths
//! that Vulkan has, and intrinsics and block copies are expanded.

mod address;
mod arguments;
mod atomic;
mod control;
mod derived;
mod float;
mod image;
mod instruction;
mod integer;
mod integer_functions;
mod intrinsic;
mod memory;
mod primitive;
mod transfer;
mod types;

use clast_backend::id::Table;
use clast_backend::ir::{
    Builder, FunctionId, Module, Op, Position, Scalar, Size, Space, Spv, Value, Values, Variable,
    VariableId,
};
use clast_backend::passes::Forecast;
use clast_backend::{Error, Location};
use clast_binary::shader::Derived;
use clast_binary::signature::Argument;
use clast_binary::target::Target;
use llvm_sys::LLVMValueKind::*;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use self::integer::Int;
use crate::llvm::{self, Type as Ty, Value as Node};

pub use atomic::translates_atomic;
pub use intrinsic::translates_intrinsic;

/// Imports the kernel and all that it calls.
pub fn import(
    source: &llvm::Module<'_>,
    kernel: Node,
    arguments: &[Argument],
    target: &Target,
) -> Result<Module, Error> {
    let mut shared = Shared {
        module: Module {
            arguments: arguments.to_vec(),
            ..Module::default()
        },
        source,
        functions: Table::from_iter([kernel]),
        function_ids: FxHashMap::default(),
        globals: FxHashMap::default(),
        scratch: None,
        derived: FxHashMap::default(),
        unchanged_structs: FxHashMap::default(),
        forecast: Forecast::new(target),
    };
    while let Some(&function) = shared.functions.get(shared.module.functions.next_id()) {
        let results = types::scalars(function.content_type().result())?;
        let mut importer = Importer {
            b: Builder::new(
                function.name(),
                results.into_iter().map(Into::into).collect(),
            ),
            shared: &mut shared,
            values: FxHashMap::default(),
        };
        importer.body(function)?;
        let function = importer.b.finish();
        shared.module.functions.push(function);
    }
    Ok(shared.module)
}

/// What the functions of a module share.
struct Shared<'m> {
    module: Module,
    source: &'m llvm::Module<'m>,
    /// Including those that wait to be imported.
    functions: Table<FunctionId, Node>,
    function_ids: FxHashMap<Node, FunctionId>,
    globals: FxHashMap<Node, VariableId>,
    /// The variable behind `__clast_work_group_scratch`.
    scratch: Option<VariableId>,
    /// The index of each derived argument.
    derived: FxHashMap<Derived, u32>,
    /// The kernel's struct parameters that it never writes, with their indices and sizes.
    unchanged_structs: FxHashMap<Node, (u32, u32)>,
    /// From the variables so far.
    forecast: Forecast,
}

impl Shared<'_> {
    fn function_id(&mut self, function: Node) -> FunctionId {
        *self
            .function_ids
            .entry(function)
            .or_insert_with(|| self.functions.push(function))
    }

    fn add_variable(&mut self, space: Space, size: Size, align: u32) -> VariableId {
        let variable = Variable { space, size, align };
        self.forecast.add(variable);
        self.module.variables.push(variable)
    }

    fn position(&mut self, instruction: Node) -> Option<Position> {
        let Location { file, line, column } = instruction.location()?;
        let file = self.module.file(file);
        Some(Position { file, line, column })
    }
}

/// Imports one function.
struct Importer<'a, 'm> {
    shared: &'a mut Shared<'m>,
    b: Builder,
    values: FxHashMap<Node, Values>,
}

impl Importer<'_, '_> {
    /// The scalars of an operand.
    fn value(&mut self, node: Node) -> Result<Values, Error> {
        if let Some(values) = self.values.get(&node) {
            return Ok(values.clone());
        }
        let ty = node.ty();
        Ok(match node.kind() {
            LLVMUndefValueValueKind
            | LLVMPoisonValueKind
            | LLVMConstantAggregateZeroValueKind
            | LLVMConstantPointerNullValueKind
            | LLVMConstantTargetNoneValueKind => {
                let scalars = types::scalars(ty)?.into_iter();
                scalars.map(|scalar| Value::Const(scalar, 0)).collect()
            }
            LLVMConstantExprValueKind => self.instruction(node)?,
            LLVMGlobalVariableValueKind => smallvec![self.global(node)?],
            LLVMConstantIntValueKind if ty.lane() == ty => self.integer_constant(node).limbs,
            LLVMConstantFPValueKind if ty.lane() == ty => {
                let scalar = types::scalar(ty)?;
                smallvec![Value::Const(scalar, node.float_bits())]
            }
            LLVMFunctionValueKind | LLVMBlockAddressValueKind => {
                return Err(Error::unsupported("the address of a function or label"));
            }
            LLVMConstantIntValueKind
            | LLVMConstantFPValueKind
            | LLVMConstantArrayValueKind
            | LLVMConstantStructValueKind
            | LLVMConstantVectorValueKind
            | LLVMConstantDataArrayValueKind
            | LLVMConstantDataVectorValueKind => {
                let mut values = Values::new();
                for member in (0..ty.count()).map_while(|index| node.element(index)) {
                    values.extend(self.value(member)?);
                }
                values
            }
            _ => return Err(Error::unsupported(format!("the value `{node}`"))),
        })
    }

    fn scalar(&mut self, node: Node) -> Result<Value, Error> {
        match self.value(node)?[..] {
            [value] => Ok(value),
            _ => Err(Error::unsupported(format!("this use of `{}`", node.ty()))),
        }
    }

    /// The lanes of an integer or a vector of integers.
    fn ints(&mut self, node: Node) -> Result<Vec<Int>, Error> {
        let bits = node.ty().bits();
        let values = self.value(node)?;
        let lanes = values.chunks(bits.div_ceil(64) as usize);
        Ok(lanes.map(|limbs| Int::new(bits, limbs)).collect())
    }

    fn integer_constant(&mut self, node: Node) -> Int {
        let bits = node.ty().bits();
        if let Some(value) = node.as_integer() {
            return Int::constant(bits, value);
        }
        // LLVM's C interface gives wider constants only as text.
        let text = node.to_string();
        let number = text.rsplit(' ').next().unwrap_or_default();
        let mut limbs = vec![0u64; bits.div_ceil(64) as usize];
        for digit in number.chars().filter_map(|digit| digit.to_digit(10)) {
            let mut carry = u128::from(digit);
            for limb in &mut limbs {
                carry += u128::from(*limb) * 10;
                *limb = carry as u64;
                carry >>= 64;
            }
        }
        let limbs: Values = limbs.into_iter().map(Value::u64).collect();
        let magnitude = Int::new(bits.next_multiple_of(64), &limbs).resize(&mut self.b, bits);
        if number.starts_with('-') {
            Int::constant(bits, 0).arithmetic(&mut self.b, Spv::ISub, &magnitude)
        } else {
            magnitude
        }
    }

    fn global(&mut self, global: Node) -> Result<Value, Error> {
        if types::space(global.ty())? != Space::Local {
            return Err(Error::unsupported(format!(
                "the variable `{}`",
                global.name()
            )));
        }
        let shared = &mut *self.shared;
        let variable = match shared.globals.get(&global) {
            Some(&variable) => variable,
            None => {
                let ty = global.content_type();
                let size = Size::Fixed(shared.source.size_of(ty));
                let align = shared.source.alignment_of(global);
                let variable = shared.add_variable(Space::Local, size, align);
                shared.globals.insert(global, variable);
                variable
            }
        };
        Ok(self.b.op(Op::Variable(variable), &[], Scalar::Pointer))
    }

    /// A pointer to a new variable.
    fn variable(&mut self, space: Space, size: Size, align: u32) -> Value {
        let variable = self.shared.add_variable(space, size, align);
        self.b.op(Op::Variable(variable), &[], Scalar::Pointer)
    }
}
