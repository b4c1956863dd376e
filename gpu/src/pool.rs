//! A bounded supply of device objects that are costly to make.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use crate::lock;

pub struct Pool<T> {
    free: Arc<Mutex<Vec<T>>>,
    made: usize,
    limit: usize,
}

impl<T> Pool<T> {
    pub fn new(limit: usize) -> Self {
        Self { free: Arc::default(), made: 0, limit }
    }

    /// Lends a free item. If there is none and the limit allows, it calls `make` with the number of
    /// items made so far.
    pub fn lease(&mut self, make: impl FnOnce(usize) -> T) -> Option<Lease<T>> {
        let free = lock(&self.free).pop();
        let item = match free {
            Some(item) => item,
            None if self.made < self.limit => {
                self.made += 1;
                make(self.made - 1)
            }
            None => return None,
        };
        Some(Lease { item: Some(item), home: Arc::clone(&self.free) })
    }
}

/// An item that returns to its pool when this is dropped.
pub struct Lease<T> {
    item: Option<T>,
    home: Arc<Mutex<Vec<T>>>,
}

impl<T> Deref for Lease<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.item.as_ref().expect("only `drop` takes the item")
    }
}

impl<T> DerefMut for Lease<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.item.as_mut().expect("only `drop` takes the item")
    }
}

impl<T> Drop for Lease<T> {
    fn drop(&mut self) {
        lock(&self.home).extend(self.item.take());
    }
}
