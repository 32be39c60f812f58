//! The functions of `drykiln_dlpack.h`. Each relies on the header's contract.

use std::{
    ffi::{c_char, c_void},
    ptr,
};

use drykiln_manifest::{Entry, Type};
use drykiln_runtime::{
    CudaStream, Error, Program, Tensor, Value,
    dlpack::{DLManagedTensorVersioned, DLTensor, Exported},
};

use crate::{
    boundary::{Outcome, guard, is_null, values},
    library::{Handle, find_entry, program_of},
    on_host::{self, check_result_count},
};

type Tensors = (*const *const DLTensor, usize);
type Results = (*mut *mut DLManagedTensorVersioned, usize);

/// A queued call copies nothing, and one that waits knows no stream to wait for.
#[derive(Clone, Copy)]
enum Mode {
    Wait,
    Queue,
}

impl Mode {
    fn misplacement(self, tensor: &DLTensor) -> Option<&'static str> {
        match (self, tensor.device.is_host()) {
            (Self::Queue, true) => Some("is in host memory; use drykiln_call_dlpack"),
            (Self::Wait, false) => Some("is on a device; use drykiln_enqueue_dlpack"),
            _ => None,
        }
    }
}

unsafe fn prepare(
    library: Option<&Handle>,
    entry: *const c_char,
    (arguments, count): Tensors,
    result_count: usize,
    mode: Mode,
) -> Result<(&Program, &Entry, Vec<Value>), Error> {
    // SAFETY: the header's contract, here and below.
    let (program, entry) = unsafe { find_entry(library, entry) }?;
    let name = &entry.name;
    check_result_count(entry, result_count)?;
    // SAFETY: as above.
    let convert = |(position, tensor): (usize, &*const DLTensor)| unsafe {
        let tensor = tensor.as_ref().ok_or_else(|| is_null("an argument"))?;
        let advice = entry.arguments.get(position).and_then(|ty| match ty {
            Type::Scalar { .. } if tensor.device.is_host() => None,
            Type::Scalar { .. } => Some("is a scalar, and must be in host memory"),
            Type::Tensor { .. } => mode.misplacement(tensor),
        });
        if let Some(advice) = advice {
            let message = format!("argument {position} of @{name} {advice}");
            return Err(Error::Argument(message));
        }
        program.dlpack_argument(name, position, tensor)
    };
    // SAFETY: as above.
    let tensors = unsafe { values(arguments, count, "`arguments`") }?;
    let arguments = tensors.iter().enumerate().map(convert);
    Ok((program, entry, arguments.collect::<Result<_, _>>()?))
}

/// What `convert` makes of each buffer that is not null, and of its name.
unsafe fn supplied<T>(
    entry: &Entry,
    (tensors, count): Tensors,
    mode: Mode,
    convert: impl Fn(&DLTensor, std::fmt::Arguments<'_>) -> Result<T, Error>,
) -> Result<Vec<Option<T>>, Error> {
    let convert = |(position, tensor): (usize, &*const DLTensor)| {
        // SAFETY: the header's contract.
        let Some(tensor) = (unsafe { tensor.as_ref() }) else {
            return Ok(None);
        };
        let name = format_args!("the buffer for result {position} of @{}", entry.name);
        match mode.misplacement(tensor) {
            Some(advice) => Err(Error::Argument(format!("{name} {advice}_into"))),
            None => convert(tensor, name).map(Some),
        }
    };
    // SAFETY: the header's contract.
    let tensors = unsafe { values(tensors, count, "`results`") }?;
    tensors.iter().enumerate().map(convert).collect()
}

/// Stores what `export` makes of each tensor of `work`, or after an error only nulls.
unsafe fn deliver(
    (results, count): Results,
    export: fn(&Tensor) -> Result<Exported, Error>,
    work: impl FnOnce() -> Result<Vec<Tensor>, Error>,
) -> Outcome {
    guard(|| {
        if count > 0 && results.is_null() {
            return Err(is_null("the place for the results"));
        }
        // SAFETY: the header's contract.
        let store = |position: usize, result| unsafe { results.add(position).write(result) };
        (0..count).for_each(|position| store(position, ptr::null_mut()));
        let exported: Vec<_> = work()?.iter().map(export).collect::<Result<_, _>>()?;
        for (position, result) in exported.into_iter().enumerate() {
            store(position, result.into_raw());
        }
        Ok(())
    })
}

/// Null is CUDA's or HIP's default stream, and any other device's one queue.
unsafe fn queue(program: &Program, stream: *mut c_void) -> Option<CudaStream> {
    let is_stream = !stream.is_null() || program.context().stream().is_some();
    // SAFETY: the header's contract.
    is_stream.then(|| unsafe { CudaStream::from_raw(stream) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_call_dlpack(
    library: Option<&Handle>,
    entry: *const c_char,
    arguments: *const *const DLTensor,
    count: usize,
    results: *mut *mut DLManagedTensorVersioned,
    result_count: usize,
) -> Outcome {
    // SAFETY: the header's contract.
    unsafe {
        deliver((results, result_count), Exported::on_host, || {
            let (program, entry, arguments) =
                prepare(library, entry, (arguments, count), result_count, Mode::Wait)?;
            program.call_into(&entry.name, arguments, Vec::new())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_call_dlpack_into(
    library: Option<&Handle>,
    entry: *const c_char,
    arguments: *const *const DLTensor,
    count: usize,
    results: *const *const DLTensor,
    result_count: usize,
) -> Outcome {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let (program, entry, arguments) =
            prepare(library, entry, (arguments, count), result_count, Mode::Wait)?;
        let outputs = supplied(
            entry,
            (results, result_count),
            Mode::Wait,
            |tensor, name| tensor.contiguous(name),
        )?;
        on_host::call_into(program, entry, arguments, &outputs)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_enqueue_dlpack(
    library: Option<&Handle>,
    entry: *const c_char,
    stream: *mut c_void,
    arguments: *const *const DLTensor,
    count: usize,
    results: *mut *mut DLManagedTensorVersioned,
    result_count: usize,
) -> Outcome {
    // SAFETY: the header's contract.
    unsafe {
        deliver((results, result_count), Exported::on_device, || {
            let (program, entry, arguments) = prepare(
                library,
                entry,
                (arguments, count),
                result_count,
                Mode::Queue,
            )?;
            program.enqueue_into(queue(program, stream), &entry.name, arguments, Vec::new())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_enqueue_dlpack_into(
    library: Option<&Handle>,
    entry: *const c_char,
    stream: *mut c_void,
    arguments: *const *const DLTensor,
    count: usize,
    results: *const *const DLTensor,
    result_count: usize,
) -> Outcome {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let (program, entry, arguments) = prepare(
            library,
            entry,
            (arguments, count),
            result_count,
            Mode::Queue,
        )?;
        let outputs = supplied(
            entry,
            (results, result_count),
            Mode::Queue,
            |tensor, name| tensor.to_device(program.context(), name),
        )?;
        let queued = program.enqueue_into(queue(program, stream), &entry.name, arguments, outputs);
        queued.map(drop)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_upload(
    library: Option<&Handle>,
    from: Option<&DLTensor>,
    tensor: *mut *mut DLManagedTensorVersioned,
) -> Outcome {
    // SAFETY: the header's contract.
    unsafe {
        deliver((tensor, 1), Exported::on_device, || {
            let context = program_of(library)?.context();
            Ok(vec![
                placed(from, "`from`", true)?.to_device(context, "`from`")?,
            ])
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_download(
    library: Option<&Handle>,
    from: Option<&DLTensor>,
    to: Option<&DLTensor>,
) -> Outcome {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let program = program_of(library)?;
        let tensor = placed(from, "`from`", false)?.to_device(program.context(), "`from`")?;
        let output = placed(to, "`to`", true)?.contiguous("`to`")?;
        let (given, wanted) = (&output.0, tensor.layout());
        if given.shape != wanted.shape || !wanted.element.accepts(given.element) {
            let message = format!("`from` is {wanted}, and `to` is {given}");
            return Err(Error::Argument(message));
        }
        program.synchronize()?;
        on_host::download(&tensor, &output)
    })
}

fn placed<'a>(
    tensor: Option<&'a DLTensor>,
    name: &str,
    on_host: bool,
) -> Result<&'a DLTensor, Error> {
    let tensor = tensor.ok_or_else(|| is_null(name))?;
    let place = if on_host { "the host" } else { "the device" };
    match tensor.device.is_host() == on_host {
        true => Ok(tensor),
        false => Err(Error::Argument(format!("{name} must be on {place}"))),
    }
}
