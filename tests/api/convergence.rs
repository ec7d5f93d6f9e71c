//! Work-items keep step in SPIR-V and across linked objects. `tests/kernels/` covers plain source.

use clast_harness::*;

use crate::il::{assemble, built};
use crate::program::{compile, link};

const ITEMS: usize = 64;

/// Runs the kernel as one work-group on a zeroed buffer.
fn results(cl: &Cl, program: cl_program) -> Vec<u32> {
    let (kernel, out) = (cl.kernel_of(program, "test"), cl.buffer(&[0_u32; ITEMS]));
    cl.set_arguments(kernel, &[&out]);
    ok(cl.enqueue(kernel, &[], &[ITEMS], &[ITEMS]));
    cl.read(out)
}

fn linked(cl: &Cl, sources: [&str; 2]) -> cl_program {
    let (program, code) = link(cl, c"", &sources.map(|source| compile(cl, source, " ")));
    ok(code);
    program
}

#[test]
fn a_lock_is_released_by_another_object() {
    run(|cl| {
        let locks = "bool lock(global int *p) { return !atomic_cmpxchg(p, 0, 1); }
            void count_and_unlock(global int *p) { atomic_inc(p + 1); atomic_xchg(p, 0); }";
        let kernel = "bool lock(global int *p); void count_and_unlock(global int *p);
            kernel void test(global int *p) {
                while (true) { if (!lock(p)) continue; count_and_unlock(p); break; }
            }";
        let program = linked(cl, [locks, kernel]);
        assert_eq!(results(cl, program)[..2], [0, ITEMS as u32]);
    });
}

#[test]
fn another_object_s_sub_group_function_stays_in_its_round() {
    run(|cl| {
        cl.require("cl_khr_subgroup_non_uniform_arithmetic");
        let counter = "uint present(void) { return sub_group_non_uniform_reduce_add(1u); }";
        let kernel = "uint present(void);
            kernel void test(global uint *p) {
                uint id = get_global_id(0);
                for (uint i = 0;; i++) if (i == id / 2) { p[id] = present(); return; }
            }";
        assert_eq!(results(cl, linked(cl, [counter, kernel])), [2; ITEMS]);
    });
}

const START: &str = r#"
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Int64
    OpCapability GroupNonUniformArithmetic
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %main "test" %ids %sizes
    OpDecorate %ids BuiltIn GlobalInvocationId
    OpDecorate %sizes BuiltIn SubgroupSize
    %void = OpTypeVoid
    %bool = OpTypeBool
    %int = OpTypeInt 32 0
    %long = OpTypeInt 64 0
    %long3 = OpTypeVector %long 3
    %input3 = OpTypePointer Input %long3
    %input = OpTypePointer Input %int
    %pointer = OpTypePointer CrossWorkgroup %int
    %zero = OpConstant %int 0
    %one = OpConstant %int 1
    %sub_group = OpConstant %int 3
    %ids = OpVariable %input3 Input
    %sizes = OpVariable %input Input
    %signature = OpTypeFunction %void %pointer
    %main = OpFunction %void None %signature
    %out = OpFunctionParameter %pointer
    %entry = OpLabel
    %all_ids = OpLoad %long3 %ids
    %id = OpCompositeExtract %long %all_ids 0
    %short_id = OpUConvert %int %id
    %pair = OpShiftRightLogical %int %short_id %one
    %size = OpLoad %int %sizes
    %own = OpPtrAccessChain %pointer %out %id
    OpBranch %header
"#;

/// Each pair of work-items leaves for `%found` in a round of its own.
const HEADER: &str = "%header = OpLabel
    %round = OpPhi %int %zero %entry %next %latch
    %is_turn = OpIEqual %bool %round %pair
    OpBranchConditional %is_turn %found %latch";
const LATCH: &str = "%latch = OpLabel; %next = OpIAdd %int %round %one; OpBranch %header";
/// Stores how many work-items are together.
const IN_LOOP: &str = "%found = OpLabel
    %count = OpGroupNonUniformIAdd %int %sub_group Reduce %one
    OpStore %own %count";
/// Stores how many are missing.
const AFTER_LOOP: &str = "%found = OpLabel
    %count = OpGroupNonUniformIAdd %int %sub_group Reduce %one
    %missing = OpISub %int %size %count
    OpStore %own %missing";
const BREAK: &str = "OpBranch %end";
const END: &str = "%end = OpLabel; OpReturn";

fn module(parts: &[&str]) -> Vec<u8> {
    let body = parts.join("\n").replace(';', "\n");
    assemble(&format!("{START}{body}\nOpFunctionEnd"))
}

fn check_spirv(parts: &[&str], expected: u32) {
    let module = module(parts);
    run(|cl| {
        cl.require("cl_khr_subgroup_non_uniform_arithmetic");
        assert_eq!(results(cl, built(cl, &module)), [expected; ITEMS]);
    });
}

#[test]
fn spirv_keeps_a_block_before_the_latch_in_its_round() {
    check_spirv(&[HEADER, IN_LOOP, BREAK, LATCH, END], 2);
}

#[test]
fn spirv_joins_all_in_a_block_after_the_latch() {
    check_spirv(&[HEADER, LATCH, AFTER_LOOP, BREAK, END], 0);
}

#[test]
fn optimized_spirv_joins_all_wherever_the_block_stands() {
    check_spirv(&[HEADER, AFTER_LOOP, "OpReturn", LATCH], 0);
}

#[test]
fn sorted_spirv_joins_all_wherever_the_block_stands() {
    let header = HEADER
        .replace("OpIEqual", "OpINotEqual")
        .replace("%found %latch", "%latch %found");
    check_spirv(&[&header, AFTER_LOOP, BREAK, END, LATCH], 0);
}

#[test]
fn spirv_releases_a_lock_before_a_break() {
    let module = module(&["%header = OpLabel
        %old = OpAtomicCompareExchange %int %out %one %zero %zero %one %zero
        %is_free = OpIEqual %bool %old %zero
        OpBranchConditional %is_free %held %latch
        %held = OpLabel
        %counter = OpPtrAccessChain %pointer %out %one
        %before = OpAtomicIIncrement %int %counter %one %zero
        OpAtomicStore %out %one %zero %zero
        OpBranch %end
        %latch = OpLabel; OpBranch %header
        %end = OpLabel; OpReturn"]);
    run(|cl| assert_eq!(results(cl, built(cl, &module))[..2], [0, ITEMS as u32]));
}

#[test]
fn a_goto_does_not_hide_the_order_of_khronos_s_translator() {
    let found = format!("{IN_LOOP}; OpBranch %tangle");
    let tangle = "%tangle = OpLabel; %never = OpULessThan %bool %size %zero
        OpBranchConditional %never %first %second
        %first = OpLabel; OpBranch %second
        %second = OpLabel; OpBranchConditional %never %first %end";
    let mut module = module(&[HEADER, &found, LATCH, tangle, END]);
    // The header's word that names the generator.
    module[10..12].copy_from_slice(&6_u16.to_le_bytes());
    run(|cl| {
        cl.require("cl_khr_subgroup_non_uniform_arithmetic");
        assert_eq!(results(cl, built(cl, &module)), [2; ITEMS]);
    });
}

#[test]
fn a_function_that_returns_a_struct_can_be_seen_to_be_unoptimized() {
    let types = "%place = OpTypePointer Function %int; %variable = OpTypePointer Function %pointer
        %returning = OpTypeFunction %void %place %pointer; %ids = OpVariable";
    let body = "%header = OpLabel; %call = OpFunctionCall %void %lock %result %out; OpReturn
        OpFunctionEnd
        %lock = OpFunction %void None %returning
        %returned = OpFunctionParameter %place; %word = OpFunctionParameter %pointer
        %start = OpLabel; %copy = OpVariable %variable Function; OpStore %copy %word; OpBranch %try
        %try = OpLabel; %at = OpLoad %pointer %copy
        %old = OpAtomicCompareExchange %int %at %one %zero %zero %one %zero
        %is_free = OpIEqual %bool %old %zero; OpBranchConditional %is_free %held %latch
        %held = OpLabel; %counter = OpPtrAccessChain %pointer %at %one
        %before = OpAtomicIIncrement %int %counter %one %zero; OpStore %returned %before
        OpAtomicStore %at %one %zero %zero; OpReturn
        %latch = OpLabel; OpBranch %try
        OpFunctionEnd";
    let start = START.replace("%ids = OpVariable", types);
    let start = start.replace(
        "%all_ids =",
        "%result = OpVariable %place Function; %all_ids =",
    );
    let module = assemble(&format!("{start}{body}").replace(';', "\n"));
    run(|cl| assert_eq!(results(cl, built(cl, &module))[..2], [0, ITEMS as u32]));
}

#[test]
fn a_function_without_variables_can_be_seen_to_be_unoptimized() {
    let body = "%header = OpLabel; %call = OpFunctionCall %void %lock %out; OpReturn
        OpFunctionEnd
        %lock = OpFunction %void None %signature; %word = OpFunctionParameter %pointer
        %start = OpLabel; OpBranch %try
        %try = OpLabel; %old = OpAtomicCompareExchange %int %word %one %zero %zero %one %zero
        %is_free = OpIEqual %bool %old %zero; OpBranchConditional %is_free %held %latch
        %held = OpLabel; %counter = OpPtrAccessChain %pointer %word %one
        %before = OpAtomicIIncrement %int %counter %one %zero
        OpAtomicStore %word %one %zero %zero; OpReturn
        %latch = OpLabel; OpBranch %try
        OpFunctionEnd";
    let module = assemble(&format!("{START}{body}").replace(';', "\n"));
    run(|cl| assert_eq!(results(cl, built(cl, &module))[..2], [0, ITEMS as u32]));
}
