//! Lowers `cf.assert` to a store into the status word that the runtime reads after the call.
//!
//! A trap would say less, and would end the driver context of the program that called us.

use drykiln_backends::GpuFunc;
use drykiln_ir::{Block, Builder, Type};

use crate::{arguments, intrinsic};

pub(crate) fn report_through_status_word(kernel: GpuFunc<'_>, exit: &str) {
    let asserts = kernel.asserts();
    if asserts.is_empty() {
        return;
    }
    let word = Type::int(kernel.0.context(), 32);
    let status = arguments::append(kernel, Type::memref(&[], word, None));
    for (number, assert) in (1..).zip(asserts) {
        let [passed, failed] = [(); 2].map(|()| {
            let location = assert.location();
            Builder::at_end(Block::new(location, &[]), location)
        });
        let number = failed.int(word, number);
        failed.op("memref.store").operands([number, status]).build();
        intrinsic(failed, exit, &[], None);

        let mut branch = Builder::before(assert).op("scf.if");
        for arm in [passed, failed] {
            arm.op("scf.yield").build();
            branch = branch.region(arm.block());
        }
        branch.operand(assert.operand(0)).build();
        assert.erase();
    }
}
