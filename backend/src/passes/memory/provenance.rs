//! Finds what each pointer may point into.
//!
//! Pointers that meet, at a block parameter, a selection or a call, form one *class*. To keep
//! classes small, a function is analyzed once for each set of variables that it is called with.
//! Each such *instance* becomes a function of its own. Where calls share an instance, classes grow
//! but stay right.

use clast_binary::shader::Input;
use clast_binary::target::Target;
use rustc_hash::FxHashMap;

use crate::id::{Id, Table, ids};
use crate::ir::{
    BlockId, Choice, FunctionId, Instruction, Module, Op, Place, Position, Scalar, Size, Space,
    Spv, Temp, TempId, Type, Value, Variable, VariableId,
};
use crate::passes::size::Sizes;

/// Beyond this many, a function's calls share one instance. That bounds the growth of the code.
const INSTANCES_PER_FUNCTION: u64 = 64;
/// Each instance of a function has its own copy of a variable up to this size. They share a larger
/// one, which is safe since no two of them run at once.
const COPIED_BYTES: u64 = 1024;
/// The largest unit, as a power of two, that offsets into a variable are counted in.
const LARGEST_UNIT: u32 = 4;

ids! {
    ClassId,
    InstanceId,
    RootId,
}

impl InstanceId {
    /// The function that the instance becomes.
    pub fn lowered(self) -> FunctionId {
        FunctionId::new(self.index())
    }
}

pub struct Instance {
    pub function: FunctionId,
    /// The class of each pointer.
    classes: FxHashMap<TempId, ClassId>,
    /// The class of each result; those of other types have an empty one.
    pub results: Vec<ClassId>,
    /// The instance that each call goes to, by its block and its index there.
    pub callees: FxHashMap<(BlockId, usize), InstanceId>,
}

/// A variable. A small private one exists once for each instance of its function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Root {
    pub variable: VariableId,
    pub owner: Option<InstanceId>,
}

/// One access through a class.
#[derive(Clone, Copy)]
pub struct Use {
    pub instance: InstanceId,
    pub pointer: Value,
    pub op: Op,
    pub space: Space,
    pub ty: Type,
    pub position: Option<Position>,
}

#[derive(Default)]
pub struct Class {
    pub roots: Vec<RootId>,
    pub buffers: Vec<Input>,
    /// The spaces of the pointers that were made from addresses.
    pub unknown: Vec<Space>,
    pub nullable: bool,
    pub exposed: bool,
    /// Every step from a root is a multiple of 2 to this power.
    pub unit: u32,
    pub uses: Vec<Use>,
}

impl Class {
    /// Whether the class holds addresses of unknown origin that may lie in `space`.
    pub fn has_unknown(&self, space: Space) -> bool {
        self.unknown.iter().any(|&from| overlaps(from, space))
    }
}

/// Whether a pointer declared in `declared` may point into `space`: private, local or global.
pub fn overlaps(declared: Space, space: Space) -> bool {
    declared == space
        || declared == Space::Generic
        || (declared, space) == (Space::Constant, Space::Global)
}

pub struct Provenance {
    /// The first is the kernel.
    pub instances: Table<InstanceId, Instance>,
    pub classes: Table<ClassId, Class>,
    pub roots: Table<RootId, Root>,
    root_ids: FxHashMap<Root, RootId>,
}

impl Provenance {
    pub fn new(module: &Module, target: &Target) -> Self {
        let mut finder = Finder {
            module,
            found: Self {
                instances: Table::default(),
                classes: Table::default(),
                roots: Table::default(),
                root_ids: FxHashMap::default(),
            },
            parents: Table::default(),
            has_roots: Table::default(),
            root_nodes: Table::default(),
            nulls: Vec::new(),
            by_context: FxHashMap::default(),
            spare_instances: spare_instances(module, target),
        };
        finder.instance(FunctionId::KERNEL, Vec::new());
        let mut next = 0;
        while next < finder.found.instances.len() {
            finder.join_within(InstanceId::new(next));
            finder.join_calls(InstanceId::new(next));
            next += 1;
        }
        finder.finish()
    }

    /// The class of a pointer; `None` for null and for other values.
    pub fn class(&self, instance: InstanceId, value: Value) -> Option<ClassId> {
        self.instances[instance]
            .classes
            .get(&value.temp()?.id)
            .copied()
    }

    pub fn root(&self, module: &Module, instance: InstanceId, variable: VariableId) -> RootId {
        self.root_ids[&root_of(module, instance, variable)]
    }

    fn record(&mut self, instance: InstanceId, instruction: &Instruction) {
        let subject = match (instruction.op, instruction.results.first()) {
            (Op::Buffer(_) | Op::FromAddress(_), Some(&result)) => Some(result.into()),
            _ => instruction.args.first().copied(),
        };
        let Some(class) = subject.and_then(|subject| self.class(instance, subject)) else {
            return;
        };
        let class = &mut self.classes[class];
        match instruction.op {
            Op::Buffer(input) if !class.buffers.contains(&input) => class.buffers.push(input),
            Op::FromAddress(space) if !class.unknown.contains(&space) => class.unknown.push(space),
            Op::Expose => class.exposed = true,
            Op::Offset(scale) => {
                let step = scale.wrapping_mul(instruction.args[1].constant().unwrap_or(1));
                class.unit = class.unit.min(step.trailing_zeros());
            }
            op => {
                if let Some(Place::Pointer(space)) = op.access().map(|access| access.place) {
                    let ty = instruction.accessed_type();
                    class.uses.push(Use {
                        instance,
                        pointer: instruction.args[0],
                        op,
                        space,
                        ty,
                        position: instruction.position,
                    });
                }
            }
        }
    }
}

/// How many instances each function may have, besides one that all further calls share. Instances
/// are free while the driver inlines every call anyway. In a kernel that is too large for that,
/// each one adds to the code.
fn spare_instances(module: &Module, target: &Target) -> Table<FunctionId, u64> {
    let sizes = Sizes::new(module, target);
    let spare = |&size: &u64| match sizes.is_over_limit() {
        true => INSTANCES_PER_FUNCTION.min(sizes.limit / 8 / size.max(1)),
        false => INSTANCES_PER_FUNCTION,
    };
    sizes.inlined.iter().map(spare).collect()
}

fn root_of(module: &Module, instance: InstanceId, variable: VariableId) -> Root {
    let Variable { space, size, .. } = module.variables[variable];
    let is_copied = space == Space::Private && matches!(size, Size::Fixed(..=COPIED_BYTES));
    let owner = is_copied.then_some(instance);
    Root { variable, owner }
}

/// Joins pointers with a union-find forest. Until `finish`, the class IDs in `found` are its nodes.
struct Finder<'a> {
    module: &'a Module,
    found: Provenance,
    parents: Table<ClassId, ClassId>,
    has_roots: Table<ClassId, bool>,
    root_nodes: Table<RootId, ClassId>,
    /// The nodes that null flows into.
    nulls: Vec<ClassId>,
    /// Instances by the sets of variables that their parameters point into.
    by_context: FxHashMap<(FunctionId, Vec<(usize, ClassId)>), InstanceId>,
    spare_instances: Table<FunctionId, u64>,
}

impl Finder<'_> {
    fn new_node(&mut self) -> ClassId {
        self.has_roots.push(false);
        self.parents.push(self.parents.next_id())
    }

    fn node(&mut self, instance: InstanceId, pointer: Temp) -> ClassId {
        if let Some(node) = self.found.class(instance, pointer.into()) {
            return node;
        }
        let node = self.new_node();
        self.found.instances[instance]
            .classes
            .insert(pointer.id, node);
        node
    }

    fn find(&mut self, mut node: ClassId) -> ClassId {
        while self.parents[node] != node {
            self.parents[node] = self.parents[self.parents[node]];
            node = self.parents[node];
        }
        node
    }

    /// Merges two sets. One that has variables keeps its ID, since `by_context` has that in its
    /// keys.
    fn join(&mut self, a: ClassId, b: ClassId) {
        let (a, b) = (self.find(a), self.find(b));
        let (kept, merged) = if self.has_roots[a] { (a, b) } else { (b, a) };
        self.parents[merged] = kept;
    }

    /// Notes that `value` becomes `node`, if it is a pointer.
    fn flow(&mut self, instance: InstanceId, value: Value, node: ClassId) {
        match value {
            _ if value.scalar() != Scalar::Pointer => {}
            Value::Const(..) => self.nulls.push(node),
            Value::Temp(temp) => {
                let from = self.node(instance, temp);
                self.join(from, node);
            }
        }
    }

    fn flow_into(&mut self, from: InstanceId, values: &[Value], to: InstanceId, params: &[Temp]) {
        for (&value, &param) in values.iter().zip(params) {
            if param.ty.scalar == Scalar::Pointer {
                let node = self.node(to, param);
                self.flow(from, value, node);
            }
        }
    }

    fn instance(&mut self, function: FunctionId, mut context: Vec<(usize, ClassId)>) -> InstanceId {
        if self.spare_instances[function] == 0
            && !self.by_context.contains_key(&(function, context.clone()))
        {
            context.clear();
        }
        let next = self.found.instances.next_id();
        let instance = *self.by_context.entry((function, context)).or_insert(next);
        if instance == next {
            self.spare_instances[function] = self.spare_instances[function].saturating_sub(1);
            let results = &self.module.functions[function].results;
            let results = results.iter().map(|_| self.new_node()).collect();
            self.found.instances.push(Instance {
                function,
                classes: FxHashMap::default(),
                results,
                callees: FxHashMap::default(),
            });
        }
        instance
    }

    fn root_node(&mut self, root: Root) -> ClassId {
        let id = *self
            .found
            .root_ids
            .entry(root)
            .or_insert(self.root_nodes.next_id());
        if id == self.root_nodes.next_id() {
            let node = self.new_node();
            self.has_roots[node] = true;
            self.root_nodes.push(node);
            self.found.roots.push(root);
        }
        self.root_nodes[id]
    }

    fn join_within(&mut self, instance: InstanceId) {
        let module = self.module;
        let function = &module.functions[self.found.instances[instance].function];
        for block in &function.blocks {
            for instruction in &block.instructions {
                let &[result] = &instruction.results[..] else {
                    continue;
                };
                if result.ty.scalar != Scalar::Pointer {
                    continue;
                }
                let node = self.node(instance, result);
                match instruction.op {
                    Op::Variable(variable) => {
                        let root = self.root_node(root_of(module, instance, variable));
                        self.join(root, node);
                    }
                    Op::Offset(_) | Op::Core(Spv::Select) => {
                        for &arg in &instruction.args {
                            self.flow(instance, arg, node);
                        }
                    }
                    _ => {}
                }
            }
            for jump in &block.terminator.jumps {
                self.flow_into(
                    instance,
                    &jump.args,
                    instance,
                    &function.blocks[jump.target].params,
                );
            }
            if matches!(block.terminator.choice, Choice::Return) {
                for (index, &result) in block.terminator.args.iter().enumerate() {
                    self.flow(
                        instance,
                        result,
                        self.found.instances[instance].results[index],
                    );
                }
            }
        }
    }

    fn join_calls(&mut self, instance: InstanceId) {
        let module = self.module;
        let function = &module.functions[self.found.instances[instance].function];
        for (id, block) in function.blocks.entries() {
            for (place, call) in block.instructions.iter().enumerate() {
                let Op::Call(function) = call.op else {
                    continue;
                };
                let mut context = Vec::new();
                for (index, &arg) in call.args.iter().enumerate() {
                    if let Some(set) = self.found.class(instance, arg).map(|node| self.find(node))
                        && self.has_roots[set]
                    {
                        context.push((index, set));
                    }
                }
                let callee = self.instance(function, context);
                self.found.instances[instance]
                    .callees
                    .insert((id, place), callee);
                self.flow_into(
                    instance,
                    &call.args,
                    callee,
                    module.functions[function].params(),
                );
                for (index, &result) in call.results.iter().enumerate() {
                    self.flow(
                        instance,
                        result.into(),
                        self.found.instances[callee].results[index],
                    );
                }
            }
        }
    }

    fn finish(mut self) -> Provenance {
        let mut numbers = FxHashMap::default();
        let class_of: Table<ClassId, ClassId> = (self.parents.ids())
            .map(|node| {
                let next = ClassId::new(numbers.len());
                *numbers.entry(self.find(node)).or_insert(next)
            })
            .collect();
        let mut found = self.found;
        let empty = |_| Class {
            unit: LARGEST_UNIT,
            ..Class::default()
        };
        found.classes = (0..numbers.len()).map(empty).collect();
        for (root, &node) in self.root_nodes.entries() {
            found.classes[class_of[node]].roots.push(root);
        }
        for &node in &self.nulls {
            found.classes[class_of[node]].nullable = true;
        }
        for id in found.instances.ids() {
            let instance = &mut found.instances[id];
            for node in instance.classes.values_mut().chain(&mut instance.results) {
                *node = class_of[*node];
            }
            for instruction in self.module.functions[instance.function].instructions() {
                found.record(id, instruction);
            }
        }
        found
    }
}
