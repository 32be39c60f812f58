//! The `bench` command: the time of one warm call, with its arguments already on the device.

use std::{
    fmt,
    time::{Duration, Instant},
};

use drykiln_process::Staged;
use drykiln_runtime::{SavedState, Span, Value};
use serde::Serialize;

use crate::{
    BenchOptions, Result, Source,
    cache::Evictor,
    kernels::{Breakdown, Traced},
    median::median,
    print,
    session::Session,
};

/// The fewest calls whose median is worth much.
const ENOUGH_CALLS: usize = 10;
/// Slow calls may take this many times the budget to reach that number.
const OVERRUN: f64 = 5.0;
const MOST_CALLS: usize = 100_000;

#[derive(Serialize)]
struct Report<'a> {
    device: &'a str,
    device_description: String,
    target: &'a str,
    entry: &'a str,
    calls: usize,
    /// On the host's clock, from the call to the end of its last kernel.
    median_seconds: f64,
    min_seconds: f64,
    max_seconds: f64,
    /// On the device's clock, for one of many calls queued back to back.
    device_seconds: Option<f64>,
    #[serde(flatten)]
    breakdown: Option<Breakdown>,
}

/// One call, to be made many times.
struct Repeated<'a> {
    session: Session<'a>,
    arguments: Vec<Value>,
    /// As the first call finds it. `None` if no call changes what the next one finds.
    state: Option<SavedState>,
}

impl<'a> Repeated<'a> {
    fn new((session, arguments): (Session<'a>, Vec<Value>)) -> Result<Self> {
        let globals = &session.program.library().manifest().globals;
        let has_state = globals.iter().any(|global| global.is_mutable);
        let has_effects = has_state || !session.entry.donations.is_empty();
        let state = has_effects.then(|| session.program.save_state());
        Ok(Self {
            state: state.transpose()?,
            session,
            arguments,
        })
    }

    /// Undoes the call before, and gives the arguments of the next. Else a position in a cache, say,
    /// would soon run past its end.
    fn rewind(&self) -> Result<Vec<Value>> {
        let (program, entry) = (&self.session.program, &self.session.entry.name);
        let arguments = program.copy_donated(None, entry, &self.arguments)?;
        if let Some(state) = &self.state {
            program.restore_state(state)?;
            program.synchronize()?;
        }
        Ok(arguments)
    }

    /// The seconds of one call, and those with the work around it.
    fn time(&self) -> Result<(f64, f64)> {
        let before = Instant::now();
        let arguments = self.rewind()?;
        let start = Instant::now();
        let _results = self.session.call(arguments)?;
        Ok((
            start.elapsed().as_secs_f64(),
            before.elapsed().as_secs_f64(),
        ))
    }

    /// Times batches of calls, each long enough to hide the latency of its first launch.
    fn device_seconds(&self, budget: f64, host_seconds: f64) -> Result<Option<f64>> {
        const BATCH_SECONDS: f64 = 0.01;
        let calls = match self.state {
            Some(_) => 1,
            None => (BATCH_SECONDS / host_seconds).clamp(1.0, 200.0) as u32,
        };
        let (program, entry) = (&self.session.program, &self.session.entry.name);
        let (start, mut times) = (Instant::now(), Vec::new());
        while times.is_empty() || start.elapsed().as_secs_f64() < budget {
            match program.device_time(entry, &self.rewind()?, calls)? {
                Some(time) => times.push(time.as_secs_f64()),
                None => return Ok(None),
            }
        }
        Ok(Some(median(&mut times)))
    }

    /// The spans of at least two calls, which each start with a cold cache.
    fn trace(&self, budget: f64, evictor: &Evictor) -> Result<Vec<Vec<Span>>> {
        const MOST_TRACED: usize = 25;
        /// CUDA's host queues about so many timed launches while the device does one eviction.
        const HEAD_START: usize = 8;
        let (program, entry) = (&self.session.program, &self.session.entry.name);
        let is_queued_singly = program.context().kind().has_streams();
        let (start, mut calls) = (Instant::now(), Vec::<Vec<Span>>::new());
        while calls.len() < 2 || calls.len() < MOST_TRACED && start.elapsed().as_secs_f64() < budget
        {
            let arguments = self.rewind()?;
            // A device that waits for the host would count that as a kernel's time.
            let launches = calls
                .last()
                .filter(|_| is_queued_singly)
                .map_or(0, Vec::len);
            (0..=launches / HEAD_START).try_for_each(|_| evictor.evict())?;
            let call = || program.call_into(entry, arguments, Vec::new());
            calls.push(program.context().trace(call)?.1);
        }
        Ok(calls)
    }

    /// Under `--kernels`. It also writes the file of `--trace`.
    fn break_down(&self, options: &BenchOptions) -> Result<Option<Breakdown>> {
        if !options.kernels && options.trace.is_none() {
            return Ok(None);
        }
        let (program, context) = (&self.session.program, self.session.program.context());
        let evictor = Evictor::new(context)?;
        let tensors = self.arguments.iter().map(Value::tensor);
        let traced = Traced {
            // The first has had no head start.
            calls: self.trace(options.seconds, &evictor)?.split_off(1),
            variant: program.variant(),
            shapes: tensors
                .map(|it| it.map_or(&[][..], |it| &it.layout().shape))
                .collect(),
        };
        if let Some(path) = &options.trace {
            let (mut files, trace) = (Staged::default(), traced.to_trace(&context.description()));
            files.write(path, |file| writeln!(file, "{trace}"))?;
            files.commit()?;
        }
        let breakdown = || Ok(traced.breakdown(context.capacity()?, evictor.bandwidth()?));
        options.kernels.then(breakdown).transpose()
    }
}

pub fn bench(options: &BenchOptions, source: Source<'_>) -> Result<()> {
    let call = Repeated::new(Session::open(
        &options.run,
        &Vec::from_iter(options.outputs()),
        source,
    )?)?;
    let session = &call.session;

    // The first call fills the pool; more of them let a GPU raise its clocks.
    let arguments = call.rewind()?;
    session.start_profile();
    let start = Instant::now();
    let results = session.call(arguments)?;
    let mut warming = start.elapsed().as_secs_f64();
    session.deliver(results)?;
    while warming < options.seconds / 10.0 {
        warming += call.time()?.1;
    }
    let mut times = sample(options.seconds, || call.time())?;
    let median_seconds = median(&mut times);

    let program = &session.program;
    let report = Report {
        device: program.context().kind().name(),
        device_description: program.context().description(),
        target: &program.variant().target,
        entry: &session.entry.name,
        calls: times.len(),
        median_seconds,
        min_seconds: times[0],
        max_seconds: times[times.len() - 1],
        device_seconds: call.device_seconds(options.seconds / 4.0, median_seconds)?,
        breakdown: call.break_down(options)?,
    };
    if options.json {
        print(serde_json::to_string_pretty(&report).expect("a report has only text keys"))
    } else {
        print(report)
    }
}

/// The times of at least one call. `call` gives its time, and what it took of the budget.
fn sample(budget: f64, mut call: impl FnMut() -> Result<(f64, f64)>) -> Result<Vec<f64>> {
    let (mut times, mut spent) = (Vec::new(), 0.0);
    loop {
        let (time, cost) = call()?;
        times.push(time);
        spent += cost;
        let allowance = if times.len() < ENOUGH_CALLS {
            OVERRUN
        } else {
            1.0
        };
        if spent >= budget * allowance || times.len() == MOST_CALLS {
            return Ok(times);
        }
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [median, min, max] =
            [self.median_seconds, self.min_seconds, self.max_seconds].map(Duration::from_secs_f64);
        let (entry, target, device) = (self.entry, self.target, &self.device_description);
        writeln!(f, "@{entry} for {target} on {device}")?;
        write!(
            f,
            "median {median:.2?}, from {min:.2?} to {max:.2?} in {} call(s)",
            self.calls
        )?;
        if let Some(seconds) = self.device_seconds {
            write!(
                f,
                "\n{:.2?} on the device's clock",
                Duration::from_secs_f64(seconds)
            )?;
        }
        (self.breakdown.iter()).try_for_each(|breakdown| write!(f, "\n\n{breakdown}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repetitions_adapt_to_the_length_of_a_call() {
        let calls = |seconds| sample(1.0, || Ok((seconds / 2.0, seconds))).unwrap().len();
        assert_eq!(calls(30.0), 1);
        assert_eq!(calls(2.0), 3);
        assert_eq!(calls(0.25), ENOUGH_CALLS);
        assert_eq!(calls(1.0 / 1024.0), 1024);
        assert_eq!(calls(0.0), MOST_CALLS);
    }
}
