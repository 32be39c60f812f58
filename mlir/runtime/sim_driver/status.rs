//! The names of `CUresult`'s values, and the one for each of the simulator's errors.

use std::{
    ffi::{CStr, c_char, c_uint},
    ptr,
};

use driver_model::{Status, explain};
use drykiln_sim::{Error, FaultKind};

fn name(status: Status) -> Option<&'static CStr> {
    Some(match status {
        Status::Success => c"CUDA_SUCCESS",
        Status::InvalidValue => c"CUDA_ERROR_INVALID_VALUE",
        Status::OutOfMemory => c"CUDA_ERROR_OUT_OF_MEMORY",
        Status::NotInitialized => c"CUDA_ERROR_NOT_INITIALIZED",
        Status::NoDevice => c"CUDA_ERROR_NO_DEVICE",
        Status::InvalidDevice => c"CUDA_ERROR_INVALID_DEVICE",
        Status::InvalidImage => c"CUDA_ERROR_INVALID_IMAGE",
        Status::InvalidContext => c"CUDA_ERROR_INVALID_CONTEXT",
        Status::NoBinaryForGpu => c"CUDA_ERROR_NO_BINARY_FOR_GPU",
        Status::EccUncorrectable => c"CUDA_ERROR_ECC_UNCORRECTABLE",
        Status::InvalidPtx => c"CUDA_ERROR_INVALID_PTX",
        Status::UnsupportedPtxVersion => c"CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
        Status::InvalidHandle => c"CUDA_ERROR_INVALID_HANDLE",
        Status::IllegalState => c"CUDA_ERROR_ILLEGAL_STATE",
        Status::NotFound => c"CUDA_ERROR_NOT_FOUND",
        Status::NotReady => c"CUDA_ERROR_NOT_READY",
        Status::IllegalAddress => c"CUDA_ERROR_ILLEGAL_ADDRESS",
        Status::Assert => c"CUDA_ERROR_ASSERT",
        Status::IllegalInstruction => c"CUDA_ERROR_ILLEGAL_INSTRUCTION",
        Status::MisalignedAddress => c"CUDA_ERROR_MISALIGNED_ADDRESS",
        Status::LaunchFailed => c"CUDA_ERROR_LAUNCH_FAILED",
        Status::CaptureUnsupported => c"CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED",
        Status::CaptureInvalidated => c"CUDA_ERROR_STREAM_CAPTURE_INVALIDATED",
        Status::CaptureMerge => c"CUDA_ERROR_STREAM_CAPTURE_MERGE",
        Status::CaptureUnmatched => c"CUDA_ERROR_STREAM_CAPTURE_UNMATCHED",
        Status::CaptureUnjoined => c"CUDA_ERROR_STREAM_CAPTURE_UNJOINED",
        Status::CaptureIsolation => c"CUDA_ERROR_STREAM_CAPTURE_ISOLATION",
        Status::CaptureImplicit => c"CUDA_ERROR_STREAM_CAPTURE_IMPLICIT",
        Status::CapturedEvent => c"CUDA_ERROR_CAPTURED_EVENT",
        Status::CaptureWrongThread => c"CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD",
        _ => return None,
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(code: c_uint, out: &mut *const c_char) -> Status {
    answer(Status::describe(code).and_then(|(it, _)| name(it)), out)
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(code: c_uint, out: &mut *const c_char) -> Status {
    answer(Status::describe(code).map(|(_, meaning)| meaning), out)
}

fn answer(text: Option<&'static CStr>, out: &mut *const c_char) -> Status {
    *out = text.map_or(ptr::null(), CStr::as_ptr);
    text.map_or(Status::InvalidValue, |_| Status::Success)
}

pub(crate) fn report(error: Error) -> Status {
    let status = match &error {
        Error::InvalidPtx { .. } | Error::Unsupported { .. } => Status::InvalidPtx,
        Error::WrongChip { .. } => Status::NoBinaryForGpu,
        Error::NoSuchKernel { .. } => Status::NotFound,
        Error::OutOfMemory { .. } => Status::OutOfMemory,
        Error::Fault(fault) => match fault.kind {
            FaultKind::OutOfBounds | FaultKind::UseAfterFree => Status::IllegalAddress,
            FaultKind::Misaligned => Status::MisalignedAddress,
            FaultKind::Assertion => Status::Assert,
            FaultKind::IllegalInstruction => Status::IllegalInstruction,
            _ => Status::LaunchFailed,
        },
        _ => Status::InvalidValue,
    };
    explain(error, status)
}
