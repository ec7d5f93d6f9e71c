//! A list of things that may go away by themselves.

use std::sync::{Arc, Weak};

pub struct WeakList<T: ?Sized>(Vec<Weak<T>>);

impl<T: ?Sized> Default for WeakList<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: ?Sized> WeakList<T> {
    pub fn push(&mut self, item: &Arc<T>) {
        if self.0.len() == self.0.capacity() {
            // Doubling the room after each scan keeps the cost of scans constant per entry.
            self.0.retain(|item| item.strong_count() > 0);
            self.0.reserve(self.0.len());
        }
        self.0.push(Arc::downgrade(item));
    }

    /// Those that are still there.
    pub fn into_live(self) -> impl Iterator<Item = Arc<T>> {
        self.0.into_iter().filter_map(|item| item.upgrade())
    }
}
