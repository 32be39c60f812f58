//! Calls with plain arrays. Each function relies on the header's contract.

use std::ffi::c_char;

use drykiln_manifest::{Entry, Type};
use drykiln_runtime::{Error, Loan, Program, Tensor, Value};

use crate::{
    array::{Array, Results},
    boundary::{Outcome, create, guard, is_null, values},
    library::{Handle, find_entry},
    on_host::{self, Output, check_result_count},
};

type Arrays = (*const Array, usize);

/// Where the data of tensors lies.
#[derive(Clone, Copy, PartialEq)]
enum Memory {
    Host,
    Device,
}

unsafe fn prepare(
    library: Option<&Handle>,
    entry: *const c_char,
    (arguments, count): Arrays,
    memory: Memory,
) -> Result<(&Program, &Entry, Vec<Value>), Error> {
    // SAFETY: the header's contract.
    let ((program, entry), arrays) = unsafe {
        (
            find_entry(library, entry)?,
            values(arguments, count, "`arguments`")?,
        )
    };
    if memory == Memory::Device && program.context().stream().is_none() {
        let device = program.context().description();
        return Err(Error::Argument(format!(
            "drykiln_enqueue needs the cuda or hip device, not {device}; \
             drykiln_enqueue_dlpack works on any"
        )));
    }
    // SAFETY: the header's contract: each array is what it says, where `memory` says.
    let convert = |(position, array): (usize, &Array)| unsafe {
        let ty = entry.arguments.get(position);
        if memory == Memory::Device && matches!(ty, Some(Type::Tensor { .. })) {
            return borrow(program, array).map(Value::Tensor);
        }
        let layout = array.layout()?;
        let data = values(array.data.cast(), layout.bytes()?, "an array's `data`")?;
        program.argument(&entry.name, position, &layout, data)
    };
    let arguments = arrays.iter().enumerate().map(convert);
    Ok((program, entry, arguments.collect::<Result<_, _>>()?))
}

unsafe fn borrow(program: &Program, array: &Array) -> Result<Tensor, Error> {
    // SAFETY: the header's contract.
    unsafe { Loan::borrow(program.context(), array.data.addr() as u64, array.layout()?) }
}

unsafe fn on_host(array: &Array) -> Result<Output, Error> {
    // SAFETY: the header's contract.
    let layout = unsafe { array.layout() }?;
    match array.data.is_null() && layout.bytes()? > 0 {
        true => Err(is_null("a result's `data`")),
        false => Ok((layout, array.data.cast_mut().cast())),
    }
}

/// What `convert` makes of each `drykiln_output` that is not left out.
unsafe fn outputs<T>(
    entry: &Entry,
    (outputs, count): Arrays,
    convert: impl Fn(&Array) -> Result<T, Error>,
) -> Result<Vec<Option<T>>, Error> {
    check_result_count(entry, count)?;
    // SAFETY: the header's contract.
    let outputs = unsafe { values(outputs, count, "`results`") }?;
    let convert = |array: &Array| array.is_given().then(|| convert(array)).transpose();
    outputs.iter().map(convert).collect()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_call(
    library: Option<&Handle>,
    entry: *const c_char,
    arguments: *const Array,
    count: usize,
    results: *mut *mut Results,
) -> Outcome {
    let arrays = (arguments, count);
    // SAFETY: the header's contract.
    unsafe {
        create(results, || {
            let (program, entry, arguments) = prepare(library, entry, arrays, Memory::Host)?;
            Results::on_host(program.call_into(&entry.name, arguments, Vec::new())?)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_call_into(
    library: Option<&Handle>,
    entry: *const c_char,
    arguments: *const Array,
    count: usize,
    results: *const Array,
    result_count: usize,
) -> Outcome {
    let (arrays, results) = ((arguments, count), (results, result_count));
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let (program, entry, arguments) = prepare(library, entry, arrays, Memory::Host)?;
        let outputs = outputs(entry, results, |array| on_host(array))?;
        on_host::call_into(program, entry, arguments, &outputs)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_enqueue(
    library: Option<&Handle>,
    entry: *const c_char,
    arguments: *const Array,
    count: usize,
    results: *mut *mut Results,
) -> Outcome {
    let arrays = (arguments, count);
    // SAFETY: the header's contract.
    unsafe {
        create(results, || {
            let (program, entry, arguments) = prepare(library, entry, arrays, Memory::Device)?;
            let results = program.enqueue_into(None, &entry.name, arguments, Vec::new());
            results.map(Results::on_device)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_enqueue_into(
    library: Option<&Handle>,
    entry: *const c_char,
    arguments: *const Array,
    count: usize,
    results: *const Array,
    result_count: usize,
) -> Outcome {
    let (arrays, results) = ((arguments, count), (results, result_count));
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let (program, entry, arguments) = prepare(library, entry, arrays, Memory::Device)?;
        let outputs = outputs(entry, results, |array| borrow(program, array))?;
        let queued = program.enqueue_into(None, &entry.name, arguments, outputs);
        queued.map(drop)
    })
}
