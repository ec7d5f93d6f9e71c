//! The IR's text form.

use std::fmt::{Display, Formatter, Result};

use super::{Access, Choice, Function, Instruction, Jump, Module, Op, Scalar, Temp, Type, Value};

struct List<'a, T>(&'a [T]);

impl<T: Display> Display for List<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        for (index, item) in self.0.iter().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self.lanes {
            1 => write!(f, "{}", self.scalar),
            lanes => write!(f, "{}x{lanes}", self.scalar),
        }
    }
}

impl Display for Temp {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "%{}: {}", self.id, self.ty)
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Const(scalar, bits) => write!(f, "{scalar} {bits:#x}"),
            Self::Temp(temp) => write!(f, "%{}", temp.id),
        }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let volatile = if self.volatile { " volatile" } else { "" };
        write!(f, "{:?} align {}{volatile}", self.place, self.align)
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if !self.results.is_empty() {
            write!(f, "{} = ", List(&self.results))?;
        }
        match self.op {
            Op::Core(op) | Op::Effect(op) => write!(f, "{op:?}"),
            Op::Glsl(op) => write!(f, "{op:?}"),
            Op::Load(access) => write!(f, "Load[{access}]"),
            Op::Store(access) => write!(f, "Store[{access}]"),
            Op::Atomic(op, access) => write!(f, "{op:?}[{access}]"),
            other => write!(f, "{other:?}"),
        }?;
        write!(f, " {}", List(&self.args))
    }
}

impl Display for Jump {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "b{}({})", self.target, List(&self.args))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "{} -> ({})", self.name, List(&self.results))?;
        for (index, block) in self.blocks.iter().enumerate() {
            writeln!(f, "  b{index}({}):", List(&block.params))?;
            for instruction in &block.instructions {
                writeln!(f, "    {instruction}")?;
            }
            let end = &block.terminator;
            let (args, jumps) = (List(&end.args), List(&end.jumps));
            match &end.choice {
                Choice::Jump => writeln!(f, "    Jump {jumps}"),
                Choice::Return => writeln!(f, "    Return {args}"),
                choice => writeln!(f, "    {choice:?} {args}: {jumps}"),
            }?;
        }
        Ok(())
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        for (index, variable) in self.variables.iter().enumerate() {
            writeln!(f, "variable {index}: {variable:?}")?;
        }
        for (index, array) in self.arrays.iter().enumerate() {
            let layout = &self.layouts[array.layout];
            writeln!(
                f,
                "array {index}: {} in {:?}, {layout:?}",
                array.element, array.home
            )?;
        }
        for (index, function) in self.functions.iter().enumerate() {
            write!(f, "function {index}: {function}")?;
        }
        Ok(())
    }
}
