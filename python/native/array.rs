//! A tensor of the runtime's that Python holds. `drykiln.Array` adds numpy's manners to it.

use std::{
    fmt::Display,
    sync::{
        Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use drykiln_runtime::{
    Error, Layout, Tensor,
    dlpack::{DLDevice, Exported},
};
use pyo3::{
    exceptions::PyBufferError,
    prelude::*,
    types::{PyByteArray, PyCapsule, PyTuple, PyType},
};

use crate::{
    capsule::{self, DEFAULT_STREAM},
    detached::Detached,
    error::{Outcome, raise, without_gil},
};

#[pyclass(frozen, subclass, module = "drykiln._native")]
pub struct Array {
    facts: OnceLock<Facts>,
    /// Whether another library has had its memory, and so may have work on it queued.
    was_lent: AtomicBool,
    /// `None` once it has been donated.
    tensor: Detached<Mutex<Option<Tensor>>>,
}

struct Facts {
    layout: Layout,
    device: String,
    /// Where DLPack gives it, unless the consumer asks otherwise.
    home: DLDevice,
}

impl Array {
    /// `class` is a subclass. Only CUDA's and HIP's memory can be shown to other libraries, and it
    /// is only if `faces_gpu`; otherwise they get a copy on the host.
    pub fn create<'py>(
        class: &Bound<'py, PyType>,
        tensor: Tensor,
        faces_gpu: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let object = class.call0()?;
        let array = object.cast::<Self>()?.get();
        array.facts.get_or_init(|| Facts {
            layout: tensor.layout().clone(),
            device: tensor.context().device().to_string(),
            home: (gpu_of(&tensor).filter(|_| faces_gpu)).unwrap_or(DLDevice::CPU),
        });
        *array.slot() = Some(tensor);
        Ok(object)
    }

    /// `name` is what an error calls the array.
    pub fn tensor(&self, name: impl Display) -> Outcome<Tensor> {
        let gone = "was donated to an earlier call; use that call's result in its place";
        let refuse = || Error::Argument(format!("{name} {gone}"));
        self.slot().clone().ok_or_else(refuse)
    }

    pub fn faces_gpu(&self) -> bool {
        self.facts.get().is_some_and(|it| !it.home.is_host())
    }

    pub fn was_lent(&self) -> bool {
        self.was_lent.load(Relaxed)
    }

    /// Ends its life, for a call that it is donated to.
    pub fn give_up(&self) {
        let _dropped_after_the_lock = self.slot().take();
    }

    fn slot(&self) -> MutexGuard<'_, Option<Tensor>> {
        self.tensor.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn facts(&self) -> PyResult<&Facts> {
        let why = "an Array comes from a call, or from Program.upload";
        self.facts.get().ok_or_else(|| raise(why))
    }
}

fn gpu_of(tensor: &Tensor) -> Option<DLDevice> {
    DLDevice::of(tensor.context().device())
}

#[pymethods]
impl Array {
    #[new]
    fn new() -> Self {
        Self {
            facts: OnceLock::new(),
            was_lent: AtomicBool::new(false),
            tensor: Mutex::new(None).into(),
        }
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.facts()?.layout.shape)
    }

    #[getter]
    fn element(&self) -> PyResult<&'static str> {
        Ok(self.facts()?.layout.element.name())
    }

    #[getter]
    fn device(&self) -> PyResult<&str> {
        Ok(&self.facts()?.device)
    }

    #[getter]
    fn is_donated(&self) -> bool {
        self.slot().is_none()
    }

    fn _download<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyByteArray>> {
        let tensor = self.tensor("the array").map_err(raise)?;
        let length = tensor.layout().bytes().map_err(raise)?;
        PyByteArray::new_with(py, length, |bytes| {
            without_gil(py, move || tensor.download_into(bytes))
        })
    }

    fn __dlpack_device__(&self) -> PyResult<(i32, i32)> {
        let home = self.facts()?.home;
        Ok((home.device_type, home.device_id))
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<isize>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let tensor = self.tensor("the array").map_err(raise)?;
        let device = dl_device.map_or(self.facts()?.home, |(device_type, device_id)| DLDevice {
            device_type,
            device_id,
        });
        let on_host = device == DLDevice::CPU;
        if Some(device) != gpu_of(&tensor) && (!on_host || copy == Some(false)) {
            let why = format!("{tensor:?} can only be copied to the host");
            return Err(PyBufferError::new_err(why));
        }
        // With -1, the consumer sees to the order itself.
        let stream = stream.map_or(Ok(DEFAULT_STREAM), usize::try_from).ok();
        let is_copy = on_host || copy == Some(true);
        self.was_lent.fetch_or(!is_copy, Relaxed);
        let exported = without_gil(py, move || {
            if on_host {
                return Exported::on_host(&tensor);
            }
            let shown = match is_copy {
                true => Tensor::duplicate(None, &[&tensor])?.remove(0),
                false => tensor,
            };
            stream.map_or(Ok(()), |it| shown.share_with(capsule::stream(it)))?;
            Exported::on_device(&shown)
        })?;
        let is_versioned = max_version.is_some_and(|(major, _)| major >= 1);
        capsule::wrap(py, exported, is_versioned, is_copy)
    }
}
