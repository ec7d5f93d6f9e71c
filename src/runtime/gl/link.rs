//! A *link* is clast's way into the application's GL: a context that shares the application's
//! objects, and the thread on which that is current. Other threads send it jobs.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

use super::api::{Core, Gl, Pointer, answer};
use super::binding::{Binding, Current, Target};
use super::transfer::finish_waits;
use crate::cl::*;
use crate::error::{Error, Result, ensure};
use crate::process;
use crate::runtime::engine::Progress;
use crate::runtime::thread;
use crate::vulkan::Adapter;

/// How long a GL thread that has been told something is waited for.
const PATIENCE: Duration = Duration::from_secs(2);

/// The process is exiting, and GL's libraries may have been torn down.
static IS_RETIRED: AtomicBool = AtomicBool::new(false);
/// Each thread holds it for reading while it is inside GL.
static INSIDE: RwLock<()> = RwLock::new(());
static LINKS: Mutex<Vec<Weak<Link>>> = Mutex::new(Vec::new());
/// The X displays whose closing is watched.
static X_DISPLAYS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

type Job = Box<dyn FnOnce(&Gl, &Current) + Send>;

/// What a link's thread is told. It answers a message that has a sender by dropping that.
enum Message {
    Job(Job),
    /// Let go of Vulkan's memory, though the process is exiting.
    Retire(Sender<()>),
    Stop(Sender<()>),
}

pub struct Link {
    messages: Sender<Message>,
    binding: Binding,
    display: usize,
    core: Core,
    /// How long each side polls for the other.
    polling: Duration,
    /// Of the device and of the driver, if the GL imports memory.
    uuids: Option<[[u8; 16]; 2]>,
}

/// Ends all use of GL, and gives the threads that are inside it a moment to come out. GL must not keep
/// Vulkan's memory once Vulkan is gone.
pub fn retire() {
    IS_RETIRED.store(true, SeqCst);
    if INSIDE.try_write_for(PATIENCE).is_some() {
        links().iter().for_each(|link| link.tell(Message::Retire));
    }
}

fn links() -> Vec<Arc<Link>> {
    LINKS.lock().iter().filter_map(Weak::upgrade).collect()
}

/// Does `work`, unless the process is exiting.
fn inside<T>(work: impl FnOnce() -> T) -> Result<T> {
    let _inside = INSIDE.read();
    ensure!(
        !IS_RETIRED.load(SeqCst),
        CL_OUT_OF_RESOURCES,
        "GL cannot be used once the process has begun to exit"
    );
    Ok(work())
}

fn receive<T>(from: &Receiver<T>, polling: Duration) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < polling {
        match from.try_recv() {
            Err(TryRecvError::Empty) => std::hint::spin_loop(),
            received => return received.ok(),
        }
    }
    from.recv().ok()
}

impl Link {
    /// `adapter` is one that will use it.
    ///
    /// # Safety
    ///
    /// An X display is open.
    pub unsafe fn open(target: Target, adapter: &Adapter) -> Result<Arc<Self>> {
        let binding = Binding::find(target.is_glx)?;
        // SAFETY: GL's functions have these types, and its library stays loaded.
        let core = unsafe { Core::load(|name| binding.function(name)) };
        let core = core.ok_or(Error::new(
            CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR,
            "the GL is older than 3.1",
        ))?;
        let polling = adapter.kind.polling_time();
        let ((messages, inbox), (report, outcome)) = (mpsc::channel(), mpsc::channel());
        let enter = move || {
            // SAFETY: the caller's guarantee, and `close_display` stops the thread in time.
            let current = unsafe { binding.enter(target) }?;
            // SAFETY: as for `core`.
            Ok((
                unsafe { Gl::new(core, |name| binding.function(name)) },
                current,
            ))
        };
        thread::spawn(c"clast-gl", move || match inside(enter).flatten() {
            Err(error) => _ = report.send(Err(error)),
            Ok((gl, current)) => {
                let _ = report.send(inside(|| uuids(&gl)));
                serve(&gl, current, inbox, polling);
            }
        })?;
        let uuids = outcome.recv().unwrap_or_else(|_| Err(gone()))?;
        let link = Arc::new(Self {
            messages,
            binding,
            display: target.display.addr(),
            core,
            polling,
            uuids,
        });
        let mut links = LINKS.lock();
        links.retain(|link| link.strong_count() > 0);
        links.push(Arc::downgrade(&link));
        drop(links);
        let mut watched = X_DISPLAYS.lock();
        if target.is_glx && !watched.contains(&link.display) {
            watched.push(link.display);
            // SAFETY: the caller's guarantee, and a context has been made on it.
            unsafe { binding.before_closing(target.display, Some(close_display)) };
        }
        Ok(link)
    }

    /// Whether the GL runs on this device, and can share memory with its Vulkan driver.
    pub fn is_on(&self, adapter: &Adapter) -> bool {
        self.uuids == Some([adapter.uuid, adapter.driver_uuid])
    }

    /// Whether the application has a context on this thread.
    pub fn caller_has_context(&self) -> Result<bool> {
        inside(|| self.binding.has_context())
    }

    /// Waits for the commands of that context, if there is one.
    pub fn finish_caller(&self) -> Result<()> {
        inside(|| self.binding.has_context().then(|| self.core.Finish())).map(drop)
    }

    /// Has `job` done in clast's context, unless that is gone.
    pub(super) fn post(&self, job: impl FnOnce(&Gl, &Current) + Send + 'static) {
        let _ = self.messages.send(Message::Job(Box::new(job)));
    }

    /// The same, and waits for it.
    pub(super) fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Gl, &Current) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (report, outcome) = mpsc::channel();
        self.post(move |gl, current| _ = report.send(job(gl, current)));
        receive(&outcome, self.polling).unwrap_or_else(|| Err(gone()))
    }

    /// Has `progress` complete when the application's sync object has signalled.
    pub fn follow(&self, sync: usize, progress: Arc<Progress>) -> Result<()> {
        const ALREADY_SIGNALED: u32 = 0x911A;
        inside(|| self.binding.has_context().then(|| self.core.Flush()))?;
        let (report, outcome) = mpsc::channel();
        self.post(move |gl, _| {
            let sync: Pointer = std::ptr::with_exposed_provenance_mut(sync);
            let is_valid = gl.IsSync(sync) != 0;
            if is_valid && gl.ClientWaitSync(sync, 0, 0) != ALREADY_SIGNALED {
                // From here on the application may delete it.
                gl.WaitSync(sync, 0, u64::MAX);
                let _ = report.send(true);
                finish_waits(gl);
            }
            progress.resolve(CL_COMPLETE);
            let _ = report.send(is_valid);
        });
        let is_valid = receive(&outcome, self.polling).ok_or_else(gone)?;
        ensure!(
            is_valid,
            CL_INVALID_GL_OBJECT,
            "{sync:#x} is not a sync object of the GL context"
        );
        Ok(())
    }

    fn tell(&self, message: fn(Sender<()>) -> Message) {
        let (token, end) = mpsc::channel();
        let _ = self.messages.send(message(token));
        let _ = end.recv_timeout(PATIENCE);
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if !IS_RETIRED.load(SeqCst) {
            self.tell(Message::Stop);
        }
    }
}

fn gone() -> Error {
    let closed = || {
        Error::new(
            CL_INVALID_GL_OBJECT,
            "the GL context's display has been closed",
        )
    };
    inside(closed).unwrap_or_else(|exiting| exiting)
}

fn uuids(gl: &Gl) -> Option<[[u8; 16]; 2]> {
    const DEVICE_UUID: u32 = 0x9597;
    const DRIVER_UUID: u32 = 0x9598;
    let import = gl.import?;
    Some([
        answer(|uuid| import.GetUnsignedBytei_vEXT(DEVICE_UUID, 0, uuid)),
        answer(|uuid| import.GetUnsignedBytevEXT(DRIVER_UUID, uuid)),
    ])
}

fn serve(gl: &Gl, current: Current, inbox: Receiver<Message>, polling: Duration) {
    let let_go = |current: &Current| {
        if current.is_usable() || gl.must_delete_imported.get() {
            gl.delete_imported(|_| true);
        }
    };
    let last = loop {
        match receive(&inbox, polling) {
            Some(Message::Job(job)) => {
                let _ = inside(|| {
                    if current.is_usable() {
                        gl.take_error();
                        job(gl, &current);
                    } else {
                        let_go(&current);
                    }
                });
            }
            Some(Message::Retire(_token)) => let_go(&current),
            Some(Message::Stop(token)) => break Some(token),
            None => break None,
        }
    };
    let mut current = Some(current);
    let _ = inside(|| {
        current.iter().for_each(let_go);
        if let Some(_context) = current.take_if(|context| context.is_usable()) {
            gl.delete_programs();
        }
    });
    drop((inbox, last));
    // If the context could not be destroyed, the thread must never end, since that would run GL's
    // thread-local destructors.
    while current.is_some() {
        std::thread::sleep(Duration::MAX);
    }
}

extern "C" fn close_display(display: Pointer, _: Pointer) -> i32 {
    if !process::is_forked_child() && !IS_RETIRED.load(SeqCst) {
        X_DISPLAYS.lock().retain(|&one| one != display.addr());
        let those = links()
            .into_iter()
            .filter(|link| link.display == display.addr());
        those.for_each(|link| link.tell(Message::Stop));
    }
    0
}
