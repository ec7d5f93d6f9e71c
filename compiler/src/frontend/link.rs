//! From modules to programs.

use clast_binary::options::Options;
use clast_binary::program::{Program, ProgramKind};
use clast_binary::shader::DataImage;
use clast_binary::signature::KernelSignature;
use clast_binary::target::Target;
use rustc_hash::FxHashSet;

use super::{Error, Result, check, data, exports, signature};
use crate::llvm::{Context, Linkage, Module, SignedOverflow, Space, Value};
use crate::symbols::BODY_PREFIX;

/// C++ runs these before a kernel uses the program's variables.
const CONSTRUCTORS: &str = "llvm.global_ctors";

/// An object or a library.
pub fn unfinished(module: &Module<'_>, kind: ProgramKind, options: &Options) -> Program {
    Program {
        kind,
        options: options.text.clone(),
        argument_info: options.argument_info,
        kernels: Vec::new(),
        data: DataImage::default(),
        global_variable_bytes: 0,
        bitcode: module.to_bitcode(),
    }
}

pub fn join<'a>(
    context: &'a Context,
    inputs: &[&'a Program],
    options: &Options,
) -> Result<Module<'a>> {
    let module = context.empty_module();
    if (inputs.iter()).any(|input| input.kind == ProgramKind::Executable) {
        return Err(Error::LinkingExecutable);
    }
    if let [input] = inputs
        && !options.create_library
    {
        let source = context.load_lazily(&input.bitcode)?;
        match source.variables().into_iter().any(exports::is_offered) {
            true => module.link(source)?,
            // No other input can need the rest, so it is not even read.
            false => link_reached(&module, &kernels(&source), source)?,
        }
    } else {
        let sources = (inputs.iter())
            .map(|input| Ok(context.load_lazily(&input.bitcode)?))
            .collect::<Result<Vec<_>>>()?;
        keep_own_inline_functions(&sources);
        (sources.into_iter()).try_for_each(|source| module.link(source))?;
    }
    // SPIR-V imports a kernel by its own name.
    for kernel in kernels(&module) {
        if let Some(body) = module.function(&format!("{BODY_PREFIX}{}", kernel.name())) {
            kernel.replace_uses(body);
        }
    }
    Ok(module)
}

/// Functions of one name may differ where some are `inline`, so each module calls its own. A module
/// that has none calls the one that is not `inline`, or else the first.
fn keep_own_inline_functions(modules: &[Module<'_>]) {
    let (inline, others): (Vec<Value>, Vec<Value>) = (modules.iter())
        .flat_map(Module::definitions)
        .filter(|function| !function.is_internal())
        .partition(|function| function.linkage() == Linkage::LLVMWeakAnyLinkage);
    let mut exported: FxHashSet<String> = others.into_iter().map(Value::name).collect();
    for function in inline {
        if !exported.insert(function.name()) {
            function.make_internal();
        }
    }
}

/// Drops what no kernel reaches, checks the rest, and lays out the variables. Also gives warnings.
pub fn executable(
    module: &Module<'_>,
    options: &Options,
    target: &Target,
) -> Result<(Program, String)> {
    for variable in module.variables() {
        // Such lists name what to keep, or to destroy at an exit that a device program never has.
        if variable.name().starts_with("llvm.") && variable.name() != CONSTRUCTORS {
            variable.delete_variable();
        }
    }
    internalize(module, Value::is_kernel);
    for variable in module.variables() {
        if exports::is_offered(variable) {
            variable.set_linkage(Linkage::LLVMExternalLinkage);
        }
    }
    forget_addresses_of_blocks(module);
    module.run("globaldce")?;
    run_constructors(module)?;
    let warnings = check::program(module, target)?;
    let kernels = kernels(module).into_iter();
    let kernels = kernels
        .map(|kernel| signature::of(module, kernel))
        .collect();
    let (data, global_variable_bytes) = data::lay_out_program(module)?;
    let program = Program {
        kernels,
        data,
        global_variable_bytes,
        ..unfinished(module, ProgramKind::Executable, options)
    };
    Ok((program, warnings))
}

/// A part of an executable, with all that it takes to lower these of its kernels.
pub fn extract(program: &Program, kernels: &[KernelSignature]) -> Result<Program> {
    let context = Context::new();
    let module = reached_from(&context, program, kernels)?;
    Ok(Program {
        kernels: kernels.to_vec(),
        ..unfinished(&module, program.kind, &Options::default())
    })
}

/// These kernels of an executable, and what they reach.
pub fn reached_from<'a>(
    context: &'a Context,
    program: &'a Program,
    kernels: &[KernelSignature],
) -> Result<Module<'a>> {
    let source = context.load_lazily(&program.bitcode)?;
    let module = context.empty_module();
    let find = |KernelSignature { name, .. }: &KernelSignature| {
        (source.function(name)).ok_or_else(|| Error::NoSuchKernel(name.clone()))
    };
    let kernels = kernels.iter().map(find).collect::<Result<Vec<_>>>()?;
    link_reached(&module, &kernels, source)?;
    Ok(module)
}

/// Moves these kernels of `source`, and what they reach, into `module`.
fn link_reached(module: &Module<'_>, kernels: &[Value], source: Module<'_>) -> Result<()> {
    for kernel in kernels {
        module.declare(&kernel.name(), kernel.content_type());
    }
    Ok(module.link_needed(source)?)
}

/// Makes every definition internal but for the functions that `is_kept`.
pub fn internalize(module: &Module<'_>, is_kept: impl Fn(Value) -> bool) {
    let functions = module
        .functions()
        .into_iter()
        .filter(|each| !is_kept(*each));
    let variables = module
        .variables()
        .into_iter()
        .filter(|each| each.name() != CONSTRUCTORS);
    for symbol in functions.chain(variables) {
        if !symbol.is_declaration() {
            symbol.make_internal();
        }
    }
}

fn kernels(module: &Module<'_>) -> Vec<Value> {
    let mut functions = module.definitions();
    functions.retain(|function| function.is_kernel());
    functions
}

/// Clang calls a block's code directly. Only device enqueue would read the address that it stores.
fn forget_addresses_of_blocks(module: &Module<'_>) {
    let generic = module.context().pointer(Space::Generic);
    for function in module.definitions() {
        if function.name().contains("_block_invoke") {
            function.space_cast(generic).replace_uses(generic.zero());
        }
    }
}

/// Turns what the constructors do into the variables' initializers.
fn run_constructors(module: &Module<'_>) -> Result<()> {
    if module.variable(CONSTRUCTORS).is_none() {
        return Ok(());
    }
    module.define_behaviour(SignedOverflow::Undefined);
    module.run("cgscc(inline,function(sroa))")?;
    module.infer_address_spaces()?;
    for function in module.definitions() {
        // LLVM evaluates no loops.
        if function.name().starts_with("_GLOBAL__") {
            module.run_on(
                function,
                "simplifycfg,loop(loop-rotate,loop-unroll-full),simplifycfg",
            )?;
        }
    }
    module.run("function(instcombine<no-verify-fixpoint>),globalopt")?;
    let Some(list) = module.variable(CONSTRUCTORS) else {
        return Ok(());
    };
    if list.initializer().is_some_and(|left| !left.is_blank()) {
        let message = "a program-scope constructor cannot be evaluated while building";
        return Err(Error::fault(None, message.into()));
    }
    list.delete_variable();
    Ok(module.run("globaldce")?)
}
