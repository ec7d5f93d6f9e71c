//! `SPV_INTEL_subgroups`: shuffles, and block reads and writes.

use rspirv::spirv::Op;

use super::builtin::Argument;
use super::types::{INT, Type, Value};
use super::words::Instruction;
use super::{Reader, Result};
use crate::frontend::mangle::Qualifier;

impl Reader<'_> {
    pub fn intel(&mut self, instruction: &Instruction<'_>, ty: &Type) -> Result<Option<Value>> {
        Ok(Some(match instruction.op {
            Op::SubgroupShuffleINTEL => self.shuffle("", instruction, ty)?,
            Op::SubgroupShuffleDownINTEL => self.shuffle("_down", instruction, ty)?,
            Op::SubgroupShuffleUpINTEL => self.shuffle("_up", instruction, ty)?,
            Op::SubgroupShuffleXorINTEL => self.shuffle("_xor", instruction, ty)?,
            Op::SubgroupBlockReadINTEL | Op::SubgroupImageBlockReadINTEL => {
                let places = self.values(instruction.operands)?;
                let bits = self.block("read", &places, ty, None)?;
                self.cast("bitcast", &bits, ty)
            }
            Op::SubgroupBlockWriteINTEL | Op::SubgroupImageBlockWriteINTEL => {
                let mut places = self.values(instruction.operands)?;
                let data = places.pop().unwrap_or_else(|| INT.zero());
                self.block("write", &places, &data.ty, Some(&data))?
            }
            _ => return Ok(None),
        }))
    }

    fn shuffle(&mut self, suffix: &str, instruction: &Instruction<'_>, ty: &Type) -> Result<Value> {
        // OpenCL C has no vectors of booleans.
        let is_bool = matches!(ty.scalar(), Type::Bool);
        let moved = if is_bool {
            ty.with_scalar(INT)
        } else {
            ty.clone()
        };
        let mut values = self.values(instruction.operands)?;
        let position = values.pop().unwrap_or_else(|| INT.zero());
        for value in values.iter_mut().filter(|_| is_bool) {
            *value = self.resize(value, &moved, false);
        }
        values.push(self.resize(&position, &INT, false));
        let name = format!("intel_sub_group_shuffle{suffix}");
        let result = self.call_plainly(&name, &moved, &values, false)?;
        Ok(if is_bool {
            self.is_nonzero(&result)
        } else {
            result
        })
    }

    /// `places` is a pointer, or an image and a coordinate. The built-ins take only integers.
    fn block(
        &mut self,
        verb: &str,
        places: &[Value],
        ty: &Type,
        data: Option<&Value>,
    ) -> Result<Value> {
        let element = Type::Integer(ty.bits());
        let bits = ty.with_scalar(element.clone());
        let mut arguments = Vec::new();
        for place in places {
            arguments.push(match (&place.ty, data) {
                (&Type::Pointer(space, _), _) => {
                    let qualifier = data.map_or(Qualifier::Const, |_| Qualifier::None);
                    Argument(
                        place.clone(),
                        element.parameter(false)?.pointer(space, qualifier),
                    )
                }
                _ => Argument::of(place, true)?,
            });
        }
        if let Some(data) = data {
            arguments.push(Argument::of(&self.cast("bitcast", data, &bits), false)?);
        }
        let letter = match ty.bits() {
            8 => 'c',
            16 => 's',
            32 => 'i',
            _ => 'l',
        };
        let lanes = Some(ty.lanes()).filter(|lanes| *lanes > 1);
        let lanes = lanes.map_or(String::new(), |lanes| lanes.to_string());
        let name = format!("intel_sub_group_block_{verb}_u{letter}{lanes}");
        self.call(&name, data.map_or(&bits, |_| &Type::Void), &arguments)
    }
}
