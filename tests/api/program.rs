//! Building, linking and reloading programs.

use std::ffi::CStr;
use std::sync::atomic::{AtomicI32, Ordering};

use clast_harness::*;

use crate::memory::run_on_two_devices;

const STORE: &str = "kernel void f(global int *p) { *p = VALUE; }";

/// What the program's kernel `f` stores.
pub fn stored(cl: &Cl, program: cl_program) -> i32 {
    let (kernel, buffer) = (cl.kernel_of(program, "f"), cl.buffer(&[0]));
    cl.launch(kernel, &[&buffer], &[1]);
    ok(unsafe { clReleaseKernel(kernel) });
    cl.read(buffer)[0]
}

fn build_info(cl: &Cl, program: cl_program, name: cl_program_build_info) -> Info {
    info!(clGetProgramBuildInfo(program, cl.device, name))
}

pub fn binary_of(program: cl_program) -> Vec<u8> {
    let mut bytes = vec![0; info!(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES)).get()];
    let mut places = [bytes.as_mut_ptr()];
    let to = places.as_mut_ptr().cast();
    ok(unsafe { clGetProgramInfo(program, CL_PROGRAM_BINARIES, 8, to, null_mut()) });
    bytes
}

pub fn load(cl: &Cl, bytes: &[u8]) -> Result<cl_program, cl_int> {
    let (start, length, mut status) = (bytes.as_ptr(), bytes.len(), 1);
    let program = create(|e| unsafe {
        clCreateProgramWithBinary(cl.context, 1, &cl.device, &length, &start, &mut status, e)
    });
    assert_eq!(status, program.err().unwrap_or(CL_SUCCESS));
    program
}

pub fn compile(cl: &Cl, source: &str, header: &str) -> cl_program {
    let (program, header, name) = (cl.source(source), cl.source(header), c"a/b.h".as_ptr());
    ok(unsafe {
        clCompileProgram(
            program,
            0,
            null(),
            null(),
            1,
            &header,
            &name,
            None,
            null_mut(),
        )
    });
    program
}

pub fn link(cl: &Cl, options: &CStr, inputs: &[cl_program]) -> (cl_program, cl_int) {
    let (options, count, mut code) = (options.as_ptr(), inputs.len() as cl_uint, 1);
    let (context, inputs) = (cl.context, inputs.as_ptr());
    let program = unsafe {
        clLinkProgram(
            context,
            0,
            null(),
            options,
            count,
            inputs,
            None,
            null_mut(),
            &mut code,
        )
    };
    (program, code)
}

#[test]
fn a_program_can_be_built_again_once_its_kernels_are_gone() {
    run(|cl| {
        let program = cl.source(STORE);
        let status = || build_info(cl, program, CL_PROGRAM_BUILD_STATUS).get::<cl_int>();
        let names = || try_info!(clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES));
        assert_eq!(status(), CL_BUILD_NONE);
        assert_eq!(names(), Err(CL_INVALID_PROGRAM_EXECUTABLE));

        assert_eq!(cl.build(program, "-no-such"), CL_INVALID_BUILD_OPTIONS);
        assert!(cl.build_log(program).contains("-no-such"));
        assert_eq!(cl.build(program, ""), CL_BUILD_PROGRAM_FAILURE);
        assert!(cl.build_log(program).contains("VALUE"));
        assert_eq!(status(), CL_BUILD_ERROR);

        ok(cl.build(program, "-DVALUE=1"));
        assert_eq!(
            build_info(cl, program, CL_PROGRAM_BUILD_OPTIONS).text(),
            "-DVALUE=1"
        );
        assert_eq!(names().unwrap().text(), "f");
        let kernel = cl.kernel_of(program, "f");
        assert_eq!(cl.build(program, "-DVALUE=2"), CL_INVALID_OPERATION);
        assert_eq!((status(), stored(cl, program)), (CL_BUILD_SUCCESS, 1));

        // A launch that is still waiting keeps the old code, and does not stand in the way.
        let (gate, buffer) = (cl.user_event(), cl.buffer(&[0]));
        ok(unsafe { clEnqueueBarrierWithWaitList(cl.queue, 1, &gate, null_mut()) });
        cl.launch(kernel, &[&buffer], &[1]);
        ok(unsafe { clReleaseKernel(kernel) });
        static SEEN: AtomicI32 = AtomicI32::new(1);
        unsafe extern "C" fn built(program: cl_program, device: *mut c_void) {
            let status = info!(clGetProgramBuildInfo(
                program,
                device,
                CL_PROGRAM_BUILD_STATUS
            ));
            SEEN.store(status.get(), Ordering::Relaxed);
        }
        let options = c"-DVALUE=2".as_ptr();
        ok(unsafe { clBuildProgram(program, 0, null(), options, Some(built), cl.device) });
        assert_eq!(SEEN.load(Ordering::Relaxed), CL_BUILD_SUCCESS);
        ok(unsafe { clSetUserEventStatus(gate, CL_COMPLETE) });
        assert_eq!((cl.read::<i32>(buffer)[0], stored(cl, program)), (1, 2));
    });
}

#[test]
fn strings_join_whether_or_not_their_lengths_count_the_nul() {
    run(|cl| {
        let strings = [c"kernel void f(global ", c"int *p) { *p = 7", c"; }cut"].map(CStr::as_ptr);
        let (strings, lengths) = (strings.as_ptr(), [0, 17, 3]);
        let program = create(|e| unsafe {
            clCreateProgramWithSource(cl.context, 3, strings, lengths.as_ptr(), e)
        });
        let program = program.unwrap();
        let source = info!(clGetProgramInfo(program, CL_PROGRAM_SOURCE)).text();
        assert_eq!(source, STORE.replace("VALUE", "7"));
    });
}

#[test]
fn what_is_left_in_a_buffer_after_a_string_is_no_part_of_the_source() {
    run(|cl| {
        let texts = [
            "#define VALUE 7\n\0ALUE 800\n\0",
            &format!("{STORE}\0 3; }}"),
        ];
        let (strings, lengths) = (texts.map(|text| text.as_ptr().cast()), texts.map(str::len));
        let program = create(|e| unsafe {
            clCreateProgramWithSource(cl.context, 2, strings.as_ptr(), lengths.as_ptr(), e)
        });
        ok(cl.build(program.unwrap(), ""));
        assert_eq!(stored(cl, program.unwrap()), 7);
    });
}

#[test]
fn a_kernel_that_cannot_run_fails_alone() {
    run(|cl| {
        let other = r#"kernel void other(global int *p) { asm("exit;"); }"#;
        let built = cl.program(format!("{STORE}{other}"), "-DVALUE=3");
        assert!(cl.build_log(built).contains("kernel 'other' cannot run"));
        let loaded = load(cl, &binary_of(built)).unwrap();
        ok(cl.build(loaded, ""));
        for program in [built, loaded] {
            let kernel = cl.kernel_of(program, "other");
            cl.set_arguments(kernel, &[&cl.buffer(&[0])]);
            assert_eq!(cl.enqueue(kernel, &[], &[1], &[]), CL_OUT_OF_RESOURCES);
            assert_eq!(stored(cl, program), 3);
        }
    });
}

#[test]
fn objects_libraries_and_executables_survive_as_binaries() {
    run(|cl| {
        let kind = |program| build_info(cl, program, CL_PROGRAM_BINARY_TYPE).get::<cl_uint>();
        let reload = |program| load(cl, &binary_of(program)).unwrap();
        let caller = compile(
            cl,
            &format!("#include \"a/b.h\"\n{STORE}"),
            "int g(void);\n#define VALUE g()",
        );
        let callee = compile(cl, "#include <a/b.h>", "int g(void) { return 5; }");
        assert_eq!(kind(reload(caller)), CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);

        let (failed, code) = link(cl, c"", &[caller]);
        assert_eq!(code, CL_LINK_PROGRAM_FAILURE);
        assert!(cl.build_log(failed).contains('g'));
        assert_eq!(
            link(cl, c"-DX", &[caller]),
            (null_mut(), CL_INVALID_LINKER_OPTIONS)
        );
        let unbuilt = cl.source(STORE);
        assert_eq!(
            link(cl, c"", &[caller, unbuilt]),
            (null_mut(), CL_INVALID_OPERATION)
        );

        let (library, code) = link(cl, c"-create-library", &[reload(callee)]);
        assert_eq!(
            (code, kind(library)),
            (CL_SUCCESS, CL_PROGRAM_BINARY_TYPE_LIBRARY)
        );
        let (executable, code) = link(cl, c"", &[reload(caller), reload(library)]);
        assert_eq!((code, stored(cl, executable)), (CL_SUCCESS, 5));

        let mut bytes = binary_of(executable);
        let reloaded = load(cl, &bytes).unwrap();
        assert_eq!(stored(cl, reloaded), 5);
        ok(cl.build(reloaded, ""));
        assert_eq!(stored(cl, reloaded), 5);
        assert_eq!(binary_of(reloaded), bytes);
        assert_eq!(load(cl, &bytes[..bytes.len() - 1]), Err(CL_INVALID_BINARY));
        assert_eq!(load(cl, &[]), Err(CL_INVALID_VALUE));
        bytes[100] ^= 4;
        assert_eq!(load(cl, &bytes), Err(CL_INVALID_BINARY));
    });
}

/// `compiler/tests/binaries/README.md` says how they were made.
#[test]
fn binaries_of_the_first_release_run_and_link() {
    run(|cl| {
        let stored_binary = |bytes: &[u8]| {
            let program = load(cl, bytes).unwrap();
            assert_eq!(binary_of(program), bytes);
            program
        };
        let [object, library, executable] = [
            &include_bytes!("../../compiler/tests/binaries/version1_object.bin")[..],
            include_bytes!("../../compiler/tests/binaries/version1_library.bin"),
            include_bytes!("../../compiler/tests/binaries/version1_executable.bin"),
        ]
        .map(stored_binary);
        ok(cl.build(executable, ""));
        let header = "int step_of(int);\n#define VALUE step_of(1)";
        let caller = compile(cl, &format!("#include <a/b.h>\n{STORE}"), header);
        let linked = [object, library].map(|old| {
            let (program, code) = link(cl, c"", &[caller, old]);
            assert_eq!((code, stored(cl, program)), (CL_SUCCESS, 20));
            program
        });
        for program in linked.into_iter().chain([executable]) {
            let (kernel, out) = (cl.kernel_of(program, "count"), cl.buffer(&[0]));
            let name = info!(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME));
            assert_eq!(name.text(), "out");
            cl.set_arguments(kernel, &[&out]);
            for total in [5242, 6484] {
                ok(cl.enqueue(kernel, &[], &[4], &[4]));
                assert_eq!(cl.read::<i32>(out), [total]);
            }
        }
    });
}

#[test]
fn kernels_of_a_large_program_share_its_functions_and_variables() {
    run(|cl| {
        let start = "global int total = 5;
            constant int table[] = {10, 20, 30};
            int add(int n) { return total += n + table[total % 3]; }
            kernel void first(global int *p) { *p = add(*p); }";
        let kernel = |n| format!("kernel void k{n}(global int *p) {{ *p = {n}; first(p); }}\n");
        let source: String = [start.into()]
            .into_iter()
            .chain((1..300).map(kernel))
            .collect();
        let built = cl.program(source, "-cl-std=CL3.0");
        let loaded = load(cl, &binary_of(built)).unwrap();
        ok(cl.build(loaded, ""));
        for program in [built, loaded] {
            let (buffer, mut total) = (cl.buffer(&[0]), 5);
            for n in [299, 1, 128, 127, 256, 255] {
                cl.launch(cl.kernel_of(program, &format!("k{n}")), &[&buffer], &[1]);
                total += n + 10 * (total % 3 + 1);
                assert_eq!(cl.read::<i32>(buffer), [total]);
            }
        }
    });
}

#[test]
fn each_object_calls_its_own_inline_function() {
    run(|cl| {
        let start = "#include <a/b.h>\ninline int n(void) { return N; }\n";
        let one = compile(
            cl,
            &format!("{start}int g(void) {{ return n(); }}"),
            "#define N 1",
        );
        let header = "int g(void);\n#define N 20\n#define VALUE n() + g()";
        let other = compile(cl, &format!("{start}{STORE}"), header);
        for inputs in [[one, other], [other, one]] {
            let (program, code) = link(cl, c"", &inputs);
            assert_eq!((code, stored(cl, program)), (CL_SUCCESS, 21));
        }
    });
}

#[test]
fn an_inline_function_yields_to_another_in_any_order() {
    run(|cl| {
        let inline = "inline int n(void) { return 1; } int g(void) { return n(); }";
        let inline = compile(cl, inline, " ");
        let plain = compile(cl, "int n(void) { return 20; }", " ");
        let header = "int g(void), n(void);\n#define VALUE n() + g()";
        let caller = compile(cl, &format!("#include <a/b.h>\n{STORE}"), header);
        for inputs in [[inline, caller, plain], [plain, caller, inline]] {
            let (program, code) = link(cl, c"", &inputs);
            assert_eq!((code, stored(cl, program)), (CL_SUCCESS, 21));
        }
    });
}

#[test]
fn a_function_that_hides_a_builtin_links_by_its_own_name() {
    run(|cl| {
        let source = "int pow(int a, int b) { return a + b; } int g(void) { return pow(1u, 2L); }";
        let callee = compile(cl, source, " ");
        let header = "int g(void), pow(int, int);\n#define VALUE pow(10, 20) + g()";
        let caller = compile(cl, &format!("#include <a/b.h>\n{STORE}"), header);
        let (program, code) = link(cl, c"", &[callee, caller]);
        assert_eq!((code, stored(cl, program)), (CL_SUCCESS, 33));
    });
}

#[test]
fn each_device_has_a_build_of_its_own() {
    run_on_two_devices(|[first, second]| {
        let program = first.source(STORE);
        let build = |cl: &Cl, options: &CStr| unsafe {
            clBuildProgram(program, 1, &cl.device, options.as_ptr(), None, null_mut())
        };
        ok(build(second, c"-DVALUE=2"));
        let sizes: Vec<usize> = info!(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES)).list();
        assert!(sizes[0] == 0 && sizes[1] > 0, "{sizes:?}");
        let kernel = first.kernel_of(program, "f");
        first.set_arguments(kernel, &[&first.buffer(&[0])]);
        let code = first.enqueue(kernel, &[], &[1], &[]);
        assert_eq!(code, CL_INVALID_PROGRAM_EXECUTABLE);
        ok(unsafe { clReleaseKernel(kernel) });

        ok(build(first, c"-DVALUE=1"));
        assert_eq!([stored(first, program), stored(second, program)], [1, 2]);

        ok(build(first, c"-DVALUE=1 -Dglobal=local"));
        let kernel = create(|e| unsafe { clCreateKernel(program, c"f".as_ptr(), e) });
        assert_eq!(kernel, Err(CL_INVALID_KERNEL_DEFINITION));
    });
}

#[test]
fn spirv_is_built_with_its_constants_as_last_set() {
    const MODULE: &str = r#"
        OpCapability Addresses
        OpCapability Kernel
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %f "f"
        OpDecorate %value SpecId 7
        %void = OpTypeVoid
        %int = OpTypeInt 32 0
        %pointer = OpTypePointer CrossWorkgroup %int
        %signature = OpTypeFunction %void %pointer
        %value = OpSpecConstant %int 3
        %f = OpFunction %void None %signature
        %p = OpFunctionParameter %pointer
        %entry = OpLabel
        OpStore %p %value
        OpReturn
        OpFunctionEnd"#;
    let text = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&text, MODULE).unwrap();
    let mut assembler = std::process::Command::new("spirv-as");
    assembler
        .args(["--target-env", "spv1.2", "-o", "-"])
        .arg(text.path());
    let module = assembler.output().expect("spirv-as").stdout;
    drop(text);

    run(|cl| {
        let load = |bytes: &[u8]| {
            let (start, length) = (bytes.as_ptr().cast(), bytes.len());
            create(|e| unsafe { clCreateProgramWithIL(cl.context, start, length, e) })
        };
        assert_eq!(load(&module[..module.len() - 6]), Err(CL_INVALID_VALUE));
        assert_eq!(load(STORE.as_bytes()), Err(CL_INVALID_VALUE));
        let program = load(&module).unwrap();
        assert_eq!(info!(clGetProgramInfo(program, CL_PROGRAM_IL)).0, module);
        ok(cl.build(program, ""));
        assert_eq!(stored(cl, program), 3);

        let set = |program, id, value: &dyn Argument| {
            let (size, value) = value.raw();
            unsafe { clSetProgramSpecializationConstant(program, id, size, value) }
        };
        ok(set(program, 7, &40));
        ok(set(program, 7, &41));
        assert_eq!(set(program, 8, &1), CL_INVALID_SPEC_ID);
        assert_eq!(set(program, 7, &1_u8), CL_INVALID_VALUE);
        assert_eq!(set(cl.source(STORE), 7, &1), CL_INVALID_PROGRAM);
        ok(cl.build(program, ""));
        assert_eq!(stored(cl, program), 41);
    });
}
