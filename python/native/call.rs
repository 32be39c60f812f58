//! One call, from its operands to its results. None of this holds the GIL.

use drykiln_manifest::{Entry, Type};
use drykiln_runtime::{CudaStream, Layout, Program, Tensor, Value};
use pyo3::Py;

use crate::{array::Array, error::Outcome, operand::Operand, out};

pub struct Call<'a> {
    pub program: &'a Program,
    pub entry: &'a Entry,
    pub stream: Option<CudaStream>,
    /// One for each of the entry's.
    pub arguments: &'a [Operand],
    /// Empty, or with an element for each result.
    pub out: &'a [Option<Operand>],
}

impl Call<'_> {
    /// Gives the results that `out` has no buffer for.
    pub fn run(&self) -> Outcome<Vec<Tensor>> {
        let (program, entry, name) = (self.program, self.entry, &self.entry.name);
        let mut values = Vec::with_capacity(self.arguments.len());
        for position in 0..self.arguments.len() {
            values.push(self.value(position)?);
        }
        let (supplied, deliveries) = out::sort(program.context(), entry, &values, self.out)?;
        if !entry.donations.is_empty() {
            program.check_arguments(name, &values)?;
            self.donate(&mut values, &supplied)?;
        }
        let mut results = match program.context().stream() {
            Some(_) => program.enqueue_checked(self.stream, name, values, supplied)?,
            None => program.call_into(name, values, supplied)?,
        };
        deliveries.make(self.stream, &results)?;
        let mut buffers = self.out.iter();
        results.retain(|_| buffers.next().is_none_or(Option::is_none));
        Ok(results)
    }

    fn value(&self, position: usize) -> Outcome<Value> {
        let (program, name) = (self.program, &self.entry.name);
        match &self.arguments[position] {
            &Operand::Number(element, bits) => {
                let (shape, bytes) = (Vec::new(), element.bytes_for(1) as usize);
                let data = &bits.to_le_bytes()[..bytes];
                program.argument(name, position, &Layout { element, shape }, data)
            }
            Operand::Array(array) => {
                let tensor =
                    (array.get()).tensor(format_args!("argument {position} of @{name}"))?;
                let is_tensor = matches!(self.entry.arguments[position], Type::Tensor { .. });
                match is_tensor && tensor.context().is(program.context()) {
                    true => Ok(tensor.into()),
                    false => program.argument(name, position, tensor.layout(), &tensor.download()?),
                }
            }
            // SAFETY: as for `Operand::borrow`.
            Operand::Foreign(foreign) => unsafe {
                program.dlpack_argument(name, position, &foreign.tensor)
            },
        }
    }

    /// Makes each donated value one that the entry may write. The caller's own memory is that only
    /// if it is also the buffer for the result, or is an `Array` that nothing else has seen.
    fn donate(&self, values: &mut [Value], supplied: &[Option<Tensor>]) -> Outcome<()> {
        let mut visible = Vec::new();
        for donation in &self.entry.donations {
            let value = &mut values[donation.argument];
            let tensor = value.tensor().expect("the type has been checked");
            let is_visible = match &self.arguments[donation.argument] {
                _ if supplied.get(donation.result).is_some_and(Option::is_some) => {
                    *value = (tensor.view(tensor.context(), tensor.layout().clone())?).into();
                    false
                }
                Operand::Array(array) => {
                    if !self.is_in_out(array) {
                        array.get().give_up();
                    }
                    tensor.is_shared() || array.get().was_lent()
                }
                other => other.faces_gpu(),
            };
            visible.extend(is_visible.then_some(donation.argument));
        }
        let tensors = Vec::from_iter(visible.iter().filter_map(|&at| values[at].tensor()));
        let copies = Tensor::duplicate(self.stream, &tensors)?;
        (visible.into_iter().zip(copies)).for_each(|(at, copy)| values[at] = copy.into());
        Ok(())
    }

    fn is_in_out(&self, array: &Py<Array>) -> bool {
        let mut buffers = self.out.iter().flatten();
        buffers.any(|buffer| matches!(buffer, Operand::Array(other) if other.is(array)))
    }
}
