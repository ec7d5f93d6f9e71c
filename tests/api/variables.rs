//! Reading and writing a program's variables by name.

use std::ffi::{CStr, c_char};

use clast_harness::*;

use crate::il::{assemble, built};
use crate::ordering::extensions;

type Handle = *mut c_void;

extensions! {
    read: clEnqueueReadGlobalVariableINTEL(
        Handle, Handle, *const c_char, u32, usize, usize, *mut i32, u32, *const Handle, *mut Handle) -> cl_int;
    write: clEnqueueWriteGlobalVariableINTEL(
        Handle, Handle, *const c_char, u32, usize, usize, *const i32, u32, *const Handle, *mut Handle) -> cl_int;
}

fn read(cl: &Cl, program: cl_program, name: &CStr, offset: usize) -> Result<i32, cl_int> {
    let (read, name, mut value) = (Extensions::of(cl).read, name.as_ptr(), 0);
    match unsafe {
        read(
            cl.queue,
            program,
            name,
            CL_TRUE,
            4,
            offset,
            &mut value,
            0,
            null(),
            null_mut(),
        )
    } {
        CL_SUCCESS => Ok(value),
        code => Err(code),
    }
}

fn write(cl: &Cl, program: cl_program, name: &CStr, offset: usize, value: i32) -> cl_int {
    let (write, name) = (Extensions::of(cl).write, name.as_ptr());
    unsafe {
        write(
            cl.queue,
            program,
            name,
            CL_TRUE,
            4,
            offset,
            &value,
            0,
            null(),
            null_mut(),
        )
    }
}

#[test]
fn the_host_and_kernels_see_each_others_writes() {
    run(|cl| {
        let source = "global int pair[2] = {1, 2}; constant int table[] = {5, 6};
            kernel void f(int i) { pair[0] += pair[1] * table[i]; }";
        let unbuilt = cl.source(source);
        assert_eq!(
            read(cl, unbuilt, c"pair", 0),
            Err(CL_INVALID_PROGRAM_EXECUTABLE)
        );
        let program = cl.program(source, "-cl-std=CL3.0");
        assert_eq!(read(cl, program, c"pair", 4), Ok(2));
        let kernel = cl.kernel_of(program, "f");
        cl.launch(kernel, &[&0], &[1]);
        ok(write(cl, program, c"pair", 4, 100));
        cl.launch(kernel, &[&1], &[1]);
        assert_eq!(read(cl, program, c"pair", 0), Ok(611));
        assert_eq!(read(cl, program, c"table", 4), Ok(6));
        assert_eq!(write(cl, program, c"table", 0, 0), CL_INVALID_OPERATION);
        assert_eq!(read(cl, program, c"pair", 5), Err(CL_INVALID_VALUE));
        assert_eq!(read(cl, program, c"f", 0), Err(CL_INVALID_ARG_VALUE));
    });
}

/// No kernel uses its variables. The assembler may not know the extension, whose words are therefore numbers.
const MODULE: &str = r#"
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Linkage
    OpCapability !6187
    OpExtension "SPV_INTEL_global_variable_host_access"
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %main "main"
    OpDecorate %exported LinkageAttributes "exported" Export
    OpDecorate %both !6188 !3 "both"
    OpDecorate %readable !6188 !1 "readable"
    %void = OpTypeVoid
    %int = OpTypeInt 32 0
    %pointer = OpTypePointer CrossWorkgroup %int
    %seven = OpConstant %int 7
    %exported = OpVariable %pointer CrossWorkgroup %seven
    %both = OpVariable %pointer CrossWorkgroup %seven
    %readable = OpVariable %pointer CrossWorkgroup %seven
    %signature = OpTypeFunction %void
    %main = OpFunction %void None %signature
    %entry = OpLabel
    OpReturn
    OpFunctionEnd
"#;

#[test]
fn spirv_names_its_variables_and_limits_their_use() {
    let module = assemble(MODULE);
    run(|cl| {
        let object = cl.module(&module);
        ok(unsafe {
            clCompileProgram(
                object,
                0,
                null(),
                null(),
                0,
                null(),
                null(),
                None,
                null_mut(),
            )
        });
        let linked = create(|e| unsafe {
            clLinkProgram(
                cl.context,
                0,
                null(),
                null(),
                1,
                &object,
                None,
                null_mut(),
                e,
            )
        });
        for program in [built(cl, &module), linked.unwrap()] {
            ok(write(cl, program, c"both", 0, 8));
            ok(write(cl, program, c"exported", 0, 9));
            assert_eq!(write(cl, program, c"readable", 0, 1), CL_INVALID_OPERATION);
            let values = [c"readable", c"both", c"exported"].map(|name| read(cl, program, name, 0));
            assert_eq!(values, [Ok(7), Ok(8), Ok(9)]);
        }
    });
}
