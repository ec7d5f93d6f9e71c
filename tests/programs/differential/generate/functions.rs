//! Variables, functions and the kernel.

use std::mem::take;

use super::floats::mix;
use super::place::Place;
use super::types::{Kind, Space, Type};
use super::{Context, Feature, Frame, Generator, Signature};
use crate::differential::program::{GROUP, JUNK_SUM, LOCAL_BYTES, SLOT_BYTES, SUMS};

const MOST_FUNCTIONS: usize = 8;

/// An array with one element for each work-item.
struct Shared {
    name: &'static str,
    ty: Type,
    space: Space,
}

impl Generator {
    pub(super) fn program(&mut self) {
        let (shared, table) = self.memory();
        self.lock_functions();
        for _ in 0..self.rng.usize(1..2 + self.scale) {
            self.function(&table);
        }
        // A tree grows until a few calls of its top reach the limit.
        while self.has(Feature::CallTree)
            && self.functions.len() < MOST_FUNCTIONS
            && (self.functions.iter()).all(|each| each.size < self.size_limit / 6)
        {
            self.function(&table);
        }
        self.kernel(&shared, &table);
    }

    /// Chooses the types, and what lies in global, local and constant memory.
    fn memory(&mut self) -> (Vec<Shared>, Place) {
        for _ in 0..3 {
            self.add_record();
        }
        let ty = self.any_type(SLOT_BYTES / 4).array(2);
        let (declaration, value) = (ty.declare("constant ", "table"), self.initializer(&ty));
        // Each linked object would have a static table at an address of its own.
        self.text += &match self.rng.bool() && !self.features.contains(&Feature::Linked) {
            true => format!("static {declaration} = {value};\n"),
            false => {
                format!("extern {declaration};\n#if PART != 1\n{declaration} = {value};\n#endif\n")
            }
        };
        let table = Place::root("table", ty, Space::Constant);

        let mut shared = Vec::new();
        let mut add = |name, ty, space| shared.push(Shared { name, ty, space });
        for name in ["data0", "data1"] {
            let ty = self.type_where(SLOT_BYTES, |ty| ty.is_dense() && ty.size() >= 12);
            add(name, ty, Space::Global);
        }
        // With narrow elements, several work-items share a word.
        let limit = self.pick(&[2, 2, LOCAL_BYTES]);
        add("tile", self.any_type(limit), Space::Local);
        add("passed", self.any_type(LOCAL_BYTES), Space::Local);
        let many = self.has(Feature::ManyArrays);
        shared.retain(|array| many || array.name == "data0" || self.one_in(3));

        let mut targets: Vec<_> = shared.iter().map(|s| (s.space, s.ty.clone())).collect();
        targets.push((Space::Constant, table.ty.clone()));
        targets.extend([(); 3].map(|()| (Space::Private, self.any_type(SLOT_BYTES))));
        for (space, ty) in targets {
            self.add_pointer(space, ty);
        }
        if self.has(Feature::StoredPointers) {
            self.add_record();
            self.add_record();
            let holder = self.type_where(SLOT_BYTES, Type::has_pointers);
            self.add_pointer(Space::Private, holder);
        }
        for (name, space) in [("scratch", Space::Global), ("spare", Space::Local)] {
            let pointers = self.has(Feature::StoredPointers);
            let limit = if space == Space::Local {
                LOCAL_BYTES
            } else {
                SLOT_BYTES
            };
            let ty = self.type_where(limit, |ty| pointers || !ty.has_pointers());
            if many || self.one_in(6) {
                shared.push(Shared { name, ty, space });
            }
        }
        (shared, table)
    }

    /// A constant initializer for a type without pointers.
    fn initializer(&mut self, ty: &Type) -> String {
        let mut list = |types: Vec<&Type>| {
            let values: Vec<_> = types.into_iter().map(|ty| self.initializer(ty)).collect();
            format!("{{{}}}", values.join(", "))
        };
        match ty {
            Type::Vector(int, lanes) => list(vec![&Type::Int(*int); *lanes]),
            Type::Array(element, length) => list(vec![element; *length]),
            Type::Record(record) if record.kind == Kind::Union => list(vec![&record.fields[0]]),
            Type::Record(record) => list(record.fields.iter().collect()),
            Type::Int(int) => self.literal(*int),
            Type::Pointer(..) => unreachable!("pointers are set by statements"),
        }
    }

    /// Statements that visit each integer and pointer in a place.
    fn visit(
        &mut self,
        place: &Place,
        leaf: fn(&mut Self, &Place) -> Option<String>,
    ) -> Option<String> {
        let k = self.name("k");
        let mut parts = place.parts(&k);
        let mut open = String::new();
        // Unrolled, these loops would be most of the code that the Vulkan driver has to compile.
        let rolled = if place.in_frame { "" } else { "ROLLED " };
        match &place.ty {
            Type::Int(_) | Type::Pointer(..) => return leaf(self, place),
            Type::Array(_, n) | Type::Vector(_, n) => {
                open = format!("{rolled}for (int {k} = 0; {k} < {n}; {k}++) ")
            }
            Type::Record(record) if record.kind == Kind::Union => parts = vec![self.pick(&parts)],
            Type::Record(_) => {}
        }
        let inner: Option<Vec<_>> = parts.iter().map(|part| self.visit(part, leaf)).collect();
        Some(format!("{open}{{ {} }}", inner?.join(" ")))
    }

    /// Statements that give a place its first value, if its pointers have something to point to.
    fn fill(&mut self, place: &Place) -> Option<String> {
        // The statements run before any loop.
        let counters = take(&mut self.frame.counters);
        let text = self.visit(place, |this, leaf| {
            let value = match &leaf.ty {
                Type::Pointer(space, target) => this.address(*space, target, 0).or_else(|| {
                    this.provide(&leaf.ty)?;
                    this.address(*space, target, 0)
                })?,
                ty if ty.size() == 8 => format!("MIX({}) * 0x100000001UL", this.rng.u8(..)),
                _ => format!("MIX({})", this.rng.u8(..)),
            };
            Some(format!("{} = {value};", leaf.text))
        });
        self.frame.counters = counters;
        text
    }

    fn checksum(&mut self, place: &Place) -> String {
        let text = self.visit(place, |this, leaf| {
            Some(match leaf.target() {
                Some(target) => this.checksum(&target),
                None => format!("MIX({});", leaf.text),
            })
        });
        text.expect("every place can be read")
    }

    /// Adds a variable of this type, or one that this type can point to.
    pub fn provide(&mut self, ty: &Type) -> Option<()> {
        match ty {
            Type::Pointer(Space::Private | Space::Generic, target) => self.variable(target),
            Type::Pointer(..) => None,
            _ => self.variable(ty),
        }
    }

    fn variable(&mut self, ty: &Type) -> Option<()> {
        let place = Place::root(&self.name("v"), ty.clone(), Space::Private);
        let declaration = ty.declare("", &place.text);
        let text = match self.rng.u8(..6) {
            0 if !ty.has_pointers() => format!("{declaration} = {};", self.initializer(ty)),
            1 if !ty.has_pointers() && !ty.is_number() => format!("{declaration} = {{}};"),
            _ => format!("{declaration}; {}", self.fill(&place)?),
        };
        self.frame.prologue += &format!("    {text}\n");
        self.frame.roots.push(place);
        Some(())
    }

    fn variables(&mut self, count: usize) {
        for _ in 0..count {
            let ty = self.any_type(SLOT_BYTES / 2);
            self.variable(&ty);
        }
    }

    fn begin(&mut self, table: &Place) {
        self.frame = Frame {
            roots: vec![table.clone()],
            prologue: "    uint fuel = 3;\n".into(),
            context: Context::sealed(true, true),
            weight: 1,
            ..Frame::default()
        };
        if self.has(Feature::SubGroups) {
            self.frame.prologue += "    CALLED\n";
        }
    }

    /// Of two linked objects, the function is in the one that `part` names, or else in both.
    fn end(&mut self, header: &str, part: Option<u8>) {
        let Frame { prologue, body, .. } = &self.frame;
        let definition = format!("{header} {{\n{prologue}{body}}}\n");
        self.text += &match part {
            Some(part) => format!("#if PART != {}\n{definition}#endif\n", 3 - part),
            None => definition,
        };
    }

    /// The statements that a function's variables of floats end with.
    fn mix_reals(&mut self) {
        for (name, shape) in self.frame.reals.clone() {
            self.line(&mix(shape, &name));
        }
    }

    fn function(&mut self, table: &Place) {
        self.begin(table);
        let mut header = format!("f{}(ulong global *sum, uint h", self.functions.len());
        if self.has(Feature::Locks) {
            header += &format!(", {}", self.lock_parameter());
        }
        let parameters = match self.functions.last() {
            // A function of a tree can then pass on whatever its callee needs.
            Some(callee) if self.has(Feature::CallTree) => callee.parameters.clone(),
            _ => (0..self.rng.usize(1..4))
                .map(|_| self.parameter())
                .collect(),
        };
        for ty in &parameters {
            let name = self.name("a");
            header += &format!(", {}", ty.declare("", &name));
            self.frame
                .roots
                .push(Place::root(&name, ty.clone(), Space::Private));
        }
        self.variables(self.scale);

        let returnable = |ty: &Type| !ty.has_private_pointers() && !matches!(ty, Type::Array(..));
        let root = self.pick(&self.frame.roots.clone());
        let result = Some(root.ty).filter(returnable);
        self.frame.result = result.clone();
        let size = self.rng.usize(4..7 * self.scale);
        self.region(size, true);
        self.last_calls(0);
        self.mix_reals();
        let leave = self
            .leave()
            .unwrap_or_else(|| format!("*sum ^= h; return {};", root.text));
        self.line(&leave);

        // What is inlined of a tree is most of what a Vulkan driver then has to compile.
        let is_apart = self.one_in(5) || self.has(Feature::CallTree) && self.rng.bool();
        let linkage = match is_apart {
            true => "__attribute__((noinline)) ",
            false => self.pick(&["", "", "static ", "static inline "]),
        };
        let returns = result.as_ref().map_or("void".into(), Type::to_string);
        let header = format!("{linkage}{returns} {header})");
        let part = (!linkage.starts_with("static")).then(|| self.pick(&[1, 2, 2]));
        if part.is_some() {
            self.text += &format!("{header};\n");
        }
        self.end(&header, part);
        self.functions.push(Signature {
            result,
            parameters,
            cost: self.frame.cost,
            size: self.frame.size,
            meets: self.frame.meets,
            locks: self.frame.locks,
        });
    }

    fn parameter(&mut self) -> Type {
        match self.one_in(3) {
            true => self.type_where(64, |ty| !matches!(ty, Type::Array(..))),
            false => self.pick(&self.pointers.clone()),
        }
    }

    /// Calls that no branch avoids: `count` of them, or a tree's several.
    fn last_calls(&mut self, count: usize) {
        let count = match self.has(Feature::CallTree) {
            true => self.rng.usize(5..9),
            false => count,
        };
        for _ in 0..count {
            self.call().inspect(|call| self.line(call));
        }
    }

    fn kernel(&mut self, shared: &[Shared], table: &Place) {
        self.begin(table);
        self.frame.is_kernel = true;
        self.frame.prologue += &format!(
            "    size_t id = get_global_id(0), lid = get_local_id(0);\n    \
             ulong global *sum = sums + {SUMS} * id;\n    uint h = *sum;\n"
        );
        if self.has(Feature::Locks) {
            let statements = self.open_locks();
            self.frame.prologue += &format!("    {statements}\n");
        }
        shared.iter().for_each(|array| self.share(array));
        self.variables(2 * self.scale);

        let phases = self.rng.usize(..=self.scale) + usize::from(self.has(Feature::SubGroups));
        for _ in 0..phases {
            self.phase(shared);
        }
        let (size, may_return) = (self.rng.usize(6..12 * self.scale), self.one_in(3));
        self.region(size, may_return);
        self.last_calls(self.scale);
        if self.has(Feature::Chains) {
            self.frame.context.may_return = true;
            self.chain();
        }
        if self.has(Feature::SubGroups) {
            let text = self.sub_group_function();
            self.line(&text);
        }

        self.mix_reals();
        self.line("*sum ^= h;");
        // The data buffers are compared as they are.
        let mut roots = self.frame.roots.split_off(1);
        roots.retain(|root| !root.text.starts_with("data"));
        for (number, root) in (1..JUNK_SUM).zip(&roots) {
            let checksum = self.checksum(root);
            self.line(&format!("h = 0; {checksum} sum[{number}] = h;"));
        }
        self.end(
            "kernel void test(ulong global *sums, void global *data0_bytes, void global *data1_bytes, \
             void global *scratch_bytes, void local *passed_bytes, uint rounds)",
            Some(1),
        );
    }

    /// Statements and then barriers, which a whole work-group or whole sub-groups reach.
    fn phase(&mut self, shared: &[Shared]) {
        let by_sub_group = self.has(Feature::SubGroups) && !self.one_in(3);
        let mut open = String::new();
        if by_sub_group && self.rng.bool() {
            open += &format!("if (get_sub_group_id() % 2 == {}) ", self.rng.u8(..2));
        }
        open += match self.rng.bool() {
            true if self.has(Feature::SubGroups) => "for (uint n = 0; n < rounds; n++) { ROUND(n)",
            true => "for (uint n = 0; n < rounds; n++) {",
            false => "{",
        };
        self.line(&open);
        self.frame.depth += 1;
        self.region(4 * self.scale, false);
        if self.has(Feature::SubGroups) {
            let text = self.uniform_function();
            self.line(&text);
        }
        // No device has sub-groups of fewer than 4.
        match by_sub_group {
            true => self.exchange(shared, "SUB_GROUP_BARRIER", 4),
            false => self.exchange(shared, "BARRIER", GROUP),
        }
        self.frame.depth -= 1;
        self.line("}");
    }

    /// Declares a shared array and makes the work-item's own element a root.
    fn share(&mut self, array: &Shared) {
        let Shared { name, ty, space } = array;
        let declaration = match *name {
            "tile" | "spare" => format!(
                "STATIC_ON_HOST {}",
                ty.declare("local ", &format!("{name}[{GROUP}]"))
            ),
            _ => {
                ty.declare(&format!("{space} "), &format!("(*{name})"))
                    + &format!(" = {name}_bytes")
            }
        };
        let index = if *space == Space::Global { "id" } else { "lid" };
        let own = Place::root(&format!("{name}[{index}]"), ty.clone(), *space);
        let fill = match name.starts_with("data") {
            true => Some(String::new()),
            false => self.fill(&own),
        };
        let Some(fill) = fill else { return };
        self.frame.prologue += &format!("    {declaration}; {fill}\n");
        self.frame.roots.push(own);
    }

    /// Reads a neighbour's element of a shared array, between barriers that join `items` of them.
    fn exchange(&mut self, shared: &[Shared], barrier: &str, items: usize) {
        let plain: Vec<_> = shared
            .iter()
            .filter(|array| !array.ty.has_pointers())
            .collect();
        let Shared { name, ty, space } = self.pick(&plain);
        let index = if *space == Space::Global { "id" } else { "lid" };
        let text = format!("{name}[{index} ^ {}]", self.rng.usize(1..items));
        let checksum = self.checksum(&Place::root(&text, ty.clone(), *space));
        self.line(&format!("{barrier}; {checksum} {barrier};"));
    }
}
