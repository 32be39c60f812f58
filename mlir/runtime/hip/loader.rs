//! Finds HIP's library, and starts it.

use std::{
    env,
    ffi::{CStr, OsStr, c_int, c_void},
    fmt::Display,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    ptr,
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use libloading::Library;

use super::{status::Doing, sys};
use crate::{
    error::{Error, Result},
    fork,
};

/// The first is there only if ROCm's headers are.
const NAMES: [&str; 3] = ["libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6"];
const WAY_OUT: &str = "install ROCm 6 or 7";

/// HIP's major number, then its minor.
pub type Release = (i32, i32);

/// A program's destructors may run after HIP's, and HIP does not notice a call that comes then.
static IS_EXITING: AtomicBool = AtomicBool::new(false);

extern "C" fn note_exit() {
    IS_EXITING.store(true, Relaxed);
}

/// Makes the functions of [`sys`] safe to call.
pub fn load() -> Result<Release> {
    static LOADED: OnceLock<Result<(Release, u32)>> = OnceLock::new();
    let loaded = LOADED.get_or_init(|| Ok((start().map_err(unavailable)?, fork::generation())));
    match loaded.clone()? {
        _ if IS_EXITING.load(Relaxed) => Err(unavailable("the process is exiting")),
        (release, generation) if generation == fork::generation() => Ok(release),
        _ => Err(unavailable(
            "HIP was started before this process was forked, and does not survive a fork; \
             use it only after the fork, or spawn the child",
        )),
    }
}

pub fn unavailable(why: impl Display) -> Error {
    Error::NoDevice(format!("cannot open the hip device: {why}"))
}

fn start() -> Result<Release, String> {
    // HIP's threads run its code until the process ends.
    let library = Box::leak(Box::new(open()?));
    // SAFETY: the library has HIP's name.
    unsafe { sys::bind(library) }
        .map_err(|function| format!("{} lacks {function}; {WAY_OUT}", NAMES[0]))?;
    let mut number = 0;
    // SAFETY: the functions are bound, and this one is the same in every release.
    let asked = unsafe { sys::hipRuntimeGetVersion(&mut number) };
    (asked.doing("tell its version")).map_err(|why| why.to_string())?;
    let (major, minor) = (number / 10_000_000, number / 100_000 % 100);
    if !(6..=7).contains(&major) {
        return Err(format!("{} is of HIP {major}.{minor}; {WAY_OUT}", NAMES[0]));
    }
    // SAFETY: 0 is the only valid flag.
    let started = unsafe { sys::hipInit(0) };
    started.doing("start").map_err(|why| match started {
        sys::hipErrorNoDevice => format!(
            "HIP {major}.{minor} finds no AMD GPU; it needs the amdgpu driver, and permission to \
             use /dev/kfd and /dev/dri"
        ),
        _ => why.to_string(),
    })?;
    // SAFETY: it has no preconditions. The latest handler runs first, so this one before HIP's.
    unsafe { libc::atexit(note_exit) };
    Ok((major, minor))
}

/// A copy that is loaded already comes first. PyTorch brings its own, and no other copy would know
/// its memory and its streams.
fn open() -> Result<Library, String> {
    let rocm = env::var_os("ROCM_PATH").filter(|path| !path.is_empty());
    let folder = Path::new(&rocm.unwrap_or("/opt/rocm".into())).join("lib");
    let paths = (loaded_copy().into_iter())
        .chain(NAMES.map(PathBuf::from))
        .chain(NAMES.map(|name| folder.join(name)));
    let mut why = format!("{} was not found; {WAY_OUT}", NAMES[0]);
    for path in paths {
        // SAFETY: this loads AMD's library.
        match unsafe { Library::new(&path) } {
            Ok(library) => return Ok(library),
            Err(error) if path.exists() => why = format!("cannot load {}: {error}", path.display()),
            Err(_) => {}
        }
    }
    Err(why)
}

fn loaded_copy() -> Option<PathBuf> {
    unsafe extern "C" fn visit(
        object: *mut libc::dl_phdr_info,
        _: usize,
        to: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader gives each object a name, and `to` is the variable below.
        let (name, found) = unsafe {
            let found = &mut *to.cast::<Option<PathBuf>>();
            (CStr::from_ptr((*object).dlpi_name), found)
        };
        let path = Path::new(OsStr::from_bytes(name.to_bytes()));
        // A wheel may put a digest in the name.
        let is_hip = (path.file_name()).is_some_and(|it| it.as_bytes().starts_with(b"libamdhip64"));
        *found = is_hip.then(|| path.to_owned());
        is_hip.into()
    }
    let mut found = None::<PathBuf>;
    // SAFETY: `visit` takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(visit), ptr::from_mut(&mut found).cast()) };
    found
}
