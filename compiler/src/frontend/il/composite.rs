//! Vectors, arrays and structs as values.

use rspirv::spirv::Op;

use super::types::{Type, Value};
use super::words::Instruction;
use super::{Problem, Reader, Result};
use crate::llvm::Space;

impl Reader<'_> {
    pub fn composite(&mut self, instruction: &Instruction<'_>, ty: &Type) -> Result<Option<Value>> {
        Ok(Some(match instruction.op {
            Op::Undef => ty.value("undef"),
            Op::CopyObject => self.operand(instruction, 0)?,
            Op::CopyLogical => {
                let value = self.operand(instruction, 0)?;
                let copy = self.allocate(&Type::Pointer(Space::Private, 0), ty, "");
                self.emit(&Type::Void, format!("store {value}, {copy}"));
                self.emit(ty, format!("load {ty}, {copy}"))
            }
            Op::CompositeConstruct => {
                let mut parts = self.values(instruction.operands)?;
                if let Type::Vector(..) = ty {
                    parts = parts.iter().flat_map(|part| self.scatter(part)).collect();
                }
                self.gather(ty, &parts)
            }
            Op::CompositeExtract => {
                let mut value = self.operand(instruction, 0)?;
                for index in instruction.from(1) {
                    value = self.extract(&value, *index)?;
                }
                ty.value(value.text)
            }
            Op::CompositeInsert => {
                let [part, whole] = self.operands(instruction, 0)?;
                self.insert_at(&whole, instruction.from(2), part)?
            }
            Op::VectorExtractDynamic => {
                let [vector, index] = self.operands(instruction, 0)?;
                self.emit(ty, format!("extractelement {vector}, {index}"))
            }
            Op::VectorInsertDynamic => {
                let [vector, lane, index] = self.operands(instruction, 0)?;
                self.emit(ty, format!("insertelement {vector}, {lane}, {index}"))
            }
            Op::VectorShuffle => {
                let vectors: [Value; 2] = self.operands(instruction, 0)?;
                let lanes = vectors.map(|vector| self.scatter(&vector)).concat();
                let chosen = instruction.from(2).iter().map(|index| match *index {
                    u32::MAX => Ok(ty.scalar().value("undef")),
                    index => (lanes.get(index as usize).cloned())
                        .ok_or_else(|| Problem::invalid("an index leads outside the vectors")),
                });
                self.gather(ty, &chosen.collect::<Result<Vec<_>>>()?)
            }
            _ => return Ok(None),
        }))
    }

    /// A composite from its parts, or a scalar from itself.
    pub fn gather(&mut self, ty: &Type, parts: &[Value]) -> Value {
        match (ty, parts) {
            (Type::Integer(_) | Type::Float(_), [only]) => only.clone(),
            _ => (parts.iter().zip(0..)).fold(ty.value("undef"), |whole, (part, index)| {
                self.insert(&whole, index, part)
            }),
        }
    }

    /// A vector's lanes, or a scalar alone.
    pub fn scatter(&mut self, value: &Value) -> Vec<Value> {
        let Type::Vector(element, lanes) = &value.ty else {
            return vec![value.clone()];
        };
        (0..*lanes)
            .map(|lane| self.emit(element, format!("extractelement {value}, i32 {lane}")))
            .collect()
    }

    fn extract(&mut self, whole: &Value, index: u32) -> Result<Value> {
        let line = match whole.ty {
            Type::Vector(..) => format!("extractelement {whole}, i32 {index}"),
            _ => format!("extractvalue {whole}, {index}"),
        };
        Ok(self.emit(whole.ty.part(index.into())?, line))
    }

    fn insert(&mut self, whole: &Value, index: u32, part: &Value) -> Value {
        let line = match whole.ty {
            Type::Vector(..) => format!("insertelement {whole}, {part}, i32 {index}"),
            _ => format!("insertvalue {whole}, {part}, {index}"),
        };
        self.emit(&whole.ty, line)
    }

    fn insert_at(&mut self, whole: &Value, path: &[u32], part: Value) -> Result<Value> {
        let Some((index, rest)) = path.split_first() else {
            return Ok(part);
        };
        let old = self.extract(whole, *index)?;
        let new = self.insert_at(&old, rest, part)?;
        Ok(self.insert(whole, *index, &new))
    }
}
