//! Reads the text form. What it reads may still break the IR's invariants.

use std::str::FromStr;

use clast_binary::signature::Argument;
use rustc_hash::FxHashMap;

use super::scan::{Result, Scanner};
use crate::id::Id;
use crate::ir::primitives::{glsl_named, spirv_named};
use crate::ir::{
    Access, Array, Block, Choice, Function, Instruction, Jump, Layout, Module, Op, Position,
    Primitive, Scalar, Temp, TempId, Terminator, Type, Unroll, Value, Values, Variable,
};

impl FromStr for Module {
    type Err = String;

    fn from_str(text: &str) -> Result<Self> {
        let mut parser = Parser::default();
        for (number, line) in (1..).zip(text.lines()) {
            (parser.line(Scanner(line))).map_err(|fault| format!("line {number}: {fault}"))?;
        }
        parser.end_block()?;
        parser.module.functions.iter_mut().try_for_each(resolve)?;
        Ok(parser.module)
    }
}

#[derive(Default)]
struct Parser {
    module: Module,
    /// The last block still lacks its terminator.
    is_open: bool,
}

impl Parser {
    fn line(&mut self, mut line: Scanner<'_>) -> Result<()> {
        let (module, line) = (&mut self.module, &mut line);
        if line.is_at_end() {
            return Ok(());
        }
        if line.keyword("lowered") {
            module.is_lowered = true;
        } else if line.keyword("argument") {
            heading(line, module.arguments.len())?;
            module.arguments.push(argument(line)?);
        } else if line.keyword("variable") {
            heading(line, module.variables.len())?;
            let (space, size) = (line.data()?, line.data()?);
            line.expect("align")?;
            let align = line.number()?;
            module.variables.push(Variable { space, size, align });
        } else if line.keyword("layout") {
            heading(line, module.layouts.len())?;
            module.layouts.push(Layout {
                fixed_bytes: line.number()?,
                flexible: line.data()?,
            });
        } else if line.keyword("array") {
            heading(line, module.arrays.len())?;
            module.arrays.push(array(line)?);
        } else if line.keyword("function") {
            self.function(line)?;
        } else if line.eat("b") {
            self.block(line)?;
        } else {
            self.statement(line)?;
        }
        match line.is_at_end() {
            true => Ok(()),
            false => Err(line.unexpected("the line's end")),
        }
    }

    fn end_block(&self) -> Result<()> {
        match self.is_open {
            true => Err("the last block has no terminator".into()),
            false => Ok(()),
        }
    }

    fn function(&mut self, line: &mut Scanner<'_>) -> Result<()> {
        self.end_block()?;
        in_order(line, self.module.functions.len())?;
        let name = line.text()?;
        line.expect("->")?;
        line.expect("(")?;
        let results = line.list(")", ty)?;
        self.module.functions.push(Function::new(name, results));
        Ok(())
    }

    fn block(&mut self, line: &mut Scanner<'_>) -> Result<()> {
        self.end_block()?;
        let function = self.module.functions.last_mut();
        let function = function.ok_or("a block must be in a function")?;
        in_order(line, function.blocks.len())?;
        line.expect("(")?;
        let params = line.list(")", definition)?;
        line.expect(":")?;
        let unroll = match line.keyword("unroll") {
            true => line.data()?,
            false => Unroll::Open,
        };
        function.blocks.push(Block {
            unroll,
            ..Block::new(params, Terminator::new(Choice::Return, &[], Vec::new()))
        });
        self.is_open = true;
        Ok(())
    }

    fn open_block(&mut self) -> Result<&mut Block> {
        let function = self.module.functions.last_mut().filter(|_| self.is_open);
        let block = function.and_then(|function| function.blocks.last_mut());
        Ok(block.ok_or("an instruction must be in a block, before its terminator")?)
    }

    fn statement(&mut self, line: &mut Scanner<'_>) -> Result<()> {
        if matches!(line.peek_word(), "Jump" | "Branch" | "Switch" | "Return") {
            self.open_block()?.terminator = terminator(line)?;
            self.is_open = false;
            return Ok(());
        }
        let results = match line.peek("%") {
            true => line.list("=", definition)?,
            false => Vec::new(),
        };
        let instruction = Instruction {
            results: results.into(),
            op: operation(line)?,
            args: values(line)?,
            position: self.position(line)?,
        };
        self.open_block()?.instructions.push(instruction);
        Ok(())
    }

    fn position(&mut self, line: &mut Scanner<'_>) -> Result<Option<Position>> {
        if !line.keyword("at") {
            return Ok(None);
        }
        let file = self.module.file(line.text()?);
        let mut number = || line.expect(":").and_then(|()| line.number());
        Ok(Some(Position {
            file,
            line: number()?,
            column: number()?,
        }))
    }
}

fn in_order(line: &mut Scanner<'_>, next: usize) -> Result<()> {
    match line.number::<usize>()? == next {
        true => Ok(()),
        false => Err(format!("the next number is {next}")),
    }
}

fn heading(line: &mut Scanner<'_>, next: usize) -> Result<()> {
    in_order(line, next)?;
    line.expect(":")
}

fn argument(line: &mut Scanner<'_>) -> Result<Argument> {
    let text = |line: &mut Scanner<'_>| match line.is_at_end() {
        true => Ok(String::new()),
        false => line.text(),
    };
    Ok(Argument {
        kind: line.data()?,
        is_const: line.keyword("const"),
        is_restrict: line.keyword("restrict"),
        is_volatile: line.keyword("volatile"),
        name: text(line)?,
        type_name: text(line)?,
    })
}

fn array(line: &mut Scanner<'_>) -> Result<Array> {
    let element = ty(line)?;
    line.expect("in")?;
    let home = line.data()?;
    line.expect(",")?;
    line.expect("layout")?;
    let layout = line.data()?;
    Ok(Array {
        home,
        layout,
        element,
    })
}

fn ty(line: &mut Scanner<'_>) -> Result<Type> {
    let word = line.word();
    let (name, lanes) = word.split_once('x').unwrap_or((word, "1"));
    let scalar = Scalar::ALL.into_iter().find(|each| each.name() == name);
    let (scalar, lanes) = (scalar.zip(lanes.parse().ok())).ok_or(format!("`{word}` is no type"))?;
    Ok(Type { scalar, lanes })
}

fn definition(line: &mut Scanner<'_>) -> Result<Temp> {
    line.expect("%")?;
    let id = line.data()?;
    line.expect(":")?;
    Ok(Temp { id, ty: ty(line)? })
}

/// A temporary gets its type from [`resolve`].
fn value(line: &mut Scanner<'_>) -> Result<Value> {
    if line.eat("%") {
        let (id, ty) = (line.data()?, Scalar::Bool.into());
        return Ok(Temp { id, ty }.into());
    }
    let Type { scalar, lanes: 1 } = ty(line)? else {
        return Err("a constant is a scalar".into());
    };
    Ok(match line.eat("-") {
        true => Value::int(scalar, line.number::<u64>()?.wrapping_neg()),
        false => Value::Const(scalar, line.number()?),
    })
}

fn values(line: &mut Scanner<'_>) -> Result<Values> {
    let mut values = Values::new();
    let mut has_more = !line.is_at_end() && line.peek_word() != "at";
    while has_more {
        values.push(value(line)?);
        has_more = line.eat(",");
    }
    Ok(values)
}

fn access(line: &mut Scanner<'_>) -> Result<Access> {
    line.expect("[")?;
    let place = line.data()?;
    line.expect("align")?;
    let access = Access {
        place,
        align: line.number()?,
        volatile: line.keyword("volatile"),
        untyped: line.keyword("untyped"),
    };
    line.expect("]")?;
    Ok(access)
}

fn operation(line: &mut Scanner<'_>) -> Result<Op> {
    let start = *line;
    let name = line.word();
    match spirv_named(name).and_then(Primitive::of_spirv) {
        Some(Primitive::Plain(op)) => return Ok(op),
        Some(Primitive::Atomic(op)) => return Ok(Op::Atomic(op, access(line)?)),
        _ => {}
    }
    Ok(match (name, glsl_named(name)) {
        (_, Some(op)) => Op::Glsl(op),
        ("Load", _) => Op::Load(access(line)?),
        ("Store", _) => Op::Store(access(line)?),
        ("Relaxed", _) => {
            let [name]: [String; 1] = line.data()?;
            Op::Relaxed(spirv_named(&name).ok_or(format!("`{name}` is no instruction"))?)
        }
        ("BuiltIn", _) => {
            let (name, lane): (String, _) = line.data()?;
            let built_in = name.parse().or(Err(format!("`{name}` is no built-in")))?;
            Op::BuiltIn(built_in, lane)
        }
        _ => {
            *line = start;
            line.data()?
        }
    })
}

fn terminator(line: &mut Scanner<'_>) -> Result<Terminator> {
    let choice = line.data()?;
    let args = match choice {
        Choice::Jump => Values::new(),
        _ => values(line)?,
    };
    let mut jumps = Vec::new();
    let mut has_more = matches!(choice, Choice::Jump) || line.eat(":");
    while has_more {
        line.expect("b")?;
        let target = line.data()?;
        line.expect("(")?;
        jumps.push(Jump::new(target, &line.list(")", value)?));
        has_more = line.eat(",");
    }
    Ok(Terminator::new(choice, &args, jumps))
}

/// Gives each use of a temporary the type of its definition, which may stand further down.
fn resolve(function: &mut Function) -> Result<()> {
    let params = function.blocks.iter().flat_map(|block| &block.params);
    let results = function.instructions().flat_map(|each| &each.results);
    let types: FxHashMap<TempId, Type> =
        (params.chain(results).map(|temp| (temp.id, temp.ty))).collect();
    function.temp_count = types.keys().max().map_or(0, |last| last.index() + 1);
    for value in function.blocks.iter_mut().flat_map(Block::operands_mut) {
        if let Value::Temp(Temp { id, ty }) = value {
            let missing = || format!("{}: %{id} is never defined", function.name);
            *ty = *types.get(id).ok_or_else(missing)?;
        }
    }
    Ok(())
}
