//! The reader of SPIR-V.

use std::fmt::Write;
use std::fs;
use std::sync::Arc;

use clast_binary::protocol::{Input, Job, Outcome, Response};
use rspirv::grammar::OPENCL_STD_100_INSTRUCTION_TABLE;

use crate::connection::{Server, assert_ends, build_with, program};
use crate::{assemble, in_tests};

fn build(module: Vec<u8>) -> Job {
    let specializations = Vec::new();
    build_with(
        Input::Spirv {
            module,
            specializations,
        },
        "",
    )
}

#[test]
fn specialization_constants_are_listed_and_set() {
    let server = Server::start(&[]);
    let module = assemble(&in_tests("text/il/constants.spvasm"));
    let listed = server
        .ask(Job::Inspect {
            spirv: module.clone(),
        })
        .outcome;
    assert_eq!(listed, Outcome::Specializations(vec![(7, 4), (8, 1)]));
    let specializations = vec![(7, 5_u32.to_le_bytes().to_vec())];
    let input = Input::Spirv {
        module,
        specializations,
    };
    // An array of twice that many words, and a pointer.
    assert_eq!(
        program(server.ask(build_with(input, ""))).global_variable_bytes,
        48
    );
}

/// A result's type, operands, and the instructions of `OpenCL.std` that take them. A type's value
/// is `%a_TYPE`.
#[rustfmt::skip]
const SHAPES: &[(&str, &str, &str)] = &[
    ("floats", "floats", "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh \
        cospi erfc erf exp exp2 exp10 expm1 fabs floor lgamma log log2 log10 log1p logb rint round \
        rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma trunc half_cos half_exp half_exp2 \
        half_exp10 half_log half_log2 half_log10 half_recip half_rsqrt half_sin half_sqrt half_tan \
        native_cos native_exp native_exp2 native_exp10 native_log native_log2 native_log10 \
        native_recip native_rsqrt native_sin native_sqrt native_tan degrees radians sign normalize \
        fast_normalize"),
    ("floats", "floats floats", "atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag \
        nextafter pow powr remainder half_divide half_powr native_divide native_powr fmax_common \
        fmin_common step cross"),
    ("floats", "floats floats floats", "fma mad fclamp mix smoothstep bitselect"),
    ("floats", "floats ints", "ldexp pown rootn shuffle"),
    ("floats", "floats floats ints", "select shuffle2"),
    ("floats", "floats to_floats", "fract modf sincos"),
    ("floats", "floats to_ints", "frexp lgamma_r"),
    ("floats", "floats floats to_ints", "remquo"),
    ("floats", "ints", "nan"),
    ("ints", "floats", "ilogb"),
    ("float", "floats", "length fast_length"),
    ("float", "floats floats", "distance fast_distance"),
    ("ints", "ints", "s_abs u_abs clz ctz popcount"),
    ("ints", "ints ints", "s_abs_diff u_abs_diff s_add_sat u_add_sat s_hadd u_hadd s_rhadd u_rhadd \
        s_max u_max s_min u_min s_mul_hi u_mul_hi rotate s_sub_sat u_sub_sat s_mul24 u_mul24"),
    ("ints", "ints ints ints", "s_clamp u_clamp s_mad_hi u_mad_hi s_mad_sat u_mad_sat s_mad24 u_mad24"),
    ("long", "int int", "s_upsample u_upsample"),
    ("floats", "long to_float 4", "vloadn"),
    ("float", "long to_half", "vload_half"),
    ("floats", "long to_half 4", "vload_halfn vloada_halfn"),
    ("void", "floats long to_float", "vstoren"),
    ("void", "float long to_half", "vstore_half"),
    ("void", "float long to_half RTZ", "vstore_half_r"),
    ("void", "floats long to_half", "vstore_halfn vstorea_halfn"),
    ("void", "floats long to_half RTN", "vstore_halfn_r vstorea_halfn_r"),
    ("void", "to_float long", "prefetch"),
    ("int", "to_text", "printf"),
];

#[test]
fn every_instruction_of_opencl_std_has_a_built_in() {
    let mut text = String::from(
        r#"OpCapability Addresses
        OpCapability Kernel
        %std = OpExtInstImport "OpenCL.std"
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %main "test"
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        "#,
    );
    for (name, definition) in [
        ("char", "Int 8 0"),
        ("int", "Int 32 0"),
        ("long", "Int 64 0"),
        ("half", "Float 16"),
        ("float", "Float 32"),
        ("ints", "Vector %int 4"),
        ("floats", "Vector %float 4"),
        ("to_text", "Pointer UniformConstant %char"),
        ("to_half", "Pointer CrossWorkgroup %half"),
        ("to_float", "Pointer CrossWorkgroup %float"),
        ("to_ints", "Pointer Workgroup %ints"),
        ("to_floats", "Pointer Generic %floats"),
    ] {
        writeln!(
            text,
            "%{name} = OpType{definition}\n%a_{name} = OpUndef %{name}"
        )
        .unwrap();
    }
    text += "%main = OpFunction %void None %signature\n%entry = OpLabel\n";
    for instruction in OPENCL_STD_100_INSTRUCTION_TABLE.iter() {
        let name = instruction.opname;
        let has_name = |shape: &&(_, _, &str)| shape.2.split(' ').any(|each| each == name);
        let (result, operands, _) = SHAPES.iter().find(has_name).expect(name);
        write!(text, "%r_{name} = OpExtInst %{result} %std {name}").unwrap();
        for operand in operands.split(' ') {
            let is_value = operand.starts_with(char::is_lowercase);
            write!(text, " {}{operand}", if is_value { "%a_" } else { "" }).unwrap();
        }
        text.push('\n');
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text + "OpReturn\nOpFunctionEnd").unwrap();
    let built = program(Server::start(&[]).ask(build(assemble(file.path()))));
    assert_eq!(built.kernels[0].name, "test");
}

const VALID: &str = r#"OpCapability Addresses
    OpCapability Kernel
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %main "test"
    %void = OpTypeVoid
    %int = OpTypeInt 32 0
    %float = OpTypeFloat 32
    %pointer = OpTypePointer CrossWorkgroup %int
    %signature = OpTypeFunction %void %pointer
    %one = OpConstant %int 1
    %half = OpConstant %float 0.5
    %vector = OpTypeVector %int 2
    %pair = OpConstantNull %vector
    %main = OpFunction %void None %signature
    %out = OpFunctionParameter %pointer
    %entry = OpLabel
    %two = OpIAdd %int %one %one
    OpStore %out %two
    OpReturn
    OpFunctionEnd"#;

/// A part of [`VALID`], what replaces it, and what the refusal then says.
#[rustfmt::skip]
const MISTAKES: &[(&str, &str, &str)] = &[
    ("OpMemoryModel", "OpExtension \"SPV_ACME_magic\" OpMemoryModel", "\"SPV_ACME_magic\", which is unknown"),
    ("OpCapability Kernel", "", "lacks the Kernel capability"),
    ("OpMemoryModel Physical64 OpenCL", "", "one OpMemoryModel"),
    ("Physical64", "Physical32", "Physical32"),
    ("Kernel %main", "GLCompute %main", "is a shader"),
    ("Kernel %main", "Kernel %one", "is not an OpFunction"),
    ("%void =", "OpEntryPoint Kernel %main \"test\" %void =", "declared twice"),
    ("%one =", "OpCapability Int64 %one =", "not in its section"),
    ("%one %one", "%one %missing", "never defined"),
    ("%one %one", "%one %half", "types do not match"),
    ("%one %one", "%one %two", "before its use"),
    ("%out %two", "%out %half", "types do not match"),
    ("%out %two", "%one %two", "not a pointer"),
    ("%out = OpFunctionParameter %pointer", "%out = OpFunctionParameter %int", "types do not match"),
    ("%main =", "%array = OpTypeArray %int %half %main =", "is not an OpTypeInt"),
    ("%main =", "%cell = OpVariable %pointer CrossWorkgroup %half %main =", "types do not match"),
    ("OpIAdd %int %one %one", "OpCompositeExtract %int %pair 2", "no such lane"),
    ("OpReturn", "", "has no end"),
    ("OpReturn", "OpBranch %one", "is not an OpLabel"),
    ("OpReturn", "OpReturn OpStore %out %one", "outside a block"),
    ("OpFunctionEnd", "", "has no end"),
];

#[test]
fn invalid_spirv_is_refused_with_the_cause() {
    let server = Server::start(&[]);
    let ask = |text: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        server.ask(build(assemble(file.path())))
    };
    program(ask(VALID));
    for (part, mistake, cause) in MISTAKES {
        assert_ends(ask(&VALID.replace(part, mistake)), Outcome::Failed, cause);
    }
}

/// Changes a word or two, and now and then cuts the module short.
fn damaged(mut module: Vec<u8>, random: &mut fastrand::Rng) -> Vec<u8> {
    let words = module.as_chunks_mut::<4>().0;
    for _ in 0..random.usize(1..3) {
        let [to, from] = [(); 2].map(|()| random.usize(5..words.len()));
        words[to] = match random.u8(..8) {
            0 => random.u32(..).to_le_bytes(),
            1..4 => words[from],
            _ => random.u32(..80).to_le_bytes(),
        };
    }
    if random.u8(..16) == 0 {
        module.truncate(random.usize(..module.len()));
    }
    module
}

#[test]
fn damaged_spirv_compiles_or_fails_with_a_reason() {
    let server = Server::start(&[]);
    let rounds = std::env::var("CLTEST_ROUNDS").map_or(200, |rounds| rounds.parse().unwrap());
    let mut shaders = 0;
    let entries = fs::read_dir(in_tests("text/il")).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.is_file()) {
        let original = assemble(&path);
        for seed in 0..rounds {
            let checked = |Response { outcome, log, .. }| {
                let is_sound = match outcome {
                    Outcome::Failed => log.contains("error: ") && !log.contains("internal comp"),
                    _ => outcome != Outcome::Aborted,
                };
                assert!(is_sound, "{} with seed {seed}: {log}", path.display());
                outcome
            };
            let spirv = damaged(original.clone(), &mut fastrand::Rng::with_seed(seed));
            let built = checked(server.ask(build(spirv.clone())));
            checked(server.ask(Job::Inspect { spirv }));
            if let Outcome::Program(program) = built {
                let program = Arc::new(program);
                for kernel in &program.kernels {
                    let lowered = checked(server.lower(&program, &kernel.name));
                    shaders += usize::from(matches!(lowered, Outcome::Shader(_)));
                }
            }
        }
    }
    assert!(shaders > 0);
}
