//! How the runtime calls a library's host functions, and how they call back.
//!
//! Values cross as a flat array of 64-bit words, one value after another:
//!
//! | Value | Words |
//! |---|---|
//! | Tensor argument or result | its device address, then every size, static ones included |
//! | Scalar argument | its bits, zero-extended |
//! | Scalar result | the device address of one element |
//!
//! A device address is opaque, and aligned to at least 16 bytes. In a `cpu` variant it is a host
//! pointer. The runtime checks element types, ranks and static sizes before the call; host code
//! checks that dynamic sizes agree.

use std::ffi::{c_char, c_void};

/// 0 for success. After any other value the runtime holds the message, and the host function
/// must return a value other than 0 at once. The runtime then frees all that the call allocated.
pub type Status = i32;

/// The runtime's state for one call, which host code only hands back.
pub type Call = *mut c_void;

/// Runs one entry of one variant. Each result must be a buffer of its own from
/// [`Table::allocate`]. The runtime frees any other buffer that is left.
pub type HostFunction = unsafe extern "C" fn(
    table: *const Table,
    call: Call,
    arguments: *const u64,
    results: *mut u64,
) -> Status;

/// What the one public symbol of an object file holds.
#[repr(C)]
pub struct Image {
    /// The bytes of [`Manifest::encode`](crate::Manifest::encode).
    pub manifest: *const u8,
    pub manifest_bytes: usize,
    /// For each variant in turn, the function of each entry.
    pub host_functions: *const HostFunction,
}

/// The runtime's functions. The table only ever grows at its end, and a manifest says how much
/// of it the library needs.
#[repr(C)]
pub struct Table {
    /// Gives the address of an uninitialised buffer. `bytes` may be 0.
    pub allocate: unsafe extern "C" fn(call: Call, bytes: u64, address: *mut u64) -> Status,
    /// Frees a buffer of this call, once the launches made so far are done with it.
    pub free: unsafe extern "C" fn(call: Call, address: u64) -> Status,
    /// Gives the address of the device's copy of `data`, which is uploaded on first use. `data`
    /// must be read-only memory of the library.
    pub constant:
        unsafe extern "C" fn(call: Call, data: *const u8, bytes: u64, address: *mut u64) -> Status,
    /// Queues the variant's kernel of that number. `arguments` has one word for each parameter:
    /// an address, or a scalar's bits in the low bytes. An empty grid does nothing.
    pub launch: unsafe extern "C" fn(
        call: Call,
        kernel: u64,
        geometry: *const Geometry,
        arguments: *const u64,
    ) -> Status,
    /// Fails the call with a zero-terminated UTF-8 message, which starts with `FILE:LINE:COLUMN: `
    /// where that is known. Each `{}` in it takes the next of `count` values. Never returns 0.
    pub fail: unsafe extern "C" fn(
        call: Call,
        message: *const c_char,
        values: *const i64,
        count: u64,
    ) -> Status,

    /// Like `allocate`, in host memory if `on_device` is 0.
    pub allocate_place:
        unsafe extern "C" fn(call: Call, bytes: u64, on_device: u64, place: *mut Place) -> Status,
    pub free_place: unsafe extern "C" fn(call: Call, place: Place) -> Status,
    pub copy: unsafe extern "C" fn(call: Call, to: Place, from: Place, bytes: u64) -> Status,
    /// Like `launch`, but buffers are places, and it waits for the kernel. After the arguments
    /// comes another word for each: the length of a buffer in bytes.
    pub launch_on_places: unsafe extern "C" fn(
        call: Call,
        kernel: u64,
        geometry: *const Geometry,
        arguments: *const u64,
    ) -> Status,
    /// Prints a memref of signed integers or floats, given MLIR's descriptor of it.
    pub print_memref: unsafe extern "C" fn(
        call: Call,
        element_bytes: u64,
        is_float: u64,
        rank: u64,
        descriptor: *const i64,
    ) -> Status,
}

/// Where a buffer of a hand-written program is: a host pointer, or a device address that has
/// [`ON_DEVICE`] added.
pub type Place = u64;

pub const ON_DEVICE: u64 = 1 << 63;

/// The length of [`Table`].
pub const FUNCTION_COUNT: u32 = (size_of::<Table>() / size_of::<usize>()) as u32;

/// The shape of a launch: seven words.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub grid: [u64; 3],
    pub block: [u64; 3],
    pub dynamic_shared_bytes: u64,
}
