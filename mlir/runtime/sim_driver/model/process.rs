//! What a stand-in needs of its process: its one state, its variables and its output.

use std::{
    cell::Cell,
    env,
    io::{self, Write},
    process, ptr,
    sync::{
        LazyLock, Mutex, OnceLock, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use crate::status::Status;

/// A driver's state, which is `None` until the driver has started.
pub struct Process<T> {
    library: &'static str,
    state: Mutex<Option<T>>,
    /// The process that started the driver. It does not work in a child of that one.
    owner: OnceLock<u32>,
}

impl<T> Process<T> {
    pub const fn new(library: &'static str) -> Self {
        Self {
            library,
            state: Mutex::new(None),
            owner: OnceLock::new(),
        }
    }

    /// Runs one of the driver's functions.
    pub fn serve(
        &self,
        function: &str,
        work: impl FnOnce(&mut Option<T>) -> Result<(), Status>,
    ) -> Status {
        static TRACE: LazyLock<bool> = LazyLock::new(|| env::var_os("DRYKILN_SIM_TRACE").is_some());
        let outcome = match self.owner.get() {
            Some(&owner) if owner != process::id() => Err(Status::NotInitialized),
            _ => {
                let state = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
                let outcome = work(state);
                if state.is_some() {
                    self.owner.get_or_init(process::id);
                }
                outcome
            }
        };
        let status = outcome.err().unwrap_or(Status::Success);
        if *TRACE {
            let name = function.trim_end_matches("_v2");
            let name = name.trim_end_matches("WithFlags");
            let _ = writeln!(io::stderr(), "{}: {name}: {status:?}", self.library);
        }
        status
    }
}

/// Exports C functions that are each one expression, which `$serve` runs on `$gpu`.
#[macro_export]
macro_rules! export {
    ($serve:path, $gpu:ident; $($name:ident($($parameter:ident: $ty:ty),*) => $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        unsafe extern "C" fn $name($($parameter: $ty),*) -> $crate::Status {
            // SAFETY: the function's contract.
            $serve(stringify!($name), |$gpu| unsafe { $body })
        }
    )*};
}

/// A number that no other thread gets. Unlike Rust's own, it can be had while the process exits.
pub fn this_thread() -> u64 {
    static THREADS: AtomicU64 = AtomicU64::new(0);
    thread_local! {
        static NUMBER: Cell<u64> = Cell::new(THREADS.fetch_add(1, Relaxed));
    }
    NUMBER.get()
}

/// There is one for each entry of `variable`, or one if that is unset.
pub fn visible_devices(variable: &str) -> Result<usize, Status> {
    let visible = env::var(variable).unwrap_or_else(|_| "0".into());
    let is_device = |name: &&str| !name.is_empty() && !name.starts_with('-');
    match visible.split(',').take_while(is_device).count() {
        0 => Err(Status::NoDevice),
        count => Ok(count),
    }
}

/// Prints a kernel's output. A real driver uses C's own stream, so it comes after the program's.
pub fn print(output: &[u8]) {
    if !output.is_empty() {
        // SAFETY: null stands for every stream.
        unsafe { libc::fflush(ptr::null_mut()) };
        let _ = io::stdout().write_all(output).and(io::stdout().flush());
    }
}
