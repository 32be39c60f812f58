//! Each kind of product kernel, as a choice of loaders, a unit and a pipeline.

use drykiln_target::Target;

use super::{
    Team, Tile, Tiling,
    epilogue::{TmaStores, add_slices},
    pipeline::{Supply, multistage, specialised},
    ptx,
    shared_tile::{SharedMemory, SharedTile},
    unit::{Cooperative, Feed, Fma, Fragments, Part, Unit, Wgmma},
};
use crate::{
    algebra::{Index, Tensor, volume},
    emit::{code::Code, kernel::Launch},
    fuse::Group,
    program::Side,
    schedule::{
        Factors, Family, Loader, TileLayout,
        fma_tile::{self, RUN},
        register_tile, warp_tile,
        warpgroup_tile::{self, WARPGROUP},
    },
};

/// Ordinary arithmetic, from tiles that are staged through registers.
pub fn fma_tile(
    code: &mut Code,
    group: &Group,
    facts: &fma_tile::Facts,
    config: &fma_tile::Config,
    target: &Target,
) -> Launch {
    let (tile, mut launch) =
        Tiling::new(group, config.tile).one_tile_each(code, target, config.threads());
    let [left, right] = with_siblings(&facts.factors, facts.layouts(config));
    let memory = launch.shared(code, left.element, facts.shared_elements(config));
    let supply = Supply {
        factors: facts
            .factors
            .all
            .iter()
            .map(|it| (it, Loader::Registers))
            .collect(),
        tiles: [(0, left), (2 * left.elements(), right)]
            .map(|(start, layout)| SharedTile::within(&memory, start, layout)),
        lines: config.tile,
        tile_k: config.tile_k,
        stages: 2,
        target,
    };

    let grid = config.thread_grid();
    let (slice, rank) = launch.thread.div_rem(grid[0] * grid[1]);
    let (place, steps) = (
        <[Index; 2]>::from(rank.div_rem(grid[1])),
        config.tile_k / config.slices,
    );
    let unit = Fma {
        target: *target,
        ty: left.element,
        // Runs of a thread's lines lie apart, so that neighbouring threads read neighbouring runs.
        lines: Side::BOTH.map(|side| {
            let i = side as usize;
            let line = |j| (&place[i] + j / RUN * grid[i]) * RUN + j % RUN;
            tile.in_each_factor(side, (0..config.thread_tile[i]).map(line))
        }),
        ks: (0..steps).map(|step| &slice * steps + step).collect(),
    };
    in_slices(
        code,
        (&tile, &launch),
        &supply,
        &unit,
        config.slices,
        Some(&memory),
    );
    launch
}

/// For a CPU: ordinary arithmetic straight from memory, with nothing to wait for.
pub fn register_tile(
    code: &mut Code,
    group: &Group,
    config: &register_tile::Config,
    target: &Target,
) -> Launch {
    let ([height, width], tile_k) = (config.thread_tile, config.tile_k);
    let (tile, launch) =
        Tiling::new(group, config.tile()).one_tile_each(code, target, config.threads);
    let columns = (0..width).map(|j| &launch.thread * width + j);
    let unit = Fma {
        target: *target,
        ty: tile.product.lhs.ty(),
        lines: [
            (0..height).map(Index::from).collect(),
            tile.in_each_factor(Side::Right, columns),
        ],
        ks: (0..tile_k).map(Index::from).collect(),
    };
    let (rounds, seeds) = (volume(&tile.product.k).div_ceil(tile_k), unit.seeds(code));
    let sums = code.repeat(&rounds, &seeds, |code, round, sums| {
        let feeds = Side::BOTH.map(|side| {
            let places = unit.operand_places(side).into_iter();
            let elements =
                places.map(|[line, k]| tile.operand(side, &line, &(&round * tile_k + k)));
            Feed::Registers(code.compute(&Vec::from_iter(elements)))
        });
        unit.multiply(code, &feeds, sums, &mut |_| {})
    });
    tile.finish(code, unit.result_places().into_iter().zip(sums));
    launch
}

/// The matrix instructions of a subgroup, with any loader but TMA.
pub fn warp_tile(
    code: &mut Code,
    group: &Group,
    facts: &warp_tile::Facts,
    config: &warp_tile::Config,
    target: &Target,
) -> Launch {
    let (instruction, threads) = (facts.instruction, facts.threads(config));
    let (tile, mut launch) = Tiling::new(group, config.tile).one_tile_each(code, target, threads);
    let layouts = with_siblings(&facts.factors, facts.layouts(config));
    let has_addresses = instruction.family == Family::Mma;
    let mut shared = has_addresses.then(|| SharedMemory::new(code, &mut launch));
    let tiles =
        |layout| SharedTile::allocate(code, (&mut launch, shared.as_mut()), layout, config.stages);
    let supply = Supply {
        factors: facts.factors.with_loaders(|it| facts.loader(it, config)),
        tiles: layouts.map(tiles),
        lines: config.tile,
        tile_k: config.tile_k,
        stages: config.stages,
        target,
    };

    let part = |subgroup: &Index| {
        let place = <[Index; 2]>::from(subgroup.div_rem(config.warps[1]));
        let lines = [0, 1].map(|side| config.tile[side] / config.warps[side]);
        let first = |side: Side| [&place[side as usize] * lines[side as usize]];
        Part {
            firsts: Side::BOTH.map(|side| tile.in_each_factor(side, first(side))),
            lines,
            first_k: 0.into(),
            k: config.tile_k,
        }
    };
    let (subgroup, lane) = launch.thread.div_rem(facts.lanes);
    let unit: Box<dyn Unit> = match instruction.family {
        Family::Cooperative => Box::new(Cooperative::new(
            code,
            &mut launch,
            instruction.k,
            facts.lanes,
            part,
        )),
        _ => Box::new(
            Fragments::new(instruction, part(&subgroup), lane)
                .with_run(facts.run(config))
                .interleaved(layouts.map(|layout| layout.is_interleaved())),
        ),
    };
    in_slices(code, (&tile, &launch), &supply, &*unit, 1, None);
    launch
}

/// `wgmma`, with any loader.
pub fn warpgroup_tile(
    code: &mut Code,
    group: &Group,
    facts: &warpgroup_tile::Facts,
    config: &warpgroup_tile::Config,
    target: &Target,
) -> Launch {
    let (tiling, threads) = (
        Tiling::new(group, config.tile),
        WARPGROUP * config.warpgroups(),
    );
    let layouts = with_siblings(&facts.factors, facts.layouts(config));
    let supply = |code: &mut Code, launch: &mut Launch, shared: &mut SharedMemory| Supply {
        factors: facts.factors.with_loaders(|it| facts.loader(it, config)),
        tiles: layouts.map(|layout| shared.tiles(code, launch, layout, config.stages)),
        lines: config.tile,
        tile_k: layouts[0].tile_k,
        stages: config.stages,
        target,
    };
    let unit = |thread: &Index| {
        let (rows, (warpgroup, thread)) = (
            config.tile[0] / config.warpgroups(),
            thread.div_rem(WARPGROUP),
        );
        let part = Part {
            firsts: [vec![warpgroup * rows], vec![0.into()]],
            lines: [rows, layouts[1].lines],
            first_k: 0.into(),
            k: layouts[0].tile_k,
        };
        Wgmma {
            inputs: facts.inputs,
            part,
            thread,
        }
    };
    if !facts.is_specialised(config) {
        let (tile, mut launch) = tiling.one_tile_each(code, target, threads);
        launch.thread = ptx::with_uniform_warp(code, &launch.thread, threads);
        let mut shared = SharedMemory::for_wgmma(code, &mut launch);
        let supply = supply(code, &mut launch, &mut shared);
        in_slices(
            code,
            (&tile, &launch),
            &supply,
            &unit(&launch.thread),
            1,
            None,
        );
        return launch;
    }

    let cluster = 1 + i64::from(config.multicast);
    let blocks = tiling
        .count()
        .min(i64::from(target.multiprocessors) / cluster * cluster);
    let mut launch = Launch::begin(code, target, &blocks, WARPGROUP * (1 + config.consumers()));
    launch.thread = ptx::with_uniform_warp(code, &launch.thread, launch.threads);
    (launch.owns_multiprocessor, launch.cluster) = (true, cluster);
    let (mut shared, team) = (
        SharedMemory::for_wgmma(code, &mut launch),
        specialised::consumers(&launch),
    );
    let supply = supply(code, &mut launch, &mut shared);
    let stores = config.tma_stores.then(|| {
        let matrices = facts.tma_stores(config);
        TmaStores::new(
            code,
            (&mut launch, &mut shared),
            &matrices,
            config.stored_tile(),
            team,
        )
    });
    let pipeline = specialised::Pipeline::new(
        code,
        (&mut launch, &mut shared),
        &tiling,
        &supply,
        config.ping_pong,
    );
    let unit = unit(&pipeline.team.thread);
    pipeline.run(code, &launch, |code| {
        stores.iter().for_each(|stores| stores.begin(code));
        pipeline.each_product(code, &unit, |code, tile, sums| {
            let sums = unit.result_places().into_iter().zip(sums);
            match &stores {
                Some(stores) => stores.finish(code, tile, sums),
                None => tile.finish(code, sums),
            }
        });
        stores.iter().for_each(|stores| stores.end(code));
    });
    launch
}

/// Runs the multistage pipeline, adds the sums of the block's `slices` through `scratch`, and finishes.
fn in_slices(
    code: &mut Code,
    (tile, launch): (&Tile, &Launch),
    supply: &Supply,
    unit: &dyn Unit,
    slices: i64,
    scratch: Option<&Tensor>,
) {
    let team = Team::of(launch);
    let mut sums = multistage::run(code, tile, &team, supply, unit);
    if let Some(scratch) = scratch {
        sums = add_slices(code, &team, slices, scratch, sums);
    }
    code.when(&team.thread.below(team.threads / slices), |code| {
        tile.finish(code, unit.result_places().into_iter().zip(sums))
    });
}

/// The tiles that hold all the factors of a side, from those of its first.
fn with_siblings(factors: &Factors, layouts: [TileLayout; 2]) -> [TileLayout; 2] {
    Side::BOTH.map(|side| layouts[side as usize].repeated(factors.count(side)))
}
