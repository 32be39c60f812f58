//! Memory that the simulated threads of several host threads read and write at once.
//!
//! This is one of the crate's three uses of `unsafe`. Atomics would be safe, but they cannot be
//! copied 16 or 512 bytes at a time, nor accessed at mixed widths as a kernel may.
#![allow(unsafe_code)]

use std::{cell::Cell, ptr::NonNull};

/// What fresh memory holds: NaN as any float, and -1 as any integer.
pub const POISON: u8 = 0xff;

/// What `cuMemAllocManaged` aligns to.
const HOST_ALIGNMENT: usize = 256;

pub struct Storage {
    cells: NonNull<[Cell<u8>]>,
    /// Holds `cells`, unless those are borrowed from the host.
    owner: Option<Vec<Cell<u8>>>,
}

// SAFETY: the cells are the storage's own, or the host has lent them to the device as a whole.
unsafe impl Send for Storage {}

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
        Some(Self::owning(cells))
    }

    pub fn poisoned(length: usize) -> Self {
        Self::owning(vec![Cell::new(POISON); length])
    }

    pub fn copy_of(bytes: Bytes) -> Self {
        Self::owning(bytes.0.to_vec())
    }

    fn owning(mut owner: Vec<Cell<u8>>) -> Self {
        Self {
            cells: NonNull::from(&mut owner[..]),
            owner: Some(owner),
        }
    }

    /// For the host to address directly. Spare bytes follow it, as with a GPU's driver, so that a
    /// host that overruns it a little lives until a kernel's report.
    pub fn try_for_host(length: usize) -> Option<Self> {
        let mut storage = Self::try_poisoned(length.checked_add(2 * HOST_ALIGNMENT)?)?;
        let whole = storage.owner.as_mut()?;
        let start = whole.as_ptr().align_offset(HOST_ALIGNMENT);
        storage.cells = NonNull::from(&mut whole[start..start + length]);
        Some(storage)
    }

    /// # Safety
    /// The bytes must be valid, and not otherwise in use, whenever the storage is accessed.
    pub unsafe fn borrowed(start: *mut u8, length: usize) -> Self {
        let start = NonNull::new(start.cast());
        let length = start.map_or(0, |_| length);
        Self {
            cells: NonNull::slice_from_raw_parts(start.unwrap_or(NonNull::dangling()), length),
            owner: None,
        }
    }

    pub fn is_borrowed(&self) -> bool {
        self.owner.is_none()
    }

    pub fn host_address(&self) -> u64 {
        self.cells.as_ptr().cast::<u8>().expose_provenance() as u64
    }

    #[inline(always)]
    pub fn bytes(&self) -> Bytes<'_> {
        // SAFETY: `owner` keeps the cells alive, or the caller of `borrowed` does.
        Bytes(unsafe { self.cells.as_ref() })
    }

    pub fn as_mut_slice(&mut self) -> &mut [u8] {
        // SAFETY: as above; `Cell<u8>` has the layout of `u8`, and the borrow is exclusive.
        unsafe { &mut *(self.cells.as_ptr() as *mut [u8]) }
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
        unsafe { std::ptr::copy(source.pointer(), self.pointer(), self.len()) }
    }

    pub fn copy_to_slice(self, destination: &mut [u8]) {
        Bytes(Cell::from_mut(destination).as_slice_of_cells()).copy_from(self);
    }

    pub fn fill(self, byte: u8) {
        self.0.iter().for_each(|cell| cell.set(byte));
    }
}
