//! The other OpenCL drivers that the ICD loader knows.

use std::{env, fs};

const VENDORS: &str = "/etc/OpenCL/vendors";

/// Whether more than one driver is registered, in the places where Khronos's loader looks.
pub fn exist() -> bool {
    let directory = env::var_os("OCL_ICD_VENDORS").unwrap_or(VENDORS.into());
    let files = fs::read_dir(directory).into_iter().flatten().flatten();
    let files = files.filter(|file| file.path().extension().is_some_and(|it| it == "icd"));
    let list = env::var_os("OCL_ICD_FILENAMES").unwrap_or_default();
    let libraries = env::split_paths(&list).filter(|path| !path.as_os_str().is_empty());
    files.count() + libraries.count() > 1
}
