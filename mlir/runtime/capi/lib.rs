//! `libdrykiln_runtime.so`: the runtime for C, as its headers describe it.
//!
//! This crate only translates. It must not know of any one device's driver.

#![expect(
    clippy::missing_safety_doc,
    reason = "the header is each function's contract"
)]

// Naming the crate exports its functions.
extern crate drykiln_mgpu as _;

mod array;
mod dlpack;

use std::{
    ffi::{CStr, CString, OsStr, c_char, c_void},
    os::unix::ffi::OsStrExt,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    ptr,
};

use drykiln_manifest::{Type, abi::Image};
use drykiln_runtime::{Error, Library, Program, Tensor, Value};

use array::{Array, Results, values};

/// `drykiln_error`.
pub struct Message(CString);

/// `drykiln_library`.
pub struct Handle {
    program: Program,
    device: CString,
    target: CString,
}

type Outcome = Option<Box<Message>>;

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

fn is_null(name: &str) -> Error {
    Error::Argument(format!("{name} is NULL"))
}

/// Turns an error, or a panic, into a message.
fn guard(work: impl FnOnce() -> Result<(), Error>) -> Outcome {
    let message = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return None,
        Ok(Err(error)) => error.to_string(),
        Err(_) => "internal error in the runtime".into(),
    };
    Some(Box::new(Message(c_string(&message))))
}

/// Stores a new object through `out`, or null if there is an error.
unsafe fn create<T>(out: *mut *mut T, work: impl FnOnce() -> Result<T, Error>) -> Outcome {
    guard(|| {
        if out.is_null() {
            return Err(is_null("the last parameter"));
        }
        // SAFETY: a pointer that is not null is writable.
        unsafe {
            out.write(ptr::null_mut());
            out.write(Box::into_raw(Box::new(work()?)));
        }
        Ok(())
    })
}

unsafe fn text<'a>(start: *const c_char) -> Option<&'a CStr> {
    // SAFETY: a pointer that is not null is a C string.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) })
}

unsafe fn required_text<'a>(start: *const c_char, name: &str) -> Result<&'a CStr, Error> {
    // SAFETY: as for `text`.
    unsafe { text(start) }.ok_or_else(|| is_null(name))
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_error_message(error: Option<&Message>) -> *const c_char {
    error.map_or(c"no error", |error| &error.0).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_error_free(_: Outcome) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_open(
    path: *const c_char,
    device: *const c_char,
    library: *mut *mut Handle,
) -> Outcome {
    // SAFETY: the header's contract.
    unsafe {
        create(library, || {
            let path = OsStr::from_bytes(required_text(path, "`path`")?.to_bytes());
            open(&Library::open(Path::new(path))?, text(device))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_open_image(
    image: Option<&Image>,
    device: *const c_char,
    library: *mut *mut Handle,
) -> Outcome {
    // SAFETY: the header's contract.
    unsafe {
        create(library, || {
            let image = image.ok_or_else(|| is_null("`image`"))?;
            open(&Library::linked(image)?, text(device))
        })
    }
}

fn open(library: &Library, device: Option<&CStr>) -> Result<Handle, Error> {
    let kind = device.map(|name| name.to_string_lossy().parse());
    let program = Program::open(library, kind.transpose()?)?;
    Ok(Handle {
        device: c_string(&program.context().description()),
        target: c_string(&program.variant().target),
        program,
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_close(library: Option<Box<Handle>>) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(library)));
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_device(library: Option<&Handle>) -> *const c_char {
    library.map_or(c"", |library| &library.device).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_target(library: Option<&Handle>) -> *const c_char {
    library.map_or(c"", |library| &library.target).as_ptr()
}

/// Where the data of tensors lies.
#[derive(Clone, Copy, PartialEq)]
enum Memory {
    Host,
    Cuda,
}

unsafe fn call(
    library: Option<&Handle>,
    entry: *const c_char,
    (arguments, count): (*const Array, usize),
    memory: Memory,
) -> Result<Results, Error> {
    let program = &library.ok_or_else(|| is_null("`library`"))?.program;
    // SAFETY: the header's contract.
    let (entry, arrays) = unsafe {
        (
            required_text(entry, "`entry`")?,
            values(arguments, count, "`arguments`")?,
        )
    };
    let entry = &entry.to_string_lossy();
    let types = &program.library().entry(entry)?.1.arguments;
    if memory == Memory::Cuda && program.context().cuda_stream().is_none() {
        let device = program.context().description();
        return Err(Error::Argument(format!(
            "drykiln_enqueue needs the cuda device, not {device}"
        )));
    }

    // SAFETY: the header's contract: each array is what it says, where `memory` says.
    let convert = |(position, array): (usize, &Array)| unsafe {
        let layout = array.layout()?;
        if memory == Memory::Cuda && matches!(types.get(position), Some(Type::Tensor { .. })) {
            let address = array.data.addr() as u64;
            return Tensor::borrow_cuda(program.context(), address, layout).map(Value::Tensor);
        }
        let data = values(array.data.cast(), layout.bytes()?, "an array's `data`")?;
        program.argument(entry, position, &layout, data)
    };
    let arguments: Vec<_> = arrays
        .iter()
        .enumerate()
        .map(convert)
        .collect::<Result<_, _>>()?;
    match memory {
        Memory::Host => Results::on_host(program.call(entry, &arguments)?),
        Memory::Cuda => program.enqueue(entry, &arguments).map(Results::on_device),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_call(
    library: Option<&Handle>,
    entry: *const c_char,
    arguments: *const Array,
    count: usize,
    results: *mut *mut Results,
) -> Outcome {
    // SAFETY: the header's contract.
    unsafe {
        create(results, || {
            call(library, entry, (arguments, count), Memory::Host)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_enqueue(
    library: Option<&Handle>,
    entry: *const c_char,
    arguments: *const Array,
    count: usize,
    results: *mut *mut Results,
) -> Outcome {
    // SAFETY: the header's contract.
    unsafe {
        create(results, || {
            call(library, entry, (arguments, count), Memory::Cuda)
        })
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_synchronize(library: Option<&Handle>) -> Outcome {
    guard(|| {
        library
            .ok_or_else(|| is_null("`library`"))?
            .program
            .synchronize()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_cuda_stream(library: Option<&Handle>) -> *mut c_void {
    let stream = library.and_then(|library| library.program.context().cuda_stream());
    ptr::with_exposed_provenance_mut(stream.unwrap_or(0))
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_results_count(results: Option<&Results>) -> usize {
    results.map_or(0, |results| results.arrays.len())
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_result(results: Option<&Results>, position: usize) -> Option<&Array> {
    results?.arrays.get(position)
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_results_free(results: Option<Box<Results>>) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(results)));
}
