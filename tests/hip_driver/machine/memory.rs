//! Global memory, and its bounds.

/// A live range of device memory.
#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    /// The device address of its first byte.
    pub base: u64,
    pub size: usize,
    /// Where the host has that byte.
    pub host: *mut u8,
    pub writable: bool,
}

impl Allocation {
    /// Host memory that the device sees at the same address.
    pub(crate) fn of<T>(items: &mut [T], writable: bool) -> Self {
        let (size, host) = (size_of_val(items), items.as_mut_ptr().cast());
        Self {
            base: host as u64,
            size,
            host,
            writable,
        }
    }

    /// The host's address of `size` bytes at `address`, if they all lie here.
    #[inline]
    pub(crate) fn locate(&self, address: u64, size: usize) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.base) as usize;
        (offset < self.size && size <= self.size - offset).then(|| self.host.wrapping_add(offset))
    }
}

/// The device's memory, less what a code object holds itself.
///
/// # Safety
///
/// `host` must be good for `size` bytes until the launch that asked for it has returned.
pub unsafe trait Memory: Sync {
    /// The allocation that holds the byte at `address`. A launch remembers the answers.
    fn allocation(&self, address: u64) -> Option<Allocation>;
}

/// What one launch can reach: its own allocations, and those of the caller's that it has met.
pub struct Global<'a> {
    pub known: Vec<Allocation>,
    pub memory: &'a dyn Memory,
}

impl Global<'_> {
    pub fn around(&mut self, address: u64) -> Option<Allocation> {
        let holds = |each: &&Allocation| each.locate(address, 1).is_some();
        self.known.iter().rev().find(holds).copied().or_else(|| {
            let found = self.memory.allocation(address)?;
            self.known.push(found);
            Some(found)
        })
    }
}
