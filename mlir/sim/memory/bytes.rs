//! Memory that the simulated threads of several host threads read and write at once.
//!
//! This is one of the crate's two uses of `unsafe`. Atomics would be safe, but they cannot be
//! copied 16 or 512 bytes at a time, nor accessed at mixed widths as a kernel may.
#![allow(unsafe_code)]

use std::{cell::Cell, ptr};

/// What fresh memory holds: NaN as any float, and -1 as any integer.
pub const POISON: u8 = 0xff;

pub struct Storage(Box<[Cell<u8>]>);

// SAFETY: the blocks of a correct kernel never write what another block accesses, except through
// atomic or volatile operations, and a kernel that has those runs on one thread. A kernel that
// does race can read stale or torn bytes, as on a GPU. Those bytes are only ever copied out as
// plain integers, and every address made from them is checked again.
unsafe impl Sync for Storage {}

impl Storage {
    /// `None` if the host has no room.
    pub fn try_poisoned(length: usize) -> Option<Self> {
        let mut cells = Vec::new();
        cells.try_reserve_exact(length).ok()?;
        cells.resize(length, Cell::new(POISON));
        Some(Self(cells.into_boxed_slice()))
    }

    pub fn poisoned(length: usize) -> Self {
        Self(vec![Cell::new(POISON); length].into_boxed_slice())
    }

    pub fn bytes(&self) -> Bytes<'_> {
        Bytes(&self.0)
    }

    pub fn as_mut_slice(&mut self) -> &mut [u8] {
        // SAFETY: `Cell<u8>` has the layout of `u8`, and the borrow is exclusive.
        unsafe { &mut *(ptr::from_mut::<[Cell<u8>]>(&mut self.0) as *mut [u8]) }
    }
}

/// A type that any bytes are a value of.
///
/// # Safety
/// It must have no padding and no invalid values.
pub unsafe trait Plain: Copy + PartialEq {}
// SAFETY: integers and arrays of them have no padding and no invalid values.
unsafe impl Plain for u8 {}
// SAFETY: as above.
unsafe impl Plain for u16 {}
// SAFETY: as above.
unsafe impl Plain for u32 {}
// SAFETY: as above.
unsafe impl Plain for u64 {}
// SAFETY: as above.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// A view of a [`Storage`]. Like a slice, it panics on an index out of range.
#[derive(Clone, Copy)]
pub struct Bytes<'a>(&'a [Cell<u8>]);

impl Bytes<'_> {
    #[inline(always)]
    pub fn len(self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    pub fn slice(self, offset: usize, length: usize) -> Self {
        Self(&self.0[offset..offset + length])
    }

    /// Empty if `offset` is past the end.
    #[inline(always)]
    pub fn skip(self, offset: usize) -> Self {
        Self(self.0.get(offset..).unwrap_or_default())
    }

    #[inline(always)]
    fn pointer(self) -> *mut u8 {
        self.0.as_ptr().cast_mut().cast()
    }

    #[inline(always)]
    pub fn read<T: Plain>(self, offset: usize) -> T {
        let source = self.slice(offset, size_of::<T>()).pointer();
        // SAFETY: the slice covers a `T`, and any bytes are one.
        unsafe { source.cast::<T>().read_unaligned() }
    }

    #[inline(always)]
    pub fn write<T: Plain>(self, offset: usize, value: T) {
        let destination = self.slice(offset, size_of::<T>()).pointer();
        // SAFETY: the slice covers a `T`, and cells may be written through a shared reference.
        unsafe { destination.cast::<T>().write_unaligned(value) }
    }

    /// One check for all 32 reads.
    #[inline(always)]
    pub fn gather<T: Plain>(self, offsets: &[u32; 32], values: &mut [T; 32]) {
        let start = self.covering::<T>(offsets);
        for (value, &offset) in values.iter_mut().zip(offsets) {
            // SAFETY: the view covers a `T` at every offset, and any bytes are one.
            *value = unsafe { start.add(offset as usize).cast::<T>().read_unaligned() };
        }
    }

    #[inline(always)]
    pub fn scatter<T: Plain>(self, offsets: &[u32; 32], values: &[T; 32]) {
        let start = self.covering::<T>(offsets);
        for (&value, &offset) in values.iter().zip(offsets) {
            // SAFETY: the view covers a `T` at every offset, and is of cells.
            unsafe {
                start
                    .add(offset as usize)
                    .cast::<T>()
                    .write_unaligned(value)
            };
        }
    }

    #[inline(always)]
    fn covering<T>(self, offsets: &[u32; 32]) -> *mut u8 {
        let last = offsets.iter().fold(0, |last, &offset| offset.max(last));
        self.slice(0, last as usize + size_of::<T>()).pointer()
    }

    /// Writes, and says whether that changed anything.
    #[inline(always)]
    pub fn replace<T: Plain>(self, offset: usize, value: T) -> bool {
        let changes = self.read::<T>(offset) != value;
        self.write(offset, value);
        changes
    }

    pub fn copy_from(self, source: Bytes) {
        assert_eq!(self.len(), source.len());
        // SAFETY: both are cells of that length, and `copy` allows overlap.
        unsafe { ptr::copy(source.pointer(), self.pointer(), self.len()) }
    }

    pub fn copy_to_slice(self, destination: &mut [u8]) {
        Bytes(Cell::from_mut(destination).as_slice_of_cells()).copy_from(self);
    }

    pub fn fill(self, byte: u8) {
        self.0.iter().for_each(|cell| cell.set(byte));
    }
}
