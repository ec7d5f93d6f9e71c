//! Statements. Each loop has a counter of its own and each backward jump spends `fuel`, so every
//! program ends. `h` sums up the path taken and the values seen.

use std::mem::replace;

use super::generator::Generator;
use super::place::{Place, Want};
use super::types::{Int, Space, Type};

const MAX_DEPTH: usize = 4;
const MAX_TRIPS: usize = 4;
/// Calls stop at this many statements run, which keeps a kernel quick.
const MAX_COST: usize = 20_000;

impl Generator {
    pub fn line(&mut self, text: &str) {
        self.frame.body += &format!("{}{text}\n", "    ".repeat(self.frame.depth + 1));
    }

    /// About `size` statements, with labels of their own.
    pub fn region(&mut self, size: usize) {
        let labels = if self.features.gotos {
            self.rng.usize(..5)
        } else {
            0
        };
        self.frame.labels_placed.clear();
        self.frame.labels_ahead = (0..labels).map(|_| self.name("L")).collect();
        self.statements(size);
        while let Some(label) = self.frame.labels_ahead.pop() {
            self.line(&format!("{label}:;"));
        }
    }

    fn statements(&mut self, mut size: usize) {
        while size > 0 {
            self.labels();
            self.frame.cost += self.frame.weight;
            if size > 2 && self.frame.depth < MAX_DEPTH && self.rng.bool() {
                let inner = self.rng.usize(2..size);
                self.compound(inner);
                size -= inner;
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
            && let Some(label) = self.frame.labels_ahead.pop()
        {
            self.line(&format!("{label}:;"));
            self.frame.labels_placed.push(label);
        }
        if self.features.gotos
            && self.one_in(6)
            && let Some(case) = self.frame.cases.as_mut().and_then(Vec::pop)
        {
            self.line(&case);
        }
    }

    fn nested(&mut self, size: usize) {
        self.frame.depth += 1;
        self.statements(size);
        self.frame.depth -= 1;
    }

    fn compound(&mut self, size: usize) {
        match self.rng.u8(..5) {
            0 | 1 => self.repeat(size),
            2 => self.switch(size),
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
        let i = self.name("i");
        self.frame.prologue += &format!("    uint {i} = 0;\n");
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
        self.line(&open);
        self.frame.counters.push(i);
        self.frame.weight *= MAX_TRIPS;
        let outer = replace(&mut self.frame.in_loop, true);
        self.nested(size);
        self.frame.in_loop = outer;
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
        let outer = self.frame.cases.replace(cases);
        while let Some(case) = self.frame.cases.as_mut().and_then(Vec::pop) {
            self.line(&case);
            let size = self.pick(&[0, share, share, 2 * share]);
            self.nested(size);
            if size > 0 && !self.one_in(3) {
                self.line("    break;");
            }
        }
        self.frame.cases = outer;
        self.line("}");
    }

    fn simple(&mut self) -> Option<String> {
        match self.rng.u8(..20) {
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
            0 | 1 if self.frame.in_loop || self.frame.cases.is_some() => "break;".into(),
            2 | 3 if self.frame.in_loop => "continue;".into(),
            4 if self.frame.may_return => self.leave()?,
            _ if self.rng.bool() => format!("goto {};", self.rng.choice(&self.frame.labels_ahead)?),
            _ => {
                condition = format!("({condition} && fuel > 0)");
                format!(
                    "fuel--; goto {};",
                    self.rng.choice(&self.frame.labels_placed)?
                )
            }
        };
        Some(format!(
            "if {condition} {{ MIX({}); {jump} }}",
            self.rng.u8(..)
        ))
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
        Some(format!(
            "{place} {operator} {};",
            self.value(&ty, self.scale)?
        ))
    }

    pub fn call(&mut self) -> Option<String> {
        let number = self.rng.choice(0..self.functions.len())?;
        let callee = &self.functions[number];
        let (result, parameters) = (callee.result.clone(), callee.parameters.clone());
        let cost = self.frame.cost + self.frame.weight * callee.cost;
        if cost > MAX_COST {
            return None;
        }
        let mut call = format!("f{number}(sum, h");
        for parameter in &parameters {
            call += &format!(", {}", self.argument(parameter)?);
        }
        self.frame.cost = cost;
        Some(match result.and_then(|ty| self.destination(Some(&ty))) {
            Some((place, ty)) => format!("{{ {ty} result = {call}); {place} = result; }}"),
            None => format!("{call});"),
        })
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
        let Place {
            text, ty, space, ..
        } = self.rng.choice(arrays)?.clone();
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

    fn atomic(&mut self) -> Option<String> {
        let space = self.pick(&[Space::Local, Space::Global]);
        let address = self.address(space, &Type::Int(Int::UINT), 1)?;
        let (name, operand) = (self.pick(&["add", "xor"]), self.int(Int::UINT, 1));
        Some(format!("MIX(atomic_{name}({address}, {operand}));"))
    }
}
