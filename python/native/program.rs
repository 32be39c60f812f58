//! A library that is loaded on a device.

use drykiln_runtime::{self as runtime, Tensor};
use pyo3::{prelude::*, types::PyType};

use crate::{
    array::Array,
    capsule,
    detached::Detached,
    device::Device,
    error::without_gil,
    foreign::{Access, Importer},
    library::{Library, Weights},
    operand::Operand,
};

#[pyclass(frozen, module = "drykiln._native")]
pub struct Program {
    pub loaded: Detached<runtime::Program>,
    /// The subclass of [`Array`] that results have.
    pub array_class: Py<PyType>,
    adapt: Py<PyAny>,
}

impl Program {
    pub fn importer<'a, 'py>(
        &'a self,
        py: Python<'py>,
        stream: Option<usize>,
    ) -> Importer<'a, 'py> {
        Importer::new(self.adapt.bind(py), self.loaded.context().stream(), stream)
    }
}

#[pymethods]
impl Program {
    #[new]
    fn new(
        library: &Library,
        device: &Device,
        target: Option<&str>,
        weights: Option<&Weights>,
        array_class: Bound<'_, PyType>,
        adapt: Py<PyAny>,
    ) -> PyResult<Self> {
        let loaded = without_gil(array_class.py(), || {
            let weights = weights.map(|it| it.0.clone()).unwrap_or_default();
            runtime::Program::load_with_weights(&library.0, &device.0, target, &weights)
        })?;
        Ok(Self {
            loaded: loaded.into(),
            array_class: array_class.unbind(),
            adapt,
        })
    }

    #[getter]
    fn target(&self) -> &str {
        &self.loaded.variant().target
    }

    fn synchronize(&self, py: Python<'_>) -> PyResult<()> {
        without_gil(py, || self.loaded.synchronize())
    }

    fn upload<'py>(&self, array: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, name, context) = (array.py(), "the array", self.loaded.context());
        let importer = &mut self.importer(py, None);
        let operand = Operand::take(importer, array, None, Access::Read, name)?;
        let (stream, must_wait) = (importer.stream.map(capsule::stream), importer.must_wait);
        let tensor = without_gil(py, || {
            let tensor = match &operand {
                Operand::Array(array) => array.get().tensor(name)?,
                // SAFETY: as for `Operand::borrow`.
                Operand::Foreign(foreign) => unsafe { foreign.tensor.to_device(context, name) }?,
                Operand::Number(..) => unreachable!("no element was offered for one"),
            };
            if !tensor.context().is(context) {
                return Tensor::upload(context, tensor.layout().clone(), &tensor.download()?);
            } else if !operand.faces_gpu() && !tensor.is_shared() {
                return Ok(tensor);
            }
            let copy = Tensor::duplicate(stream, &[&tensor])?.remove(0);
            must_wait
                .then(|| self.loaded.synchronize())
                .transpose()
                .map(|_| copy)
        })?;
        Array::create(self.array_class.bind(py), tensor, operand.faces_gpu())
    }
}
