//! An open device, shared by the programs and tensors that live on it.

use std::{
    fmt::Display,
    sync::{Arc, Weak},
};

use drykiln_sim::Profile;

use crate::{
    capacity::Capacity,
    device::{Address, Device},
    driver::Driver,
    error::{Error, Result},
    fork::{ForkSafeMutex, Guard},
    retired,
    settings::{DeviceId, DeviceKind},
    state::State,
    stream::{CudaStream, StreamId},
    timeline::Span,
};

/// An open device. Clones share it, and threads that share it take turns.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    id: DeviceId,
    name: String,
    targets: Vec<&'static str>,
    stream: Option<usize>,
    has_peers: bool,
    state: ForkSafeMutex<State>,
}

impl Context {
    pub(crate) fn new(id: DeviceId, driver: Box<dyn Driver>) -> Result<Self> {
        retired::sweep();
        let (targets, has_peers) = (driver.targets(), driver.has_peers());
        let device = Device::new(driver)?;
        Ok(Self(Arc::new(Shared {
            id,
            name: device.name(),
            targets,
            stream: id.kind.has_streams().then(|| device.own_stream().0),
            has_peers,
            state: ForkSafeMutex::new(State::new(device), !id.kind.is_gpu()),
        })))
    }

    /// Never [`DeviceKind::Auto`].
    pub fn kind(&self) -> DeviceKind {
        self.0.id.kind
    }

    pub fn device(&self) -> DeviceId {
        self.0.id
    }

    /// The device's own name, such as `NVIDIA H100`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The device and its own name, such as `cuda (NVIDIA H100)` or `cuda:1 (NVIDIA H100)`.
    pub fn description(&self) -> String {
        format!("{} ({})", self.0.id, self.0.name)
    }

    /// The targets whose variants the device can run, best first.
    pub fn targets(&self) -> &[&'static str] {
        &self.0.targets
    }

    /// The best of `available` for this device.
    pub fn best_target(&self, available: &[impl AsRef<str>]) -> Option<&'static str> {
        let is_available = |target: &&str| available.iter().any(|a| a.as_ref() == *target);
        self.targets().iter().copied().find(is_available)
    }

    /// The counters of each launch since the last call. Empty but on a simulator that was opened
    /// with [`Settings::profile`](crate::Settings::profile).
    pub fn take_profile(&self) -> Profile {
        let profile = self.lock().map(|mut state| state.device.take_profile());
        profile.unwrap_or_default()
    }

    /// Runs `work`, and waits for it. Meanwhile every launch and copy on this device is timed, and so
    /// goes to it alone: in no graph, and with no overlap.
    pub fn trace<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, Vec<Span>)> {
        self.lock()?.device.start_timeline()?;
        let outcome = work();
        let spans = self.lock()?.device.end_timeline();
        Ok((outcome?, spans?))
    }

    pub fn capacity(&self) -> Result<Capacity> {
        self.lock()?.device.capacity()
    }

    /// The `CUstream` or `hipStream_t` on which a CUDA or HIP device queues its work, as a number.
    pub fn stream(&self) -> Option<usize> {
        self.0.stream
    }

    /// The same, if it is CUDA's.
    pub fn cuda_stream(&self) -> Option<usize> {
        self.stream().filter(|_| self.kind() == DeviceKind::Cuda)
    }

    /// Gives the device back every buffer that is kept for reuse. It waits for the whole device.
    pub fn release_idle(&self) -> Result<()> {
        self.lock()?.release_idle()
    }

    /// Runs `work` with the caller's stream as the queue, if there is one.
    pub(crate) fn queue_on<T>(
        &self,
        stream: Option<CudaStream>,
        work: impl FnOnce(&mut State) -> Result<T>,
    ) -> Result<(T, Option<StreamId>)> {
        if stream.is_some() {
            self.require(self.kind().has_streams(), "work on a CUDA or HIP stream")?;
        }
        self.lock()?.queue(stream, work)
    }

    pub(crate) fn require(&self, is_able: bool, action: &str) -> Result<()> {
        let refuse = || Error::Argument(format!("{} cannot {action}", self.description()));
        is_able.then_some(()).ok_or_else(refuse)
    }

    /// Refuses memory that is known to be another GPU's.
    pub(crate) fn check_owns(&self, subject: impl Display, address: Address) -> Result<()> {
        if !self.0.has_peers {
            return Ok(());
        }
        let owner = self.lock()?.device.owner_of(address);
        owner.map_or(Ok(()), |ordinal| {
            self.check_ordinal(subject, ordinal.into())
        })
    }

    /// Refuses `subject`, which is on the device of our kind with that ordinal, unless that is ours.
    pub(crate) fn check_ordinal(&self, subject: impl Display, ordinal: i64) -> Result<()> {
        let DeviceId { kind, ordinal: own } = self.0.id;
        if ordinal == i64::from(own) {
            return Ok(());
        }
        Err(Error::Argument(format!(
            "{subject} is on {kind}:{ordinal}, and the library is open on {kind}:{own}"
        )))
    }

    /// Whether the one is a clone of the other.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether both were opened on one device.
    pub(crate) fn has_device_of(&self, other: &Self) -> bool {
        (self.0.id, &self.0.name) == (other.0.id, &other.0.name)
    }

    /// Whether an address of the one is good in the other, as in one GPU's primary context.
    pub(crate) fn shares_memory_with(&self, other: &Self) -> bool {
        self.is(other) || (self.kind().has_streams() && self.has_device_of(other))
    }

    pub(crate) fn downgrade(&self) -> WeakContext {
        WeakContext(Arc::downgrade(&self.0))
    }

    /// It fails only in a child of `fork`.
    pub(crate) fn lock(&self) -> Result<Guard<'_, State>> {
        self.0.state.lock().ok_or_else(|| {
            let (device, why) = match self.0.state.survives_fork() {
                true => (
                    self.description(),
                    "another thread was using it at the fork",
                ),
                false => (self.description(), "its driver does not survive a fork"),
            };
            Error::NoDevice(format!(
                "a forked child cannot use its parent's {device}, since {why}; \
                 open the library only after the fork, or spawn the child"
            ))
        })
    }
}

pub(crate) struct WeakContext(Weak<Shared>);

impl WeakContext {
    pub fn upgrade(&self) -> Option<Context> {
        self.0.upgrade().map(Context)
    }
}
