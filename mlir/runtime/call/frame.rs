//! The runtime's side of a call that is running.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    slice,
};

use drykiln_manifest::{
    Kernel, Variant,
    abi::{self, Geometry, Status},
};

use super::{heap::Heap, resident::Resident, shadow::Shadow};
use crate::{
    device::{Address, Launch},
    error::{Error, Result},
    queued::Queued,
    request::Request,
    state::State,
};

/// Owns the buffers that host code allocates, and frees those that are not handed on as results.
pub(crate) struct Call<'a> {
    pub(super) state: &'a mut State,
    pub(super) resident: &'a mut Resident,
    pub(super) variant: &'a Variant,
    pub(super) request: &'a Request<'a>,
    pub(super) buffers: Vec<Address>,
    /// What a hand-written program allocates in host memory.
    pub(super) heap: Heap,
    /// Only if the device wants one, and host code keeps it up.
    pub(super) shadow: Option<Shadow>,
    /// Whether such a program has queued work since it last waited.
    pub(super) has_queued: bool,
    pub(super) error: Option<Error>,
}

impl<'a> Call<'a> {
    pub fn new(
        state: &'a mut State,
        resident: &'a mut Resident,
        variant: &'a Variant,
        request: &'a Request<'a>,
    ) -> Self {
        state.set_calling(true);
        Self {
            state,
            resident,
            variant,
            request,
            buffers: Vec::new(),
            heap: Heap::default(),
            shadow: None,
            has_queued: false,
            error: None,
        }
    }

    /// Waits for the device even if host code failed, so that the next call starts clean.
    pub fn finish<T>(&mut self, queued: Result<T>) -> Result<T> {
        let waited = self.state.device.synchronize();
        // A failed assert comes first, since it may be the cause of any later failure.
        match self.resident.status.take(self.state, self.variant) {
            Ok(Some(failure)) => Err(failure),
            Ok(None) => queued.and_then(|value| waited.map(|()| value)),
            Err(unreadable) => queued.and(waited).and(Err(unreadable)),
        }
    }

    /// Waits for the kernels with asserts, if there are any and they can be waited for.
    pub fn finish_asserts<T>(&mut self, queued: Result<T>) -> Result<T> {
        if !self.resident.status.is_in_use() || self.state.device.is_capturing() {
            return queued;
        }
        match queued
            .is_ok()
            .then(|| self.resident.status.pass_early(self.state))
        {
            Some(Ok(true)) => queued,
            Some(Err(error)) => self.finish(Err(error)),
            _ => self.finish(queued),
        }
    }

    /// Waits for earlier calls and for the replays of captured ones, and notes how they ended.
    pub fn settle(&mut self, queued: &mut Queued) {
        if !queued.graphs().is_empty() {
            self.resident.status.lend_all();
        }
        let followed = self.state.follow_replays();
        queued.settle(self.finish(followed));
    }

    pub(super) fn allocate(&mut self, bytes: u64) -> Result<Address> {
        let address = self.state.allocate(bytes)?;
        self.buffers.push(address);
        Ok(address)
    }

    pub(super) fn free(&mut self, address: Address) -> Result<()> {
        let position = self.buffers.iter().rposition(|&buffer| buffer == address);
        let position = position.ok_or_else(|| broken_contract("freed a buffer not its own"))?;
        self.state.free(self.buffers.remove(position));
        Ok(())
    }

    pub(super) fn free_all(&mut self) {
        self.heap = Heap::default();
        for address in self.buffers.drain(..) {
            self.state.free(address);
        }
    }

    pub(super) fn constant(&mut self, data: &[u8]) -> Result<Address> {
        let key = (data.as_ptr().addr(), data.len());
        if let Some(&address) = self.resident.constants.get(&key) {
            return Ok(address);
        }
        let address = self.state.upload(data)?;
        self.resident.constants.insert(key, address);
        Ok(address)
    }

    /// The simulator wants exact bounds, and a Vulkan device may take only the parts.
    pub(super) fn workspace(&mut self, bytes: u64) -> Result<Address> {
        // An empty part may lie at the very end.
        let bytes = bytes.saturating_add(1);
        let device = &self.state.device;
        match device.recycles_buffers() && bytes <= device.max_buffer_bytes() {
            true => self.allocate(bytes),
            false => Ok(abi::NO_WORKSPACE),
        }
    }

    /// The kernel that host code launches by `number`, and its position in the variant.
    pub(super) fn kernel(&self, number: usize) -> Result<(usize, &'a Kernel)> {
        let launched = self.variant.launched(number);
        let kernel =
            launched.and_then(|(index, _)| Some((index, self.variant.kernels.get(index)?)));
        kernel.ok_or_else(|| broken_contract("launched an unknown kernel"))
    }

    pub(super) fn parameter_count(&self, number: u64) -> Result<usize> {
        Ok(self.kernel(number as usize)?.1.parameters.len())
    }

    pub(super) fn launch(
        &mut self,
        number: usize,
        geometry: &Geometry,
        arguments: &[u64],
    ) -> Result<()> {
        if geometry.grid.contains(&0) {
            return Ok(());
        }
        let (index, kernel) = self.kernel(number)?;
        let resident = &mut *self.resident;
        resident.arguments.clear();
        resident.arguments.extend(arguments);
        resident.arguments.extend(resident.status.lend(number));
        self.state.device.launch(&Launch {
            module: resident.module,
            index,
            kernel,
            geometry,
            arguments: &resident.arguments,
        })
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        self.free_all();
        self.state.set_calling(false);
    }
}

pub(super) fn broken_contract(what: &str) -> Error {
    Error::Library(format!("the library's host code {what}; compile it again"))
}

/// Runs one function of the table, and keeps its error for the caller of the entry.
///
/// # Safety
///
/// `call` must be what [`Call::run_host_code`] passed to the host function that is now running. Each
/// function of the table relies on this, and on the rest of [`abi::Table`]'s contract.
pub(super) unsafe fn serve(
    call: abi::Call,
    work: impl FnOnce(&mut Call<'_>) -> Result<()>,
) -> Status {
    // SAFETY: `run_host_code` made the pointer from an exclusive reference, and is waiting.
    let call = unsafe { &mut *call.cast::<Call<'_>>() };
    // A panic must not unwind into generated code.
    let outcome = catch_unwind(AssertUnwindSafe(|| work(call)));
    match outcome.unwrap_or_else(|_| Err(Error::Failed("internal error in the runtime".into()))) {
        Ok(()) => 0,
        Err(error) => {
            call.error.get_or_insert(error);
            1
        }
    }
}

/// Like [`slice::from_raw_parts`], and allows a null pointer with a length of 0.
pub(super) unsafe fn array<'a, T>(start: *const T, length: usize) -> &'a [T] {
    match length {
        0 => &[],
        // SAFETY: the caller vouches for `length` elements.
        _ => unsafe { slice::from_raw_parts(start, length) },
    }
}
