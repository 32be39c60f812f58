//! Rewriting IR that C++ owns, as a pass does.

use mlir_sys::MlirOperation;

use crate::{Context, Diagnostic, Operation, Result};

/// Runs `rewrite` on `op`, and returns what was reported. If that holds an error, `op` is as it was.
///
/// # Safety
///
/// `op` must be alive and isolated from above, and no other thread may use its context meanwhile.
pub unsafe fn rewrite_as_guest(
    op: MlirOperation,
    rewrite: impl FnOnce(Operation<'_>) -> Result<()>,
) -> Vec<Diagnostic> {
    // SAFETY: the caller's promise.
    let context = unsafe { Context::guest_of(mlir_sys::mlirOperationGetContext(op)) };
    let op = Operation::wrap(&context, op);
    // Half-rewritten IR may use retired values, which are freed with the context.
    let original = op.deep_copy();
    if let Err(error) = rewrite(op).and_then(|()| op.verify()) {
        op.swap_contents(original);
        context.report(error);
    }
    context.take_diagnostics()
}
