//! A kernel that calls some overloads, each on constants and on the same values from a buffer.
//!
//! Work-group `k` stands for the `k`th operands. It makes every call on constants, and selects the
//! results of its own.

use std::fmt::Write;

use clast_harness::*;
use fastrand::Rng;

use super::library::Parameter;
use super::number::{Element, Number};
use super::rules::{Operand, Rule};

/// The most calls of one overload, and the lanes that its calls have between them.
const CALLS: usize = 12;
const GROUP: usize = 16;
/// The work-item whose results count. It is not the first of its sub-group.
const REPORTER: usize = 5;
/// The room for one value.
const SLOT: usize = 128;
/// A type's code is its place in [`Number::all`]. This is that of `char`, as which a `bool` is stored.
const BOOL: usize = 0;

#[derive(Clone)]
pub struct Overload {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub rule: Rule,
    pub returns: bool,
    /// The number in its name, as in `vload4`, or else 1.
    pub width: usize,
}

/// What the compilers know of the operands in the calls on constants.
#[derive(Clone, Copy)]
pub struct Knowledge {
    /// One of several operands is never a constant, so that each call is only partly folded.
    pub is_partial: bool,
    /// The constants pass through `volatile` variables, so that only the Vulkan driver folds them.
    pub is_the_drivers: bool,
}

/// An overload, and for each call and parameter the bits of each lane.
struct Calls<'a> {
    overload: &'a Overload,
    operands: Vec<Vec<Vec<u64>>>,
    /// The parameter that comes from the buffer even in the calls on constants.
    variable: Option<usize>,
    is_volatile: bool,
    /// Each has three slots: its type, and its value from constants and from the buffer.
    outputs: std::ops::Range<usize>,
}

impl Overload {
    pub fn lanes(&self) -> usize {
        let numbers = self.parameters.iter().filter_map(|each| each.number());
        numbers.map(|each| each.lanes).fold(self.width, usize::max)
    }

    /// What a parameter is, or the memory that it points to.
    fn operand_type(&self, parameter: Parameter) -> Option<Number> {
        let mut number = parameter.number()?;
        if matches!(parameter, Parameter::Private(_)) && number.lanes == 1 {
            number.lanes = self.width.next_power_of_two();
        }
        Some(number)
    }

    fn choose_operands(&self, rng: &mut Rng) -> Vec<Vec<Vec<u64>>> {
        let mut calls = vec![Vec::new(); CALLS.div_ceil(self.lanes())];
        for (position, &parameter) in self.parameters.iter().enumerate() {
            let ty = self.operand_type(parameter);
            let values = ty.map(|ty| self.rule.operand(position).values(ty.element, rng));
            let mut values = values.iter().flatten().cycle();
            for call in &mut calls {
                let lanes = values.by_ref().take(ty.map_or(0, |ty| ty.lanes));
                call.push(lanes.copied().collect());
            }
        }
        calls
    }

    /// Statements that make one call, given the bits of each operand, and the variables that they leave.
    fn call(&self, tag: &str, bits: impl Fn(usize, Number) -> String) -> (String, Vec<String>) {
        let (mut before, mut after) = (String::new(), String::new());
        let (mut arguments, mut outputs) = (Vec::new(), Vec::new());
        for (position, &parameter) in self.parameters.iter().enumerate() {
            let name = format!("m{position}{tag}");
            let stored = |ty: Number| match ty.element.extension() {
                // `vload_half` and its kin need no values of that type.
                Some(_) if self.name.contains("_half") => ty.bits(),
                _ => ty,
            };
            let value = |ty: Number| format!("as_{ty}({})", bits(position, ty.bits()));
            arguments.push(match (parameter, self.operand_type(parameter)) {
                (Parameter::Named(value), _) => value.to_owned(),
                (Parameter::Private(to), Some(ty)) => {
                    before += &format!("{} {name} = {}; ", stored(ty), value(stored(ty)));
                    outputs.push(name.clone());
                    format!("(private {to} *)&{name}")
                }
                (Parameter::Global(ty, is_atomic), _) => {
                    before += &format!("*(volatile global {ty} *)cell = {}; ", value(ty));
                    after += &format!("{ty} {name} = *(volatile global {ty} *)cell; ");
                    outputs.push(name);
                    let prefix = if is_atomic { "atomic_" } else { "" };
                    format!("(global {prefix}{ty} *)cell")
                }
                (_, ty) => match (self.rule.operand(position), ty.expect("a number")) {
                    (Operand::Fixed(fixed), ty) => format!("({ty}){fixed}"),
                    (_, ty) => value(ty),
                },
            });
        }
        let mut call = format!("{}({})", self.name, arguments.join(", "));
        if self.returns {
            call = format!("__auto_type r{tag} = {call}");
            outputs.push(format!("r{tag}"));
        }
        (format!("{before}{call}; {after}\n"), outputs)
    }
}

fn prelude(cl: &Cl) -> String {
    let has = |ty: &Number| ty.element.extension().is_none_or(|name| cl.has(name));
    let types = Number::all().enumerate().filter(|(_, ty)| has(ty));
    let codes = Vec::from_iter(types.map(|(code, ty)| format!("{ty}: {code}")));
    format!(
        "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n\
         #define CODE(x) _Generic(x, bool: {BOOL}, {})\n\
         #define PUT(slot, x) *(global __typeof__((void)0, x) *)(out + ((slot) * {CALLS} + k) * {SLOT}) = x;\n",
        codes.join(", ")
    )
}

/// Runs the overloads in one kernel, and describes each whose two results differ.
pub fn check(cl: &Cl, overloads: &[Overload], knowledge: Knowledge, rng: &mut Rng) -> Vec<String> {
    let mut source = prelude(cl);
    source += "kernel void test(global uchar *in, global uchar *out, global uint *cells) {\n\
        uint k = get_group_id(0);\nglobal uint *cell = cells + get_global_id(0);\n";
    let (mut input, mut all) = (Vec::new(), Vec::<Calls<'_>>::new());
    for overload in overloads {
        let first = all.last().map_or(0, |calls| calls.outputs.end);
        let mut calls = Calls {
            overload,
            operands: overload.choose_operands(rng),
            variable: (rng.choice(0..overload.parameters.len()))
                .filter(|_| knowledge.is_partial && overload.parameters.len() > 1),
            is_volatile: knowledge.is_the_drivers,
            outputs: first..first,
        };
        calls.write(&mut source, &mut input);
        all.push(calls);
    }
    source += "}\n";

    let program = cl.source(&source);
    if cl.build(program, "-w -cl-std=CL3.0") != CL_SUCCESS {
        let log = cl.build_log(program);
        return log.lines().take(2).map(str::to_owned).collect();
    }
    let outputs = all.last().map_or(0, |calls| calls.outputs.end);
    input.push(0);
    let sizes = [3 * outputs * CALLS * SLOT, 4 * CALLS * GROUP];
    let [out, cells] = sizes.map(|size| cl.buffer(&vec![0xa5_u8; size]));
    let kernel = cl.kernel_of(program, "test");
    cl.set_arguments(kernel, &[&cl.buffer(&input), &out, &cells]);
    ok(cl.enqueue(kernel, &[], &[CALLS * GROUP], &[GROUP]));
    let out = cl.read(out);
    Vec::from_iter(all.iter().filter_map(|calls| calls.difference(&out)))
}

impl Calls<'_> {
    fn write(&mut self, source: &mut String, input: &mut Vec<u8>) {
        let (overload, start) = (self.overload, input.len());
        input.resize(start + overload.parameters.len() * CALLS * SLOT, 0);
        let offset = |position: usize| start + position * CALLS * SLOT;
        for (k, call) in self.operands.iter().enumerate() {
            for (position, lanes) in call.iter().enumerate() {
                let number = overload.parameters[position].number();
                let size = number.map_or(0, |number| number.element.bytes);
                let bytes = lanes
                    .iter()
                    .flat_map(|x| x.to_le_bytes().into_iter().take(size));
                let room = input[offset(position) + k * SLOT..].iter_mut();
                room.zip(bytes).for_each(|(to, byte)| *to = byte);
            }
        }

        let load = |position: usize, ty: Number| {
            format!("*(global {ty} *)(in + {} + k * {SLOT})", offset(position))
        };
        let (text, loaded) = overload.call("_in", load);
        *source += &format!("{{\n{text}");
        let mut chosen = Vec::new();
        for (k, call) in self.operands.iter().enumerate() {
            let (text, outputs) = overload.call(&format!("_{k}"), |position, ty| {
                if self.variable == Some(position) {
                    return load(position, ty);
                }
                let lanes = call[position].iter().map(|lane| format!("{lane:#x}UL"));
                let constant = format!("({ty})({})", Vec::from_iter(lanes).join(", "));
                match self.is_volatile {
                    true => format!("({{ volatile {ty} hidden = {constant}; hidden; }})"),
                    false => constant,
                }
            });
            *source += &text;
            if k == 0 {
                chosen = outputs;
                continue;
            }
            for (to, from) in chosen.iter().zip(outputs) {
                writeln!(source, "{to} = k == {k} ? {from} : {to};").expect("a string");
            }
        }
        *source += &format!("if (get_local_id(0) == {REPORTER}) {{\n");
        for (folded, loaded) in chosen.iter().zip(&loaded) {
            let slot = 3 * self.outputs.end;
            *source += &format!(
                "{{ int code = CODE({loaded}); PUT({slot}, code) }} \
                 PUT({slot} + 1, {folded}) PUT({slot} + 2, {loaded})\n"
            );
            self.outputs.end += 1;
        }
        *source += "}}\n";
    }

    fn difference(&self, out: &[u8]) -> Option<String> {
        let lane = |slot: usize, k: usize, size: usize, lane: usize| {
            let bytes = &out[(slot * CALLS + k) * SLOT + lane * size..][..size];
            (bytes.iter().rev()).fold(0, |bits, &byte| bits << 8 | u64::from(byte))
        };
        let calls = 0..self.operands.len();
        let mut results = calls.flat_map(|k| self.outputs.clone().map(move |at| (k, 3 * at)));
        results.find_map(|(k, slot)| {
            let ty = Number::all().nth(lane(slot, k, 4, 0) as usize);
            let Number { element, lanes } = ty.expect("the kernel wrote each result's type");
            let [folded, loaded] = [slot + 1, slot + 2]
                .map(|slot| Vec::from_iter((0..lanes).map(|at| lane(slot, k, element.bytes, at))));
            let closeness = self.overload.rule.closeness;
            let mut pairs = folded.iter().zip(&loaded);
            pairs
                .any(|(&a, &b)| !closeness.accepts(element, a, b))
                .then(|| {
                    let (folded, loaded) = (show(element, &folded), show(element, &loaded));
                    let call = self.describe(k);
                    format!("{call} gives {folded} on constants, and {loaded} at run time")
                })
        })
    }

    fn describe(&self, k: usize) -> String {
        let operands = self.overload.parameters.iter().zip(&self.operands[k]);
        let shown = operands.filter_map(|(parameter, lanes)| {
            let ty = parameter.number()?;
            Some(format!("({ty}){}", show(ty.element, lanes)))
        });
        format!(
            "{}({})",
            self.overload.name,
            Vec::from_iter(shown).join(", ")
        )
    }
}

fn show(element: Element, lanes: &[u64]) -> String {
    let lanes = lanes.iter().map(|&bits| element.show(bits));
    format!("({})", Vec::from_iter(lanes).join(", "))
}
