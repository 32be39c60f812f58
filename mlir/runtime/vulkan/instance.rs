//! Finds a Vulkan device: a GPU of the system's, or else the lavapipe that ships with drykiln.

use std::{
    env,
    ffi::CStr,
    fs,
    mem::{self, ManuallyDrop},
    path::Path,
};

use ash::vk::{self, PhysicalDeviceType as Kind};

use super::doing::Doing;
use crate::{
    error::{Error, Result},
    settings::{DeviceId, DeviceKind},
};

const BUNDLED_LOADER: &str = "vulkan/libvulkan.so.1";
const BUNDLED_LAVAPIPE: &str = "vulkan/libvulkan_lvp.so";

/// Whether a driver that runs on the CPU will do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hardware {
    GpuOnly,
    Any,
}

/// A device that is not yet open.
pub(super) struct Choice {
    pub instance: Instance,
    pub physical: vk::PhysicalDevice,
    pub queue_family: u32,
}

impl Choice {
    /// Devices are numbered from the best.
    pub fn find(hardware: Hardware, ordinal: u32) -> Result<Self> {
        let Devices { instance, usable } = Devices::find(hardware)?;
        let kind = DeviceKind::Vulkan;
        DeviceId { kind, ordinal }.check_among(usable.len() as u32)?;
        let (physical, queue_family) = usable[ordinal as usize];
        Ok(Self {
            instance,
            physical,
            queue_family,
        })
    }
}

struct Devices {
    instance: Instance,
    /// At least one, best first, each with its first queue family that can compute.
    usable: Vec<(vk::PhysicalDevice, u32)>,
}

impl Devices {
    fn find(hardware: Hardware) -> Result<Self> {
        let user_names_drivers = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"]
            .iter()
            .any(|name| env::var_os(name).is_some_and(|value| !value.is_empty()));
        let lavapipe = drykiln_bundle::find(BUNDLED_LAVAPIPE).filter(|_| !user_names_drivers);
        let Some(lavapipe) = lavapipe else {
            return Instance::of_system()?.choose(hardware);
        };
        // The system's drivers may load a libstdc++ that is too old for our lavapipe, so they are
        // left alone where there can be no GPU.
        if kernel_has_gpu()
            && let Ok(gpu) =
                Instance::of_system().and_then(|system| system.choose(Hardware::GpuOnly))
        {
            return Ok(gpu);
        }
        match hardware {
            Hardware::GpuOnly => Err(no_gpu()),
            Hardware::Any if let Some(other) = clashing_llvm(&lavapipe) => {
                Err(Error::NoDevice(format!(
                    "lavapipe cannot run in a process that has loaded {other}, as some builds of \
                     HIP do; if the device is named `vulkan`, HIP is not loaded"
                )))
            }
            Hardware::Any => Instance::of_driver(&lavapipe)
                .and_then(|bundled| bundled.choose(hardware))
                .or_else(|error| {
                    let system = Instance::of_system().and_then(|system| system.choose(hardware));
                    system.map_err(|_| error)
                }),
        }
    }
}

fn kernel_has_gpu() -> bool {
    let has_render_node = fs::read_dir("/dev/dri").is_ok_and(|mut nodes| nodes.next().is_some());
    let others = ["/dev/nvidiactl", "/dev/dxg", "/dev/mali0", "/dev/kgsl-3d0"];
    has_render_node || others.iter().any(|node| Path::new(node).exists())
}

/// The file of another LLVM, if the driver's own has been bound to its tables and so would crash.
/// GCC makes such symbols unique in a process, whatever their versions.
fn clashing_llvm(driver: &Path) -> Option<String> {
    const TABLE: &[u8] = b"_ZZN4llvm10FoldingSetINS_6SDNodeEE17getFoldingSetInfoEvE4Info";
    // SAFETY: the file is a Vulkan driver. It stays loaded, as it is about to be used.
    let driver = ManuallyDrop::new(unsafe { libloading::Library::new(driver) }.ok()?);
    // SAFETY: the symbols are only located. The loader names every file that it finds one in.
    let file_of = |symbol| unsafe {
        let (address, mut place) = (*driver.get(symbol).ok()?, mem::zeroed());
        (libc::dladdr(address, &mut place) != 0).then(|| CStr::from_ptr(place.dli_fname))
    };
    let (own, bound) = (file_of(&b"LLVMContextCreate"[..])?, file_of(TABLE)?);
    (own != bound).then(|| bound.to_string_lossy().into_owned())
}

pub(super) struct Instance {
    pub handle: ash::Instance,
    /// Keeps the loader's library open.
    pub entry: ash::Entry,
}

impl Instance {
    /// An instance with the drivers that the loader finds by itself.
    fn of_system() -> Result<Self> {
        Self::new(system_loader().or_else(bundled_loader), Default::default())
    }

    /// An instance with one driver only. Setting a variable would not be safe among threads.
    fn of_driver(path: &Path) -> Result<Self> {
        let unusable =
            |error| Error::NoDevice(format!("the bundled lavapipe is unusable: {error}"));
        // SAFETY: the file is a Vulkan driver, and the symbol has this type in every driver. It
        // is never unloaded, since its threads may outlive an instance.
        let entry_point = unsafe {
            let driver = ManuallyDrop::new(libloading::Library::new(path).map_err(unusable)?);
            *driver.get(b"vk_icdGetInstanceProcAddr").map_err(unusable)?
        };
        let drivers = [vk::DirectDriverLoadingInfoLUNARG::default()
            .pfn_get_instance_proc_addr(Some(entry_point))];
        let mut list = vk::DirectDriverLoadingListLUNARG::default()
            .mode(vk::DirectDriverLoadingModeLUNARG::EXCLUSIVE)
            .drivers(&drivers);
        let extensions = [ash::lunarg::direct_driver_loading::NAME.as_ptr()];
        let info = vk::InstanceCreateInfo::default()
            .enabled_extension_names(&extensions)
            .push_next(&mut list);
        Self::new(bundled_loader().or_else(system_loader), info)
    }

    fn new(loader: Option<ash::Entry>, info: vk::InstanceCreateInfo<'_>) -> Result<Self> {
        let entry = loader.ok_or_else(|| {
            Error::NoDevice("libvulkan.so.1 was not found; install the Vulkan loader".into())
        })?;
        let application = vk::ApplicationInfo::default()
            .engine_name(c"drykiln")
            .api_version(vk::API_VERSION_1_3);
        // SAFETY: the information is complete.
        let handle =
            match unsafe { entry.create_instance(&info.application_info(&application), None) } {
                Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => return Err(no_driver()),
                result => result.doing("start")?,
            };
        Ok(Self { handle, entry })
    }

    pub fn has_extension(&self, device: vk::PhysicalDevice, name: &CStr) -> bool {
        // SAFETY: the device is of this instance.
        let all = unsafe { self.handle.enumerate_device_extension_properties(device) };
        (all.iter().flatten()).any(|extension| extension.extension_name_as_c_str() == Ok(name))
    }

    fn choose(self, hardware: Hardware) -> Result<Devices> {
        const BEST_FIRST: [Kind; 5] = [
            Kind::DISCRETE_GPU,
            Kind::INTEGRATED_GPU,
            Kind::VIRTUAL_GPU,
            Kind::OTHER,
            Kind::CPU,
        ];
        let candidate = |device| {
            // SAFETY: the device is of this instance.
            let (properties, families) = unsafe {
                (
                    self.handle.get_physical_device_properties(device),
                    self.handle
                        .get_physical_device_queue_family_properties(device),
                )
            };
            let mut flags = families.iter().map(|family| family.queue_flags);
            let family = flags.position(|flags| flags.contains(vk::QueueFlags::COMPUTE))? as u32;
            let rank = BEST_FIRST
                .iter()
                .position(|&kind| kind == properties.device_type)?;
            (properties.api_version >= vk::API_VERSION_1_2).then_some((rank, device, family))
        };
        // SAFETY: the instance is alive. The loader fails if no driver finds a device.
        let devices = unsafe { self.handle.enumerate_physical_devices() }.unwrap_or_default();
        let mut ranked: Vec<_> = devices.into_iter().filter_map(candidate).collect();
        ranked.sort_by_key(|&(rank, ..)| rank);
        // A driver on the CPU never stands in for a GPU that is missing from several.
        match ranked.iter().position(|it| BEST_FIRST[it.0] == Kind::CPU) {
            None if ranked.is_empty() => return Err(no_driver()),
            Some(0) if hardware == Hardware::GpuOnly => return Err(no_gpu()),
            Some(gpus @ 1..) => ranked.truncate(gpus),
            _ => {}
        }
        let usable = ranked
            .into_iter()
            .map(|(_, device, family)| (device, family));
        Ok(Devices {
            instance: self,
            usable: usable.collect(),
        })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: its one device, if any, is already destroyed.
        unsafe { self.handle.destroy_instance(None) }
    }
}

fn system_loader() -> Option<ash::Entry> {
    // SAFETY: the library is the Vulkan loader, and an instance keeps its entry alive.
    unsafe { ash::Entry::load() }.ok()
}

fn bundled_loader() -> Option<ash::Entry> {
    // SAFETY: as for the system's loader.
    unsafe { ash::Entry::load_from(drykiln_bundle::find(BUNDLED_LOADER)?) }.ok()
}

fn no_driver() -> Error {
    let why = "no driver offers a Vulkan 1.2 device; install one, or name it in VK_DRIVER_FILES";
    Error::NoDevice(why.into())
}

fn no_gpu() -> Error {
    Error::NoDevice("no driver offers a GPU".into())
}
