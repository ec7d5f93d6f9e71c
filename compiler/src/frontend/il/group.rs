//! Work-group and sub-group instructions.

use rspirv::spirv::{GroupOperation, Op};

use super::builtin::Argument;
use super::types::{INT, LONG, Type, Value};
use super::words::Instruction;
use super::{Problem, Reader, Result};
use crate::frontend::mangle::Qualifier;

impl Reader<'_> {
    pub fn group(&mut self, instruction: &Instruction<'_>, ty: &Type) -> Result<Option<Value>> {
        let op = instruction.op;
        let (name, first_operand) = match op {
            Op::GroupAsyncCopy => return self.async_copy(instruction, ty).map(Some),
            Op::GroupWaitEvents => {
                let [count, events] = self.operands(instruction, 1)?;
                let events = self.cast_to_generic(&events);
                let events = self.pointer_argument(&events, true, Qualifier::None)?;
                let arguments = [Argument::of(&count, true)?, events];
                return self.call("wait_group_events", ty, &arguments).map(Some);
            }
            Op::GroupNonUniformBallotBitCount => match instruction.word(1)? {
                0 => ("ballot_bit_count".to_owned(), 2),
                1 => ("ballot_inclusive_scan".to_owned(), 2),
                _ => ("ballot_exclusive_scan".to_owned(), 2),
            },
            Op::GroupNonUniformRotateKHR if instruction.operands.len() > 3 => {
                ("clustered_rotate".to_owned(), 1)
            }
            _ => match (simple_name(op), combiner(op)) {
                (Some(name), _) => (name.to_owned(), 1),
                (_, Some(combiner)) => {
                    let prefix = self.group_prefix(instruction.word(0)?)?;
                    (combining_name(instruction, prefix, combiner)?, 2)
                }
                _ => return Ok(None),
            },
        };
        let prefix = self.group_prefix(instruction.word(0)?)?;
        let mut values = self.values(instruction.from(first_operand))?.into_iter();
        let Some(value) = values.next() else {
            let elected = self.call(&format!("{prefix}_{name}"), &INT, &[])?;
            return Ok(Some(self.is_nonzero(&elected)));
        };
        let mut rest = Vec::new();
        for (index, position) in values.enumerate() {
            let width = if prefix == "work_group" { LONG } else { INT };
            for lane in self.scatter(&position) {
                let is_delta = index == 0 && op == Op::GroupNonUniformRotateKHR;
                rest.push(Argument::of(&self.resize(&lane, &width, false), is_delta)?);
            }
        }
        // Most built-ins take only scalars, but a ballot is one value.
        let is_ballot = name.contains("ballot");
        let lanes = if is_ballot {
            vec![value]
        } else {
            self.scatter(&value)
        };
        let mut results = Vec::new();
        for lane in lanes {
            let result = if is_ballot { ty } else { ty.scalar() };
            results.push(self.call_group(op, &format!("{prefix}_{name}"), result, &lane, &rest)?);
        }
        Ok(Some(match results.split_first() {
            Some((only, [])) => only.clone(),
            Some((first, others)) if ty.lanes() == 1 => {
                (others.iter()).fold(first.clone(), |all, each| self.apply(ty, "and", &all, each))
            }
            _ => self.gather(ty, &results),
        }))
    }

    /// OpenCL C has `int` where SPIR-V has a boolean.
    fn call_group(
        &mut self,
        op: Op,
        name: &str,
        result: &Type,
        value: &Value,
        rest: &[Argument],
    ) -> Result<Value> {
        let signed = matches!(
            op,
            Op::GroupSMin | Op::GroupSMax | Op::GroupNonUniformSMin | Op::GroupNonUniformSMax
        );
        let mut arguments = vec![match value.ty {
            Type::Bool => Argument::of(&self.resize(value, &INT, false), true)?,
            _ => Argument::of(value, signed)?,
        }];
        arguments.extend_from_slice(rest);
        if !matches!(result, Type::Bool) {
            return self.call(name, result, &arguments);
        }
        let truth = self.call(name, &INT, &arguments)?;
        Ok(self.is_nonzero(&truth))
    }

    fn async_copy(&mut self, instruction: &Instruction<'_>, ty: &Type) -> Result<Value> {
        let [target, source, count, stride, event] = self.operands(instruction, 1)?;
        let arguments = [
            self.pointer_argument(&target, false, Qualifier::None)?,
            self.pointer_argument(&source, false, Qualifier::Const)?,
            Argument::of(&self.resize(&count, &LONG, false), false)?,
            Argument::of(&self.resize(&stride, &LONG, false), false)?,
            Argument::of(&event, false)?,
        ];
        self.call("async_work_group_strided_copy", ty, &arguments)
    }
}

/// The built-in's name after `work_group_` or `sub_group_`.
fn simple_name(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupAll => "all",
        Op::GroupAny => "any",
        Op::GroupBroadcast => "broadcast",
        Op::GroupNonUniformElect => "elect",
        Op::GroupNonUniformAll => "non_uniform_all",
        Op::GroupNonUniformAny => "non_uniform_any",
        Op::GroupNonUniformAllEqual => "non_uniform_all_equal",
        Op::GroupNonUniformBroadcast => "non_uniform_broadcast",
        Op::GroupNonUniformBroadcastFirst => "broadcast_first",
        Op::GroupNonUniformBallot => "ballot",
        Op::GroupNonUniformInverseBallot => "inverse_ballot",
        Op::GroupNonUniformBallotBitExtract => "ballot_bit_extract",
        Op::GroupNonUniformBallotFindLSB => "ballot_find_lsb",
        Op::GroupNonUniformBallotFindMSB => "ballot_find_msb",
        Op::GroupNonUniformShuffle => "shuffle",
        Op::GroupNonUniformShuffleXor => "shuffle_xor",
        Op::GroupNonUniformShuffleUp => "shuffle_up",
        Op::GroupNonUniformShuffleDown => "shuffle_down",
        Op::GroupNonUniformRotateKHR => "rotate",
        _ => return None,
    })
}

/// How a reduction or a scan combines two values.
fn combiner(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupIAdd | Op::GroupFAdd | Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd => "add",
        Op::GroupFMin | Op::GroupUMin | Op::GroupSMin => "min",
        Op::GroupFMax | Op::GroupUMax | Op::GroupSMax => "max",
        Op::GroupNonUniformFMin | Op::GroupNonUniformUMin | Op::GroupNonUniformSMin => "min",
        Op::GroupNonUniformFMax | Op::GroupNonUniformUMax | Op::GroupNonUniformSMax => "max",
        Op::GroupNonUniformIMul | Op::GroupNonUniformFMul => "mul",
        Op::GroupIMulKHR | Op::GroupFMulKHR => "mul",
        Op::GroupNonUniformBitwiseAnd | Op::GroupBitwiseAndKHR => "and",
        Op::GroupNonUniformBitwiseOr | Op::GroupBitwiseOrKHR => "or",
        Op::GroupNonUniformBitwiseXor | Op::GroupBitwiseXorKHR => "xor",
        Op::GroupNonUniformLogicalAnd | Op::GroupLogicalAndKHR => "logical_and",
        Op::GroupNonUniformLogicalOr | Op::GroupLogicalOrKHR => "logical_or",
        Op::GroupNonUniformLogicalXor | Op::GroupLogicalXorKHR => "logical_xor",
        _ => return None,
    })
}

fn combining_name(instruction: &Instruction<'_>, prefix: &str, combiner: &str) -> Result<String> {
    let is_uniform =
        (Op::GroupIAdd as u32..=Op::GroupSMax as u32).contains(&(instruction.op as u32));
    // A sub-group's products and bitwise functions exist only under the other name.
    let family = if is_uniform || prefix == "work_group" {
        ""
    } else {
        "non_uniform_"
    };
    Ok(match instruction.enumerant(1, GroupOperation::from_u32)? {
        GroupOperation::Reduce => format!("{family}reduce_{combiner}"),
        GroupOperation::InclusiveScan => format!("{family}scan_inclusive_{combiner}"),
        GroupOperation::ExclusiveScan => format!("{family}scan_exclusive_{combiner}"),
        GroupOperation::ClusteredReduce => format!("clustered_reduce_{combiner}"),
        other => {
            return Err(Problem::unsupported(format!(
                "the group operation {other:?}"
            )));
        }
    })
}
