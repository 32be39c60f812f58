//! The ways to call an entry.

use std::{borrow::Cow, time::Duration};

use drykiln_manifest::Type;

use super::Program;
use crate::{
    CudaStream, Layout, Tensor, Value,
    call::{Call, Returned},
    error::{Error, Result},
    int4,
    request::{self, Request, wrong_count, wrong_type},
    stream::StreamId,
};

impl Program {
    /// Makes argument `position` of `entry` from little-endian host data, after checking its type.
    /// One of 4-bit integers may also be given as 8-bit ones that fit.
    pub fn argument(
        &self,
        entry: &str,
        position: usize,
        layout: &Layout,
        data: &[u8],
    ) -> Result<Value> {
        let (_, entry) = self.library.entry(entry)?;
        let expected = entry.arguments.get(position);
        let expected = expected.ok_or_else(|| wrong_count(entry, "more"))?;
        let (mut taken, mut data) = (layout.clone(), Cow::from(data));
        if int4::can_narrow(layout.element, expected.element()) {
            taken.element = expected.element();
        }
        if !taken.fits(expected) {
            return Err(wrong_type(entry, position, layout));
        }
        if taken.element != layout.element {
            layout.check_length(&data)?;
            let refuse =
                |why| Error::Argument(format!("argument {position} of @{}: {why}", entry.name));
            data = int4::narrow(layout.element, taken.element, &data, 0)
                .map_err(refuse)?
                .into();
        }
        match expected {
            Type::Scalar { .. } => Value::scalar(taken.element, &data),
            Type::Tensor { .. } => Tensor::upload(&self.context, taken, &data).map(Value::Tensor),
        }
    }

    /// Runs `entry` and waits for its results. It first reports a failure of what this thread has
    /// queued, since the arguments may come from that.
    ///
    /// No argument changes, so the entry gets a copy of one that is donated. [`Program::call_into`]
    /// saves that copy.
    pub fn call(&self, entry: &str, arguments: &[Value]) -> Result<Vec<Tensor>> {
        self.call_into(
            entry,
            self.copy_donated(None, entry, arguments)?,
            Vec::new(),
        )
    }

    /// Like [`Program::call`], but writes results in place: into the donated arguments, and into
    /// `results`, which is empty or has an element for each. These tensors must have no clones.
    /// They come back as the results, unless the call fails.
    pub fn call_into(
        &self,
        entry: &str,
        arguments: Vec<Value>,
        results: Vec<Option<Tensor>>,
    ) -> Result<Vec<Tensor>> {
        let (position, entry) = self.library.entry(entry)?;
        let request = Request::new(&self.context, entry, &arguments, &results)?;
        let returned = self.with_call(&mut *self.context.lock()?, &request, |call, queued| {
            if !queued.is_empty() {
                call.settle(queued);
            }
            queued.own_failure()?;
            let returned = call.enqueue(self.functions[position]);
            call.finish(returned).map(|it| call.hand_over(it))
        })?;
        self.adopt(&request, returned, None)
    }

    /// Queues `entry` without waiting. The results are good only if the next
    /// [`Program::synchronize`] succeeds.
    pub fn enqueue(&self, entry: &str, arguments: &[Value]) -> Result<Vec<Tensor>> {
        self.enqueue_on(None, entry, arguments)
    }

    /// Like [`Program::enqueue`], on the caller's stream if there is one. A result may be dropped
    /// as soon as the caller has queued there the last work that reads it.
    pub fn enqueue_on(
        &self,
        stream: Option<CudaStream>,
        entry: &str,
        arguments: &[Value],
    ) -> Result<Vec<Tensor>> {
        let arguments = self.copy_donated(stream, entry, arguments)?;
        self.enqueue_into(stream, entry, arguments, Vec::new())
    }

    /// Like [`Program::enqueue_on`], and writes in place as [`Program::call_into`] does.
    pub fn enqueue_into(
        &self,
        stream: Option<CudaStream>,
        entry: &str,
        arguments: Vec<Value>,
        results: Vec<Option<Tensor>>,
    ) -> Result<Vec<Tensor>> {
        self.enqueue_with(stream, entry, arguments, results, |_, queued| queued)
    }

    /// Like [`Program::enqueue_into`], but if the call launches a kernel that has an assert, it
    /// waits for that kernel and reports a failure itself. A captured call never waits.
    pub fn enqueue_checked(
        &self,
        stream: Option<CudaStream>,
        entry: &str,
        arguments: Vec<Value>,
        results: Vec<Option<Tensor>>,
    ) -> Result<Vec<Tensor>> {
        self.enqueue_with(stream, entry, arguments, results, |call, queued| {
            call.finish_asserts(queued)
        })
    }

    fn enqueue_with(
        &self,
        stream: Option<CudaStream>,
        entry: &str,
        arguments: Vec<Value>,
        results: Vec<Option<Tensor>>,
        end: impl FnOnce(&mut Call<'_>, Result<Vec<Returned>>) -> Result<Vec<Returned>>,
    ) -> Result<Vec<Tensor>> {
        let (position, entry) = self.library.entry(entry)?;
        let request = Request::new(&self.context, entry, &arguments, &results)?;
        let (returned, stream) = self.context.queue_on(stream, |state| {
            self.with_call(state, &request, |call, queued| {
                queued.add_this_thread();
                let returned = call.enqueue(self.functions[position]);
                end(call, returned).map(|it| call.hand_over(it))
            })
        })?;
        self.adopt(&request, returned, stream)
    }

    /// Queues `entry` several times with no wait between, and gives the mean time of one on the
    /// device's own clock. `None` if the device has no clock. Each finds the state, and the copies
    /// of the donated arguments, as the one before has left them.
    pub fn device_time(
        &self,
        entry: &str,
        arguments: &[Value],
        repetitions: u32,
    ) -> Result<Option<Duration>> {
        let arguments = self.copy_donated(None, entry, arguments)?;
        let (position, entry) = self.library.entry(entry)?;
        let request = Request::new(&self.context, entry, &arguments, &[])?;
        let repetitions = repetitions.max(1);
        let total = self.with_call(&mut *self.context.lock()?, &request, |call, _| {
            call.time(self.functions[position], repetitions)
        })?;
        Ok(total.map(|total| total / repetitions))
    }

    /// Refuses a wrong count or type of arguments, as a call would.
    pub fn check_arguments(&self, entry: &str, arguments: &[Value]) -> Result<()> {
        request::encode(&self.context, self.library.entry(entry)?.1, arguments).map(drop)
    }

    /// `arguments`, with a copy in place of each that `entry` donates. The copies are queued.
    pub fn copy_donated(
        &self,
        stream: Option<CudaStream>,
        entry: &str,
        arguments: &[Value],
    ) -> Result<Vec<Value>> {
        let (entry, mut given) = (self.library.entry(entry)?.1, arguments.to_vec());
        if !entry.donations.is_empty() {
            request::encode(&self.context, entry, arguments)?;
            let donated = entry.donations.iter().map(|donation| donation.argument);
            let tensors = donated.clone().filter_map(|at| arguments[at].tensor());
            let copies = Tensor::duplicate(stream, &Vec::from_iter(tensors))?;
            (donated.zip(copies)).for_each(|(at, copy)| given[at] = copy.into());
        }
        Ok(given)
    }

    fn adopt(
        &self,
        request: &Request<'_>,
        returned: Vec<Returned>,
        stream: Option<StreamId>,
    ) -> Result<Vec<Tensor>> {
        let adopt = |(position, (address, layout)): (usize, Returned)| {
            let tensor = match request.holder(position) {
                None => Tensor::adopt(&self.context, address, layout),
                Some(holder) if *holder.layout() == layout => holder.clone(),
                // It was given as unsigned.
                Some(holder) => holder.view(&self.context, layout)?,
            };
            stream.inspect(|&stream| tensor.written_on(stream));
            Ok(tensor)
        };
        returned.into_iter().enumerate().map(adopt).collect()
    }
}
