//! Decides whether a batch goes as a graph, and keeps the graphs.
//!
//! A graph's launch costs about what one kernel's does. Updating a node costs less than launching
//! it, and building one several times more. So a graph is built only for what has come before, is
//! updated when buffers move, and is passed over when most of its sizes change.

use std::collections::HashMap;

use super::{
    batch::{Batch, Changes, Signatures},
    driver::{GraphId, Graphs, Reuse},
};
use crate::{
    error::{Error, Result},
    handles::Stream,
    launch::ModuleId,
    switch,
};

/// If it is `0`, the runtime makes no graphs.
const VARIABLE: &str = "DRYKILN_CUDA_GRAPHS";

const FEWEST_COMMANDS: usize = 5;

/// Each node takes some kilobytes, on the host and on the device.
const MOST_NODES: usize = 32_768;
const MOST_GRAPHS: usize = 128;

/// Of one structure, for a caller that goes round a few sets of buffers or sizes.
const MOST_ALIKE: usize = 8;

/// How often a batch must have come, within so many misses, to get a graph of its own, and to take
/// the place of another's.
const WINDOW: usize = 256;
const SIGHTINGS_TO_BUILD: usize = 2;
const SIGHTINGS_TO_EVICT: usize = 8;

#[derive(Default)]
pub(crate) struct GraphCache {
    /// The latest to be used is last.
    graphs: Vec<Cached>,
    /// By signature, among the batches of this window that had no graph.
    sightings: HashMap<u64, usize>,
    misses: usize,
    /// By signature, the latest batch of this window for each structure that has no graph.
    precedents: HashMap<u64, Batch>,
}

struct Cached {
    id: GraphId,
    /// What it would run now.
    batch: Batch,
}

enum Choice {
    Plain,
    Update(usize),
    Replace(usize),
    Build,
}

impl GraphCache {
    /// `None` if graphs are turned off.
    pub fn from_environment() -> Result<Option<Self>> {
        Ok(switch::is_on(VARIABLE)?.then(Self::default))
    }

    pub fn submit(&mut self, driver: &mut dyn Graphs, stream: Stream, batch: &Batch) -> Result<()> {
        match self.graph_for(driver, batch)? {
            Some(graph) => driver.launch_graph(stream, graph),
            None => driver.issue(stream, batch),
        }
    }

    fn graph_for(&mut self, driver: &mut dyn Graphs, batch: &Batch) -> Result<Option<GraphId>> {
        let reuse = driver.reuse();
        if batch.len() < FEWEST_COMMANDS || reuse == Reuse::Never {
            return Ok(None);
        }
        let same = self.graphs.iter().rposition(|it| it.batch.repeats(batch));
        let (position, changed) = match same {
            Some(position) => (position, Vec::new()),
            None => match self.choose(batch, reuse == Reuse::Updates) {
                Choice::Plain => return Ok(None),
                Choice::Build => return self.build(driver, batch),
                Choice::Replace(at) => {
                    driver.destroy_graph(self.graphs.remove(at).id);
                    return self.build(driver, batch);
                }
                Choice::Update(at) => (at, batch.changed_since(&self.graphs[at].batch).collect()),
            },
        };
        let mut graph = self.graphs.remove(position);
        // A driver may refuse to move a copy to memory of another kind. If anything else is wrong,
        // the plain launches will say so.
        if driver.update(graph.id, batch, &changed).is_err() {
            driver.destroy_graph(graph.id);
            return Ok(None);
        }
        if !changed.is_empty() {
            graph.batch.take_values_of(batch);
        }
        Ok(Some(self.graphs.push_mut(graph).id))
    }

    fn choose(&mut self, batch: &Batch, may_update: bool) -> Choice {
        let signatures = batch.signatures();
        let seen = self.sight(&signatures);
        let alike = self.graphs.iter().enumerate();
        let alike: Vec<_> = alike
            .filter(|(_, graph)| graph.batch.has_structure_of(batch))
            .map(|(position, graph)| (position, batch.changes_since(&graph.batch)))
            .collect();
        let nearest = alike.iter().rev().min_by_key(|(_, changes)| cost(changes));

        let sightings = match nearest {
            _ if !may_update => seen.whole,
            None if self.is_near_precedent(signatures.structure, batch) => seen.structure,
            // These buffers have no graph yet, and one would serve them whatever their scalars.
            Some((_, changes))
                if 2 * changes.resized <= batch.len()
                    && alike.iter().all(|(_, changes)| changes.moved > 0) =>
            {
                seen.addresses
            }
            _ => seen.whole,
        };
        let is_crowded = alike.len() == MOST_ALIKE;
        let enough = match is_crowded || !self.has_room_for(batch) {
            true => SIGHTINGS_TO_EVICT,
            false => SIGHTINGS_TO_BUILD,
        };
        if sightings >= enough {
            for signature in [signatures.structure, signatures.addresses, signatures.whole] {
                self.sightings.remove(&signature);
            }
            return match is_crowded {
                true if may_update => Choice::Update(alike[0].0),
                true => Choice::Replace(alike[0].0),
                false => Choice::Build,
            };
        }
        match nearest.filter(|_| may_update) {
            Some((position, changes)) if cost(changes) <= batch.len() => Choice::Update(*position),
            _ => Choice::Plain,
        }
    }

    /// How often each has come, this time included.
    fn sight(&mut self, signatures: &Signatures<u64>) -> Signatures<usize> {
        self.misses += 1;
        if self.misses.is_multiple_of(WINDOW) {
            self.start_window();
        }
        let mut count = |signature| {
            let count = self.sightings.entry(signature).or_default();
            *count += 1;
            *count
        };
        Signatures {
            structure: count(signatures.structure),
            addresses: count(signatures.addresses),
            whole: count(signatures.whole),
        }
    }

    fn start_window(&mut self) {
        self.sightings.clear();
        self.precedents.clear();
    }

    /// Whether a graph of the last batch with this structure would have served this one.
    fn is_near_precedent(&mut self, structure: u64, batch: &Batch) -> bool {
        let known = self.precedents.get_mut(&structure);
        if let Some(precedent) = known.filter(|it| it.has_structure_of(batch)) {
            let changes = batch.changes_since(precedent);
            precedent.take_values_of(batch);
            return cost(&changes) <= batch.len();
        }
        if self.precedents.values().map(Batch::len).sum::<usize>() > MOST_NODES {
            self.precedents.clear();
        }
        self.precedents.insert(structure, batch.clone());
        false
    }

    fn has_room_for(&self, batch: &Batch) -> bool {
        let nodes: usize = self.graphs.iter().map(|graph| graph.batch.len()).sum();
        self.graphs.len() < MOST_GRAPHS && nodes + batch.len() <= MOST_NODES
    }

    fn build(&mut self, driver: &mut dyn Graphs, batch: &Batch) -> Result<Option<GraphId>> {
        while !self.graphs.is_empty() && !self.has_room_for(batch) {
            driver.destroy_graph(self.graphs.remove(0).id);
        }
        let id = match driver.instantiate(batch) {
            // Plain launches need none.
            Err(Error::OutOfMemory { .. }) => return Ok(None),
            other => other?,
        };
        let batch = batch.clone();
        self.graphs.push(Cached { id, batch });
        Ok(Some(id))
    }

    /// Destroys the graphs that launch the module's kernels.
    pub fn forget(&mut self, driver: &mut dyn Graphs, module: ModuleId) {
        for graph in self.graphs.extract_if(.., |it| it.batch.uses(module)) {
            driver.destroy_graph(graph.id);
        }
        // Another module will get its number.
        self.start_window();
    }
}

/// That of an update, where plain launches cost 1 each. A resized node counts twice, so that sizes
/// that keep changing never hold up the device's start.
fn cost(changes: &Changes) -> usize {
    changes.all + changes.resized
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

    use slab::Slab;

    use super::*;
    use crate::{graphs::driver::GraphLife, handles::Event};

    /// Checks what each launch would run, and adds up about what it costs a driver, in launches.
    #[derive(Default)]
    struct Meter {
        graphs: Slab<Batch>,
        launched: Option<GraphId>,
        cost: f64,
        reuse: Reuse,
        refuses_updates: bool,
        is_full: bool,
    }

    impl Graphs for Meter {
        fn issue(&mut self, _: Stream, batch: &Batch) -> Result<()> {
            self.cost += batch.len() as f64;
            Ok(())
        }

        fn reuse(&self) -> Reuse {
            self.reuse
        }

        fn instantiate(&mut self, batch: &Batch) -> Result<GraphId> {
            if self.is_full {
                return Err(Error::OutOfMemory { bytes: 0 });
            }
            self.cost += 4.0 * batch.len() as f64;
            Ok(self.graphs.insert(batch.clone()))
        }

        fn update(&mut self, graph: GraphId, batch: &Batch, changed: &[usize]) -> Result<()> {
            if self.refuses_updates && !changed.is_empty() {
                return Err(Error::Failed("refused".into()));
            }
            assert!(self.reuse == Reuse::Updates || changed.is_empty());
            let differences = batch.changed_since(&self.graphs[graph]);
            assert_eq!(Vec::from_iter(differences), changed);
            self.graphs[graph].take_values_of(batch);
            self.cost += 0.5 * changed.len() as f64;
            Ok(())
        }

        fn launch_graph(&mut self, _: Stream, graph: GraphId) -> Result<()> {
            (self.launched, self.cost) = (Some(graph), self.cost + 1.0);
            Ok(())
        }

        fn destroy_graph(&mut self, graph: GraphId) {
            self.graphs.remove(graph);
        }

        fn capture_of(&mut self, _: Stream) -> Result<Option<u64>> {
            unreachable!()
        }

        fn watch_capture(&mut self, _: Stream) -> Result<GraphLife> {
            unreachable!()
        }

        fn record_in_replays(&mut self, _: Stream, _: Event) -> Result<()> {
            unreachable!()
        }
    }

    /// The number of copies, their source and their size.
    type Call = (usize, u64, usize);

    /// Says whether it went as a graph.
    fn submit(cache: &mut GraphCache, meter: &mut Meter, (count, from, bytes): Call) -> bool {
        let mut batch = Batch::default();
        (0..count).for_each(|to| batch.push_copy(to as u64, from, bytes));
        cache.submit(meter, Stream::DEFAULT, &batch).unwrap();
        let nodes: usize = meter.graphs.iter().map(|(_, graph)| graph.len()).sum();
        assert!(meter.graphs.len() <= MOST_GRAPHS && nodes <= MOST_NODES);
        assert!(cache.sightings.len() <= 3 * WINDOW);
        let launched = meter.launched.take();
        launched.inspect(|&it| assert!(meter.graphs[it].repeats(&batch)));
        launched.is_some()
    }

    #[test]
    fn no_mix_of_calls_costs_much_more_than_plain_launches() {
        let kinds: [fn(usize) -> Call; 3] = [
            |n| (40, 0, n),
            |n| (40, n as u64, n),
            |n| (5 + n % 200, 0, n / 200),
        ];
        let choices = [3, 9, 20, 50, 150, 400, 100_000];
        let mixes = kinds.iter().flat_map(|kind| choices.map(|n| (kind, n)));
        let reuses = [Reuse::Updates, Reuse::Repeats];
        for ((kind, choices), reuse) in mixes.flat_map(|mix| reuses.map(|reuse| (mix, reuse))) {
            let (cache, meter) = (&mut GraphCache::default(), &mut Meter::default());
            meter.reuse = reuse;
            let (random, mut plain) = (BuildHasherDefault::<DefaultHasher>::new(), 0);
            for round in 0..1000 {
                let call = kind(random.hash_one(round) as usize % choices);
                submit(cache, meter, call);
                plain += call.0;
            }
            let ratio = meter.cost / plain as f64;
            let most = if choices < 10 { 0.3 } else { 1.2 };
            assert!(ratio < most, "{ratio} for {choices} like {:?}", kind(1));
        }
    }

    #[test]
    fn a_call_that_goes_on_takes_the_place_of_old_graphs() {
        let (cache, meter) = (&mut GraphCache::default(), &mut Meter::default());
        let lengths = (5..300).chain([8000, 8001, 8002, 8003, 8004]);
        let sizes = (0..20).map(|bytes| (9, 0, bytes));
        for call in lengths.map(|count| (count, 0, 1)).chain(sizes) {
            assert!((0..2 * SIGHTINGS_TO_EVICT).any(|_| submit(cache, meter, call)));
            assert!(submit(cache, meter, call));
        }
    }

    #[test]
    fn what_the_driver_cannot_build_or_update_goes_as_plain_launches() {
        let (cache, meter) = (&mut GraphCache::default(), &mut Meter::default());
        (meter.is_full, meter.refuses_updates) = (true, true);
        assert!((0..4).all(|_| !submit(cache, meter, (9, 0, 1))));
        meter.is_full = false;
        assert!((0..2).any(|_| submit(cache, meter, (9, 0, 1))));
        assert!(!submit(cache, meter, (9, 16, 1)) && meter.graphs.is_empty());
    }
}
