//! Runs a command's [`Epilogue`], and completes the command when that returns.
//!
//! The application's code in it may wait for a command that depends on this one, or call `exit` and
//! never return. Either would hang, so either completes the command early.
//!
//! It may also take a lock that the thread which reached the command holds, so callbacks run in
//! turn on a thread that lasts while there are any.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Progress;
use super::command::Epilogue;
use super::task::{Task, contained};
use crate::runtime::thread;
use crate::vulkan::gate;

type Job = (Box<Task>, Epilogue);

/// The callbacks that have not begun, or `None` while no thread serves them. The lock is the
/// standard library's, which never needs the dynamic loader's.
static WAITING: Mutex<Option<VecDeque<Job>>> = Mutex::new(None);

thread_local! {
    /// The commands whose epilogues this thread is inside. It has no destructor, so it works in a
    /// thread that is being torn down, and is freed whenever it is empty.
    #[expect(clippy::vec_box, reason = "tasks come and go in their boxes")]
    static OPEN: RefCell<ManuallyDrop<Vec<Box<Task>>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
    /// This is the thread that serves [`WAITING`].
    static SERVING: Cell<bool> = const { Cell::new(false) };
}

fn waiting() -> MutexGuard<'static, Option<VecDeque<Job>>> {
    WAITING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Leaves a callback to the serving thread. What it gives back is the caller's to [`run`].
pub(super) fn hand_over(job: Job) -> Option<Job> {
    // Other threads are held while this one exits.
    if !job.1.is_callback || gate::is_exiting_thread() {
        return Some(job);
    }
    let mut waiting = waiting();
    if waiting.is_none() && !start_thread() {
        return Some(job);
    }
    waiting.get_or_insert_default().push_back(job);
    None
}

fn start_thread() -> bool {
    let started = thread::spawn(c"clast-frees", || {
        SERVING.set(true);
        while let Some((task, epilogue)) = next() {
            let scheduler = task.scheduler().clone();
            scheduler.complete(run(task, epilogue));
        }
    });
    started
        .inspect_err(|error| log::warn!("{}", error.cause()))
        .is_ok()
}

fn next() -> Option<Job> {
    let mut waiting = SERVING.get().then(waiting)?;
    let job = waiting.as_mut().and_then(VecDeque::pop_front);
    if job.is_none() {
        *waiting = None;
    }
    job
}

/// Gives the task back, to be concluded. Hold no lock.
pub(super) fn run(task: Box<Task>, epilogue: Epilogue) -> Box<Task> {
    OPEN.with_borrow_mut(|open| open.push(task));
    let _ = contained(|| {
        (epilogue.work)();
        Ok(())
    });
    OPEN.with_borrow_mut(|open| {
        let task = open.pop().expect("epilogues nest");
        open.shrink_to_fit();
        task
    })
}

/// Whether this thread is inside the epilogue of `progress`'s command.
pub(super) fn is_inside(progress: &Progress) -> bool {
    OPEN.with_borrow(|open| {
        open.iter()
            .any(|task| std::ptr::eq(&*task.progress, progress))
    })
}

/// Completes the commands whose epilogues this thread is inside. It may be about to wait for a
/// later callback too, so it leaves those to a new thread.
pub(super) fn complete_early() {
    if SERVING.get() && start_thread() {
        SERVING.set(false);
    }
    OPEN.with_borrow(|open| open.iter().for_each(|task| task.conclude(&Ok(()))));
}
