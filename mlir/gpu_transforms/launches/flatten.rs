//! Keeps a kernel's flat buffers from being asked for their sizes.

use drykiln_ir::{Builder, Operation};
use drykiln_ops::Build;

/// Upstream finds a view's buffer with an op that also gives sizes, which a parameter has not.
pub(crate) fn hide_parameter_sizes(function: Operation<'_>) {
    for op in function
        .walk()
        .into_iter()
        .filter(|op| op.is("memref.extract_strided_metadata"))
    {
        if op.operand(0).defining_op().is_none()
            && !op.results()[1..].iter().any(|part| part.has_uses())
        {
            op.result(0)
                .replace_all_uses_with(Builder::before(op).prefix(op.operand(0), None));
            op.erase();
        }
    }
}
