//! Turns runs of neighbouring loads or stores into loops, which lavapipe compiles sooner.
//!
//! lavapipe makes each component of an access into a branch for each work-item, and takes time that
//! grows with the square of their number. A loop has only one access. The run's values are the
//! loop's parameters, and move up by one place in each round, as in a shift register.

use clast_binary::shader::Shader;
use clast_binary::target::Target;
use rustc_hash::{FxHashMap, FxHashSet};

use super::edit::Editor;
use super::private::Forecast;
use crate::error::Error;
use crate::id::{Id, Table};
use crate::ir::{
    Access, Block, BlockId, Cfg, Choice, Function, Instruction, Jump, Module, Op, Place, Scalar,
    Size, Space, Spv, Temp, Unroll, Value, Variable, VariableId,
};

/// A function that accesses no more components than this compiles quickly as it is.
const FEW_COMPONENTS: usize = 128;
/// How many components a run may have. It is bounded since each round moves all of them.
const RUN: std::ops::RangeInclusive<usize> = 4..=16;

/// Accesses of one kind, each just after the last, with no other access or effect between them.
struct Run {
    is_store: bool,
    access: Access,
    scalar: Scalar,
    /// The address at which a further access would continue the run.
    end: (Value, u64),
    /// Their indices in the block.
    members: Vec<usize>,
    components: usize,
}

pub fn roll_accesses(module: &mut Module, target: &Target, _: &mut Shader) -> Result<(), Error> {
    let mut forecast = Forecast::new(target);
    module.variables.iter().for_each(|&each| forecast.add(each));
    for function in &mut module.functions {
        let places = Places::new(function, &module.variables, &forecast);
        let accesses = function
            .instructions()
            .filter(|each| places.plain_access(each).is_some());
        let components = accesses.map(|each| usize::from(each.accessed_type().lanes));
        if components.sum::<usize>() > FEW_COMPONENTS {
            for block in function.blocks.ids() {
                let runs = find_runs(&function.blocks[block], &places);
                Editor::new(function, block).roll(&runs);
            }
        }
    }
    Ok(())
}

/// Pointers as a base and a constant number of bytes.
struct Places {
    offsets: FxHashMap<Value, (Value, u64)>,
    buffers: Vec<Value>,
    /// The private variables that will not move to a buffer; `None` if none will move.
    staying: Option<FxHashSet<Value>>,
}

impl Places {
    fn new(
        function: &Function,
        variables: &Table<VariableId, Variable>,
        forecast: &Forecast,
    ) -> Self {
        let mut places = Self {
            offsets: FxHashMap::default(),
            buffers: Vec::new(),
            staying: forecast.any_may_move().then(FxHashSet::default),
        };
        for block in Cfg::new(function).order {
            for instruction in &function.blocks[block].instructions {
                match (instruction.op, &instruction.args[..]) {
                    (Op::Buffer(_), _) => places.buffers.push(instruction.results[0].into()),
                    (Op::Variable(variable), _) => {
                        if let Some(staying) = &mut places.staying
                            && matches!(variables[variable].size, Size::Fixed(bytes) if !forecast.may_move(bytes))
                        {
                            staying.insert(instruction.results[0].into());
                        }
                    }
                    (Op::Offset(scale), &[pointer, Value::Const(_, index)]) => {
                        let (base, offset) = places.of(pointer);
                        let place = (base, offset.wrapping_add(index.wrapping_mul(scale)));
                        places.offsets.insert(instruction.results[0].into(), place);
                    }
                    _ => {}
                }
            }
        }
        places
    }

    fn of(&self, pointer: Value) -> (Value, u64) {
        self.offsets.get(&pointer).copied().unwrap_or((pointer, 0))
    }

    /// The access, if it may be part of a run. One to a private variable that will not move to a
    /// buffer may not, since its constant index lets the driver use a register.
    fn plain_access(&self, instruction: &Instruction) -> Option<Access> {
        let (Op::Load(access) | Op::Store(access)) = instruction.op else {
            return None;
        };
        let is_memory = match access.place {
            Place::Pointer(Space::Private) => (self.staying.as_ref())
                .is_some_and(|staying| !staying.contains(&self.of(instruction.args[0]).0)),
            place => place != Place::Pointer(Space::Generic),
        };
        (is_memory && !access.volatile).then_some(access)
    }
}

fn find_runs(block: &Block, places: &Places) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    let mut is_open = false;
    for (index, instruction) in block.instructions.iter().enumerate() {
        let Some(access) = places.plain_access(instruction) else {
            let op = instruction.op;
            is_open &= !op.has_effect() && !matches!(op, Op::Load(_) | Op::Image { .. });
            continue;
        };
        let (is_store, ty) = (instruction.results.is_empty(), instruction.accessed_type());
        let (start, lanes) = (places.of(instruction.args[0]), usize::from(ty.lanes));
        let end = (start.0, start.1.wrapping_add(ty.bytes().into()));
        match runs.last_mut().filter(|run| {
            is_open
                && (run.is_store, run.scalar, run.end) == (is_store, ty.scalar, start)
                && run.components + lanes <= *RUN.end()
        }) {
            Some(run) => {
                run.members.push(index);
                (run.end, run.components) = (end, run.components + lanes);
            }
            None => runs.push(Run {
                is_store,
                access: access.at(ty.scalar.bytes().into()),
                scalar: ty.scalar,
                end,
                members: vec![index],
                components: lanes,
            }),
        }
        is_open = true;
    }
    // A load from a fixed place is the same for all work-items, and lavapipe gives it no branches.
    runs.retain(|run| {
        RUN.contains(&run.components) && (run.is_store || !places.buffers.contains(&run.end.0))
    });
    runs
}

impl Editor<'_> {
    /// A run's loop takes the place of its first load, or of its last store.
    fn roll(mut self, runs: &[Run]) {
        let old = std::mem::take(&mut self.function.blocks[self.block].instructions);
        let run_of: FxHashMap<usize, &Run> = (runs.iter())
            .flat_map(|run| run.members.iter().map(move |&index| (index, run)))
            .collect();
        for (index, instruction) in old.iter().enumerate() {
            let Some(&run) = run_of.get(&index) else {
                self.push(instruction.clone());
                continue;
            };
            let members: Vec<&Instruction> = run.members.iter().map(|&at| &old[at]).collect();
            self.position = members[0].position;
            match run.is_store {
                true if run.members.last() == Some(&index) => self.stores(run, &members),
                false if run.members[0] == index => self.loads(run, &members),
                _ => {}
            }
        }
    }

    fn stores(&mut self, run: &Run, members: &[&Instruction]) {
        let mut row = Vec::new();
        for value in members.iter().map(|store| store.args[1]) {
            match value.ty().lanes {
                1 => row.push(value),
                lanes => row.extend(
                    (0..lanes).map(|lane| self.compute(Op::Extract(lane), &[value], run.scalar)),
                ),
            }
        }
        self.repeat(run, members[0].args[0], row, Vec::new());
    }

    fn loads(&mut self, run: &Run, members: &[&Instruction]) {
        let (mut loaded, mut vectors) = (Vec::new(), Vec::new());
        for result in members.iter().map(|load| load.results[0]) {
            if result.ty.lanes == 1 {
                loaded.push(result);
                continue;
            }
            let lanes: Vec<Temp> = (0..result.ty.lanes)
                .map(|_| self.function.temp(run.scalar))
                .collect();
            let values: Vec<Value> = lanes.iter().map(|&lane| lane.into()).collect();
            vectors.push((values, result));
            loaded.extend(lanes);
        }
        let row = vec![Value::Const(run.scalar, 0); run.components];
        self.repeat(run, members[0].args[0], row, loaded);
        for (lanes, vector) in vectors {
            self.add(Op::Construct, &lanes, &[vector]);
        }
    }

    /// Adds the loop, and goes on after it. Each round stores the first value of the row or loads
    /// a new last one. `loaded` receives the row at the end.
    fn repeat(&mut self, run: &Run, start: Value, row: Vec<Value>, loaded: Vec<Temp>) {
        let mut params = vec![self.function.temp(Scalar::I64)];
        params.extend(row.iter().map(|_| self.function.temp(run.scalar)));
        let values: Vec<Value> = params.iter().map(|&param| param.into()).collect();
        let body = self.function.blocks.next_id();
        let entry = Jump::new(body, &[&[Value::u64(0)], &row[..]].concat());
        let end = self.terminate(Choice::Jump, &[], vec![entry]);
        self.add_block(params, end);
        self.function.blocks[body].unroll = Unroll::Never;

        let (index, first) = (values[0], values[1]);
        let step = Op::Offset(run.scalar.bytes().into());
        let pointer = self.compute(step, &[start, index], Scalar::Pointer);
        let last = if run.is_store {
            self.add(Op::Store(run.access), &[pointer, first], &[]);
            first
        } else {
            self.compute(Op::Load(run.access), &[pointer], run.scalar)
        };
        let next = self.compute(Op::Core(Spv::IAdd), &[index, Value::u64(1)], Scalar::I64);
        let count = Value::u64(run.components as u64);
        let more = self.compute(Op::Core(Spv::ULessThan), &[next, count], Scalar::Bool);
        let passed = [&[next], &values[2..], &[last]].concat();
        let jumps = vec![
            Jump::new(body, &passed),
            Jump::new(BlockId::new(body.index() + 1), &passed[1..=loaded.len()]),
        ];
        let end = self.terminate(Choice::Branch, &[more], jumps);
        self.add_block(loaded, end);
    }
}
