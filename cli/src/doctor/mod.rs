//! Checks the chain from the OpenCL loader to a kernel's result, link by link.

mod checks;
mod devices;
mod links;
pub mod probe;
mod registration;
mod render_nodes;
mod report;
mod settings;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use self::probe::Prober;
use self::report::Report;
use crate::files::{self, LIBRARY};

pub fn examine(json: bool) -> Result<ExitCode> {
    let mut report = Report::new();
    let has_loader = links::check_opencl_loader(&mut report);
    let registered = registration::check(&mut report)?;
    let own = files::beside_us(LIBRARY)?;
    let library = registered.as_ref().unwrap_or(&own);
    let has_library = links::check_library(&mut report, library);
    let has_compiler = links::check_compiler(&mut report, library);
    let has_vulkan = links::check_vulkan_loader(&mut report);
    render_nodes::check(&mut report, Path::new("/dev/dri"));
    settings::check(&mut report);
    if has_loader && has_library && has_vulkan {
        let mut prober = Prober::new(library, registered.is_none());
        report.ok = devices::check(&mut report, &mut prober, has_compiler) && !report.is_broken();
        for complaint in prober.mistyped {
            report.warn("settings", complaint, "correct the variable, or unset it");
        }
        report.log = prober.log;
    }

    match json {
        true => println!("{}", serde_json::to_string_pretty(&report)?),
        false => print!("{report}"),
    }
    Ok(ExitCode::from(u8::from(!report.ok)))
}
