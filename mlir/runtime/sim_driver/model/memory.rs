//! Whose memory is whose, and copies and fills.
//!
//! A driver may wait for pending work before it frees or unregisters memory. This never does.

use std::fmt::Display;

use crate::{
    gpu::Gpu,
    handles::Handle,
    machine::Machine,
    objects::{Allocation, MemoryKind as Kind, Work},
    status::{Status, explain},
};

impl<M: Machine> Gpu<M> {
    pub fn allocate(&mut self, address: &mut u64, bytes: u64, kind: Kind) -> Result<(), Status> {
        self.require_safe()?;
        if bytes == 0 {
            return Err(Status::InvalidValue);
        }
        *address = self.machine.allocate(bytes, kind)?;
        self.note(*address, bytes, kind);
        Ok(())
    }

    pub fn free(&mut self, address: u64) -> Result<(), Status> {
        self.require_safe()?;
        self.machine.free(address).map(|()| self.forget(address))
    }

    pub fn note(&mut self, address: u64, bytes: u64, kind: Kind) {
        let allocation = Allocation {
            id: self.new_id(),
            bytes,
            kind,
            context: self.current,
        };
        self.allocations.insert(address, allocation);
    }

    pub fn forget(&mut self, address: u64) {
        self.allocations.remove(&address);
    }

    /// With its start.
    pub fn allocation_around(&self, address: u64) -> Option<(u64, &Allocation)> {
        let (&start, allocation) = self.allocations.range(..=address).next_back()?;
        (address - start < allocation.bytes).then_some((start, allocation))
    }

    /// `None` for memory that the driver does not know, such as the host's pageable memory.
    pub fn kind_of(&self, address: u64, bytes: u64) -> Result<Option<Kind>, Status> {
        let Some((start, allocation)) = self.allocation_around(address) else {
            return Ok(None);
        };
        let (offset, length) = (address - start, allocation.bytes);
        if bytes > length - offset && allocation.kind != Kind::Registered {
            let why = format!("{bytes} bytes at offset {offset} overrun a buffer of {length}");
            return Err(refuse(why));
        }
        Ok(Some(allocation.kind))
    }

    pub fn require_known(&self, address: u64, bytes: u64) -> Result<(), Status> {
        if bytes > 0 && self.kind_of(address, bytes)?.is_none() {
            let why = format!("{address:#x} is in no buffer");
            return Err(refuse(why));
        }
        Ok(())
    }

    /// Queues a copy to memory that the driver knows. A pageable source is staged at once, but
    /// a graph reads it in each launch.
    ///
    /// # Safety
    ///
    /// As for [`Self::copy`].
    pub unsafe fn copy_in(
        &mut self,
        to: u64,
        from: u64,
        bytes: u64,
        on: Handle,
    ) -> Result<(), Status> {
        self.require_known(to, bytes)?;
        let work = match self.kind_of(from, bytes)? {
            None if bytes > 0 && self.capture_of(on)?.is_none() => {
                let mut data = vec![0; bytes as usize];
                let staging = data.as_mut_ptr().expose_provenance() as u64;
                // SAFETY: the caller vouches for the source. If it is a stray address of the
                // device's, that is an error.
                unsafe { self.machine.copy(staging, from, bytes) }.map_err(refuse)?;
                Work::Write { to, data }
            }
            _ => Work::Copy { to, from, bytes },
        };
        self.enqueue(on, work)
    }

    /// Queues a copy from memory that the driver knows.
    ///
    /// # Safety
    ///
    /// As for [`Self::copy`].
    pub unsafe fn copy_out(
        &mut self,
        to: u64,
        from: u64,
        bytes: u64,
        on: Handle,
    ) -> Result<(), Status> {
        self.require_known(from, bytes)?;
        self.enqueue(on, Work::Copy { to, from, bytes })
    }

    /// Queues a copy between any two places.
    ///
    /// # Safety
    ///
    /// A range of the host's is good until the copy has run.
    pub unsafe fn copy(
        &mut self,
        to: u64,
        from: u64,
        bytes: u64,
        on: Handle,
    ) -> Result<(), Status> {
        use Kind::{Device, Managed};
        // SAFETY: the contract is the same.
        unsafe {
            match (self.kind_of(to, bytes)?, self.kind_of(from, bytes)?) {
                (Some(Device | Managed), _) => self.copy_in(to, from, bytes, on),
                (_, Some(Device | Managed)) => self.copy_out(to, from, bytes, on),
                // A copy within the host is synchronous.
                _ => {
                    self.finish_stream(on)?;
                    self.machine.copy(to, from, bytes).map_err(refuse)
                }
            }
        }
    }

    pub fn fill(&mut self, to: u64, pattern: &[u8], count: u64, on: Handle) -> Result<(), Status> {
        self.require_known(to, count.saturating_mul(pattern.len() as u64))?;
        let pattern = pattern.to_vec();
        self.enqueue(on, Work::Fill { to, pattern, count })
    }
}

fn refuse(why: impl Display) -> Status {
    explain(why, Status::InvalidValue)
}
