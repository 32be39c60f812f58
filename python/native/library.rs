//! What a program is loaded from: a library, and its weights.

use std::path::PathBuf;

use drykiln_runtime::{self as runtime, Error};
use pyo3::prelude::*;

use crate::{
    error::without_gil,
    foreign::{Access, Importer},
    operand::Operand,
};

#[pyclass(frozen, module = "drykiln._native")]
pub struct Library(pub runtime::Library);

#[pymethods]
impl Library {
    #[new]
    fn new(py: Python<'_>, name: &str, image: &[u8]) -> PyResult<Self> {
        without_gil(py, || runtime::Library::from_bytes(name, image)).map(Self)
    }

    #[getter]
    fn targets(&self) -> Vec<String> {
        self.0.targets()
    }

    #[getter]
    fn entries(&self) -> Vec<&str> {
        let entries = self.0.manifest().entries.iter();
        entries.map(|entry| entry.name.as_str()).collect()
    }
}

#[pyclass(frozen, module = "drykiln._native")]
pub struct Weights(pub runtime::Weights);

#[pymethods]
impl Weights {
    #[staticmethod]
    fn open(py: Python<'_>, paths: Vec<PathBuf>) -> PyResult<Self> {
        without_gil(py, || runtime::Weights::open(paths)).map(Self)
    }

    #[staticmethod]
    fn from_arrays<'py>(
        arrays: Vec<(String, Bound<'py, PyAny>)>,
        adapt: &Bound<'py, PyAny>,
    ) -> PyResult<Self> {
        let importer = &mut Importer::new(adapt, None, None);
        let mut copies = Vec::with_capacity(arrays.len());
        for (name, array) in arrays {
            let subject = format!("weight `{name}`");
            let operand = Operand::take(importer, &array, None, Access::Read, &subject)?;
            let (layout, data) = without_gil(adapt.py(), || match &operand {
                Operand::Array(array) => {
                    let tensor = array.get().tensor(&subject)?;
                    Ok((tensor.layout().clone(), tensor.download()?))
                }
                Operand::Foreign(foreign) if !operand.faces_gpu() => {
                    // SAFETY: the producer vouches for the tensor.
                    let (layout, data) = unsafe { foreign.tensor.host_data(&subject) }?;
                    Ok((layout, data.into_owned()))
                }
                _ => Err(Error::Weights(format!("{subject} must be in host memory"))),
            })?;
            copies.push((name, layout, data));
        }
        without_gil(adapt.py(), || runtime::Weights::from_arrays(copies)).map(Self)
    }
}
