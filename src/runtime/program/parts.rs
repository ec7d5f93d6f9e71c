//! Splits a program of many kernels into parts, so that compiling one kernel does not cost more for
//! all the others. A part is extracted when one of its kernels is first needed.

use std::sync::Arc;

use clast_binary::program::Program as Binary;
use clast_binary::protocol::{Job, Outcome, Response};
use clast_binary::target::Target;
use parking_lot::Mutex;

use crate::runtime::compiler;

/// A binary and its parts; see [`Binary::kernels_per_part`].
pub struct Parts {
    whole: Arc<Binary>,
    /// A lock is held while its part is extracted.
    parts: Vec<Mutex<Option<Arc<Parts>>>>,
}

impl Parts {
    pub fn new(whole: Arc<Binary>) -> Self {
        let count = (whole.kernels_per_part()).map_or(0, |size| whole.kernels.len().div_ceil(size));
        let parts = (0..count).map(|_| Mutex::default()).collect();
        Self { whole, parts }
    }

    /// Compiles the kernel at `index`, from the smallest part that has it.
    pub fn lower(&self, target: &Target, index: usize, meanwhile: fn()) -> Response {
        let (program, kernels) = (self.whole.clone(), &self.whole.kernels);
        let Some(size) = program.kernels_per_part() else {
            let kernel = kernels[index].name.clone();
            let checks = crate::settings::get().check;
            let job = Job::Lower {
                program,
                kernel,
                checks,
            };
            return compiler::run(target, job, meanwhile);
        };
        let mut known = self.parts[index / size].lock();
        let part = if let Some(part) = &*known {
            part.clone()
        } else {
            let rest = kernels[index - index % size..].iter();
            let kernels = rest.take(size).cloned().collect();
            let response = compiler::run(target, Job::Extract { program, kernels }, meanwhile);
            let Outcome::Program(part) = response.outcome else {
                return response;
            };
            known.insert(Arc::new(Self::new(Arc::new(part)))).clone()
        };
        drop(known);
        part.lower(target, index % size, meanwhile)
    }
}
