//! The tensors that code outside Rust knows only by a pointer.
//!
//! Such code may donate one, and free it while it still holds the result that was written there.
//! So a pointer that comes back is traced to its tensor, which the result then keeps alive.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::LazyLock,
};

use crate::{Context, Layout, Tensor, error::Result, fork::ForkSafeMutex};

/// Each tensor by its pointer, and how many loans it has.
static LENT: LazyLock<ForkSafeMutex<BTreeMap<u64, (Tensor, usize)>>> =
    LazyLock::new(|| ForkSafeMutex::new(BTreeMap::new(), true));

/// Keeps a tensor's memory alive, and known by its pointer.
pub struct Loan {
    tensor: Tensor,
    pointer: u64,
}

impl Loan {
    pub fn new(tensor: Tensor) -> Self {
        let pointer = match tensor.context().stream() {
            Some(_) => tensor.address(),
            // Two such devices may give the same address.
            None => tensor.owner().unwrap_or(&tensor).identity(),
        };
        if let (Some(owner), Some(mut lent)) = (tensor.owner(), LENT.lock()) {
            lent.entry(pointer).or_insert_with(|| (owner.clone(), 0)).1 += 1;
        }
        Self { tensor, pointer }
    }

    pub fn tensor(&self) -> &Tensor {
        &self.tensor
    }

    /// On CUDA and HIP, a device pointer. Elsewhere it only names the tensor.
    pub fn pointer(&self) -> u64 {
        self.pointer
    }

    /// The tensor that is on loan as `pointer`.
    pub(crate) fn find(pointer: u64) -> Option<Tensor> {
        Some(LENT.lock()?.get(&pointer)?.0.clone())
    }

    /// Like [`Tensor::borrow`], but if the memory is on loan, the tensor keeps it alive.
    ///
    /// # Safety
    ///
    /// As for that.
    pub unsafe fn borrow(context: &Context, address: u64, layout: Layout) -> Result<Tensor> {
        match Self::find(address).filter(|it| it.context().shares_memory_with(context)) {
            Some(lent) => lent.view(context, layout),
            // SAFETY: the caller vouches for the memory.
            None => unsafe { Tensor::borrow(context, address, layout) },
        }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // `self.tensor` outlives the lock, so no memory is freed under it.
        if self.tensor.owner().is_some()
            && let Some(mut lent) = LENT.lock()
            && let Entry::Occupied(mut entry) = lent.entry(self.pointer)
        {
            entry.get_mut().1 -= 1;
            if entry.get().1 == 0 {
                entry.remove();
            }
        }
    }
}
