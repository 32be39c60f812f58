//! A whole program.

use std::fmt;

use drykiln_bridge::ffi;
use mlir_sys::MlirOperation;

use crate::{Block, Context, Location, Operation, Result};

/// A top-level `builtin.module`. Cloning it copies the IR.
pub struct Module<'c> {
    op: Operation<'c>,
}

impl<'c> Module<'c> {
    pub fn new(location: Location<'c>) -> Self {
        let module = call!(mlirModuleCreateEmpty(location.raw));
        let raw = call!(mlirModuleGetOperation(module));
        Self {
            op: Operation::adopt(location.context, raw),
        }
    }

    /// Parses and verifies text or bytecode. Locations in text get the file name `name`.
    pub fn parse(context: &'c Context, source: impl AsRef<[u8]>, name: &str) -> Result<Self> {
        let module = Self::parse_unverified(context, source, name)?;
        module.verify().map(|()| module)
    }

    /// For a caller with checks to make before the verifier, which recurses, may run.
    pub fn parse_unverified(
        context: &'c Context,
        source: impl AsRef<[u8]>,
        name: &str,
    ) -> Result<Self> {
        let parse = || {
            // SAFETY: the context is alive, and the caller of the shim owns the op it returns.
            let ptr = unsafe { ffi::parse_module(context.raw.ptr.cast(), source.as_ref(), name) };
            (!ptr.is_null()).then(|| Operation::adopt(context, MlirOperation { ptr: ptr.cast() }))
        };
        let unexplained = || Location::new(context, name, 1, 1).error("this is not valid MLIR");
        context.capture(parse, unexplained).map(|op| Self { op })
    }

    pub fn context(&self) -> &'c Context {
        self.op.context
    }

    pub fn operation(&self) -> Operation<'c> {
        self.op
    }

    pub fn body(&self) -> Block<'c> {
        self.op.body()
    }

    /// See [`Operation::lookup`].
    pub fn lookup(&self, symbol: &str) -> Option<Operation<'c>> {
        self.op.lookup(symbol)
    }

    pub fn verify(&self) -> Result<()> {
        self.op.verify()
    }

    /// See [`Operation::run_pipeline`].
    pub fn run_pipeline(&mut self, pipeline: &str) -> Result<()> {
        self.op.run_pipeline(pipeline)
    }

    /// Rewrites `linalg.softmax`, `linalg.pack` and `linalg.unpack` as plainer linalg and tensor
    /// ops. Like a pipeline, it retires everything in the module.
    pub fn decompose_linalg(&mut self) -> Result<()> {
        // SAFETY: the shim frees only ops of the copy, which no handle can reach.
        let decompose = |copy: MlirOperation| unsafe { ffi::decompose_linalg(copy.ptr.cast()) };
        self.op.rewrite_copy("decomposing linalg ops", decompose)
    }

    /// An op whose attributes or types nest deeper than `limit`, or this module itself if a
    /// location does. It recurses as deeply as regions nest.
    pub fn find_deep_attribute(&self, limit: usize) -> Option<Operation<'c>> {
        // SAFETY: the module is alive, and the shim changes nothing.
        let ptr = unsafe { ffi::find_deep_attribute(self.op.raw.ptr.cast(), limit) };
        Operation::wrap_nullable(self.context(), MlirOperation { ptr: ptr.cast() })
    }
}

impl<'c> Operation<'c> {
    /// Lets `rewrite` change or replace this `builtin.module`, which stays where it is.
    #[track_caller]
    pub fn rewrite_as_module(
        self,
        rewrite: impl FnOnce(&mut Module<'c>) -> Result<()>,
    ) -> Result<()> {
        assert!(self.is("builtin.module"), "`{}` is no module", self.name());
        let mut module = Module { op: self };
        rewrite(&mut module)?;
        if module.op != self {
            self.swap_contents(module.op);
        }
        Ok(())
    }
}

impl Clone for Module<'_> {
    fn clone(&self) -> Self {
        Self {
            op: self.op.deep_copy(),
        }
    }
}

impl fmt::Display for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.op.fmt(f)
    }
}

impl fmt::Debug for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.op.fmt(f)
    }
}
