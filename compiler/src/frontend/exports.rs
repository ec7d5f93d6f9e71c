//! The program's variables that the host reads and writes by name.

use clast_binary::program::{HostVariable, Program};

use super::{Result, data};
use crate::llvm::{Context, Space, Value};

/// The metadata of a variable that SPIR-V offers to the host: its name there, and the bits of SPIR-V's
/// host access qualifier. Program binaries store it.
pub const MARK: &str = "clast.host";

pub const READABLE: u64 = 1;
pub const WRITABLE: u64 = 2;

/// Whether the variable stays even if no kernel reaches it.
pub fn is_offered(variable: Value) -> bool {
    variable.metadata(MARK).is_some()
}

/// An executable's variables. Where two have one name, the first counts.
pub fn variables(program: &Program) -> Result<Vec<HostVariable>> {
    let context = Context::new();
    let module = context.load_lazily(&program.bitcode)?;
    let (mut marked, mut others) = (Vec::new(), Vec::new());
    for variable in module.variables() {
        let Some(offset) = data::program_offset(variable) else {
            continue;
        };
        let mark = variable.metadata(MARK).unwrap_or_default();
        let access = mark.get(1).and_then(|access| access.as_integer());
        let access = access.unwrap_or(READABLE | WRITABLE);
        let is_constant = variable.is_read_only() || variable.ty().space() != Some(Space::Global);
        let named = |name| HostVariable {
            name,
            offset,
            size: module.size_of(variable.content_type()),
            is_readable: access & READABLE != 0,
            is_writable: access & WRITABLE != 0 && !is_constant,
        };
        marked.extend(mark.first().map(|name| named(name.metadata_text())));
        others.push(named(variable.name()));
    }
    marked.append(&mut others);
    Ok(marked)
}
