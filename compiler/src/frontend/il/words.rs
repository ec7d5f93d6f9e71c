//! Splits a SPIR-V module into instructions. Their operands stay words until they are needed.

use rspirv::grammar::{self, INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{MAGIC_NUMBER, Op};

use super::{Id, Problem, Result};

const HEADER_WORDS: usize = 5;

/// The newest version whose instructions for kernels are all understood.
const NEWEST_VERSION: u32 = 0x1_0600;

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    /// Its place in the module.
    pub index: usize,
    pub op: Op,
    pub grammar: &'static grammar::Instruction<'static>,
    /// 0 if there is none, and likewise `id`.
    pub type_id: Id,
    pub id: Id,
    /// What follows the result's type and ID.
    pub operands: &'a [u32],
}

/// Whether the header names Khronos's translator from LLVM as the module's generator.
pub fn is_from_khronos_translator(bytes: &[u8]) -> bool {
    bytes.get(10..12) == Some(&6_u16.to_le_bytes())
}

/// The words after the header, in the host's byte order, and the bound on their IDs.
pub fn body(bytes: &[u8]) -> Result<(Vec<u32>, Id)> {
    let (words, []) = bytes.as_chunks::<4>() else {
        return Err(Problem::invalid("its length is not a multiple of 4"));
    };
    let decode = match words.first() {
        Some(first) if *first == MAGIC_NUMBER.to_le_bytes() => u32::from_le_bytes,
        Some(first) if *first == MAGIC_NUMBER.to_be_bytes() => u32::from_be_bytes,
        _ => return Err(Problem::invalid("it does not start with the magic number")),
    };
    let (header, body) = (words.split_at_checked(HEADER_WORDS))
        .ok_or_else(|| Problem::invalid("its header is cut short"))?;
    if decode(header[1]) & 0xff00_00ff != 0 || decode(header[4]) != 0 {
        return Err(Problem::invalid("its header has reserved bits set"));
    }
    match decode(header[1]) {
        0x1_0000..=NEWEST_VERSION => Ok((
            body.iter().copied().map(decode).collect(),
            decode(header[3]),
        )),
        version => {
            let [_, major, minor, _] = version.to_be_bytes();
            Err(Problem::unsupported(format!("version {major}.{minor}")))
        }
    }
}

pub fn instructions(mut words: &[u32]) -> Result<Vec<Instruction<'_>>> {
    let mut instructions = Vec::new();
    while let Some(first) = words.first() {
        let cut_short = || Problem::invalid("an instruction is cut short");
        let (whole, rest) = words
            .split_at_checked((first >> 16) as usize)
            .ok_or_else(cut_short)?;
        let mut operands = whole.get(1..).ok_or_else(cut_short)?;
        let opcode = first & 0xffff;
        let grammar = (INSTRUCTION_TABLE.lookup_opcode(opcode))
            .ok_or_else(|| unknown_opcode(opcode, &instructions))?;
        let mut take = |kind| match grammar.operands.iter().any(|operand| operand.kind == kind) {
            true => operands.split_off_first().copied().ok_or_else(cut_short),
            false => Ok(0),
        };
        instructions.push(Instruction {
            index: instructions.len(),
            op: grammar.opcode,
            grammar,
            type_id: take(OperandKind::IdResultType)?,
            id: take(OperandKind::IdResult)?,
            operands,
        });
        words = rest;
    }
    Ok(instructions)
}

fn unknown_opcode(opcode: u32, before: &[Instruction<'_>]) -> Problem {
    let extensions = before.iter().filter(|each| each.op == Op::Extension);
    let names: Vec<String> = extensions.map(|each| string(each.operands).0).collect();
    match names.is_empty() {
        true => Problem::invalid(format!("there is no opcode {opcode}")),
        false => Problem::unsupported(format!("opcode {opcode}")).of_extensions(&names),
    }
}

impl<'a> Instruction<'a> {
    pub fn has_result(&self) -> bool {
        (self.grammar.operands.iter()).any(|operand| operand.kind == OperandKind::IdResult)
    }

    pub fn word(&self, index: usize) -> Result<u32> {
        let word = self.operands.get(index).copied();
        word.ok_or_else(|| Problem::invalid("an operand is missing"))
    }

    pub fn from(&self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The operand at `index` as one of SPIR-V's enumerations.
    pub fn enumerant<T>(&self, index: usize, decode: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(index)?;
        decode(word).ok_or_else(|| Problem::unsupported(format!("the operand value {word}")))
    }
}

/// The string that `words` start with, and the words after it.
pub fn string(words: &[u32]) -> (String, &[u32]) {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    let bytes: Vec<u8> = bytes.take_while(|byte| *byte != 0).collect();
    let rest = words.get(bytes.len() / 4 + 1..).unwrap_or_default();
    (String::from_utf8_lossy(&bytes).into_owned(), rest)
}

/// A literal number of one or two words.
pub fn number(words: &[u32]) -> u64 {
    (words.iter().take(2).rev()).fold(0, |high, low| high << 32 | u64::from(*low))
}
