//! The rewrites of the IR, and their order.

mod choices;
mod dead;
mod dispatch;
mod edit;
mod faults;
mod joins;
mod memory;
mod narrow;
mod private;
mod rebuild;
mod reductions;
pub(crate) mod registers;
mod roll;
mod select;
pub(crate) mod size;
pub(crate) mod structure;
mod swaps;
mod switches;
mod unroll;
mod waves;
mod wide;

use clast_binary::shader::Shader;
use clast_binary::target::{Narrow, Target};

pub use self::private::Forecast;
pub use self::size::size_limit;
use crate::error::Error;
use crate::ir::{Module, verify};

pub struct Pass {
    /// What messages and the tests under `backend/tests/` call it.
    pub name: &'static str,
    /// Whether a device gets it.
    pub suits: fn(&Target) -> bool,
    rewrite: Rewrite,
}

enum Rewrite {
    Plain(fn(&mut Module)),
    /// It depends on the device, and adds what the runtime must know to the shader.
    ForDevice(fn(&mut Module, &Target, &mut Shader) -> Result<(), Error>),
}

const REMOVE_DEAD_CODE: Pass = Pass {
    name: "remove_dead_code",
    suits: |_| true,
    rewrite: Rewrite::Plain(dead::remove_dead_code),
};

/// In the order in which they run.
pub const PASSES: &[Pass] = &[
    REMOVE_DEAD_CODE,
    Pass {
        name: "bypass_joins",
        suits: |_| true,
        rewrite: Rewrite::Plain(joins::bypass_joins),
    },
    Pass {
        name: "flatten_switches",
        suits: |_| true,
        rewrite: Rewrite::Plain(select::flatten_switches),
    },
    Pass {
        name: "split_switches",
        suits: |_| true,
        rewrite: Rewrite::Plain(switches::split_switches),
    },
    Pass {
        name: "roll_accesses",
        suits: |target| target.quirks.slow_on_runs_of_accesses,
        rewrite: Rewrite::ForDevice(roll::roll_accesses),
    },
    Pass {
        name: "lower_memory",
        suits: |_| true,
        rewrite: Rewrite::ForDevice(memory::lower_memory),
    },
    REMOVE_DEAD_CODE,
    Pass {
        name: "dispatch",
        suits: |_| true,
        rewrite: Rewrite::ForDevice(dispatch::dispatch),
    },
    Pass {
        name: "move_private_arrays",
        suits: |_| true,
        rewrite: Rewrite::ForDevice(private::move_private_arrays),
    },
    Pass {
        name: "avoid_faults",
        suits: faults::suits,
        rewrite: Rewrite::ForDevice(faults::avoid_faults),
    },
    Pass {
        name: "widen_accesses",
        suits: |target| target.int8.min(target.int16) < Narrow::InBuffers,
        rewrite: Rewrite::ForDevice(narrow::widen_accesses),
    },
    Pass {
        name: "hide_swaps",
        suits: |target| target.quirks.drops_swaps_of_shorts,
        rewrite: Rewrite::ForDevice(swaps::hide_swaps),
    },
    Pass {
        name: "widen_arithmetic",
        suits: |target| {
            target.int8.min(target.int16) == Narrow::Absent
                || target.quirks.mixes_up_narrow_integers
        },
        rewrite: Rewrite::ForDevice(narrow::widen_arithmetic),
    },
    // No later pass may make a 64-bit integer.
    Pass {
        name: "split_wide_integers",
        suits: |target| !target.int64,
        rewrite: Rewrite::ForDevice(wide::split_wide_integers),
    },
    Pass {
        name: "serialize_reductions",
        suits: reductions::suits,
        rewrite: Rewrite::ForDevice(reductions::serialize_reductions),
    },
    Pass {
        name: "hint_unrolling",
        suits: |target| !target.quirks.slow_on_unrolled_loops,
        rewrite: Rewrite::ForDevice(unroll::hint_unrolling),
    },
    // This reads the hints to unroll.
    Pass {
        name: "hide_choices",
        suits: |target| target.quirks.swaps_chosen_elements,
        rewrite: Rewrite::ForDevice(choices::hide_choices),
    },
    Pass {
        name: "bound_group_size",
        suits: |target| target.quirks.exits_on_deep_branches,
        rewrite: Rewrite::ForDevice(waves::bound_group_size),
    },
    Pass {
        name: "count_registers",
        suits: |target| target.quirks.spills_in_large_groups,
        rewrite: Rewrite::ForDevice(registers::count_registers),
    },
];

impl Pass {
    /// A debug build verifies the result.
    pub fn run(
        &self,
        module: &mut Module,
        target: &Target,
        shader: &mut Shader,
    ) -> Result<(), Error> {
        match self.rewrite {
            Rewrite::Plain(rewrite) => rewrite(module),
            Rewrite::ForDevice(rewrite) => rewrite(module, target, shader)?,
        }
        match cfg!(debug_assertions) {
            true => verify_after(self.name, module),
            false => Ok(()),
        }
    }
}

fn verify_after(step: &str, module: &Module) -> Result<(), Error> {
    verify(module).map_err(|fault| Error::Internal(format!("after {step}: {fault}")))
}

/// Runs the passes that suit the device, which leave nothing that Vulkan lacks. Also gives the parts
/// of the [`Shader`] that describe the kernel's use of memory.
pub fn legalize(mut module: Module, target: &Target) -> Result<(Module, Shader), Error> {
    let mut shader = Shader::default();
    verify_after("the import", &module)?;
    for pass in PASSES.iter().filter(|pass| (pass.suits)(target)) {
        pass.run(&mut module, target, &mut shader)?;
    }
    if !cfg!(debug_assertions) {
        verify_after("the passes", &module)?;
    }
    Ok((module, shader))
}
