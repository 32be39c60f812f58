//! LLVM's process-wide state.

use std::ffi::{CStr, CString, c_char};
use std::sync::{Once, OnceLock, RwLock};

/// Settings that LLVM takes only as command-line options.
const OPTIONS: &[&CStr] = &[
    c"drykiln",
    // Addresses in shared memory then take one register, not two.
    #[cfg(feature = "nvptx")]
    c"-nvptx-short-ptr",
    // libdevice asks whether to divide and take square roots exactly, and assumes not.
    #[cfg(feature = "nvptx")]
    c"-nvvm-reflect-add=__CUDA_PREC_DIV=1",
    #[cfg(feature = "nvptx")]
    c"-nvvm-reflect-add=__CUDA_PREC_SQRT=1",
    // Working from both ends, AMD's scheduler hoists the LDS reads of an unrolled tile until it
    // has no registers left, and then spills.
    #[cfg(feature = "amdgpu")]
    c"-misched-prera-direction=topdown",
    // The folding of operands that follows this pass crashes on an `or` of a constant with itself,
    // which the upper halves of two small 64-bit indices make.
    #[cfg(feature = "amdgpu")]
    c"-amdgpu-sdwa-peephole=0",
    // A 64-bit product of 24-bit factors may end as one of 32-bit factors, whose top bytes were by
    // then taken not to matter.
    #[cfg(feature = "amdgpu")]
    c"-amdgpu-codegenprepare-mul24=0",
];

/// Initialises the LLVM targets that this build holds, and no others.
///
/// A program calls this as it starts, before it has threads. Later calls do nothing.
pub fn initialize() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // Calling LLVM directly, not through inkwell, leaves the disassemblers unlinked.
        macro_rules! initialize {
            ($($function:ident),*) => {
                // SAFETY: these only fill LLVM's registry, and `Once` keeps other threads out.
                unsafe { $(llvm_sys::target::$function();)* }
            };
        }
        initialize!(
            LLVMInitializeX86TargetInfo,
            LLVMInitializeX86Target,
            LLVMInitializeX86TargetMC,
            LLVMInitializeX86AsmPrinter
        );
        #[cfg(feature = "nvptx")]
        initialize!(
            LLVMInitializeNVPTXTargetInfo,
            LLVMInitializeNVPTXTarget,
            LLVMInitializeNVPTXTargetMC,
            LLVMInitializeNVPTXAsmPrinter
        );
        #[cfg(feature = "amdgpu")]
        initialize!(
            LLVMInitializeAMDGPUTargetInfo,
            LLVMInitializeAMDGPUTarget,
            LLVMInitializeAMDGPUTargetMC,
            LLVMInitializeAMDGPUAsmPrinter,
            // For inline assembly.
            LLVMInitializeAMDGPUAsmParser
        );
        set_options(OPTIONS);
    });
}

static COMMAND_LINE: OnceLock<Vec<CString>> = OnceLock::new();

/// For a program whose own flags are options of LLVM's: has them set again after each link.
pub fn keep_command_line(arguments: Vec<CString>) {
    COMMAND_LINE.get_or_init(|| arguments);
}

fn set_options(options: &'static [impl AsRef<CStr>]) {
    let options: Vec<_> = options
        .iter()
        .map(|option| option.as_ref().as_ptr())
        .collect();
    let count = options.len() as i32;
    // SAFETY: every string is static and ends in a zero.
    unsafe {
        llvm_sys::support::LLVMParseCommandLineOptions(count, options.as_ptr(), c"".as_ptr());
    }
}

/// Held for reading while LLVM may read its options.
static OPTIONS_IN_USE: RwLock<()> = RwLock::new(());

pub(crate) fn reading_options<T>(action: impl FnOnce() -> T) -> T {
    let _shared = OPTIONS_IN_USE.read();
    action()
}

/// Runs `action`, which resets every option as lld does, alone. Then it sets ours again.
pub(crate) fn disturbing_options<T>(action: impl FnOnce() -> T) -> T {
    initialize();
    let _alone = OPTIONS_IN_USE.write();
    let outcome = action();
    if let Some(arguments) = COMMAND_LINE.get() {
        set_options(arguments);
    }
    set_options(OPTIONS);
    outcome
}

/// Has `handler` end the process when LLVM meets an error that it cannot return from. LLVM would
/// otherwise abort. Only the first call counts.
pub fn on_fatal_error(handler: fn(&str) -> !) {
    static HANDLER: OnceLock<fn(&str) -> !> = OnceLock::new();

    extern "C" fn forward(reason: *const c_char) {
        // SAFETY: LLVM passes a string that ends in a zero.
        let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
        if let Some(handler) = HANDLER.get() {
            handler(reason.trim_end());
        }
    }

    if HANDLER.set(handler).is_ok() {
        // SAFETY: `forward` lives as long as the process, and is installed once.
        unsafe { inkwell::support::error_handling::install_fatal_error_handler(forward) }
    }
}
