//! A last word for a process that crashes.

use std::{ffi::c_int, mem, ptr, sync::OnceLock};

static MESSAGE: OnceLock<&'static str> = OnceLock::new();

/// Has a crash, such as one in upstream's C++, write `message` to standard error and exit with
/// status 1. A write past the file size limit becomes an error of that write.
pub fn exit_on_crash(message: &'static str) {
    MESSAGE.get_or_init(|| message);
    // SAFETY: zeros are a valid `sigaction`, and the handler calls only what a handler may.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = exit as extern "C" fn(c_int) as usize;
        // Rust gives each of its threads a spare stack, so an overflow is caught too.
        action.sa_flags = libc::SA_ONSTACK;
        for signal in [
            libc::SIGABRT,
            libc::SIGBUS,
            libc::SIGFPE,
            libc::SIGILL,
            libc::SIGSEGV,
            libc::SIGTRAP,
        ] {
            libc::sigaction(signal, &action, ptr::null_mut());
        }
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

extern "C" fn exit(_signal: c_int) {
    let message = MESSAGE.get().copied().unwrap_or_default();
    // SAFETY: the bytes are static, and both functions are safe in a signal handler.
    unsafe {
        libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
        libc::_exit(1)
    }
}
