//! Writes the text form.

use std::fmt::{Display, Formatter, Result};

use crate::ir::{
    Access, Block, Choice, Instruction, Jump, Module, Op, Position, Scalar, Temp, Terminator, Type,
    Unroll, Value,
};

struct List<'a, T>(&'a [T]);

impl<T: Display> Display for List<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        for (index, item) in self.0.iter().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

fn quoted(text: &str) -> serde_json::Value {
    text.into()
}

fn flags(f: &mut Formatter<'_>, flags: &[(bool, &str)]) -> Result {
    let mut set = flags.iter().filter(|(is_set, _)| *is_set);
    set.try_for_each(|(_, name)| write!(f, " {name}"))
}

fn operands(f: &mut Formatter<'_>, values: &[Value]) -> Result {
    match values {
        [] => Ok(()),
        _ => write!(f, " {}", List(values)),
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(self.name())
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
        write!(f, "{:?} align {}", self.place, self.align)?;
        flags(f, &[(self.volatile, "volatile"), (self.untyped, "untyped")])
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
        operands(f, &self.args)
    }
}

impl Display for Jump {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "b{}({})", self.target, List(&self.args))
    }
}

impl Display for Terminator {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{:?}", self.choice)?;
        operands(f, &self.args)?;
        match self.choice {
            Choice::Return => Ok(()),
            Choice::Jump => write!(f, " {}", List(&self.jumps)),
            _ => write!(f, ": {}", List(&self.jumps)),
        }
    }
}

impl Module {
    fn write_declarations(&self, f: &mut Formatter<'_>) -> Result {
        if self.is_lowered {
            writeln!(f, "lowered")?;
        }
        for (index, argument) in self.arguments.iter().enumerate() {
            write!(f, "argument {index}: {:?}", argument.kind)?;
            let qualifiers = [
                (argument.is_const, "const"),
                (argument.is_restrict, "restrict"),
                (argument.is_volatile, "volatile"),
            ];
            flags(f, &qualifiers)?;
            let (name, type_name) = (quoted(&argument.name), quoted(&argument.type_name));
            writeln!(f, " {name} {type_name}")?;
        }
        for (id, variable) in self.variables.entries() {
            let (space, size, align) = (variable.space, variable.size, variable.align);
            writeln!(f, "variable {id}: {space:?} {size:?} align {align}")?;
        }
        for (id, layout) in self.layouts.entries() {
            writeln!(
                f,
                "layout {id}: {} {:?}",
                layout.fixed_bytes, layout.flexible
            )?;
        }
        for (id, array) in self.arrays.entries() {
            let (element, home, layout) = (array.element, array.home, array.layout);
            writeln!(f, "array {id}: {element} in {home:?}, layout {layout}")?;
        }
        Ok(())
    }

    /// Writes all of a block that follows its name.
    fn write_block(&self, f: &mut Formatter<'_>, block: &Block) -> Result {
        write!(f, "({}):", List(&block.params))?;
        if block.unroll != Unroll::Open {
            write!(f, " unroll {:?}", block.unroll)?;
        }
        for instruction in &block.instructions {
            write!(f, "\n    {instruction}")?;
            if let Some(Position { file, line, column }) = instruction.position {
                write!(f, " at {}:{line}:{column}", quoted(&self.files[file]))?;
            }
        }
        writeln!(f, "\n    {}", block.terminator)
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        self.write_declarations(f)?;
        for (id, function) in self.functions.entries() {
            let (name, results) = (quoted(&function.name), List(&function.results));
            writeln!(f, "function {id} {name} -> ({results})")?;
            for (id, block) in function.blocks.entries() {
                write!(f, "  b{id}")?;
                self.write_block(f, block)?;
            }
        }
        Ok(())
    }
}
