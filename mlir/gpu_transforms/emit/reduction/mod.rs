//! The kernel that reduces rows or columns, any number of times, and stores what depends on that.

mod sweep;

use drykiln_target::Target;

use self::sweep::Sweep;
use super::{
    code::{Code, Write},
    kernel::{Launch, barrier, exchange},
    point::Point,
};
use crate::{
    algebra::{Expr, Index, volume},
    fuse::{Group, Reduced},
    program::Combiner,
    schedule::{Layout, Reduction},
};

pub fn emit(code: &mut Code, group: &Group, schedule: &Reduction, target: &Target) -> Launch {
    let slots = schedule.threads / schedule.parts;
    let [rows_each, _] = schedule.points_in_a_step();
    let blocks = volume(&group.rows).div_ceil(slots * rows_each);
    let mut launch = Launch::begin(code, target, &blocks, schedule.threads);
    let (slot, part) = match schedule.layout {
        Layout::Rows => launch.thread.div_rem(schedule.parts),
        Layout::Columns => (&launch.thread % slots, &launch.thread / slots),
    };
    let first_row = (&launch.block * slots + &slot) * rows_each;
    let rows = (0..rows_each).map(|lane| Point::at(&group.rows, &(&first_row + lane)));
    let rows: Vec<Point> = rows.collect();
    let mut sweep = Sweep::new(group, schedule, &launch.thread, &part);
    if let Some(stash) = &schedule.stash {
        sweep.stash(code, &mut launch, stash, &rows);
    }
    let mut thread = Thread {
        group,
        schedule,
        target,
        launch,
        slot,
        part,
        rows,
        sweep,
    };
    for reduced in &group.reductions {
        thread.reduce(code, reduced);
    }
    thread.store(code);
    thread.launch
}

struct Thread<'a> {
    group: &'a Group,
    schedule: &'a Reduction,
    target: &'a Target,
    launch: Launch,
    /// Tells apart the threads of a block that have different rows.
    slot: Index,
    /// Tells apart those that have the same.
    part: Index,
    /// With the results of the reductions so far.
    rows: Vec<Point>,
    sweep: Sweep<'a>,
}

impl Thread<'_> {
    fn reduce(&mut self, code: &mut Code, reduced: &Reduced) {
        let Reduced {
            combiner, terms, ..
        } = reduced;
        // Rows past the end are never stored, so only columns need a mask.
        let rows: Vec<Point> = self.rows.iter().map(Point::as_real).collect();
        let shares = self
            .sweep
            .reduce(code, &rows, combiner, |code, rows, state| {
                let mut updated = Vec::new();
                for (points, so_far) in rows.iter().zip(state.chunks(terms.len())) {
                    updated.extend(points.iter().fold(so_far.to_vec(), |so_far, point| {
                        let terms = combiner.masked(&point.is_real, &point.exprs(terms));
                        combiner.combine(&so_far, &terms)
                    }));
                }
                code.compute(&updated)
            });
        let totals = self.combine_parts(code, combiner, shares);
        for (row, total) in self.rows.iter_mut().zip(totals.chunks(terms.len())) {
            let results = code.compute(&combiner.combine(&row.exprs(&reduced.inits), total));
            *row = row.clone().with_values(&reduced.results, &results);
        }
    }

    fn store(&self, code: &mut Code) {
        let (per_row, per_element): (Vec<_>, Vec<_>) = self
            .group
            .stores
            .iter()
            .partition(|store| store.once_per_row);
        let leaders = self
            .rows
            .iter()
            .map(|row| row.clone().only_if(&self.part.below(1)));
        code.write_all(
            &leaders
                .flat_map(|row| row.writes(per_row.clone()))
                .collect::<Vec<_>>(),
        );
        if per_element.is_empty() {
            return;
        }
        self.sweep.run(code, &self.rows, &[], |code, rows, _| {
            let writes = rows
                .iter()
                .flatten()
                .flat_map(|point| point.writes(per_element.clone()));
            code.write_all(&writes.collect::<Vec<_>>());
            Vec::new()
        });
    }

    /// Gives every thread the totals of the shares of all parts of its rows.
    fn combine_parts(
        &mut self,
        code: &mut Code,
        combiner: &Combiner,
        shares: Vec<Expr>,
    ) -> Vec<Expr> {
        let (parts, slots) = (
            self.schedule.parts,
            self.schedule.threads / self.schedule.parts,
        );
        let neighbours =
            (i64::from(self.target.subgroup_size) / self.part_stride()).clamp(1, parts);
        let totals = self.butterfly(code, combiner, shares, neighbours);
        let subgroups = parts / neighbours;
        if subgroups == 1 {
            return totals;
        }

        let buffers = totals
            .iter()
            .map(|t| self.launch.shared(code, t.ty(), subgroups * slots));
        let buffers: Vec<_> = buffers.collect();
        let place = |subgroup: Index| match self.schedule.layout {
            Layout::Rows => &self.slot * subgroups + subgroup,
            Layout::Columns => subgroup * slots + &self.slot,
        };
        let (subgroup, rank) = self.part.div_rem(neighbours);
        let publish = |(buffer, total)| {
            Write::new(buffer, place(subgroup.clone()), total).guarded(&rank.below(1))
        };
        code.write_all(&buffers.iter().zip(&totals).map(publish).collect::<Vec<_>>());
        barrier(code);

        let readers = neighbours.min(subgroups);
        let mut read = |round: i64| -> Vec<Expr> {
            let offset = [place(&self.part % readers + round * readers)];
            buffers
                .iter()
                .flat_map(|buffer| code.read(buffer, &offset))
                .collect()
        };
        let first = read(0);
        let shares = (1..subgroups / readers).fold(first, |so_far, round| {
            combiner.combine_each(&so_far, &read(round))
        });
        self.butterfly(code, combiner, shares, readers)
    }

    /// Combines the values of `width` neighbouring parts, all in one subgroup.
    fn butterfly(
        &self,
        code: &mut Code,
        combiner: &Combiner,
        mut values: Vec<Expr>,
        width: i64,
    ) -> Vec<Expr> {
        for level in 0..width.ilog2() {
            let mask = self.part_stride() << level;
            let theirs: Vec<_> = values
                .iter()
                .map(|v| exchange(code, self.target, v, mask))
                .collect();
            values = code.compute(&combiner.combine_each(&values, &theirs));
        }
        values
    }

    /// How far apart the threads of neighbouring parts are.
    fn part_stride(&self) -> i64 {
        match self.schedule.layout {
            Layout::Rows => 1,
            Layout::Columns => self.schedule.threads / self.schedule.parts,
        }
    }
}
