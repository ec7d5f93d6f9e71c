//! Statements. Each loop has a counter of its own and each backward jump spends `fuel`, so every
//! program ends. `h` sums up the path taken and the values seen.

use std::mem::replace;

use super::place::{Place, Want};
use super::types::{Int, Space, Type};
use super::{Context, Feature, Generator};

const MAX_DEPTH: usize = 4;
const MAX_TRIPS: usize = 4;
/// Calls stop at this many statements run, which keeps a kernel quick.
const MAX_COST: usize = 100_000;
/// The same for one call in a loop, which would otherwise leave nothing for a tree's other calls.
const MAX_LOOP_COST: usize = 2_000;

impl Generator {
    pub fn line(&mut self, text: &str) {
        self.frame.body += &format!("{}{text}\n", "    ".repeat(self.frame.depth + 1));
    }

    /// About `size` statements, with labels of their own.
    pub fn region(&mut self, size: usize, may_return: bool) {
        let jumps = self.has(Feature::Gotos) && !(self.has(Feature::SubGroups) && self.rng.bool());
        let labels = if jumps { self.rng.usize(..5) } else { 0 };
        let context = Context {
            may_return,
            jumps,
            labels_ahead: (0..labels).map(|_| self.name("L")).collect(),
            ..Context::sealed(!jumps, true)
        };
        self.within(context, |this| {
            this.statements(size);
            while let Some(label) = this.frame.context.labels_ahead.pop() {
                this.line(&format!("{label}:;"));
            }
        });
    }

    fn may_meet(&self) -> bool {
        self.has(Feature::SubGroups) && self.frame.context.may_meet
    }

    fn statements(&mut self, mut size: usize) {
        while size > 0 {
            self.labels();
            self.frame.cost += self.frame.weight;
            self.frame.size += 1;
            if size > 2 && self.frame.depth < MAX_DEPTH && self.rng.bool() {
                let inner = self.rng.usize(2..size);
                self.compound(inner);
                size -= inner;
            } else if self.has(Feature::Floats) && self.one_in(5) {
                self.float_block();
            } else {
                let text = self
                    .simple()
                    .unwrap_or_else(|| format!("MIX({});", self.rng.u8(..)));
                self.line(&text);
            }
            size -= 1;
        }
    }

    /// Places labels at any depth, so that jumps enter loops and branches from the side.
    fn labels(&mut self) {
        if self.one_in(5)
            && let Some(label) = self.frame.context.labels_ahead.pop()
        {
            self.line(&format!("{label}:;"));
            self.frame.context.labels_placed.push(label);
        }
        if self.frame.context.jumps
            && self.one_in(6)
            && let Some(case) = self.frame.context.cases.as_mut().and_then(Vec::pop)
        {
            self.line(&case);
        }
    }

    pub fn nested(&mut self, size: usize) {
        self.frame.depth += 1;
        self.statements(size);
        self.frame.depth -= 1;
    }

    fn compound(&mut self, size: usize) {
        let may_lock = self.has(Feature::Locks) && self.frame.context.may_lock;
        match self.rng.u8(..10) {
            _ if self.has(Feature::Machines) && self.one_in(3) => self.machine(size),
            _ if may_lock && self.one_in(3) => self.critical_section(size),
            0 if self.may_meet() => self.serve_by_key(size),
            0..=3 => self.repeat(size),
            4 | 5 => self.switch(size),
            _ => {
                let (condition, first) = (self.condition(1), self.rng.usize(1..=size));
                self.line(&format!("if {condition} {{"));
                self.nested(first);
                if first < size {
                    self.line("} else {");
                    self.nested(size - first);
                }
                self.line("}");
            }
        }
    }

    fn repeat(&mut self, size: usize) {
        let i = self.counter("i");
        let trips = match self.rng.bool() {
            true => self.rng.usize(1..=MAX_TRIPS).to_string(),
            false => format!("{} % {}", self.int(Int::UINT, 1), MAX_TRIPS + 1),
        };
        let (open, close) = match self.rng.u8(..5) {
            0 => (
                format!("{i} = 0; do {{"),
                format!("}} while (++{i} < {trips});"),
            ),
            1 => (
                format!(
                    "{i} = 0; while ({} && {i}++ < {trips}) {{",
                    self.condition(1)
                ),
                "}".into(),
            ),
            2 => (
                format!("for ({i} = 0;;) {{ if ({i}++ >= {trips}) break;"),
                "}".into(),
            ),
            _ => (
                format!("for ({i} = 0; {i} < {trips}; {i}++) {{"),
                "}".into(),
            ),
        };
        match self.may_meet() {
            true => self.line(&format!("{open} ROUND({i})")),
            false => self.line(&open),
        }
        self.frame.counters.push(i);
        self.frame.weight *= MAX_TRIPS;
        let outer = replace(&mut self.frame.context.in_loop, true);
        self.nested(size);
        self.frame.context.in_loop = outer;
        self.frame.weight /= MAX_TRIPS;
        self.frame.counters.pop();
        self.line(&close);
    }

    fn switch(&mut self, size: usize) {
        let (ty, scale) = (self.int_type(), self.pick(&[1, 1, 23]));
        let selector = self.int(Int::UINT, 1);
        self.line(&format!("switch (({ty})({selector} % 6 * {scale})) {{"));
        let mut cases: Vec<_> = (0..6).map(|n| format!("case {}:;", n * scale)).collect();
        cases.push("default:;".into());
        self.rng.shuffle(&mut cases);
        cases.truncate(self.rng.usize(2..=cases.len()));
        let share = size.div_ceil(cases.len());
        let outer = self.frame.context.cases.replace(cases);
        while let Some(case) = self.frame.context.cases.as_mut().and_then(Vec::pop) {
            self.line(&case);
            let size = self.pick(&[0, share, share, 2 * share]);
            self.nested(size);
            if size > 0 && !self.one_in(3) {
                self.line("    break;");
            }
        }
        self.frame.context.cases = outer;
        self.line("}");
    }

    fn simple(&mut self) -> Option<String> {
        match self.rng.u8(..20) {
            _ if self.has(Feature::Edges) && self.one_in(5) => Some(self.edge()),
            _ if self.may_meet() && self.one_in(4) => Some(self.sub_group_function()),
            _ if self.has(Feature::CallTree) && self.one_in(4) => self.call(),
            0..=3 => self.jump(),
            4..=6 => self.call(),
            7 | 8 => Some(format!("MIX({});", self.any_int(self.scale))),
            9 => self.walk(),
            10 if self.one_in(3) => self.atomic(),
            _ => self.assignment(),
        }
    }

    fn jump(&mut self) -> Option<String> {
        let mut condition = self.condition(1);
        let jump = match self.rng.u8(..7) {
            0 | 1 if self.frame.context.in_loop || self.frame.context.cases.is_some() => {
                "break;".into()
            }
            2 | 3 if self.frame.context.in_loop => "continue;".into(),
            4 if self.frame.context.may_return => self.leave()?,
            _ if self.rng.bool() => format!(
                "goto {};",
                self.rng.choice(&self.frame.context.labels_ahead)?
            ),
            _ => {
                condition = format!("({condition} && fuel > 0)");
                format!(
                    "fuel--; goto {};",
                    self.rng.choice(&self.frame.context.labels_placed)?
                )
            }
        };
        let before = match self.may_meet() && self.rng.bool() {
            true => self.sub_group_function(),
            false => format!("MIX({});", self.rng.u8(..)),
        };
        Some(format!("if {condition} {{ {before} {jump} }}"))
    }

    pub fn leave(&mut self) -> Option<String> {
        let value = match self.frame.result.clone() {
            Some(ty) => format!(" {}", self.value(&ty, 1)?),
            None => String::new(),
        };
        Some(format!("*sum ^= h; return{value};"))
    }

    /// A place that may be given any value of its type.
    fn destination(&mut self, ty: Option<&Type>) -> Option<(String, Type)> {
        let place = self.place(
            Want {
                ty,
                pointer: None,
                writable: true,
            },
            1,
        )?;
        // A variable's address may not be left where it would outlive the variable.
        let outlives = !place.in_frame && !self.frame.is_kernel;
        (!(outlives && place.ty.has_private_pointers())).then_some((place.text, place.ty))
    }

    fn assignment(&mut self) -> Option<String> {
        let number = self.one_in(3).then(|| self.number_type());
        let (place, ty) = self.destination(number.as_ref())?;
        let operator = if ty.is_number() && self.rng.bool() {
            "^="
        } else {
            "="
        };
        let value = self.value(&ty, self.scale)?;
        // C leaves an assignment undefined if its two sides overlap in part.
        Some(match self.has(Feature::Misaligned) && ty.is_number() {
            true => format!("{{ {ty} value = {value}; {place} {operator} value; }}"),
            false => format!("{place} {operator} {value};"),
        })
    }

    pub fn call(&mut self) -> Option<String> {
        let count = self.functions.len();
        let number = match self.has(Feature::CallTree) && !self.one_in(4) {
            true => count.checked_sub(1)?,
            false => self.rng.choice(0..count)?,
        };
        let callee = self.functions[number].clone();
        let cost = self.frame.cost + self.frame.weight * callee.cost;
        let size = self.frame.size + callee.size;
        let context = &self.frame.context;
        let is_barred = callee.meets && !context.may_meet || callee.locks && !context.may_lock;
        let is_costly = self.frame.weight > 1 && cost - self.frame.cost > MAX_LOOP_COST;
        if is_barred || is_costly || cost > MAX_COST || size > self.size_limit {
            return None;
        }
        let lock = if self.has(Feature::Locks) {
            ", lock"
        } else {
            ""
        };
        let mut call = format!("f{number}(sum, h{lock}");
        for parameter in &callee.parameters {
            call += &format!(", {}", self.argument(parameter)?);
        }
        (self.frame.cost, self.frame.size) = (cost, size);
        self.frame.meets |= callee.meets;
        self.frame.locks |= callee.locks;
        let calling = if callee.meets { "CALLING " } else { "" };
        Some(
            match callee.result.and_then(|ty| self.destination(Some(&ty))) {
                Some((place, ty)) => {
                    format!("{{ {calling}{ty} result = {call}); {place} = result; }}")
                }
                None => format!("{{ {calling}{call}); MIX(*sum); }}"),
            },
        )
    }

    /// A value, for which a variable is added if the function has nothing suitable.
    fn argument(&mut self, ty: &Type) -> Option<String> {
        self.value(ty, 1).or_else(|| {
            self.provide(ty)?;
            self.value(ty, 1)
        })
    }

    /// A pointer that steps through an array.
    fn walk(&mut self) -> Option<String> {
        let is_array = |place: &&Place| matches!(place.ty.parts(), [Type::Int(_)]);
        let arrays: Vec<_> = self.frame.roots.iter().filter(is_array).collect();
        let array = self.rng.choice(arrays)?.clone();
        if self.has(Feature::Misaligned) && array.takes_misaligned() {
            return self.misaligned_walk(&array);
        }
        let Place {
            text, ty, space, ..
        } = array;
        let Type::Array(element, length) = ty else {
            return None;
        };
        let (pointer, start) = (Type::Pointer(space, element), self.index(length, 1));
        let store = if space == Space::Constant {
            ""
        } else {
            ", *p ^= h"
        };
        Some(format!(
            "for ({pointer} p = {text} + {start}; p < {text} + {length}; p++) MIX(*p + 0UL + (p - {text})){store};"
        ))
    }

    /// A pointer that starts at any byte of an array, and steps through it by another type.
    fn misaligned_walk(&mut self, array: &Place) -> Option<String> {
        let (int, bytes) = (self.int_type(), array.ty.size());
        let count = 1 + self.rng.choice(0..bytes / int.bytes)?;
        let start = self.index(bytes - count * int.bytes + 1, 1);
        let Place { text, space, .. } = array;
        let pointer = Type::Pointer(*space, Type::Int(int).into());
        Some(format!(
            "{{ {pointer} p = ({pointer})((uchar {space} *){text} + {start}); \
             for (uint n = h % {}; n--; p++) MIX(*p), *p = h >> 9; }}",
            count + 1
        ))
    }

    fn atomic(&mut self) -> Option<String> {
        // Only global pointers are sure to be aligned.
        let is_local = !self.has(Feature::Misaligned) && self.rng.bool();
        let space = if is_local {
            Space::Local
        } else {
            Space::Global
        };
        let address = self.address(space, &Type::Int(Int::UINT), 1)?;
        let (name, operand) = (self.pick(&["add", "xor"]), self.int(Int::UINT, 1));
        Some(format!("MIX(atomic_{name}({address}, {operand}));"))
    }
}
