//! Binary semaphores. Each wait is paired with a signal, and then simply depends on that command.
//! An application may fill one queue before another, so both pair first in, first out.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::context::Context;
use super::device::Device;
use super::engine::Progress;
use crate::cl::*;
use crate::registry::{Handle, Kind, Object};

pub struct Semaphore {
    handle: Handle,
    context: Arc<Context>,
    device: Arc<Device>,
    properties: Vec<cl_semaphore_properties_khr>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The signals that no wait has taken.
    signals: VecDeque<Arc<Progress>>,
    /// For each wait that came before its signal, what stands in for the signal.
    stand_ins: VecDeque<Arc<Progress>>,
    /// Each signal that was taken, with the wait that took it.
    taken: VecDeque<(Arc<Progress>, Arc<Progress>)>,
}

impl State {
    /// Forgets the oldest pairs whose wait is over.
    fn prune(&mut self) {
        while self
            .taken
            .pop_front_if(|(_, wait)| wait.is_over())
            .is_some()
        {}
    }
}

impl Object for Semaphore {
    const KIND: Kind = Kind::Semaphore;

    fn header(&self) -> &Handle {
        &self.handle
    }
}

impl Semaphore {
    pub fn new(
        context: Arc<Context>,
        device: Arc<Device>,
        properties: Vec<cl_semaphore_properties_khr>,
    ) -> Arc<Self> {
        Arc::new(Self {
            handle: Handle::default(),
            context,
            device,
            properties,
            state: Mutex::default(),
        })
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    pub fn properties(&self) -> &[cl_semaphore_properties_khr] {
        &self.properties
    }

    /// Makes `command` a signal.
    pub fn signal(&self, command: &Arc<Progress>) {
        let mut state = self.state.lock();
        let Some(stand_in) = state.stand_ins.pop_front() else {
            state.signals.push_back(command.clone());
            return;
        };
        drop(state);
        command.lead(stand_in);
    }

    /// Undoes [`signal`](Self::signal) for a command whose call has failed, and may be repeated.
    pub fn withdraw(&self, command: &Arc<Progress>) {
        let mut state = self.state.lock();
        state.signals.retain(|signal| !Arc::ptr_eq(signal, command));
    }

    /// Makes `command` a wait, and returns what it must depend on.
    pub fn wait(&self, command: &Arc<Progress>) -> Arc<Progress> {
        let mut state = self.state.lock();
        let signal = state.signals.pop_front().unwrap_or_else(|| {
            let stand_in = Progress::manual(self.context.engine(&self.device).scheduler());
            state.stand_ins.push_back(stand_in.clone());
            stand_in
        });
        state.prune();
        state.taken.push_back((signal.clone(), command.clone()));
        signal
    }

    /// Whether a signal is complete and its wait is not.
    pub fn is_signalled(&self) -> bool {
        let mut state = self.state.lock();
        state.prune();
        let (signals, taken) = (state.signals.clone(), state.taken.clone());
        drop(state);
        signals.iter().any(|signal| signal.poll() == CL_COMPLETE)
            || (taken.iter())
                .any(|(signal, wait)| signal.poll() == CL_COMPLETE && wait.poll() > CL_COMPLETE)
    }
}

impl Drop for Semaphore {
    /// Nothing can signal it any more, so the waits that are left fail and are freed.
    fn drop(&mut self) {
        for stand_in in &self.state.get_mut().stand_ins {
            stand_in.resolve(CL_INVALID_SEMAPHORE_KHR);
        }
    }
}
