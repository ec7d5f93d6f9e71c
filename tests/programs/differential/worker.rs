//! The process that runs programs on clast, many in one context. It ends at the first that does not
//! give results, so the first file without them is to blame.

use std::ffi::CString;
use std::fs;
use std::path::{Path, PathBuf};

use clast_harness::*;

use super::generate::Feature;
use super::program::{BUFFER_BYTES, GROUP, INPUT, ITEMS, LOCAL_BYTES, Program, ROUNDS};

/// Precedes what each program prints on standard error.
pub const START: &str = "-- next program --\n";

/// Prints the sub-group size, and then each feature that the device cannot run and what it lacks.
pub fn describe() {
    let cl = Cl::open();
    let has_sub_groups = cl.has("__opencl_c_subgroups");
    let mut size = 1;
    if has_sub_groups {
        let source = "kernel void size(global uint *p) { *p = get_max_sub_group_size(); }";
        let kernel = cl.kernel_of(cl.program(source, "-cl-std=CL3.0"), "size");
        let buffer = cl.buffer(&[0u32]);
        cl.launch(kernel, &[&buffer], &[1]);
        size = cl.read::<u32>(buffer)[0];
    }
    println!("{size}");
    let floats: cl_device_fp_config = cl.device_info(CL_DEVICE_SINGLE_FP_CONFIG);
    if floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT == 0 {
        println!("{:?} correctly rounded division", Feature::FloatDivision);
    }
    if !keeps_special_values() {
        println!("{:?} exact infinities and NaN", Feature::Floats);
    }
    let needs = [
        (Feature::SubGroups, "__opencl_c_subgroups"),
        (Feature::SubGroups, "cl_khr_subgroup_ballot"),
        (Feature::SubGroups, "cl_khr_subgroup_shuffle"),
        (Feature::SubGroups, "cl_khr_subgroup_clustered_reduce"),
        (Feature::SubGroups, "cl_khr_subgroup_non_uniform_vote"),
        (Feature::SubGroups, "cl_khr_subgroup_non_uniform_arithmetic"),
        (Feature::Generic, "__opencl_c_generic_address_space"),
        (Feature::Doubles, "cl_khr_fp64"),
    ];
    for (feature, name) in needs.iter().filter(|(_, name)| !cl.has(name)) {
        println!("{feature:?} {name}");
    }
}

pub fn module_path(file: &Path, part: u8) -> PathBuf {
    file.with_extension(format!("{part}.spv"))
}

pub fn results_path(file: &Path) -> PathBuf {
    file.with_extension("results")
}

/// `SIGALRM` ends the process if one program takes more than `seconds`.
pub fn run(files: &[PathBuf], seconds: u32) {
    let cl = Cl::open();
    for file in files {
        eprint!("{START}");
        // SAFETY: the call takes no pointer.
        unsafe { libc::alarm(seconds) };
        let results = launch(&cl, build(&cl, file));
        fs::write(results_path(file), results).expect("a file for the results");
    }
}

fn build(cl: &Cl, file: &Path) -> cl_program {
    let text = fs::read_to_string(file).expect("the program's file");
    let program = Program::parse(&text).expect("a program with its head");
    let object = |part: u8| match program.route.spirv {
        true => cl.module(&fs::read(module_path(file, part)).expect("the module")),
        false => cl.source(&text),
    };
    let require = |code, object| assert!(code == CL_SUCCESS, "error: {}", cl.build_log(object));
    if !program.route.linked {
        let whole = object(0);
        require(cl.build(whole, &program.options_for(0)), whole);
        return whole;
    }
    let objects = [1, 2].map(|part| {
        let object = object(part);
        let options = CString::new(program.options_for(part)).expect("options without a NUL");
        let (options, data) = (options.as_ptr(), null_mut());
        // SAFETY: the options are a C string, and the lists are empty.
        let code =
            unsafe { clCompileProgram(object, 0, null(), options, 0, null(), null(), None, data) };
        require(code, object);
        object
    });
    let (list, data, mut code) = (objects.as_ptr(), null_mut(), 0);
    // SAFETY: the list holds two programs.
    let linked = unsafe {
        clLinkProgram(
            cl.context,
            0,
            null(),
            null(),
            2,
            list,
            None,
            data,
            &mut code,
        )
    };
    require(code, linked);
    for object in objects {
        // SAFETY: the call takes no pointer but the handle.
        ok(unsafe { clReleaseProgram(object) });
    }
    linked
}

fn launch(cl: &Cl, program: cl_program) -> Vec<u8> {
    let kernel = cl.kernel_of(program, "test");
    let buffers = Vec::from_iter(INPUT.chunks(BUFFER_BYTES).map(|bytes| cl.buffer(bytes)));
    let local = Local(GROUP * LOCAL_BYTES);
    let mut arguments = Vec::from_iter(buffers.iter().map(|buffer| buffer as &dyn Argument));
    arguments.extend([&local as &dyn Argument, &ROUNDS]);
    cl.set_arguments(kernel, &arguments);
    ok(cl.enqueue(kernel, &[], &[ITEMS], &[GROUP]));
    let results = Vec::from_iter(buffers.iter().map(|&buffer| cl.read::<u8>(buffer)));
    // SAFETY: the calls take no pointer but the handles.
    unsafe {
        buffers
            .iter()
            .for_each(|&buffer| ok(clReleaseMemObject(buffer)));
        ok(clReleaseKernel(kernel));
        ok(clReleaseProgram(program));
    }
    results.concat()
}
