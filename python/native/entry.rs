//! An entry of a program, as a Python function.

use drykiln_manifest as manifest;
use pyo3::{
    prelude::*,
    types::{PyList, PyTuple},
};

use crate::{
    array::Array,
    call::Call,
    capsule,
    error::{raise, without_gil},
    foreign::{Access, Importer},
    operand::Operand,
    out::BufferName,
    program::Program,
};

#[pyclass(frozen, module = "drykiln")]
pub struct Entry {
    program: Py<Program>,
    position: usize,
}

impl Entry {
    fn signature(&self) -> &manifest::Entry {
        &self.program.get().loaded.library().manifest().entries[self.position]
    }

    fn take_arguments<'py>(
        &self,
        importer: &mut Importer<'_, 'py>,
        objects: &Bound<'py, PyTuple>,
    ) -> PyResult<Vec<Operand>> {
        let entry = self.signature();
        let (wanted, given) = (entry.arguments.len(), objects.len());
        if wanted != given {
            return Err(raise(format!(
                "{entry} takes {wanted} argument(s), and was given {given}"
            )));
        }
        let mut operands = Vec::with_capacity(wanted);
        for (position, (object, ty)) in objects.iter_borrowed().zip(&entry.arguments).enumerate() {
            let name = format_args!("argument {position} of @{}", entry.name);
            operands.push(Operand::take(
                importer,
                &object,
                Some(ty.element()),
                Access::Read,
                name,
            )?);
        }
        Ok(operands)
    }

    /// `out` as a list of the call's own, and its items.
    fn take_out<'py>(
        &self,
        importer: &mut Importer<'_, 'py>,
        out: &Bound<'py, PyAny>,
    ) -> PyResult<(Bound<'py, PyList>, Vec<Option<Operand>>)> {
        let entry = self.signature();
        let count = entry.results.len();
        let list = (out
            .cast::<PyList>()
            .map(|list| list.get_slice(0, list.len())))
        .or_else(|_| out.cast::<PyTuple>().map(|tuple| tuple.to_list()));
        let list = list
            .ok()
            .filter(|list| list.len() == count)
            .ok_or_else(|| {
                let name = &entry.name;
                raise(format!(
                    "`out` must be a list with an item for each of the {count} result(s) of @{name}"
                ))
            })?;
        let mut operands = Vec::with_capacity(count);
        for (position, object) in list.iter().enumerate() {
            let name = BufferName(entry, position);
            let take = || Operand::take(importer, &object, None, Access::Write, name);
            operands.push((!object.is_none()).then(take).transpose()?);
        }
        Ok((list, operands))
    }
}

#[pymethods]
impl Entry {
    #[new]
    fn new(program: Py<Program>, name: &str) -> PyResult<Self> {
        let (position, _) = program.get().loaded.library().entry(name).map_err(raise)?;
        Ok(Self { program, position })
    }

    fn __repr__(&self) -> String {
        format!("<drykiln.Entry {}>", self.signature())
    }

    #[pyo3(signature = (*arguments, out=None, stream=None))]
    fn __call__<'py>(
        &self,
        arguments: &Bound<'py, PyTuple>,
        out: Option<&Bound<'py, PyAny>>,
        stream: Option<usize>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, program) = (arguments.py(), self.program.get());
        let context = program.loaded.context();
        if stream.is_some_and(|it| it != 0) && context.stream().is_none() {
            return Err(raise(format!("{} has no streams", context.description())));
        }
        let importer = &mut program.importer(py, context.stream().and(stream));
        let arguments = self.take_arguments(importer, arguments)?;
        let (list, out) = out
            .map(|it| self.take_out(importer, it))
            .transpose()?
            .unzip();
        let out = out.unwrap_or_default();
        let call = Call {
            program: &program.loaded,
            entry: self.signature(),
            stream: importer.stream.map(capsule::stream),
            arguments: &arguments,
            out: &out,
        };
        let must_wait = importer.must_wait;
        let results = without_gil(py, || {
            let results = call.run();
            let waited = must_wait.then(|| call.program.synchronize()).transpose();
            results.and_then(|results| waited.map(|_| results))
        })?;

        let mut operands = arguments.iter().chain(out.iter().flatten());
        let faces_gpu = importer.stream.is_some() || operands.any(Operand::faces_gpu);
        let class = program.array_class.bind(py);
        let arrays = (results.into_iter()).map(|it| Array::create(class, it, faces_gpu));
        let mut arrays = arrays.collect::<PyResult<Vec<_>>>()?;
        match list {
            None if arrays.len() == 1 => Ok(arrays.remove(0)),
            None => PyTuple::new(py, arrays).map(Bound::into_any),
            Some(list) => {
                let gaps = (0..out.len()).filter(|&position| out[position].is_none());
                gaps.zip(arrays)
                    .try_for_each(|(position, it)| list.set_item(position, it))?;
                Ok(list.into_any())
            }
        }
    }
}
