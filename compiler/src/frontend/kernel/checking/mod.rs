//! Adds the checks of `clast check` to a kernel, before anything has optimized it.
//!
//! Each pointer gets an *origin*: its object, its offset there and the object's size. Each access
//! is then guarded by a test of that. The tests are written in `builtins/check.cl`, and LLVM
//! removes those that cannot fail. `docs/checker.md` explains the whole.
//!
//! A pointer loses its origin when it is stored or made into an integer, and its object has then
//! *escaped*. A pointer that is loaded or made from an integer is looked up by its address.

mod accesses;
mod flow;
mod lanes;
mod origin;
mod shadow;

use clast_binary::check::{Checks, Level, Object, Place, Site, Test};
use clast_binary::signature::KernelSignature;
use clast_binary::target::Target;
use rustc_hash::{FxHashMap, FxHashSet};

use self::accesses::Access;
use self::flow::{Flow, is_pointer, stored_pointers};
use self::origin::Origin;
use crate::frontend::{Result, library, origins};
use crate::llvm::{Block, Builder, Location, Module, Opcode, SignedOverflow, Type, Value};
use crate::symbols::{BODY_PREFIX, plain_name};

/// The numbers of [`Object::Null`] and [`Object::Unknown`].
const NULL: u32 = 0;
const UNKNOWN: u32 = 1;

/// The size of `State` in `check.cl`, and what each escaped object adds.
const STATE_LONGS: u64 = 5;
const SPAN_LONGS: u64 = 3;

struct Checker<'a> {
    module: &'a Module<'a>,
    kernel: Value,
    /// The kernel's variable for `State`. The other functions get a pointer to it as their last
    /// parameter.
    state: Value,
    flow: Flow,
    maybe_unknown: FxHashSet<Value>,
    /// The pointers that may point to local memory. Empty if only bounds are checked.
    maybe_local: FxHashSet<Value>,
    /// The instructions of asynchronous copies.
    copies: FxHashSet<Value>,
    origins: FxHashMap<Value, Origin>,
    /// The phis whose origins have no operands yet.
    open_phis: Vec<Value>,
    objects: Vec<Object>,
    sites: Vec<Site>,
    site_numbers: FxHashMap<Site, u32>,
    /// A number for each instruction that has no source line, to tell them apart.
    unplaced: FxHashMap<Value, u32>,
}

/// `own` are the program's own functions, in a module that has its built-ins.
pub fn add(
    module: &Module<'_>,
    kernel: Value,
    own: &[Value],
    signature: &KernelSignature,
    target: &Target,
    level: Level,
) -> Result<Checks> {
    module.define_behaviour(SignedOverflow::Wraps);
    let has_fences = (own.iter().flat_map(|each| each.instructions())).any(shadow::orders_memory);
    let copies = (own.iter().copied().flat_map(shadow::inline_copies)).collect();
    for (parameter, argument) in kernel.parameters().into_iter().zip(&signature.arguments) {
        parameter.rename(&format!("0 {}", argument.name));
    }
    let functions = expose_accesses(module, kernel, own);
    let flow = Flow::new(&functions);
    let instructions: Vec<Value> =
        (functions.iter().flat_map(|each| each.instructions())).collect();
    let mut accesses: Vec<Access> = (instructions.iter())
        .flat_map(|&each| Access::all_of(module, each))
        .collect();
    Access::excuse_guesses(&mut accesses);

    let maybe_unknown = flow.maybe_unknown();
    let looks_up = (accesses.iter()).any(|each| maybe_unknown.contains(&each.pointer()));
    let stores: Vec<(Value, Value)> = (instructions.iter().filter(|_| looks_up))
        .flat_map(|&each| stored_pointers(each).into_iter().map(move |it| (each, it)))
        .collect();
    let escaped = flow.objects_behind(stores.iter().map(|store| store.1).collect());

    let start = after_variables(kernel);
    let longs = STATE_LONGS + SPAN_LONGS * escaped.len() as u64;
    let mut checker = Checker {
        module,
        kernel,
        state: Builder::before(start).allocate(module.context().integer(64), longs),
        maybe_unknown,
        maybe_local: match level {
            Level::Bounds => FxHashSet::default(),
            Level::All => flow.maybe_local(&escaped),
        },
        copies,
        flow,
        origins: FxHashMap::default(),
        open_phis: Vec::new(),
        objects: vec![Object::Null, Object::Unknown],
        sites: Vec::new(),
        site_numbers: FxHashMap::default(),
        unplaced: FxHashMap::default(),
    };
    checker.run(start, "start", &[checker.state]);
    checker.add_arguments(kernel, start);
    let cell_bytes = match level {
        Level::Bounds => None,
        Level::All => checker.add_shadow(start, &instructions, &accesses, has_fences),
    };
    checker.note_escapes(start, &escaped, &stores);
    for &instruction in &instructions {
        checker.pass_origins(instruction);
        checker.check_image_write(instruction);
    }
    // In reverse, since splitting a block takes time in proportion to what follows the split.
    for group in accesses
        .chunk_by(|a, b| a.instruction == b.instruction)
        .rev()
    {
        group.iter().for_each(|access| checker.guard(access));
    }
    checker.close_phis();

    let has_sub_group_barriers = (instructions.iter())
        .any(|&each| checker.built_in(each).as_deref() == Some("sub_group_barrier"));
    let shadow = cell_bytes.and_then(|cell_bytes| checker.local_shadow(cell_bytes, target));
    library::link(module)?;
    let question = module.function("__clast_check_local_shadow");
    for call in question.map(Value::calls).unwrap_or_default() {
        call.replace(shadow.unwrap_or(call.ty().zero()));
    }
    for (name, answer) in [
        ("is_shadow_local", shadow.is_some().into()),
        ("cell_bytes", cell_bytes.unwrap_or(1).into()),
        ("escaped_count", escaped.len() as u64),
        ("has_sub_group_barriers", has_sub_group_barriers.into()),
    ] {
        let question = module.function(&format!("__clast_check_{name}"));
        for call in question.map(Value::calls).unwrap_or_default() {
            call.replace(call.ty().constant(answer));
        }
    }
    Ok(Checks {
        objects: checker.objects,
        sites: checker.sites,
        looks_up,
        cell_bytes,
        is_shadow_local: shadow.is_some(),
    })
}

/// Prepares the program's own functions for checks, and returns them with the kernel first.
///
/// Built-ins that take pointers are inlined, so that each access is an instruction of those
/// functions. Constant expressions that point into variables become instructions too. Each function
/// but the kernel gets parameters for its pointers' origins.
fn expose_accesses(module: &Module<'_>, kernel: Value, own: &[Value]) -> Vec<Value> {
    let is_own: FxHashSet<Value> = own.iter().copied().collect();
    let takes_pointers = |call: &Value| {
        (call.callee()).is_some_and(|to| !to.is_declaration() && !is_own.contains(&to))
            && call.arguments().into_iter().any(is_pointer)
    };
    for &function in own {
        loop {
            let mut calls = function.instructions();
            calls.retain(takes_pointers);
            if calls.is_empty() {
                break;
            }
            calls.into_iter().rev().for_each(Value::inline);
        }
        for call in function.calls() {
            for (index, argument) in call.arguments().into_iter().enumerate() {
                let is_whole = argument.opcode().is_none_or(|it| it == Opcode::LLVMAlloca);
                if function.copied_type(index).is_some() && !is_whole {
                    call.copy_argument(index);
                }
            }
        }
    }
    (module.variables().into_iter()).for_each(Value::expand_constant_users);
    let others = own.iter().filter(|&&each| each != kernel);
    let others = others.map(|&each| origin::with_origins(module.context(), each));
    std::iter::once(kernel).chain(others).collect()
}

/// Where a function's code starts. Variables must stay in its first block, which a check may split.
fn after_variables(function: Value) -> Value {
    let first = Block::of(function.first_instruction()).instructions();
    let last = first.iter().rposition(|each| each.is(Opcode::LLVMAlloca));
    first[last.map_or(0, |last| last + 1)]
}

impl Checker<'_> {
    fn flag(&self, value: bool) -> Value {
        self.module.context().integer(1).constant(value.into())
    }

    fn word(&self, value: u32) -> Value {
        self.module.context().integer(32).constant(value.into())
    }

    fn long(&self, value: u64) -> Value {
        self.module.context().integer(64).constant(value)
    }

    /// The work-item's state, in the function that has `instruction`.
    fn state(&self, instruction: Value) -> Value {
        let function = instruction.parent_function();
        let own = function.parameters().pop();
        own.filter(|_| function != self.kernel)
            .unwrap_or(self.state)
    }

    /// Calls `__clast_check_NAME` before `place`.
    fn call(&self, place: Value, name: &str, result: Type, arguments: &[Value]) -> Value {
        self.call_symbol(place, &format!("__clast_check_{name}"), result, arguments)
    }

    /// The same for one without a result.
    fn run(&self, place: Value, name: &str, arguments: &[Value]) {
        self.call(place, name, self.module.context().void(), arguments);
    }

    fn call_symbol(&self, place: Value, symbol: &str, result: Type, arguments: &[Value]) -> Value {
        let types: Vec<Type> = arguments.iter().map(|each| each.ty()).collect();
        let function = self.module.declare(symbol, Type::function(result, &types));
        Builder::before(place).call(function, arguments)
    }

    /// The name of the built-in that an instruction calls. The built-ins' own helpers are internal.
    fn built_in(&self, instruction: Value) -> Option<String> {
        let is_built_in = |&to: &Value| !self.flow.has_checks(to) && !to.is_internal();
        let callee = instruction.callee().filter(is_built_in)?;
        Some(plain_name(&callee.name()).to_owned())
    }

    /// The number of the site for this test of an instruction.
    fn site(&mut self, instruction: Value, test: Test) -> Value {
        let place = match instruction.location() {
            Some(Location { file, line, column }) => Place { file, line, column },
            None => {
                let (symbol, next) = (instruction.parent_function().name(), self.unplaced.len());
                let name = symbol.rsplit(' ').next().filter(|name| !name.is_empty());
                let name = name.map_or_else(|| self.kernel.name(), str::to_owned);
                Place {
                    file: plain_name(name.trim_start_matches(BODY_PREFIX)).to_owned(),
                    line: 0,
                    column: *self.unplaced.entry(instruction).or_insert(next as u32),
                }
            }
        };
        let add = |site: &Site| {
            self.sites.push(site.clone());
            self.sites.len() as u32 - 1
        };
        let listing = origins::listing(instruction.parent_function());
        let site = Site {
            place,
            listing,
            test,
        };
        let number = *(self.site_numbers.entry(site)).or_insert_with_key(add);
        self.word(number)
    }

    /// Adds the code that notes where each escaped object lies, so that a pointer of unknown origin
    /// can be traced back to it. Also notes when a pointer loses its origin while outside its
    /// object.
    fn note_escapes(&mut self, start: Value, escaped: &[Value], stores: &[(Value, Value)]) {
        for (slot, &object) in (0..).zip(escaped) {
            let place = match object {
                _ if object.is_instruction() => after_variables(object.parent_function()),
                _ if object.is_variable() || object.parameter_of() == self.kernel => start,
                _ => after_variables(object.parameter_of()),
            };
            let [number, offset, size] = self.origin(object).parts();
            let address = Builder::before(place).cast_pointer(object, offset.ty());
            let arguments = [
                self.state(place),
                self.word(slot),
                address,
                number,
                offset,
                size,
            ];
            self.run(place, "escapes", &arguments);
        }
        for &(instruction, pointer) in stores {
            let Origin { offset, size, .. } = self.origin(pointer);
            // Any arithmetic may follow, so the pointer counts as having left its object.
            match instruction.is(Opcode::LLVMPtrToInt) || instruction.is(Opcode::LLVMCall) {
                true => self.run(instruction, "stores", &[self.long(1), self.long(0)]),
                false => self.run(instruction, "stores", &[offset, size]),
            }
        }
    }

    fn check_image_write(&mut self, call: Value) {
        let name = self.built_in(call);
        if let Some((name, callee)) = name.zip(call.callee())
            && name.starts_with("write_image")
            && let Some((_, parameters)) = callee.name().split_once(&name)
        {
            let mut arguments = call.arguments();
            arguments.push(self.site(call, Test::ImageWrite));
            let symbol = format!("_Z19__clast_check_write{parameters}j");
            self.call_symbol(call, &symbol, call.ty(), &arguments);
        }
    }
}
