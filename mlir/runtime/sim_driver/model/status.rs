//! `CUresult` and `hipError_t`, which give the same numbers to what they share.

use std::{
    ffi::{CStr, c_uint},
    fmt::Display,
    io::{self, Write},
};

macro_rules! statuses {
    ($($name:ident = $code:literal: $text:literal,)*) => {
        #[repr(u32)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Status {
            $($name = $code,)*
        }

        impl Status {
            /// The status with that number, and what it means.
            pub fn describe(code: c_uint) -> Option<(Self, &'static CStr)> {
                match code {
                    $($code => Some((Self::$name, $text)),)*
                    _ => None,
                }
            }
        }
    };
}

statuses! {
    Success = 0: c"no error",
    InvalidValue = 1: c"invalid argument",
    OutOfMemory = 2: c"out of memory",
    NotInitialized = 3: c"the driver is not initialised",
    InvalidConfiguration = 9: c"the grid or the block is invalid",
    NoDevice = 100: c"there is no GPU",
    InvalidDevice = 101: c"there is no such device",
    InvalidImage = 200: c"the image is invalid",
    InvalidContext = 201: c"no valid context is current",
    NoBinaryForGpu = 209: c"the image has no code for this chip",
    EccUncorrectable = 214: c"the device's memory has failed",
    InvalidPtx = 218: c"the PTX does not compile",
    UnsupportedPtxVersion = 222: c"the PTX is newer than the driver",
    InvalidHandle = 400: c"invalid handle",
    IllegalState = 401: c"the object is in the wrong state for that",
    NotFound = 500: c"there is no such symbol",
    NotReady = 600: c"the work has not finished",
    IllegalAddress = 700: c"a kernel used an illegal address",
    Assert = 710: c"a kernel's assert failed",
    AlreadyRegistered = 712: c"the memory is registered already",
    NotRegistered = 713: c"the memory is not registered",
    IllegalInstruction = 715: c"a kernel used an illegal instruction",
    MisalignedAddress = 716: c"a kernel used a misaligned address",
    LaunchFailed = 719: c"a kernel failed",
    CaptureUnsupported = 900: c"that is not allowed during a capture",
    CaptureInvalidated = 901: c"an earlier error has broken the capture",
    CaptureMerge = 902: c"that would merge two captures",
    CaptureUnmatched = 903: c"the capture began on another stream",
    CaptureUnjoined = 904: c"a stream of the capture was not joined",
    CaptureIsolation = 905: c"captured work cannot wait for other work",
    CaptureImplicit = 906: c"the legacy stream would wait for a capture",
    CapturedEvent = 907: c"the event was last recorded in a capture",
    CaptureWrongThread = 908: c"the capture began on another thread",
}

/// A code says little, so the simulator's own words go to standard error.
pub fn explain(why: impl Display, status: Status) -> Status {
    let _ = writeln!(io::stderr(), "simulator: {why}");
    status
}
