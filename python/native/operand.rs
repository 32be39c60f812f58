//! An argument or an item of `out`, as taken from Python, in a form that needs no GIL.

use std::fmt::Display;

use drykiln_runtime::{Context, Element, Tensor};
use pyo3::{exceptions::PyException, prelude::*};

use crate::{
    array::Array,
    error::{Outcome, raise},
    foreign::{Access, Foreign, Importer},
    number,
};

pub enum Operand {
    Number(Element, u128),
    Array(Py<Array>),
    Foreign(Foreign),
}

impl Operand {
    /// A number is taken only where there is an `element` for it. `name` is what errors call it.
    pub fn take<'py>(
        importer: &mut Importer<'_, 'py>,
        object: &Bound<'py, PyAny>,
        element: Option<Element>,
        access: Access,
        name: impl Display,
    ) -> PyResult<Self> {
        let py = object.py();
        if let Some(element) = element.filter(|_| number::is_number(object)) {
            let bits = number::bits(object, element);
            let refuse = || raise(format!("{name} must be {element}, and is {object}"));
            return bits
                .map(|bits| Self::Number(element, bits))
                .ok_or_else(refuse);
        } else if let Ok(array) = object.cast::<Array>() {
            return Ok(Self::Array(array.clone().unbind()));
        }
        let taken = importer.import(object, access).map(Self::Foreign);
        taken.map_err(|error| {
            if !error.is_instance_of::<PyException>(py) {
                return error;
            }
            // torch's messages go on with a C++ backtrace.
            let why = error.value(py).to_string();
            let why = why.lines().next().unwrap_or_default();
            raise(format!("{name} cannot be used: {why}"))
        })
    }

    /// Whether the caller sees it in a GPU's memory.
    pub fn faces_gpu(&self) -> bool {
        match self {
            Self::Number(..) => false,
            Self::Array(array) => array.get().faces_gpu(),
            Self::Foreign(foreign) => !foreign.tensor.device.is_host(),
        }
    }

    /// Its own memory, if it is on a device. That must then be the one of `context`.
    pub fn borrow(&self, context: &Context, name: impl Display) -> Outcome<Option<Tensor>> {
        match self {
            Self::Array(array) => {
                let tensor = array.get().tensor(name)?;
                tensor.view(context, tensor.layout().clone()).map(Some)
            }
            Self::Foreign(foreign) if self.faces_gpu() => {
                // SAFETY: the producer vouches for the tensor. It knows the call's stream, or else
                // the call waits.
                unsafe { foreign.tensor.to_device(context, name) }.map(Some)
            }
            _ => Ok(None),
        }
    }
}
