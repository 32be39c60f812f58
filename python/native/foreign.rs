//! Other libraries' tensors, by DLPack's table of C functions where there is one, and else by
//! `__dlpack__`.

use std::{
    ffi::{c_int, c_void},
    mem::MaybeUninit,
    ptr,
};

use drykiln_runtime::{
    Element,
    dlpack::{DLDevice, DLTensor},
};
use pyo3::{
    exceptions::{PyBufferError, PyTypeError},
    ffi,
    prelude::*,
    types::{PyCapsule, PyDict, PyTuple, PyType},
};

use crate::{
    capsule::{self, DEFAULT_STREAM},
    names::names,
};

/// `DLPackExchangeAPI` of `dlpack.h`.
#[repr(C)]
struct Exchange {
    _version: [u32; 2],
    /// The older table, and the functions that pass ownership.
    _unused: [*const c_void; 4],
    describe: Option<unsafe extern "C" fn(*mut ffi::PyObject, *mut DLTensor) -> c_int>,
    current_stream: unsafe extern "C" fn(i32, i32, *mut *mut c_void) -> c_int,
}

/// A tensor, and what keeps it alive.
pub struct Foreign {
    pub tensor: DLTensor,
    _owner: Py<PyAny>,
    /// Sizes that replace the producer's.
    _shape: Vec<i64>,
}

// SAFETY: the description is never written, and the owner keeps what it points to.
unsafe impl Sync for Foreign {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// What one type of object offers.
struct Producer<'py> {
    class: Bound<'py, PyType>,
    exchange: Option<&'static Exchange>,
    /// torch negates and conjugates by a flag, of which DLPack says nothing.
    is_torch: bool,
    has_told_stream: bool,
}

/// Takes the tensors of one call, and learns from them which stream it goes on.
pub struct Importer<'a, 'py> {
    /// `drykiln._adapt.adapt`, for what DLPack cannot describe.
    adapt: &'a Bound<'py, PyAny>,
    /// The runtime's own, if the device has streams.
    own_stream: Option<usize>,
    producers: Vec<Producer<'py>>,
    is_stream_named: bool,
    /// The one that the caller has named, or else the current one of the tensors' library.
    pub stream: Option<usize>,
    /// Whether a library that knows nothing of the call's stream has lent device memory. It may
    /// read or free that as soon as the call returns.
    pub must_wait: bool,
}

impl<'a, 'py> Importer<'a, 'py> {
    pub fn new(
        adapt: &'a Bound<'py, PyAny>,
        own_stream: Option<usize>,
        stream: Option<usize>,
    ) -> Self {
        Self {
            adapt,
            own_stream,
            producers: Vec::new(),
            is_stream_named: stream.is_some(),
            stream,
            must_wait: false,
        }
    }

    pub fn import(&mut self, object: &Bound<'py, PyAny>, access: Access) -> PyResult<Foreign> {
        let refusal = match self.as_it_is(object, access) {
            Ok(foreign) => return Ok(foreign),
            Err(refusal) => refusal,
        };
        let may_copy = access == Access::Read;
        let adapted = self.adapt.call1((object, may_copy, self.is_stream_named))?;
        if adapted.is_none() {
            return Err(refusal);
        } else if !adapted.is_instance_of::<PyTuple>() {
            return self.as_it_is(&adapted, access);
        }
        let (bytes, element, shape): (Bound<'py, PyAny>, String, Vec<i64>) = adapted.extract()?;
        let element = Element::from_name(&element).ok_or(refusal)?;
        let bytes = self.as_it_is(&bytes, access)?;
        let tensor = DLTensor {
            ndim: shape.len() as i32,
            dtype: element.into(),
            shape: shape.as_ptr(),
            strides: ptr::null(),
            ..bytes.tensor
        };
        Ok(Foreign {
            tensor,
            _shape: shape,
            ..bytes
        })
    }

    fn as_it_is(&mut self, object: &Bound<'py, PyAny>, access: Access) -> PyResult<Foreign> {
        let producer = self.producer_of(object);
        let (tensor, owner) = match self.producers[producer].exchange {
            Some(exchange) => (
                self.by_exchange(object, exchange, producer)?,
                object.clone(),
            ),
            None => self.by_capsule(object, access)?,
        };
        if self.producers[producer].is_torch && has_lazy_sign(object, &tensor)? {
            return Err(PyBufferError::new_err("it is a negated or conjugated view"));
        }
        // The runtime gathers strided elements from the host.
        let is_gathered = access == Access::Read && tensor.device.is_host();
        // SAFETY: the producer vouches for the sizes and the strides.
        if !is_gathered && !unsafe { tensor.is_dense() } {
            let why = "it must be contiguous and row-major, and on a GPU aligned to 16 bytes";
            return Err(PyBufferError::new_err(why));
        }
        Ok(Foreign {
            tensor,
            _owner: owner.unbind(),
            _shape: Vec::new(),
        })
    }

    /// Its position among `producers`.
    fn producer_of(&mut self, object: &Bound<'py, PyAny>) -> usize {
        let is_its = |it: &Producer<'_>| it.class.as_type_ptr() == object.get_type_ptr();
        self.producers.iter().position(is_its).unwrap_or_else(|| {
            let (py, class) = (object.py(), object.get_type());
            self.producers.push(Producer {
                exchange: exchange_of(&class),
                is_torch: class.hasattr(&names(py).is_neg).unwrap_or(false),
                has_told_stream: false,
                class,
            });
            self.producers.len() - 1
        })
    }

    fn by_exchange(
        &mut self,
        object: &Bound<'py, PyAny>,
        exchange: &Exchange,
        producer: usize,
    ) -> PyResult<DLTensor> {
        let check = |status| match status {
            0 => Ok(()),
            _ => Err(PyErr::fetch(object.py())),
        };
        let (describe, mut tensor) = (exchange.describe.expect("checked"), MaybeUninit::uninit());
        // SAFETY: the table is that of the object's type, and a success has filled the tensor in.
        let tensor = unsafe {
            check(describe(object.as_ptr(), tensor.as_mut_ptr()))?;
            tensor.assume_init()
        };
        let has_told = &mut self.producers[producer].has_told_stream;
        let needs_stream = self.own_stream.is_some() && !self.is_stream_named;
        if needs_stream && !tensor.device.is_host() && !*has_told {
            let (device, mut stream) = (tensor.device, ptr::null_mut());
            // SAFETY: the place is writable.
            check(unsafe {
                (exchange.current_stream)(device.device_type, device.device_id, &mut stream)
            })?;
            let stream = stream.expose_provenance();
            if *self.stream.get_or_insert(stream) != stream {
                let why = "its library's current stream is not that of the tensors before it";
                return Err(PyBufferError::new_err(why));
            }
            *has_told = true;
        }
        Ok(tensor)
    }

    fn by_capsule(
        &mut self,
        object: &Bound<'py, PyAny>,
        access: Access,
    ) -> PyResult<(DLTensor, Bound<'py, PyAny>)> {
        let py = object.py();
        let Some(export) = object.getattr_opt(&names(py).dlpack)? else {
            let class = object.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "it is of type {class}, and not an array with DLPack"
            )));
        };
        let options = PyDict::new(py);
        if let Some(own_stream) = self.own_stream {
            let device = object.call_method0(&names(py).dlpack_device)?;
            let (device_type, device_id) = device.extract()?;
            let device = DLDevice {
                device_type,
                device_id,
            };
            if !device.is_host() {
                // A call on any stream comes after what the runtime's own has waited for.
                let named = self.stream.filter(|_| self.is_stream_named);
                let stream = match named.unwrap_or(own_stream) {
                    0 | DEFAULT_STREAM if device_type == DLDevice::ROCM.device_type => 0,
                    stream => stream.max(DEFAULT_STREAM),
                };
                options.set_item(&names(py).stream, stream)?;
                self.must_wait |= named.is_none();
            }
        }
        let version = &names(py).max_version;
        options.set_item(version, (1, 1))?;
        let capsule = export.call((), Some(&options)).or_else(|error| {
            // This is how DLPack has a consumer find that the producer is older.
            if !error.is_instance_of::<PyTypeError>(py) {
                return Err(error);
            }
            options.del_item(version)?;
            export.call((), Some(&options))
        })?;
        match capsule::peek(capsule.cast()?)? {
            (_, true) if access == Access::Write => Err(PyBufferError::new_err("it is read-only")),
            (tensor, _) => Ok((tensor, capsule)),
        }
    }
}

/// Each question lets go of the GIL, which a call with hundreds of tensors on a GPU cannot afford.
/// A real one is negated only as the imaginary part of a conjugate, so with more than one element
/// it is not contiguous, and is refused for that.
fn has_lazy_sign(object: &Bound<'_, PyAny>, tensor: &DLTensor) -> PyResult<bool> {
    let is_complex = tensor.dtype.code == Element::Complex64.dlpack_code();
    // SAFETY: the producer vouches for the sizes.
    let mut sizes = (0..tensor.ndim as usize).map(|axis| unsafe { tensor.shape.add(axis).read() });
    if !is_complex && !tensor.device.is_host() && sizes.any(|size| size > 1) {
        return Ok(false);
    }
    let (names, is_set) = (names(object.py()), |flag| {
        object.call_method0(flag)?.is_truthy()
    });
    Ok(is_set(&names.is_neg)? || (is_complex && is_set(&names.is_conj)?))
}

fn exchange_of(class: &Bound<'_, PyType>) -> Option<&'static Exchange> {
    let capsule = class.getattr_opt(&names(class.py()).exchange);
    let capsule = capsule.ok()??.cast_into::<PyCapsule>().ok()?;
    let table = capsule.pointer_checked(Some(c"dlpack_exchange_api")).ok()?;
    // SAFETY: every version starts with its number, and a table lasts as long as the process.
    let exchange =
        unsafe { (table.cast::<u32>().read() == 1).then(|| table.cast::<Exchange>().as_ref()) };
    exchange.filter(|it| it.describe.is_some())
}
