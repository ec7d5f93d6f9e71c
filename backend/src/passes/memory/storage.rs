//! Decides where private and local variables live and how pointers to them are held.
//!
//! The variables of one class share a *storage*, which becomes an array; pointers of that class are
//! 32-bit offsets into it. The other pointers are 64-bit addresses. The private and the local
//! variables that such an address may reach are in one storage each, the space's *arena*.

use clast_binary::limits::MAX_PRIVATE_BYTES;
use clast_binary::shader::{Input, LOCAL_ARGUMENT_GRANULE, Shader};
use clast_binary::signature::Access as Permission;
use clast_binary::target::{Narrow, Target};

use super::alignment::{self, Alignments};
use super::provenance::{Class, ClassId, InstanceId, Provenance, RootId, Use, overlaps};
use crate::error::Error;
use crate::id::{Id, Table};
use crate::ir::{Flexible, Home, ImageOp, Layout, LayoutId, Module, Op, Scalar, Size, Space, Type};

const MAX_LOCAL_BYTES: u64 = 1 << 30;
/// The most bytes of private variables, counting their copies and the gaps between them. It keeps
/// offsets into the private buffer within 32 bits.
const MAX_LAID_OUT_PRIVATE_BYTES: u64 = 1 << 26;

/// Each storage has one layout, and goes by its ID.
pub type StorageId = LayoutId;

pub struct Storage {
    pub space: Space,
    pub home: Home,
    /// Not for local memory with views, where each access brings its own.
    pub element: Scalar,
}

#[derive(Clone, Copy)]
pub enum Start {
    Fixed(u32),
    /// One of the layout's flexible parts.
    Flexible(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A 32-bit offset, counted in 2 to the power of `unit` bytes.
    Offset {
        storage: StorageId,
        unit: u32,
    },
    Address,
}

#[derive(Clone, Copy)]
pub struct ClassPlan {
    pub form: Form,
    pub global: bool,
    pub local: Option<StorageId>,
    pub private: Option<StorageId>,
    /// Nothing writes the class's buffers while the kernel runs.
    pub read_only: bool,
    /// It may point to the program's variables. A pointer to a private array can come to do so,
    /// since LLVM replaces an array that never changes by its initializer.
    pub has_table: bool,
    /// It may point to the application's memory.
    pub has_foreign: bool,
}

impl ClassPlan {
    pub const NULL: Self = Self {
        form: Form::Address,
        global: false,
        local: None,
        private: None,
        read_only: false,
        has_table: false,
        has_foreign: false,
    };
}

pub struct Plan {
    pub storages: Table<StorageId, Storage>,
    pub layouts: Table<LayoutId, Layout>,
    pub roots: Table<RootId, (StorageId, Start)>,
    pub classes: Table<ClassId, ClassPlan>,
    /// The storage and offset of the lock for 64-bit atomics on local memory, if they need one.
    pub lock: Option<(StorageId, u32)>,
    /// What turns a global pointer into the device's address.
    pub bias: u64,
}

/// A storage in the making.
struct Group {
    space: Space,
    roots: Vec<RootId>,
    uses: Vec<Use>,
    is_arena: bool,
    /// The program may see the bits of its addresses.
    is_exposed: bool,
}

impl Group {
    fn new(space: Space, is_arena: bool) -> Self {
        Self {
            space,
            roots: Vec::new(),
            uses: Vec::new(),
            is_arena,
            is_exposed: false,
        }
    }
}

/// The most bytes that an access can be cut into evenly, each piece aligned.
pub fn granule(ty: Type, align: u32) -> u32 {
    1 << (ty.bytes() | align).trailing_zeros()
}

/// The one element type that suits all accesses, if there is one.
fn agreed_element(uses: &[Use], alignments: &Alignments) -> Option<Scalar> {
    let accesses = || {
        uses.iter()
            .filter_map(|used| Some((used, used.op.access()?)))
    };
    let mut typed = accesses()
        .filter(|(_, access)| !access.untyped)
        .map(|(used, _)| used.ty.scalar);
    let first = typed.next().unwrap_or(Scalar::I32);
    let element = typed.try_fold(first, |a, b| match a == b {
        true => Some(a),
        false => (a.bits() == b.bits()).then(|| Scalar::integer(a.bits())),
    })?;
    accesses()
        .all(|(used, access)| {
            granule(used.ty, alignments.of(used.instance, used.pointer, access)) >= element.bytes()
        })
        .then_some(element)
}

fn element(module: &Module, group: &Group, alignments: &Alignments) -> Result<Scalar, Error> {
    let mut atomics = (group.uses.iter()).filter(|used| matches!(used.op, Op::Atomic(..)));
    let Some(first) = atomics.next().filter(|_| group.space == Space::Local) else {
        return Ok(agreed_element(&group.uses, alignments).unwrap_or(Scalar::I32));
    };
    let bits = first.ty.scalar.bits();
    match atomics.find(|other| other.ty.scalar.bits() != bits) {
        None => Ok(Scalar::integer(bits)),
        Some(other) => Err(Error::unsupported(
            "on this device, one `local` variable with both 32-bit and 64-bit atomics",
        )
        .at(module.locate(other.position))),
    }
}

/// Whether local memory is better seen through several views than as one array for each class.
fn wants_views(group: &Group, alignments: &Alignments) -> bool {
    let is_special = |used: &Use| {
        used.ty.lanes > 1 || matches!(used.op, Op::Atomic(..)) && used.ty.scalar.is_float()
    };
    group.space == Space::Local
        && (agreed_element(&group.uses, alignments).is_none() || group.uses.iter().any(is_special))
}

fn writes(class: &Class) -> bool {
    class
        .uses
        .iter()
        .any(|used| !matches!(used.op, Op::Load(_)))
}

fn too_large(limit: u64, space: &str) -> Error {
    Error::unsupported(format!("more than {limit} bytes of {space} variables"))
}

struct Planner<'a> {
    module: &'a Module,
    provenance: &'a Provenance,
}

pub fn plan(
    module: &Module,
    provenance: &Provenance,
    alignments: &Alignments,
    target: &Target,
    shader: &mut Shader,
) -> Result<Plan, Error> {
    let planner = Planner { module, provenance };
    planner.check_private_bytes()?;
    let mut groups = planner.groups(false);
    let views =
        target.explicit_local_layout && groups.iter().any(|group| wants_views(group, alignments));
    if views {
        groups = planner.groups(true);
    }
    shader.observes_addresses = provenance.classes.iter().any(|class| {
        class.has_unknown(Space::Global) || class.exposed && !class.buffers.is_empty()
    });
    let mut plan = Plan {
        lock: None,
        bias: u64::from(shader.observes_addresses) * target.address_bias,
        storages: Table::default(),
        layouts: Table::default(),
        roots: Table::filled((StorageId::new(0), Start::Fixed(0)), provenance.roots.len()),
        classes: Table::default(),
    };
    planner.describe_buffer_use(shader);
    for group in &groups {
        let (home, element) = match group.space {
            Space::Local if views => (Home::LocalView, Scalar::I32),
            Space::Local => (Home::Local, element(module, group, alignments)?),
            _ => (
                planner
                    .sole_user(group)
                    .map_or(Home::Private, |user| Home::Function(user.lowered())),
                element(module, group, alignments)?,
            ),
        };
        let element = match target.narrow(element.bits()) {
            Narrow::Absent => Scalar::I32,
            _ => element,
        };
        planner.lay_out(group, &mut plan, shader)?;
        plan.storages.push(Storage {
            space: group.space,
            home,
            element,
        });
    }
    let arena = |space| {
        groups
            .iter()
            .position(|group| group.is_arena && group.space == space)
            .map(StorageId::new)
    };
    let arenas = (arena(Space::Local), arena(Space::Private));
    plan.classes = (provenance.classes.iter())
        .map(|class| planner.class_plan(class, &plan, arenas, &shader.argument_access))
        .collect();
    Ok(plan)
}

impl Planner<'_> {
    fn space(&self, root: RootId) -> Space {
        self.module.variables[self.provenance.roots[root].variable].space
    }

    fn check_private_bytes(&self) -> Result<(), Error> {
        let mut sizes = Table::filled(0, self.module.variables.len());
        for root in &self.provenance.roots {
            let variable = self.module.variables[root.variable];
            if let (Space::Private, Size::Fixed(bytes)) = (variable.space, variable.size) {
                sizes[root.variable] = bytes;
            }
        }
        match sizes.iter().copied().fold(0, u64::saturating_add) {
            ..=MAX_PRIVATE_BYTES => Ok(()),
            _ => Err(too_large(MAX_PRIVATE_BYTES, "private")),
        }
    }

    fn reaches(&self, class: &Class, space: Space) -> bool {
        class.has_unknown(space) || class.roots.iter().any(|&root| self.space(root) == space)
    }

    /// The space of a class that holds only variables, all of one space.
    fn sole_space(&self, class: &Class) -> Option<Space> {
        let space = self.space(*class.roots.first()?);
        let pure = class.buffers.is_empty() && class.unknown.is_empty();
        (pure && class.roots.iter().all(|&root| self.space(root) == space)).then_some(space)
    }

    fn groups(&self, one_local_group: bool) -> Vec<Group> {
        let classes = &self.provenance.classes;
        let mut groups = Vec::new();
        for space in [Space::Local, Space::Private] {
            let addresses_return = classes.iter().any(|class| class.has_unknown(space));
            let mut arena = Group::new(space, true);
            for class in classes.iter().filter(|class| self.reaches(class, space)) {
                let apart = self.sole_space(class).is_some()
                    && !(class.exposed && addresses_return)
                    && !(one_local_group && space == Space::Local);
                let group = match apart {
                    true => groups.push_mut(Group::new(space, false)),
                    false => &mut arena,
                };
                group.is_exposed |= class.exposed;
                group.roots.extend(
                    class
                        .roots
                        .iter()
                        .filter(|&&root| self.space(root) == space),
                );
                group
                    .uses
                    .extend(class.uses.iter().filter(|used| overlaps(used.space, space)));
            }
            if !arena.roots.is_empty() {
                groups.push(arena);
            }
        }
        groups
    }

    /// The one instance that owns and uses all of a group.
    fn sole_user(&self, group: &Group) -> Option<InstanceId> {
        let owner = |&root: &RootId| self.provenance.roots[root].owner;
        let first = owner(&group.roots[0]);
        let alone = group.roots.iter().all(|root| owner(root) == first)
            && group.uses.iter().all(|used| Some(used.instance) == first);
        first.filter(|_| alone)
    }

    fn lay_out(&self, group: &Group, plan: &mut Plan, shader: &mut Shader) -> Result<(), Error> {
        let variable = |root: RootId| self.module.variables[self.provenance.roots[root].variable];
        // `Alignments` takes variables to be aligned for the widest access there is. They get only
        // as much of that as these accesses need, unless the program can see their addresses.
        let widest = (group.uses.iter())
            .filter_map(|used| Some(granule(used.ty, alignment::wanted(used.op.access()?))))
            .chain(group.is_exposed.then_some(alignment::WIDEST))
            .fold(1, u32::max);
        let alignment = |root: RootId| alignment::of_variable(variable(root), widest);
        let mut roots = group.roots.clone();
        roots.sort_by_key(|&root| std::cmp::Reverse(alignment(root)));
        let mut layout = Layout::default();
        let mut end = 0u64;
        for root in roots {
            let align = alignment(root);
            let start = match variable(root).size {
                Size::Fixed(bytes) => {
                    let start = end.next_multiple_of(align.into());
                    end = start + bytes.min(MAX_LOCAL_BYTES + 1);
                    Start::Fixed(start as u32)
                }
                Size::Flexible(part) => {
                    if let Flexible::PerWorkItem(bytes) = part {
                        shader.local_bytes_per_work_item += bytes;
                    }
                    layout.flexible.push((part, align));
                    Start::Flexible(layout.flexible.len() - 1)
                }
            };
            plan.roots[root] = (plan.layouts.next_id(), start);
        }
        if let Some(&(_, align)) = layout.flexible.first() {
            end = end.next_multiple_of(align.into());
        }
        let (total, limit, name) = match group.space {
            Space::Local => (&mut shader.local_bytes, MAX_LOCAL_BYTES, "local"),
            _ => (
                &mut shader.private_bytes,
                MAX_LAID_OUT_PRIVATE_BYTES,
                "private",
            ),
        };
        *total += end;
        if *total > limit {
            return Err(too_large(limit, name));
        }
        layout.fixed_bytes = end as u32;
        plan.layouts.push(layout);
        Ok(())
    }

    fn class_plan(
        &self,
        class: &Class,
        plan: &Plan,
        (local, private): (Option<StorageId>, Option<StorageId>),
        argument_access: &[Option<Permission>],
    ) -> ClassPlan {
        if let Some(space) = self.sole_space(class) {
            let storage = plan.roots[class.roots[0]].0;
            let starts = class.roots.iter().map(|&root| match plan.roots[root].1 {
                Start::Fixed(start) => start,
                Start::Flexible(part) => {
                    LOCAL_ARGUMENT_GRANULE.min(plan.layouts[storage].flexible[part].1)
                }
            });
            let unit = starts.map(u32::trailing_zeros).fold(class.unit, u32::min);
            return ClassPlan {
                form: Form::Offset { storage, unit },
                local: (space == Space::Local).then_some(storage),
                private: (space == Space::Private).then_some(storage),
                ..ClassPlan::NULL
            };
        }
        let is_unwritten = |buffer: &Input| match *buffer {
            Input::Argument(index) => {
                self.module.arguments[index as usize].is_restrict
                    && argument_access[index as usize] == Some(Permission::Read)
            }
            other => other == Input::Constants,
        };
        ClassPlan {
            form: Form::Address,
            global: !class.buffers.is_empty() || class.has_unknown(Space::Global),
            local: local.filter(|_| self.reaches(class, Space::Local)),
            private: private.filter(|_| self.reaches(class, Space::Private)),
            has_table: class.buffers.iter().any(alignment::holds_variables),
            has_foreign: !class.unknown.is_empty()
                || !class.buffers.iter().all(alignment::holds_variables),
            read_only: class.unknown.is_empty() && class.buffers.iter().all(is_unwritten),
        }
    }

    /// What the kernel does to its buffers and images.
    fn describe_buffer_use(&self, shader: &mut Shader) {
        let classes = &self.provenance.classes;
        let follows_addresses = (classes.iter())
            .any(|class| class.has_unknown(Space::Global) && !class.uses.is_empty());
        shader.argument_access = vec![None; self.module.arguments.len()];
        shader.follows_addresses = follows_addresses;
        shader.indirect_access = follows_addresses;
        let mut allow = |index: u32, permission: Permission| {
            let held = &mut shader.argument_access[index as usize];
            let differs = held.is_some_and(|held| held != permission);
            *held = Some(if differs {
                Permission::ReadWrite
            } else {
                permission
            });
        };
        let mut writes_program_data = false;
        for class in classes {
            let reads = class
                .uses
                .iter()
                .any(|used| !matches!(used.op, Op::Store(_)));
            let permission = match (reads, writes(class)) {
                _ if class.exposed && follows_addresses => Permission::ReadWrite,
                (true, true) => Permission::ReadWrite,
                (true, false) => Permission::Read,
                (false, true) => Permission::Write,
                (false, false) => continue,
            };
            for &buffer in &class.buffers {
                match buffer {
                    Input::Argument(index) => allow(index, permission),
                    Input::ProgramData => writes_program_data |= writes(class),
                    _ => {}
                }
            }
        }
        for instruction in self.module.instructions() {
            match instruction.op {
                Op::Image {
                    argument,
                    op: ImageOp::Write,
                    ..
                } => allow(argument, Permission::Write),
                Op::Image { argument, .. } => allow(argument, Permission::Read),
                _ => {}
            }
        }
        shader.indirect_access |= writes_program_data;
    }
}
