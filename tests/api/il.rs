//! What SPIR-V instructions compute, where OpenCL C has no operator that does the same.

use std::fmt::Write;
use std::process::Command;

use clast_harness::*;

/// Instructions that leave an `int` in `%r`, and its value. `%a` is -7, `%b` is 3, `%x` and `%y` are
/// the same as floats, and `%v` is the vector (-7, 3). None of them is a constant.
#[rustfmt::skip]
const CASES: &[(&str, i32)] = &[
    ("%r = OpSMod %int %a %b", 2),
    ("%r = OpSMod %int %b %a", -4),
    ("%r = OpSRem %int %a %b", -1),
    ("%t = OpFMod %float %x %y; %r = OpConvertFToS %int %t", 2),
    ("%t = OpFRem %float %x %y; %r = OpConvertFToS %int %t", -1),
    ("%t = OpUConvert %char %b; %r = OpShiftRightArithmetic %int %a %t", -1),
    ("%t = OpIAddCarry %pair %a %a; %r = OpCompositeExtract %int %t 1", 1),
    ("%t = OpISubBorrow %pair %a %b; %r = OpCompositeExtract %int %t 1", 0),
    ("%t = OpUMulExtended %pair %a %b; %r = OpCompositeExtract %int %t 1", 2),
    ("%t = OpSMulExtended %pair %a %b; %r = OpCompositeExtract %int %t 1", -1),
    ("%t = OpSatConvertSToU %char %a; %r = OpUConvert %int %t", 0),
    ("%t = OpSatConvertUToS %char %a; %r = OpUConvert %int %t", 127),
    ("%r = OpExtInst %int %std s_min %a %b", -7),
    ("%r = OpExtInst %int %std u_min %a %b", 3),
    ("%r = OpBitCount %int %a", 30),
    ("%r = OpBitFieldSExtract %int %a %one %b", -4),
    ("%t = OpConvertSToF %float2 %v; %u = OpDot %float %t %t; %r = OpConvertFToU %int %u", 58),
    ("%t = OpVectorShuffle %int2 %v %v 3 0; %r = OpVectorExtractDynamic %int %t %one", -7),
    ("%t = OpSignBitSet %bool %x; %r = OpSelect %int %t %one %zero", 1),
    ("%t = OpPtrAccessChain %pointer %out %b; %r = OpPtrDiff %int %out %t", -3),
    ("%t = OpPtrCastToGeneric %generic %cell; %r = OpGenericPtrMemSemantics %int %t", 0x200),
    ("%r = OpAtomicSMin %int %cell %one %zero %a", 0),
    ("%r = OpAtomicCompareExchange %int %cell %one %zero %zero %b %one", -7),
    ("%r = OpAtomicCompareExchange %int %cell %one %zero %zero %b %a", -7),
    ("%r = OpAtomicIDecrement %int %cell %one %zero", 3),
    ("%r = OpAtomicLoad %int %cell %one %zero", 2),
];

const START: &str = r#"
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Int8
    OpCapability GenericPointer
    OpCapability BitInstructions
    OpExtension "SPV_KHR_bit_instructions"
    %std = OpExtInstImport "OpenCL.std"
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %main "main" %cell
    %void = OpTypeVoid
    %bool = OpTypeBool
    %char = OpTypeInt 8 0
    %int = OpTypeInt 32 0
    %float = OpTypeFloat 32
    %int2 = OpTypeVector %int 2
    %float2 = OpTypeVector %float 2
    %pair = OpTypeStruct %int %int
    %pointer = OpTypePointer CrossWorkgroup %int
    %generic = OpTypePointer Generic %int
    %zero = OpConstant %int 0
    %one = OpConstant %int 1
    %cell = OpVariable %pointer CrossWorkgroup %zero
    %signature = OpTypeFunction %void %pointer %int %int
    %main = OpFunction %void None %signature
    %out = OpFunctionParameter %pointer
    %a = OpFunctionParameter %int
    %b = OpFunctionParameter %int
    %entry = OpLabel
    %x = OpConvertSToF %float %a
    %y = OpConvertSToF %float %b
    %v = OpCompositeConstruct %int2 %a %b
    %place0 = OpCopyObject %pointer %out
"#;

fn module() -> Vec<u8> {
    let mut text = START.to_owned();
    for (index, (instructions, _)) in CASES.iter().enumerate() {
        let lines = ["%r", "%t", "%u"]
            .iter()
            .fold(instructions.replace(';', "\n"), |lines, name| {
                lines.replace(name, &format!("{name}{index}"))
            });
        let next = index + 1;
        writeln!(text, "{lines}\nOpStore %place{index} %r{index}").unwrap();
        writeln!(
            text,
            "%place{next} = OpPtrAccessChain %pointer %place{index} %one"
        )
        .unwrap();
    }
    assemble(&(text + "OpReturn\nOpFunctionEnd"))
}

pub fn assemble(text: &str) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let mut assembler = Command::new("spirv-as");
    assembler
        .args(["--target-env", "spv1.4", "-o", "-"])
        .arg(file.path());
    let output = assembler.output().expect("spirv-as");
    assert!(output.status.success(), "{output:?}");
    output.stdout
}

pub fn built(cl: &Cl, module: &[u8]) -> cl_program {
    let (start, length) = (module.as_ptr().cast(), module.len());
    let program = create(|e| unsafe { clCreateProgramWithIL(cl.context, start, length, e) });
    let program = program.unwrap();
    let code = cl.build(program, "");
    assert_eq!(code, CL_SUCCESS, "{}", cl.build_log(program));
    program
}

#[test]
fn instructions_compute_what_spirv_specifies() {
    let module = module();
    run(|cl| {
        let program = built(cl, &module);
        let out = cl.buffer(&[99; CASES.len()]);
        cl.launch(cl.kernel_of(program, "main"), &[&out, &-7, &3], &[1]);
        for (result, (instructions, expected)) in cl.read::<i32>(out).iter().zip(CASES) {
            assert_eq!(result, expected, "{instructions}");
        }
    });
}

/// Adds 100 to a texel, which it reads with and without a sampler. Nothing says whether it is signed.
const ADD_TO_TEXEL: &str = r#"
    OpCapability Addresses
    OpCapability Kernel
    OpCapability ImageBasic
    OpCapability LiteralSampler
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %main "main"
    %void = OpTypeVoid
    %int = OpTypeInt 32 0
    %float = OpTypeFloat 32
    %int2 = OpTypeVector %int 2
    %int4 = OpTypeVector %int 4
    %input = OpTypeImage %void 2D 0 0 0 0 Unknown ReadOnly
    %output = OpTypeImage %void 2D 0 0 0 0 Unknown WriteOnly
    %sampler = OpTypeSampler
    %sampled = OpTypeSampledImage %input
    %nearest = OpConstantSampler %sampler ClampToEdge 0 Nearest
    %origin = OpConstantNull %int2
    %level = OpConstantNull %float
    %hundred = OpConstant %int 100
    %hundreds = OpConstantComposite %int4 %hundred %hundred %hundred %hundred
    %signature = OpTypeFunction %void %input %output
    %main = OpFunction %void None %signature
    %from = OpFunctionParameter %input
    %to = OpFunctionParameter %output
    %entry = OpLabel
    %pair = OpSampledImage %sampled %from %nearest
    %first = OpImageRead %int4 %from %origin
    %second = OpImageSampleExplicitLod %int4 %pair %origin Lod %level
    %texel = OpVectorShuffle %int4 %first %second 0 1 6 7
    %sum = OpIAdd %int4 %texel %hundreds
    OpImageWrite %to %origin %sum
    OpReturn
    OpFunctionEnd
"#;

#[test]
fn integer_texels_are_as_signed_as_their_image() {
    let module = assemble(ADD_TO_TEXEL);
    // The validation layer takes the access of the other type for one that happens.
    Case::default().unvalidated().run(|cl| unsafe {
        cl.require("__opencl_c_images");
        let kernel = cl.kernel_of(built(cl, &module), "main");
        for (kind, expected) in [
            (CL_UNSIGNED_INT8, [150, 255, 150, 255]),
            (CL_SIGNED_INT8, [127, 44, 127, 44]),
        ] {
            let format = cl_image_format {
                image_channel_order: CL_RGBA,
                image_channel_data_type: kind,
            };
            let mut texel = [50u8, 200, 50, 200];
            let (flags, host) = (CL_MEM_COPY_HOST_PTR, texel.as_mut_ptr().cast());
            let [from, to] = [(); 2].map(|()| {
                create(|e| clCreateImage2D(cl.context, flags, &format, 1, 1, 0, host, e)).unwrap()
            });
            cl.launch(kernel, &[&from, &to], &[1]);
            let (origin, region) = ([0; 3].as_ptr(), [1; 3].as_ptr());
            ok(clEnqueueReadImage(
                cl.queue,
                to,
                CL_TRUE,
                origin,
                region,
                0,
                0,
                host,
                0,
                null(),
                null_mut(),
            ));
            assert_eq!(texel, expected);
        }
    });
}
