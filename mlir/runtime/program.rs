//! One variant of a library, loaded on a device and ready to call.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use drykiln_manifest::{Entry, Type, Variant, abi::HostFunction};

use crate::{
    Context, Layout, Library, Tensor, Value,
    call::{Call, Resident},
    error::{Error, Result},
};

pub struct Program {
    library: Library,
    context: Context,
    variant: usize,
    functions: Vec<HostFunction>,
    /// Locked only under the context's lock, so never contended.
    resident: Mutex<Resident>,
}

impl Program {
    /// Loads the variant for `target`, or else the best one for the device.
    pub fn load(library: &Library, context: &Context, target: Option<&str>) -> Result<Self> {
        let position = choose_variant(library, context, target)?;
        let variant = &library.manifest().variants[position];
        Ok(Self {
            library: library.clone(),
            context: context.clone(),
            variant: position,
            functions: library.host_functions(variant)?,
            resident: Mutex::new(Resident::load(&mut context.lock(), variant)?),
        })
    }

    pub fn library(&self) -> &Library {
        &self.library
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn variant(&self) -> &Variant {
        &self.library.manifest().variants[self.variant]
    }

    /// Makes argument `position` of `entry` from little-endian host data, after checking its type.
    pub fn argument(
        &self,
        entry: &str,
        position: usize,
        layout: &Layout,
        data: &[u8],
    ) -> Result<Value> {
        let (_, entry) = self.library.entry(entry)?;
        match entry.arguments.get(position) {
            None => Err(wrong_count(entry, "more")),
            Some(expected) if !layout.fits(expected) => Err(wrong_type(entry, position, layout)),
            Some(Type::Scalar { .. }) => Value::scalar(layout.element, data),
            Some(Type::Tensor { .. }) => {
                Tensor::upload(&self.context, layout.clone(), data).map(Value::Tensor)
            }
        }
    }

    /// Runs `entry` and waits for its results.
    pub fn call(&self, entry: &str, arguments: &[Value]) -> Result<Vec<Tensor>> {
        self.start(entry, arguments, true)
    }

    /// Queues `entry` without waiting. The results are good only if the next
    /// [`Program::synchronize`] succeeds.
    pub fn enqueue(&self, entry: &str, arguments: &[Value]) -> Result<Vec<Tensor>> {
        self.start(entry, arguments, false)
    }

    /// Waits for all that is queued, and reports a kernel that failed.
    pub fn synchronize(&self) -> Result<()> {
        self.with_call(|call| call.finish(Ok(())))
    }

    fn start(&self, entry: &str, arguments: &[Value], wait: bool) -> Result<Vec<Tensor>> {
        let (position, entry) = self.library.entry(entry)?;
        let words = self.encode(entry, arguments)?;
        let results = self.with_call(|call| {
            let mut results = call.enqueue(self.functions[position], entry, &words);
            if wait {
                results = call.finish(results);
            }
            results.map(|results| call.hand_over(results))
        })?;
        let adopt = |(address, layout)| Tensor::adopt(&self.context, address, layout);
        Ok(results.into_iter().map(adopt).collect())
    }

    /// Queues `entry` several times with no wait between, and gives the mean time of one on the
    /// device's own clock. `None` if the device has no clock.
    pub fn device_time(
        &self,
        entry: &str,
        arguments: &[Value],
        repetitions: u32,
    ) -> Result<Option<Duration>> {
        let (position, entry) = self.library.entry(entry)?;
        let words = self.encode(entry, arguments)?;
        let repetitions = repetitions.max(1);
        let function = self.functions[position];
        let total = self.with_call(|call| call.time(function, entry, &words, repetitions))?;
        Ok(total.map(|total| total / repetitions))
    }

    fn with_call<T>(&self, work: impl FnOnce(&mut Call<'_>) -> T) -> T {
        let mut state = self.context.lock();
        let mut resident = self.resident.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut Call::new(&mut state, &mut resident, self.variant()))
    }

    /// Checks the arguments, and lays them out as host functions take them.
    fn encode(&self, entry: &Entry, arguments: &[Value]) -> Result<Vec<u64>> {
        if arguments.len() != entry.arguments.len() {
            return Err(wrong_count(entry, arguments.len()));
        }
        let mut words = Vec::with_capacity(4 * arguments.len());
        for (position, value) in arguments.iter().enumerate() {
            if !value.fits(&entry.arguments[position]) {
                return Err(wrong_type(entry, position, value));
            }
            match value {
                Value::Scalar { bits, .. } => words.push(*bits),
                Value::Tensor(tensor) if tensor.context().is(&self.context) => {
                    words.push(tensor.address());
                    words.extend(&tensor.layout().shape);
                }
                Value::Tensor(_) => {
                    return Err(Error::Argument(format!(
                        "argument {position} of @{} belongs to another context",
                        entry.name
                    )));
                }
            }
        }
        Ok(words)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // Queued launches still use the module. Nobody is left to hear of their failure.
        let _ = self.synchronize();
        let resident = self.resident.get_mut();
        let resident = resident.unwrap_or_else(PoisonError::into_inner);
        resident.unload(&mut self.context.lock());
    }
}

fn choose_variant(library: &Library, context: &Context, target: Option<&str>) -> Result<usize> {
    let held = library.targets();
    let chosen = match target {
        Some(target) => context.best_target(&[target]),
        None => context.best_target(&held),
    };
    let position = chosen.and_then(|chosen| held.iter().position(|target| target == chosen));
    position.ok_or_else(|| {
        let (device, held) = (context.description(), held.join(", "));
        let own = context.targets()[0];
        Error::Library(match (target, chosen) {
            (Some(target), None) => {
                format!("{device} cannot run code for {target}; its own target is {own}")
            }
            (Some(target), Some(_)) => {
                format!("the library holds code for {held}; compile it with `--target {target}`")
            }
            (None, _) => format!(
                "the library holds code for {held}, which {device} cannot run; \
                 compile it with `--target {own}`"
            ),
        })
    })
}

fn wrong_count(entry: &Entry, given: impl std::fmt::Display) -> Error {
    let types: Vec<_> = entry.arguments.iter().map(Type::to_string).collect();
    Error::Argument(format!(
        "@{}({}) takes {} argument(s), and was given {given}",
        entry.name,
        types.join(", "),
        types.len()
    ))
}

fn wrong_type(entry: &Entry, position: usize, given: impl std::fmt::Display) -> Error {
    Error::Argument(format!(
        "argument {position} of @{} must be {}, and is {given}",
        entry.name, entry.arguments[position]
    ))
}
