//! Assembles a kernel, and runs it on one buffer.

use std::{env, fs, process::Command};

use amd_machine::{Allocation, CodeObject, Error, Fault, Launch, Memory};

/// The kernel has 32 vector registers, 256 bytes of LDS and 16 of scratch. `body` starts with the
/// buffer's address in `s[0:1]`, the block's id in `s2`, the thread's in `v0`, and four times that
/// in `v1`. It is in RDNA 3's names, or in those of CDNA 3, which the assembler takes for both.
pub fn assemble(chip: &str, body: &str) -> Vec<u8> {
    let (lanes, setting) = match chip {
        "gfx942" => (64, "accum_offset 16"),
        _ => (32, "wavefront_size32 1"),
    };
    let body = body.replace("; ", "\n");
    let source = format!(
        "
.globl kernel
.p2align 8
kernel:
  s_load_dwordx2 s[0:1], s[0:1], 0
  v_lshlrev_b32 v1, 2, v0
  s_waitcnt lgkmcnt(0)
  {body}
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel kernel
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_group_segment_fixed_size 256
  .amdhsa_private_segment_fixed_size 16
  .amdhsa_float_denorm_mode_32 3
  .amdhsa_next_free_vgpr 32
  .amdhsa_next_free_sgpr 16
  .amdhsa_{setting}
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {{.name: kernel, .symbol: kernel.kd, .args: [{{.offset: 0, .size: 8, .value_kind: global_buffer}}],
     .kernarg_segment_size: 8, .kernarg_segment_align: 8, .max_flat_workgroup_size: 256,
     .group_segment_fixed_size: 256, .private_segment_fixed_size: 16,
     .wavefront_size: {lanes}, .sgpr_count: 16, .vgpr_count: 32}}
.end_amdgpu_metadata
"
    );
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.s"), source).unwrap();
    let run = |tool, arguments: &[&str]| {
        let mut command = Command::new(std::path::absolute(env::var(tool).unwrap()).unwrap());
        assert!(
            command
                .args(arguments)
                .current_dir(&folder)
                .status()
                .unwrap()
                .success()
        );
    };
    run(
        "MC",
        &[
            "-triple=amdgcn-amd-amdhsa",
            "-mcpu",
            chip,
            "-filetype=obj",
            "k.s",
            "-o",
            "k.o",
        ],
    );
    run("LLD", &["--shared", "k.o", "-o", "k.hsaco"]);
    fs::read(folder.path().join("k.hsaco")).unwrap()
}

struct Buffer(Allocation);

// SAFETY: a launch uses it from one thread.
unsafe impl Sync for Buffer {}

// SAFETY: `launch` holds the words until the kernel has ended.
unsafe impl Memory for Buffer {
    fn allocation(&self, address: u64) -> Option<Allocation> {
        (address.wrapping_sub(self.0.base) < self.0.size as u64).then_some(self.0)
    }
}

/// The buffer has 64 words, which count up from 100.
pub fn launch(chip: &str, body: &str, blocks: u32, threads: u32) -> Result<Vec<u32>, Error> {
    let kernel = CodeObject::load(&assemble(chip, body))?
        .kernel("kernel")
        .unwrap();
    let mut words: Vec<u32> = (100..164).collect();
    let host = words.as_mut_ptr().cast();
    let buffer = Buffer(Allocation {
        base: host as u64,
        size: 256,
        host,
        writable: true,
    });
    let launch = Launch {
        grid: [blocks, 1, 1],
        block: [threads, 1, 1],
        dynamic_lds: 0,
        arguments: &buffer.0.base.to_le_bytes(),
    };
    kernel.launch(&launch, &buffer, &mut Vec::new())?;
    Ok(words)
}

/// Of one block of 32 threads.
pub fn fault(chip: &str, body: &str) -> Option<Fault> {
    match launch(chip, body, 1, 32) {
        Ok(_) => None,
        Err(Error::Fault(fault)) => Some(*fault),
        Err(other) => panic!("{other}"),
    }
}
