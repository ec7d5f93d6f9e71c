//! A value that is made at its first use, by an attempt that may fail.

use std::sync::OnceLock;

use parking_lot::lock_api::{Mutex, RawMutex};

/// Reading the value takes no lock. One of type `L` is held while it is made, so that threads do
/// not repeat the work.
pub struct Once<T, L = parking_lot::RawMutex> {
    value: OnceLock<T>,
    making: Mutex<L, ()>,
}

impl<T, L: RawMutex> Default for Once<T, L> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, L: RawMutex> Once<T, L> {
    pub const fn new() -> Self {
        Self {
            value: OnceLock::new(),
            making: Mutex::new(()),
        }
    }

    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// A failure is not kept, as the next attempt may find the memory that this one lacked.
    pub fn get_or_try_init<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        if let Some(value) = self.get() {
            return Ok(value);
        }
        let _making = self.making.lock();
        match self.get() {
            Some(value) => Ok(value),
            None => make().map(|value| self.value.get_or_init(|| value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_kept_and_a_failure_is_not() {
        let once = Once::<u32>::new();
        assert_eq!(once.get_or_try_init(|| Err(())), Err(()));
        assert_eq!(once.get(), None);
        assert_eq!(once.get_or_try_init(|| Ok::<_, ()>(1)), Ok(&1));
        assert_eq!(once.get_or_try_init(|| Ok::<_, ()>(2)), Ok(&1));
    }
}
