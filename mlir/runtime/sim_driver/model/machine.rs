//! What differs between vendors.

use std::fmt::Display;

use crate::{objects::MemoryKind, status::Status};

/// The memory of all devices together, and what executes their kernels.
pub trait Machine {
    /// One that has been checked, with the values of its arguments.
    type Launch: Clone;
    /// Why an address is no good.
    type Error: Display;

    /// Whether a graph's copy refers to the allocations at its ends, and not only to addresses.
    const COPIES_HOLD_ALLOCATIONS: bool;

    /// `kind` is not [`MemoryKind::Registered`].
    fn allocate(&mut self, bytes: u64, kind: MemoryKind) -> Result<u64, Status>;

    fn free(&mut self, address: u64) -> Result<(), Status>;

    /// # Safety
    ///
    /// Each range is the device's, or else good on the host.
    unsafe fn copy(&mut self, to: u64, from: u64, bytes: u64) -> Result<(), Self::Error>;

    fn write(&mut self, to: u64, data: &[u8]) -> Result<(), Self::Error>;

    fn fill(&mut self, to: u64, pattern: &[u8], count: u64) -> Result<(), Self::Error>;

    /// The bytes of each.
    fn arguments(launch: &Self::Launch) -> impl Iterator<Item = &[u8]>;

    fn run(&mut self, launch: &Self::Launch) -> Result<(), Status>;
}
