//! LLVM's disassembler, which is all that the machine takes from LLVM.

use std::ffi::{CStr, CString};
use std::{ptr, sync::Once};

use llvm_sys::{disassembler::*, target::*};

unsafe extern "C" {
    // llvm-sys leaves it out.
    fn LLVMInitializeAMDGPUDisassembler();
}

pub struct Disassembler(LLVMDisasmContextRef);

// SAFETY: the context is tied to no thread, and is used only through `&mut`.
unsafe impl Send for Disassembler {}

impl Disassembler {
    pub fn new(chip: &str, lanes: usize) -> Self {
        static START: Once = Once::new();
        // SAFETY: these register the target, once.
        START.call_once(|| unsafe {
            LLVMInitializeAMDGPUTargetInfo();
            LLVMInitializeAMDGPUTargetMC();
            LLVMInitializeAMDGPUDisassembler();
        });
        let [chip, features] = [chip, &format!("+wavefrontsize{lanes}")]
            .map(|text| CString::new(text).expect("the names have no null"));
        // SAFETY: the strings outlive the call, and the callbacks are optional.
        let context = unsafe {
            LLVMCreateDisasmCPUFeatures(
                c"amdgcn-amd-amdhsa".as_ptr(),
                chip.as_ptr(),
                features.as_ptr(),
                ptr::null_mut(),
                0,
                None,
                None,
            )
        };
        assert!(!context.is_null(), "LLVM has no disassembler for {chip:?}");
        Self(context)
    }

    /// The text and the size of the instruction that `code` starts with.
    pub fn first(&mut self, code: &[u8]) -> Option<(String, usize)> {
        let mut text = [0u8; 256];
        // SAFETY: LLVM only reads the code, and keeps within both lengths.
        let size = unsafe {
            let (bytes, length) = (code.as_ptr().cast_mut(), code.len() as u64);
            LLVMDisasmInstruction(
                self.0,
                bytes,
                length,
                0,
                text.as_mut_ptr().cast(),
                text.len(),
            )
        };
        let text = CStr::from_bytes_until_nul(&text).ok()?.to_str().ok()?;
        (size > 0).then(|| (text.trim().to_owned(), size))
    }
}

impl Drop for Disassembler {
    fn drop(&mut self) {
        // SAFETY: nothing else holds the context.
        unsafe { LLVMDisasmDispose(self.0) }
    }
}
