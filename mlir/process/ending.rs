//! Turns an interrupt, a crash and a panic into a short message, no litter and exit status 1.
//!
//! A signal handler may not take locks or allocate, so a thread of its own does the sweeping.

use std::{
    env,
    ffi::{OsString, c_int, c_void},
    io::{self, PipeWriter, Read},
    mem,
    os::fd::AsRawFd,
    panic, ptr,
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGSEGV, SIGTERM, SIGTRAP, siginfo_t};

use crate::{progress, scratch};

/// How long a thread that has crashed waits for the sweep, which a lock that it holds may block.
const PATIENCE_SECONDS: u32 = 10;

struct Supervisor {
    wake_sweeper: PipeWriter,
    how_to_report: String,
}

static SUPERVISOR: OnceLock<Supervisor> = OnceLock::new();
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

pub(crate) fn has_begun() -> bool {
    HAS_BEGUN.load(Ordering::SeqCst)
}

/// A program calls this once, as it starts. It also shows [`progress`] on a terminal, and makes a
/// write past the file size limit an error of that write.
pub fn supervise() -> io::Result<()> {
    let (mut alarm, wake_sweeper) = io::pipe()?;
    small_thread().spawn(move || {
        if alarm.read_exact(&mut [0]).is_ok() {
            scratch::sweep();
            exit();
        }
    })?;
    progress::show_on_terminal(small_thread())?;
    SUPERVISOR.get_or_init(|| Supervisor {
        wake_sweeper,
        how_to_report: how_to_report(),
    });

    panic::set_hook(Box::new(|panic| {
        let reason = panic.payload_as_str().unwrap_or("a panic");
        let place = panic.location().map(ToString::to_string);
        internal_error(&format!("{reason} (at {})", place.unwrap_or_default()))
    }));
    for signal in [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP] {
        handle(signal, crashed);
    }
    // One that is ignored, as under `nohup`, stays so.
    let interrupts = [SIGHUP, SIGINT, SIGTERM].into_iter();
    for signal in interrupts.filter(|&signal| !is_ignored(signal)) {
        handle(signal, interrupted);
    }
    // SAFETY: this installs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    Ok(())
}

/// Ends the process for a fault that no input should be able to cause.
pub fn internal_error(reason: &str) -> ! {
    fail(&format!("error: internal error: {reason}\n"))
}

fn small_thread() -> thread::Builder {
    thread::Builder::new().stack_size(256 << 10)
}

fn how_to_report() -> String {
    let command: Vec<_> = env::args_os().map(shell_word).collect();
    format!(
        "note: to report this, give the version ({}), the input and this command:\n  {}\n",
        env!("CARGO_PKG_VERSION"),
        command.join(" ")
    )
}

fn shell_word(argument: OsString) -> String {
    let text = argument.to_string_lossy();
    let is_plain = |c: char| c.is_alphanumeric() || "_-+=./,:@".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.into_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}

fn handle(signal: c_int, handler: extern "C" fn(c_int, *mut siginfo_t, *mut c_void)) {
    // SAFETY: zeros are a valid `sigaction`, and each handler calls only what a handler may.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler as usize;
        // Rust gives each of its threads a spare stack, so an overflow is caught too.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        libc::sigaction(signal, &action, ptr::null_mut());
    }
}

extern "C" fn interrupted(_: c_int, _: *mut siginfo_t, _: *mut c_void) {
    begin(&["error: interrupted\n"]);
}

extern "C" fn crashed(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes both to a handler that has `SA_SIGINFO`.
    let (address, registers) = unsafe {
        let context = &*context.cast::<libc::ucontext_t>();
        ((*info).si_addr().addr(), &context.uc_mcontext.gregs)
    };
    let stack_pointer = registers[libc::REG_RSP as usize] as usize;
    if signal == SIGSEGV && address.abs_diff(stack_pointer) < 64 << 10 {
        fail("error: out of stack: the program nests or recurses too deeply\n");
    }
    fail("error: crashed, or ran out of memory\n");
}

fn fail(message: &str) -> ! {
    let how_to_report = SUPERVISOR.get().map(|found| found.how_to_report.as_str());
    begin(&[message, how_to_report.unwrap_or_default()]);
    // SAFETY: this touches no memory.
    unsafe { libc::sleep(PATIENCE_SECONDS) };
    exit()
}

/// Only the first ending has its say.
fn begin(message: &[&str]) {
    let write = |file, text: &str| {
        // SAFETY: the bytes are those of a live string.
        unsafe { libc::write(file, text.as_ptr().cast(), text.len()) };
    };
    if !HAS_BEGUN.swap(true, Ordering::SeqCst) {
        for text in message {
            write(libc::STDERR_FILENO, text);
        }
        match SUPERVISOR.get() {
            Some(supervisor) => write(supervisor.wake_sweeper.as_raw_fd(), "!"),
            None => exit(),
        }
    }
}

/// Other threads are still at work, so no destructor may run.
fn exit() -> ! {
    // SAFETY: this touches no memory.
    unsafe { libc::_exit(1) }
}

#[cfg(test)]
mod tests {
    use std::{fs, hint::black_box, process::Command};

    use super::*;
    use crate::{Scratch, Staged};

    fn recurse(depth: u64) -> u64 {
        match black_box(true) {
            true => black_box(recurse(depth + 1)),
            false => depth,
        }
    }

    /// Runs this test again in a process that has files in the making when `fault` strikes.
    fn last_words(test: &str, fault: fn()) -> String {
        if env::var_os("IS_CHILD").is_some() {
            supervise().unwrap();
            let (scratch, mut staged) = (Scratch::folder().unwrap(), Staged::default());
            fs::write(scratch.path().join("half"), "done").unwrap();
            staged.make_folder("new/folder".as_ref()).unwrap();
            for path in ["new/folder/file", "old"] {
                let written = staged.write(path.as_ref(), |file| file.write_all(b"after"));
                written.unwrap();
            }
            fault();
            staged.commit().unwrap();
        }
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("old"), "before").unwrap();
        let mut child = Command::new(env::current_exe().unwrap());
        child
            .args([test, "--skip", "it's odd"])
            .current_dir(&folder);
        let child = child.env("IS_CHILD", "1").env("TMPDIR", folder.path());
        let output = child.output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_eq!(fs::read(folder.path().join("old")).unwrap(), b"before");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        String::from_utf8(output.stderr).unwrap()
    }

    #[test]
    fn a_panic_says_how_to_repeat_it() {
        let words = last_words("a_panic", || panic!("oh dear"));
        assert!(words.starts_with("error: internal error: oh dear (at mlir/process/ending.rs:"));
        assert!(
            words.ends_with(" a_panic --skip 'it'\\''s odd'\n"),
            "{words}"
        );
    }

    #[test]
    fn an_abort_is_no_signal() {
        let words = last_words("an_abort", || std::process::abort());
        assert!(words.starts_with("error: crashed, or ran out of memory\nnote: to report"));
    }

    #[test]
    fn an_overflow_of_the_stack_is_named() {
        let words = last_words("an_overflow", || _ = recurse(0));
        assert!(words.starts_with("error: out of stack"), "{words}");
    }

    #[test]
    fn nothing_is_put_in_place_after_an_interrupt() {
        // SAFETY: the signal has a handler.
        let words = last_words("nothing_is", || _ = unsafe { libc::raise(SIGTERM) });
        assert_eq!(words, "error: interrupted\n");
    }
}
