//! Finds mistyped names of settings. The driver, which reads only its own, reports mistyped values.

use std::env;

use super::report::Report;

const SETTINGS: &str = "CLAST_LOG CLAST_DEVICE CLAST_IDENTITY CLAST_CACHE CLAST_TRACE CLAST_CHECK CLAST_CHECK_LOG CLAST_COMPILER CLAST_MINIMAL CLAST_QUIRKS CLAST_STREAMS";

/// Read when clast is built.
const BUILD_SETTING: &str = "CLAST_BUILD_CACHE";

pub fn check(report: &mut Report) {
    for name in env::vars_os().map(|(name, _)| name.display().to_string()) {
        let is_known = name == BUILD_SETTING || SETTINGS.split(' ').any(|known| known == name);
        if name.to_uppercase().starts_with("CLAST_") && !is_known {
            let detail = format!("{} is no setting of clast", name.escape_debug());
            report.warn("settings", detail, format!("use one of {SETTINGS}"));
        }
    }
}
