//! Binary semaphores. Each wait is paired with a signal, and then simply depends on that command.
//! Both are paired as their turns come, which need not be the order that they were enqueued in.

mod external;

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::sync::Arc;

pub use self::external::Sharing;
use super::context::Context;
use super::device::Device;
use super::engine::Progress;
use super::engine::command::{Command, Needs};
use crate::cl::*;
use crate::error::Result;
use crate::lock::{Mutex, rank};
use crate::registry::{Handle, object};
use crate::vulkan::{self, Live, SemaphoreHandle};

pub struct Semaphore {
    handle: Handle,
    context: Arc<Context>,
    device: Arc<Device>,
    properties: Vec<cl_semaphore_properties_khr>,
    sharing: Sharing,
    /// A wait holds only this, and not the semaphore. So a semaphore that is released without a
    /// signal is dropped, which fails its waits.
    state: Arc<Mutex<State, rank::Semaphore>>,
}

#[derive(Default)]
struct State {
    /// The signals that no wait has taken.
    signals: VecDeque<Arc<Progress>>,
    /// For each wait that came before its signal, what stands in for the signal.
    stand_ins: VecDeque<Arc<Progress>>,
    /// Each signal that was taken, with the wait that took it.
    taken: VecDeque<(Arc<Progress>, Arc<Progress>)>,
    /// The sync file that was imported last, or else the last signal that was enqueued on a semaphore
    /// that is shared. The next wait to be enqueued takes it.
    latest: Option<Arc<Progress>>,
    /// The last signal that has reached the device, with its sync file, if those are exported.
    fence: Option<(Arc<Progress>, Option<OwnedFd>)>,
    /// The semaphore is gone, and no signal is to come.
    is_closed: bool,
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

    /// Makes `command` a wait, and returns what it must depend on.
    fn wait(&mut self, command: &Arc<Progress>) -> Arc<Progress> {
        let signal = self.signals.pop_front().unwrap_or_else(|| {
            let stand_in = Progress::manual(command.scheduler());
            if self.is_closed {
                stand_in.resolve(CL_INVALID_SEMAPHORE_KHR);
            }
            self.stand_ins.push_back(stand_in.clone());
            stand_in
        });
        self.prune();
        self.taken.push_back((signal.clone(), command.clone()));
        signal
    }
}

object!(Semaphore, Semaphore);

impl Semaphore {
    pub fn new(
        context: Arc<Context>,
        device: Arc<Device>,
        properties: Vec<cl_semaphore_properties_khr>,
        sharing: Sharing,
    ) -> Arc<Self> {
        Arc::new(Self {
            handle: Handle::default(),
            context,
            device,
            properties,
            sharing,
            state: Arc::default(),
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

    pub fn is_opaque(&self) -> bool {
        matches!(self.sharing, Sharing::Opaque { .. })
    }

    /// Makes `command` a signal.
    fn signal(&self, command: &Arc<Progress>) {
        let mut state = self.state.lock();
        let Some(stand_in) = state.stand_ins.pop_front() else {
            state.signals.push_back(command.clone());
            return;
        };
        drop(state);
        command.lead(stand_in);
    }

    /// Forgets a signal whose call has failed, and may be repeated.
    pub fn withdraw(&self, command: &Arc<Progress>) {
        let mut state = self.state.lock();
        state.signals.retain(|signal| !Arc::ptr_eq(signal, command));
        state.latest.take_if(|signal| Arc::ptr_eq(signal, command));
    }

    /// Whether a signal is complete and its wait is not.
    pub fn is_signalled(&self) -> bool {
        let mut state = self.state.lock();
        state.prune();
        let (signals, taken) = (state.signals.clone(), state.taken.clone());
        let latest = state.latest.clone();
        drop(state);
        signals
            .iter()
            .chain(&latest)
            .any(|signal| signal.poll() == CL_COMPLETE)
            || (taken.iter())
                .any(|(signal, wait)| signal.poll() == CL_COMPLETE && wait.poll() > CL_COMPLETE)
    }
}

impl Drop for Semaphore {
    /// Nothing can signal it any more, so the waits that are left fail and are freed.
    fn drop(&mut self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        let stand_ins = std::mem::take(&mut state.stand_ins);
        drop(state);
        for stand_in in stand_ins {
            stand_in.resolve(CL_INVALID_SEMAPHORE_KHR);
        }
    }
}

/// The command that signals semaphores, or waits for them.
pub struct Operation {
    signals: Vec<Arc<Semaphore>>,
    waits: Vec<Arc<Mutex<State, rank::Semaphore>>>,
    /// The signals that it waits for, where they are known when it is enqueued.
    known: Vec<Arc<Progress>>,
    /// The Vulkan semaphores that it signals, and those that it waits for.
    payloads: [Vec<vulkan::Semaphore>; 2],
    /// The semaphores that it gives a sync file.
    fenced: Vec<Arc<Mutex<State, rank::Semaphore>>>,
    progress: Arc<Progress>,
}

impl Operation {
    fn new(progress: &Arc<Progress>) -> Self {
        Self {
            signals: Vec::new(),
            waits: Vec::new(),
            known: Vec::new(),
            payloads: Default::default(),
            fenced: Vec::new(),
            progress: progress.clone(),
        }
    }

    pub fn signal(semaphores: &[Arc<Semaphore>], progress: &Arc<Progress>) -> Self {
        let mut operation = Self::new(progress);
        for semaphore in semaphores {
            match &semaphore.sharing {
                Sharing::Opaque { payload, .. } => operation.payloads[0].push(payload.clone()),
                Sharing::ExportsFences => {
                    operation.signals.push(semaphore.clone());
                    operation.fenced.push(semaphore.state.clone());
                }
                Sharing::None | Sharing::ImportsFences => {
                    operation.signals.push(semaphore.clone());
                    continue;
                }
            }
            let _earlier = semaphore.state.lock().latest.replace(progress.clone());
        }
        operation
    }

    pub fn wait(semaphores: &[Arc<Semaphore>], progress: &Arc<Progress>) -> Self {
        let mut operation = Self::new(progress);
        for semaphore in semaphores {
            let latest = semaphore.state.lock().latest.take();
            match (&semaphore.sharing, latest) {
                // Vulkan wants a signal submitted before its wait.
                (Sharing::Opaque { payload, .. }, signal) => {
                    operation.payloads[1].push(payload.clone());
                    operation.known.extend(signal);
                }
                (Sharing::ImportsFences, Some(fence)) => operation.known.push(fence),
                _ => operation.waits.push(semaphore.state.clone()),
            }
        }
        operation
    }
}

impl Command for Operation {
    fn needs(&self) -> Needs {
        // Whoever sees a signal from outside may go on to read what earlier commands gave the host.
        match self.payloads[0].is_empty() && self.fenced.is_empty() {
            true => Needs::Order,
            false => Needs::HostMemory,
        }
    }

    fn on_turn(&mut self) -> Vec<Arc<Progress>> {
        for semaphore in self.signals.drain(..) {
            semaphore.signal(&self.progress);
        }
        let waits = self.waits.drain(..);
        let paired = waits.map(|state| state.lock().wait(&self.progress));
        paired.chain(self.known.drain(..)).collect()
    }

    fn stay_on_host(&mut self) -> bool {
        let is_on_host = self.payloads.iter().all(Vec::is_empty);
        if is_on_host {
            // It is complete at once, which needs no file.
            self.fenced.clear();
        }
        is_on_host
    }

    fn run(&mut self, live: &Live) -> Result<()> {
        let [signals, waits] = &self.payloads;
        signals.iter().try_for_each(|one| one.signal(live))?;
        waits.iter().try_for_each(|one| one.wait(live))?;
        for state in self.fenced.drain(..) {
            let semaphore = vulkan::Semaphore::new(live, Some(SemaphoreHandle::Fence))?;
            semaphore.signal(live)?;
            // Without a file, as when descriptors have run out, an export waits for this command.
            if let Ok(file) = semaphore.export(live, SemaphoreHandle::Fence) {
                let _earlier = state.lock().fence.replace((self.progress.clone(), file));
            }
        }
        Ok(())
    }

    fn run_without_device(&mut self) -> Option<Result<()>> {
        self.stay_on_host().then_some(Ok(()))
    }
}
