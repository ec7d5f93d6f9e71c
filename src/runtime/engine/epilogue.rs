//! Runs a command's last step, its [`Epilogue`](super::command::Epilogue), and completes the
//! command when that returns. It serves `clEnqueueSVMFree`, which may call the application.
//!
//! The application's callback may wait for a command that depends on this one, or call `exit` and
//! never return. Either would hang, so a wait or an exit from inside it completes the command
//! first.
//!
//! The callback may also take a lock that one of the application's threads holds. So callbacks run
//! one after another on a thread of clast's, which ends when none is left.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::job::contained;
use super::{Progress, Task};
use crate::runtime::thread;
use crate::vulkan::gate;

/// The callbacks that have not begun, or `None` while no thread serves them.
static WAITING: Mutex<Option<VecDeque<Box<Task>>>> = Mutex::new(None);

thread_local! {
    /// The commands whose epilogues this thread is inside. It has no destructor, so it works in a
    /// thread that is being torn down, and is freed whenever it is empty.
    #[expect(clippy::vec_box, reason = "tasks come and go in their boxes")]
    static OPEN: RefCell<ManuallyDrop<Vec<Box<Task>>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
    /// This is the thread that serves [`WAITING`].
    static SERVING: Cell<bool> = const { Cell::new(false) };
}

fn waiting() -> MutexGuard<'static, Option<VecDeque<Box<Task>>>> {
    WAITING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Hold no lock.
pub(super) fn start(task: Box<Task>) {
    let is_callback = (task.work.epilogue.as_ref()).is_some_and(|epilogue| epilogue.is_callback);
    // Other threads are held while this one exits.
    if is_callback && !gate::is_exiting_thread() {
        let mut waiting = waiting();
        if waiting.is_some() || start_thread() {
            return waiting.get_or_insert_default().push_back(task);
        }
    }
    run(task);
}

fn start_thread() -> bool {
    let started = thread::spawn(c"clast-frees", || {
        SERVING.set(true);
        while let Some(task) = next() {
            run(task);
        }
    });
    started
        .inspect_err(|error| log::warn!("{}", error.cause()))
        .is_ok()
}

fn next() -> Option<Box<Task>> {
    let mut waiting = SERVING.get().then(waiting)?;
    let job = waiting.as_mut().and_then(VecDeque::pop_front);
    if job.is_none() {
        *waiting = None;
    }
    job
}

fn run(mut task: Box<Task>) {
    let epilogue = task.work.epilogue.take().expect("it has one");
    let scheduler = task.progress().scheduler().clone();
    OPEN.with_borrow_mut(|open| open.push(task));
    let _ = contained(|| {
        (epilogue.work)();
        Ok(())
    });
    let task = OPEN.with_borrow_mut(|open| {
        let task = open.pop().expect("epilogues nest");
        open.shrink_to_fit();
        task
    });
    scheduler.complete(task);
}

/// Whether this thread is inside the epilogue of `progress`'s command.
pub(super) fn is_inside(progress: &Progress) -> bool {
    OPEN.with_borrow(|open| {
        open.iter()
            .any(|task| std::ptr::eq(&**task.progress(), progress))
    })
}

/// Completes the commands whose epilogues this thread is inside. It may be about to wait for a
/// later callback too, so it leaves those to a new thread.
pub(super) fn complete_early() {
    if SERVING.get() && start_thread() {
        SERVING.set(false);
    }
    OPEN.with_borrow(|open| {
        for task in open.iter() {
            task.progress().scheduler().conclude_early(task, &Ok(()));
        }
    });
}
