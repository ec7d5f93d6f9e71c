//! Variables in global and constant memory.
//!
//! The program's own lie in one buffer that all its kernels share, at offsets fixed when it is
//! linked. The built-ins' tables lie in a buffer for each kernel. They all stay LLVM variables until
//! a kernel is optimized, so that loads from constants fold.

use clast_binary::limits::MAX_PROGRAM_DATA_BYTES;
use clast_binary::shader::DataImage;
use rustc_hash::FxHashMap;

use super::mangle::mangle;
use super::{Error, Result};
use crate::llvm::{Builder, Module, Opcode, Space, Type, TypeKind, Value};

/// The metadata that gives a variable's place in the program's buffer. Program binaries store it.
const OFFSET: &str = "clast.offset";

/// Lays out an executable's variables. Also returns how many bytes those that are `global` take.
pub fn lay_out_program(module: &Module<'_>) -> Result<(DataImage, u64)> {
    let mut variables = in_device_memory(module);
    // Only a kernel that cannot run reaches one that is not defined.
    variables.retain(|variable| !variable.is_declaration());
    let layout = Layout::new(module, &variables)?;
    let mut global_bytes = 0;
    for variable in variables {
        variable.attach_number(module.context(), OFFSET, layout.offsets[&variable]);
        if variable.ty().space() == Some(Space::Global) {
            global_bytes += module.size_of(variable.content_type());
        }
    }
    Ok((layout.image, global_bytes))
}

/// A variable's place in the program's buffer, if it is one of the program's own.
pub fn program_offset(variable: Value) -> Option<u64> {
    variable.metadata(OFFSET)?.first()?.as_integer()
}

/// Replaces a kernel's variables by addresses, and returns the contents of its own buffer.
pub fn replace_variables(module: &Module<'_>) -> Result<DataImage> {
    let variables = in_device_memory(module);
    let mut tables = variables.clone();
    tables.retain(|variable| program_offset(*variable).is_none());
    let layout = Layout::new(module, &tables)?;
    for &variable in &variables {
        let (primitive, space, offset) = match program_offset(variable) {
            Some(offset) => ("__clast_program_data", Space::Global, offset),
            None => (
                "__clast_constants",
                Space::Constant,
                layout.offsets[&variable],
            ),
        };
        let signature = Type::function(module.context().pointer(space), &[]);
        let mut addresses = FxHashMap::default();
        variable.expand_constant_users();
        for user in variable
            .users()
            .into_iter()
            .filter(|user| user.is_instruction())
        {
            let function = user.parent_function();
            let address = *addresses.entry(function).or_insert_with(|| {
                let builder = Builder::before(function.first_instruction());
                let base = builder.call(module.declare(&mangle(primitive, &[]), signature), &[]);
                builder.cast_pointer(builder.offset(base, offset), variable.ty())
            });
            user.replace_operand(variable, address);
        }
    }
    variables.into_iter().for_each(Value::delete_variable);
    Ok(layout.image)
}

fn in_device_memory(module: &Module<'_>) -> Vec<Value> {
    let mut variables = module.variables();
    variables.retain(|variable| variable.ty().space() != Some(Space::Local));
    variables
}

struct Layout<'a> {
    module: &'a Module<'a>,
    offsets: FxHashMap<Value, u64>,
    image: DataImage,
}

impl<'a> Layout<'a> {
    fn new(module: &'a Module<'a>, variables: &[Value]) -> Result<Self> {
        let mut layout = Self {
            module,
            offsets: FxHashMap::default(),
            image: DataImage::default(),
        };
        // Blank variables come last, where the image need not store them.
        let mut variables = variables.to_vec();
        variables.sort_by_key(|variable| variable.initializer().is_none_or(Value::is_blank));
        for &variable in &variables {
            // Each variable has an address of its own, even if it is empty.
            let size = module.size_of(variable.content_type()).max(1);
            // Programs cast tables of bytes to wider types, and count on finding them aligned.
            let alignment = u64::from(module.alignment_of(variable)).max(1 << size.min(16).ilog2());
            let offset = layout.image.size.next_multiple_of(alignment);
            layout.image.size = offset.saturating_add(size);
            layout.image.alignment = layout.image.alignment.max(alignment);
            if layout.image.size.max(alignment) > MAX_PROGRAM_DATA_BYTES {
                return Err(Error::DataTooLarge);
            }
            layout.offsets.insert(variable, offset);
        }
        for variable in variables {
            let offset = layout.offsets[&variable];
            if variable
                .initializer()
                .and_then(|value| layout.store(value, offset))
                .is_none()
            {
                let message = format!("the initializer of '{}' is not supported", variable.name());
                return Err(Error::fault(None, message));
            }
        }
        Ok(layout)
    }

    fn store(&mut self, value: Value, offset: u64) -> Option<()> {
        if value.is_blank() {
            return Some(());
        }
        if let Some(bytes) = value.array_bytes() {
            self.write(&bytes, offset);
            return Some(());
        }
        let (module, ty) = (self.module, value.ty());
        match ty.kind() {
            TypeKind::Vector { .. } | TypeKind::Array { .. } | TypeKind::Struct { .. } => {
                (0..ty.count()).try_for_each(|index| {
                    self.store(
                        value.element(index)?,
                        offset + module.member_offset(ty, index),
                    )
                })
            }
            TypeKind::Float { bits } => {
                self.write(
                    &value.float_bits().to_le_bytes()[..bits as usize / 8],
                    offset,
                );
                Some(())
            }
            TypeKind::Integer { .. } | TypeKind::Pointer(_) => {
                let (number, bases) = self.evaluate(value)?;
                let size = module.size_of(ty) as usize;
                self.write(number.to_le_bytes().get(..size)?, offset);
                match (bases, size) {
                    (0, _) => {}
                    (1, 8) => self.image.relocations.push(offset),
                    _ => return None,
                }
                Some(())
            }
            TypeKind::Opaque { .. } | TypeKind::Void | TypeKind::Other => None,
        }
    }

    /// A scalar constant as a number plus some multiple of the buffer's address.
    fn evaluate(&self, value: Value) -> Option<(u64, i64)> {
        if value.is_variable() {
            return Some((*self.offsets.get(&value)?, 1));
        }
        if value.is_blank() {
            return Some((0, 0));
        }
        let operand = |index| self.evaluate(value.operand(index));
        let ((left, left_bases), (right, right_bases)) = match value.opcode() {
            None => return Some((value.as_integer()?, 0)),
            Some(Opcode::LLVMAddrSpaceCast | Opcode::LLVMPtrToInt | Opcode::LLVMIntToPtr) => {
                return operand(0);
            }
            Some(Opcode::LLVMGetElementPtr) => {
                let (base, offset) = self.module.strip_offsets(value);
                (
                    self.evaluate(Some(base).filter(|base| *base != value)?)?,
                    (offset as u64, 0),
                )
            }
            Some(Opcode::LLVMAdd) => (operand(0)?, operand(1)?),
            Some(Opcode::LLVMSub) => {
                let (number, bases) = operand(1)?;
                (operand(0)?, (number.wrapping_neg(), -bases))
            }
            Some(_) => return None,
        };
        Some((left.wrapping_add(right), left_bases + right_bases))
    }

    fn write(&mut self, bytes: &[u8], offset: u64) {
        let (start, end) = (offset as usize, offset as usize + bytes.len());
        if self.image.bytes.len() < end {
            self.image.bytes.resize(end, 0);
        }
        self.image.bytes[start..end].copy_from_slice(bytes);
    }
}
