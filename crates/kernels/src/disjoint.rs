//! Memory that several tasks write at once.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

/// A slice that several tasks write, each in places of its own.
pub(crate) struct Disjoint<'a, T> {
    start: *mut T,
    length: usize,
    borrowed: PhantomData<&'a mut [T]>,
}

// SAFETY: Sharing it only hands parts of a `&mut [T]` to other threads, which `T: Send` allows.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub(crate) fn new(items: &'a mut [T]) -> Self {
        Self { start: items.as_mut_ptr(), length: items.len(), borrowed: PhantomData }
    }

    /// # Safety
    ///
    /// No two slices in use at once may overlap.
    #[inline(always)]
    pub(crate) unsafe fn slice(&self, range: Range<usize>) -> &'a mut [T] {
        assert!(range.start <= range.end && range.end <= self.length);
        // SAFETY: The range is inside the borrowed slice, and the caller vouches that nothing else uses it.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(range.start), range.len()) }
    }
}

/// A result that is not cleared first. Clearing it would pull every line into one core's cache just before the other
/// cores write to it.
pub(crate) struct Unfilled<'a, T>(Disjoint<'a, MaybeUninit<T>>);

impl<T: Copy> Unfilled<'_, T> {
    /// # Safety
    ///
    /// `fill` must write every item.
    pub(crate) unsafe fn fill(length: usize, fill: impl FnOnce(&Unfilled<T>)) -> Vec<T> {
        let mut items = Vec::with_capacity(length);
        fill(&Unfilled(Disjoint::new(&mut items.spare_capacity_mut()[..length])));
        // SAFETY: The capacity is `length`, and the caller vouches that all of it was written.
        unsafe { items.set_len(length) };
        items
    }

    /// # Safety
    ///
    /// No other thread may write these places at the same time.
    #[inline(always)]
    pub(crate) unsafe fn write(&self, at: usize, items: &[T]) {
        // SAFETY: The caller vouches for the only condition.
        unsafe { self.0.slice(at..at + items.len()) }.write_copy_of_slice(items);
    }
}
