//! An array on a device.

use std::{
    fmt,
    ops::Range,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use crate::{
    Context, CudaStream, Layout,
    device::Address,
    error::{Error, Result},
    state::State,
    stream::StreamId,
};

/// An array in device memory. Clones share it, and it never changes while there are any: a call
/// writes only into a tensor that is given up to it whole.
#[derive(Clone)]
pub struct Tensor(Arc<Buffer>);

pub(crate) struct WeakTensor(Weak<Buffer>);

struct Buffer {
    context: Context,
    address: Address,
    layout: Layout,
    memory: Memory,
}

/// Whose memory a tensor lies in.
enum Memory {
    /// With the caller's stream on which it was last written, where the caller may still read it.
    Own(Mutex<Option<StreamId>>),
    /// Never a view itself.
    ViewOf(Tensor),
    Callers,
}

impl Tensor {
    /// Copies little-endian `data` to the device.
    pub fn upload(context: &Context, layout: Layout, data: &[u8]) -> Result<Self> {
        layout.check(data)?;
        let address = context.lock()?.upload(data)?;
        Ok(Self::adopt(context, address, layout))
    }

    /// A tensor with unspecified values, to supply for a result.
    pub fn empty(context: &Context, layout: Layout) -> Result<Self> {
        let bytes = layout.bytes()?;
        let address = context.lock()?.allocate(bytes as u64)?;
        Ok(Self::adopt(context, address, layout))
    }

    /// An empty one for a global. No queued launch may use it when it is dropped.
    pub(crate) fn lasting(context: &Context, layout: Layout) -> Result<Self> {
        let bytes = layout.bytes()?;
        let address = context.lock()?.allocate_lasting(bytes as u64)?;
        Ok(Self::adopt(context, address, layout))
    }

    /// Like [`Tensor::borrow`], for memory that is known to be CUDA's.
    ///
    /// # Safety
    ///
    /// As for that.
    pub unsafe fn borrow_cuda(context: &Context, address: u64, layout: Layout) -> Result<Self> {
        context.require(context.cuda_stream().is_some(), "take CUDA memory")?;
        // SAFETY: the contract is the same.
        unsafe { Self::borrow(context, address, layout) }
    }

    /// Views the caller's own memory on a CUDA or HIP device, with no copy.
    ///
    /// # Safety
    ///
    /// `address` must hold an array of this layout on the device, on CUDA in its primary context,
    /// until every call that takes the tensor has finished. One that is given it up to write does
    /// write there.
    pub unsafe fn borrow(context: &Context, address: u64, layout: Layout) -> Result<Self> {
        context.require(context.kind().has_streams(), "take a device pointer")?;
        if layout.bytes()? > 0 && (address == 0 || !address.is_multiple_of(16)) {
            return Err(Error::Argument(format!(
                "the address of {layout} is {address:#x}, and must be a multiple of 16 above 0"
            )));
        }
        context.check_owns(format_args!("the memory of {layout}"), address)?;
        Ok(Self::new(context, address, layout, Memory::Callers))
    }

    /// Takes a buffer that the context has allocated.
    pub(crate) fn adopt(context: &Context, address: Address, layout: Layout) -> Self {
        Self::new(context, address, layout, Memory::Own(Mutex::default()))
    }

    /// The start of the same memory as another array, in a context that shares it. The view does
    /// not count as a clone, so a call may write it. For bindings alone.
    #[doc(hidden)]
    pub fn view(&self, context: &Context, layout: Layout) -> Result<Self> {
        if !self.context().shares_memory_with(context) {
            return Err(Error::Argument(format!(
                "{self:?} belongs to another context"
            )));
        } else if layout.bytes()? > self.layout().bytes()? {
            let message = format!("{layout} is larger than the {} there", self.layout());
            return Err(Error::Argument(message));
        }
        let owner = self.owner().cloned();
        let memory = owner.map_or(Memory::Callers, Memory::ViewOf);
        Ok(Self::new(context, self.address(), layout, memory))
    }

    fn new(context: &Context, address: Address, layout: Layout, memory: Memory) -> Self {
        Self(Arc::new(Buffer {
            context: context.clone(),
            address,
            layout,
            memory,
        }))
    }

    pub fn layout(&self) -> &Layout {
        &self.0.layout
    }

    /// Copies the elements to the host.
    pub fn download(&self) -> Result<Vec<u8>> {
        let mut data = self.layout().host_buffer()?;
        self.download_into(&mut data)?;
        Ok(data)
    }

    /// Likewise, into `data`, which must be as long as the tensor.
    pub fn download_into(&self, data: &mut [u8]) -> Result<()> {
        self.layout().check_length(data)?;
        if data.is_empty() {
            return Ok(());
        }
        self.context().lock()?.device.read(self.address(), data)
    }

    /// Likewise, after the work on the caller's stream. That must not be being captured.
    pub fn download_after(&self, stream: CudaStream, data: &mut [u8]) -> Result<()> {
        self.layout().check_length(data)?;
        let read = |state: &mut State| state.device.read(self.address(), data);
        self.context().queue_on(Some(stream), read).map(drop)
    }

    /// Queues a copy of each, on the caller's stream if there is one. They must be of one context.
    pub fn duplicate(stream: Option<CudaStream>, tensors: &[&Self]) -> Result<Vec<Self>> {
        let mut copies = Vec::new();
        let Some(context) = tensors.first().map(|first| first.context()) else {
            return Ok(copies);
        };
        if let Some(other) = tensors
            .iter()
            .find(|it| !it.context().shares_memory_with(context))
        {
            return Err(Error::Argument(format!(
                "{other:?} belongs to another context"
            )));
        }
        context.queue_on(stream, |state| {
            tensors.iter().try_for_each(|tensor| {
                let (layout, bytes) = (tensor.layout().clone(), tensor.layout().bytes()?);
                let address = state.allocate(bytes as u64)?;
                copies.push(Self::adopt(context, address, layout));
                state.device.copy(address, tensor.address(), bytes)
            })
        })?;
        Ok(copies)
    }

    /// Queues a copy into `to`, which must be as long, of the same context, and have no clone.
    pub fn copy_into(&self, stream: Option<CudaStream>, to: Self) -> Result<Self> {
        let bytes = self.layout().bytes()?;
        if to.is_shared() || !to.context().is(self.context()) || to.layout().bytes()? != bytes {
            return Err(Error::Argument(format!("{self:?} cannot go into {to:?}")));
        }
        let copy = |state: &mut State| state.device.copy(to.address(), self.address(), bytes);
        let ((), stream) = self.context().queue_on(stream, copy)?;
        stream.inspect(|&stream| to.written_on(stream));
        Ok(to)
    }

    /// Has the caller's later work on `stream` come after all that is queued. The memory is then
    /// used again only after that work.
    pub fn share_with(&self, stream: CudaStream) -> Result<()> {
        let ((), stream) = self.context().queue_on(Some(stream), |_| Ok(()))?;
        stream.inspect(|&stream| self.written_on(stream));
        Ok(())
    }

    /// Fills a part of a tensor that nobody has seen yet.
    pub(crate) fn write(&self, offset: usize, data: &[u8]) -> Result<()> {
        if data.is_empty() {
            return Ok(());
        }
        let device = &mut self.context().lock()?.device;
        device.write(self.address() + offset as u64, data)?;
        device.synchronize()
    }

    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// On CUDA and HIP, a device pointer. Elsewhere it means nothing to the caller.
    pub fn address(&self) -> u64 {
        self.0.address
    }

    pub(crate) fn range(&self) -> Result<Range<Address>> {
        let (start, bytes) = (self.address(), self.layout().bytes()?);
        Ok(start..start.saturating_add(bytes as u64))
    }

    /// Whether the two are the same elements of the same memory.
    pub(crate) fn coincides_with(&self, other: &Self) -> bool {
        let shape = &self.layout().shape;
        *shape == other.layout().shape && (self.address() == other.address() || shape.contains(&0))
    }

    /// The tensor that frees the memory. `None` if the caller does.
    pub(crate) fn owner(&self) -> Option<&Self> {
        match &self.0.memory {
            Memory::Own(_) => Some(self),
            Memory::ViewOf(owner) => Some(owner),
            Memory::Callers => None,
        }
    }

    /// A number that only its clones share, while any of them lives.
    pub(crate) fn identity(&self) -> u64 {
        Arc::as_ptr(&self.0).addr() as u64
    }

    /// Whether it has a clone.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// Takes note of a write on the caller's stream, so that the memory is freed only after the
    /// caller's own work there.
    pub(crate) fn written_on(&self, stream: StreamId) {
        if let Some(Memory::Own(latest)) = self.owner().map(|owner| &owner.0.memory) {
            *latest.lock().unwrap_or_else(PoisonError::into_inner) = Some(stream);
        }
    }

    pub(crate) fn downgrade(&self) -> WeakTensor {
        WeakTensor(Arc::downgrade(&self.0))
    }
}

impl WeakTensor {
    pub fn upgrade(&self) -> Option<Tensor> {
        self.0.upgrade().map(Tensor)
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.layout(), self.context().description())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // A borrowed tensor takes no lock, and a forked child leaves alone what it cannot use.
        if let Memory::Own(stream) = &mut self.memory
            && let Ok(mut state) = self.context.lock()
        {
            match *stream.get_mut().unwrap_or_else(PoisonError::into_inner) {
                Some(stream) => state.free_after(stream, self.address),
                None => state.free(self.address),
            }
        }
    }
}
