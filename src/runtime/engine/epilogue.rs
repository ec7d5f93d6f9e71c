//! Runs a command's [`Epilogue`], and completes the command when that returns.
//!
//! The application's code in it may wait for a command that depends on this one, or call `exit` and
//! never return. Either would hang, so either completes the command early.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use super::Progress;
use super::task::{Task, contained};
use crate::runtime::command::Epilogue;

thread_local! {
    /// The commands whose epilogues this thread is inside. It has no destructor, so it works in a
    /// thread that is being torn down, and is freed whenever it is empty.
    #[expect(clippy::vec_box, reason = "tasks come and go in their boxes")]
    static OPEN: RefCell<ManuallyDrop<Vec<Box<Task>>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

/// Gives the task back, to be concluded. Hold no lock.
pub(super) fn run(task: Box<Task>, epilogue: Epilogue) -> Box<Task> {
    OPEN.with_borrow_mut(|open| open.push(task));
    let _ = contained(|| {
        epilogue();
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

/// Completes the commands whose epilogues this thread is inside.
pub(super) fn complete_early() {
    OPEN.with_borrow(|open| open.iter().for_each(|task| task.conclude(&Ok(()))));
}
