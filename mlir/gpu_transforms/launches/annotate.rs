//! Annotates a kernel with what the simulator could not tell from addresses: each access's index
//! in each dimension, and whether a variable that will live in registers has been written.

use drykiln_ir::{Attribute, Builder, Operation, Type, Value};
use drykiln_ops::{
    Build,
    annotation::{BOOKKEEPING, FUNCTION, Subject, annotate},
    constant, declare, mixed, signature,
};

/// A variable's written elements are the bits of one index. A larger one mostly stays in memory,
/// which the simulator watches by itself.
const MAX_TRACKED_ELEMENTS: i64 = 64;

/// Makes the subject of a claim about a dimension.
type Access = fn(i64) -> Subject;

/// The indices that an access covers in one dimension.
#[derive(Clone, Copy)]
struct Range<'c> {
    dimension: usize,
    first: Value<'c>,
    count: Value<'c>,
}

/// Views must still be in place, and affine ops lowered.
pub(crate) fn annotate_kernels(gpu_module: Operation<'_>) {
    let index = Type::index(gpu_module.context());
    declare(gpu_module, FUNCTION, &[index; 3], &[]);
    for function in gpu_module.children() {
        let variables = variables(function);
        function.walk().into_iter().for_each(annotate_access);
        for variable in variables {
            track_writes(function, variable);
        }
    }
}

fn annotate_access(op: Operation<'_>) {
    let (read, write) = (Subject::Read, Subject::Write);
    let (position, subject): (_, Access) = match op.name() {
        "memref.load" | "vector.load" | "vector.maskedload" | "vector.transfer_read" => (0, read),
        "gpu.subgroup_mma_load_matrix" | "nvgpu.ldmatrix" => (0, read),
        "memref.generic_atomic_rmw" | "vector.maskedstore" => (0, write),
        "memref.store" | "memref.atomic_rmw" | "vector.store" => (1, write),
        "vector.transfer_write" | "gpu.subgroup_mma_store_matrix" => (1, write),
        "nvgpu.device_async_copy" => return annotate_copy(op),
        _ => return,
    };
    let operands = op.operands();
    let memref = operands[position];
    if let Some(shape) = memref.ty().shape().filter(|_| memref.ty().is_memref()) {
        let indices = &operands[position + 1..][..shape.len()];
        claim(op, subject, memref, ranges(op, memref, indices));
    }
}

fn ranges<'c>(op: Operation<'c>, memref: Value<'c>, indices: &[Value<'c>]) -> Vec<Range<'c>> {
    let builder = Builder::before(op);
    let data = || {
        op.results()
            .first()
            .copied()
            .unwrap_or_else(|| op.operand(0))
            .ty()
    };
    // `None` leaves a dimension unchecked.
    let mut counts = vec![Some(1); indices.len()];
    let trailing = |counts: &mut [Option<i64>], shape: Vec<Option<i64>>| {
        let pairs = counts.iter_mut().rev().zip(shape.into_iter().rev());
        pairs.for_each(|(count, size)| *count = size);
    };
    match op.name() {
        "vector.load" | "vector.store" if data() != memref.ty().element() => {
            trailing(&mut counts, data().shape().unwrap_or_default());
        }
        "vector.maskedload" | "vector.maskedstore" => {
            return masked_ranges(builder, indices, op.operand(1 + indices.len()));
        }
        "vector.transfer_read" | "vector.transfer_write" => {
            let is_masked = op
                .operand_segments()
                .last()
                .is_some_and(|mask| !mask.is_empty());
            if is_masked || op.parent().is_some_and(|outer| outer.is("vector.mask")) {
                return Vec::new();
            }
            let map = op
                .attribute("permutation_map")
                .and_then(Attribute::as_affine_map);
            let promises = op.attribute("in_bounds").and_then(Attribute::as_array);
            let axes = map.into_iter().flat_map(|map| map.results);
            let sizes = data().shape().unwrap_or_default();
            for ((axis, size), promise) in axes.zip(sizes).zip(promises.unwrap_or_default()) {
                if let Some(dimension) = axis.as_dimension() {
                    counts[dimension] = size.filter(|_| promise.as_bool() == Some(true));
                }
            }
        }
        "gpu.subgroup_mma_load_matrix" | "gpu.subgroup_mma_store_matrix" => {
            trailing(
                &mut counts,
                matrix_extents(op, memref, data()).unwrap_or_default(),
            );
        }
        // With fewer tiles, the indices of the later lanes are ignored.
        "nvgpu.ldmatrix" if op.attribute("numTiles").and_then(Attribute::as_int) != Some(4) => {
            return Vec::new();
        }
        _ => {}
    }
    let range = |(dimension, (&first, count)): (usize, (_, Option<i64>))| {
        Some(Range {
            dimension,
            first,
            count: builder.index(count?),
        })
    };
    indices
        .iter()
        .zip(counts)
        .enumerate()
        .filter_map(range)
        .collect()
}

/// The rows and columns that a matrix covers, if its rows are those of the memref.
fn matrix_extents(
    op: Operation<'_>,
    memref: Value<'_>,
    matrix: Type<'_>,
) -> Option<Vec<Option<i64>>> {
    let (text, shape) = (matrix.to_string(), memref.ty().shape()?);
    let pitch = op.attribute("leadDimension")?.as_int()?;
    if shape.len() < 2 || shape.last() != Some(&Some(pitch)) || !memref.ty().is_contiguous_memref()
    {
        return None;
    }
    let sizes = text.split_once('<')?.1.split('x').take(2);
    let mut extents: Vec<_> = sizes.map(|size| size.parse().ok()).collect();
    if op.attribute("transpose").is_some() {
        extents.reverse();
    }
    Some(extents)
}

/// Each lane that is on accesses one element.
fn masked_ranges<'c>(
    builder: Builder<'c>,
    indices: &[Value<'c>],
    mask: Value<'c>,
) -> Vec<Range<'c>> {
    let (Some((&last, outer)), Some(&[Some(lanes)])) =
        (indices.split_last(), mask.ty().shape().as_deref())
    else {
        return Vec::new();
    };
    let (mut ranges, mut any) = (Vec::new(), builder.index(0));
    for lane in 0..lanes {
        let position = Attribute::i64_array(builder.context(), &[lane]);
        let extract = builder
            .op("vector.extract")
            .operand(mask)
            .result(mask.ty().element());
        let is_on = extract.attribute("static_position", position).value();
        let count = builder.unary("arith.index_castui", is_on, last.ty());
        let first = builder.binary("arith.addi", last, builder.index(lane));
        ranges.push(Range {
            dimension: outer.len(),
            first,
            count,
        });
        any = builder.binary("arith.ori", any, count);
    }
    let outer = outer.iter().enumerate();
    let outer = outer.map(|(dimension, &first)| Range {
        dimension,
        first,
        count: any,
    });
    outer.chain(ranges).collect()
}

fn annotate_copy(op: Operation<'_>) {
    let (builder, segments) = (Builder::before(op), op.operand_segments());
    let written = op.attribute("dstElements").and_then(Attribute::as_int);
    let written = builder.index(written.unwrap_or(1));
    let read = segments[4].first().copied().unwrap_or(written);
    let sides: [(usize, Access, _); 2] = [(0, Subject::Write, written), (2, Subject::Read, read)];
    for (side, subject, elements) in sides {
        let (memref, indices) = (segments[side][0], &segments[side + 1]);
        let any = builder.binary("arith.minui", elements, builder.index(1));
        let range = |(dimension, &first)| {
            let count = if dimension + 1 == indices.len() {
                elements
            } else {
                any
            };
            Range {
                dimension,
                first,
                count,
            }
        };
        claim(
            op,
            subject,
            memref,
            indices.iter().enumerate().map(range).collect(),
        );
    }
}

/// An access must lie within its memref, and within each memref that this one is a slice of.
fn claim<'c>(op: Operation<'c>, subject: Access, memref: Value<'c>, ranges: Vec<Range<'c>>) {
    let (builder, ty) = (Builder::before(op), memref.ty());
    let (shape, sizes) = (ty.shape().unwrap_or_default(), builder.sizes(memref));
    for &Range {
        dimension,
        first,
        count,
    } in &ranges
    {
        // An empty array in shared memory stands for all of the dynamic shared memory.
        if shape[dimension] != Some(0) || ty.memory_space().is_none() {
            annotate(
                builder,
                subject(dimension as i64),
                [first, count, sizes[dimension]],
            );
        }
    }
    let mut view = memref.defining_op();
    while let Some(cast) =
        view.filter(|view| matches!(view.name(), "memref.cast" | "memref.assume_alignment"))
    {
        view = cast.operand(0).defining_op();
    }
    if let Some(slice) = view.filter(|view| view.is("memref.subview")) {
        claim(
            op,
            subject,
            slice.operand(0),
            in_source(builder, slice, &ranges),
        );
    }
}

/// The ranges of a `memref.subview`'s source that `ranges` of its result stand for.
fn in_source<'c>(
    builder: Builder<'c>,
    slice: Operation<'c>,
    ranges: &[Range<'c>],
) -> Vec<Range<'c>> {
    let segments = slice.operand_segments();
    let offsets = mixed(slice, "static_offsets", &segments[1]);
    let strides = mixed(slice, "static_strides", &segments[3]);
    let sizes = slice.attribute("static_sizes").and_then(Attribute::as_ints);
    let kept = slice.result(0).ty().shape().unwrap_or_default();
    let mut kept = kept.into_iter().enumerate().peekable();
    let one = builder.index(1);
    let some = |count| builder.binary("arith.minui", count, one);
    let counts = ranges.iter().map(|range| some(range.count));
    let any = counts.reduce(|a, b| builder.binary("arith.ori", a, b));
    // With no ranges, a slice that keeps no dimension is still accessed.
    let any = any.or(kept.peek().is_none().then_some(one));

    let mut outer = Vec::new();
    for (dimension, size) in sizes.into_iter().flatten().enumerate() {
        let (first, stride) = (offsets[dimension], strides[dimension]);
        // Only a dimension of size 1 can be dropped, and it does not matter which.
        let Some((inner, _)) = kept.next_if(|&(_, kept)| size != 1 || kept == Some(1)) else {
            outer.extend(any.map(|count| Range {
                dimension,
                first,
                count,
            }));
            continue;
        };
        for range in ranges.iter().filter(|range| range.dimension == inner) {
            let steps = builder.binary("arith.muli", range.first, stride);
            outer.push(Range {
                dimension,
                first: builder.binary("arith.addi", first, steps),
                count: if constant(stride) == Some(1) {
                    range.count
                } else {
                    some(range.count)
                },
            });
        }
    }
    outer
}

/// The small buffers of a thread's own that are only ever loaded from and stored to.
fn variables(function: Operation<'_>) -> Vec<Value<'_>> {
    let allocations = function
        .walk()
        .into_iter()
        .filter(|op| op.is("memref.alloca"));
    let mut buffers: Vec<_> = allocations.map(|op| op.result(0)).collect();
    if function.is("gpu.func") {
        let shared = function
            .attribute("workgroup_attributions")
            .and_then(Attribute::as_int);
        let others = signature(function).0.len() + shared.unwrap_or(0) as usize;
        buffers.extend(function.body().arguments().into_iter().skip(others));
    }
    buffers.retain(|buffer| {
        let is_small = buffer
            .ty()
            .element_count()
            .is_some_and(|count| count <= MAX_TRACKED_ELEMENTS);
        let mut uses = buffer.uses().into_iter();
        is_small
            && uses.all(|used| {
                matches!(
                    (used.user.name(), used.index),
                    ("memref.load", 0) | ("memref.store", 1)
                )
            })
    });
    buffers
}

/// LLVM would replace a read of an unwritten element with whatever suits it.
fn track_writes<'c>(function: Operation<'c>, variable: Value<'c>) {
    let entry = Builder::at_start(function.body(), function.location());
    let ty = Type::memref(&[], Type::index(function.context()), None);
    let written = entry
        .op("memref.alloca")
        .segment([])
        .segment([])
        .attribute(BOOKKEEPING, Attribute::unit(function.context()))
        .result(ty)
        .value();
    let start = variable.defining_op().map_or(entry, Builder::after);
    start.store(start.index(0), written, &[]);
    for used in variable.uses() {
        let builder = Builder::before(used.user);
        let (zero, one) = (builder.index(0), builder.index(1));
        let axes = used
            .user
            .operands()
            .into_iter()
            .skip(used.index + 1)
            .zip(builder.sizes(variable));
        let element = axes.fold(zero, |outer, (index, size)| {
            builder.binary(
                "arith.addi",
                builder.binary("arith.muli", outer, size),
                index,
            )
        });
        let element = builder.binary(
            "arith.andi",
            element,
            builder.index(MAX_TRACKED_ELEMENTS - 1),
        );
        let (bit, bits) = (
            builder.binary("arith.shli", one, element),
            builder.load(written, &[]),
        );
        if used.user.is("memref.store") {
            builder.store(builder.binary("arith.ori", bits, bit), written, &[]);
        } else {
            annotate(
                builder,
                Subject::Variable,
                [zero, one, builder.binary("arith.andi", bits, bit)],
            );
        }
    }
}
