//! The kernels as candle operations.

use std::cell::RefCell;

use candle_core::{CpuStorage, CustomOp1, CustomOp2, Layout, Result, Shape, Tensor, bail};
use errand_kernels::{Kernels, Projection};

fn rows<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<(&'a [f32], usize)> {
    let Some((start, end)) = layout.contiguous_offsets() else {
        bail!("expected a contiguous tensor, found {layout:?}")
    };
    Ok((&storage.as_slice::<f32>()?[start..end], layout.shape().dims2()?.0))
}

fn result(values: Vec<f32>, rows: usize) -> Result<(CpuStorage, Shape)> {
    let width = values.len() / rows.max(1);
    Ok((CpuStorage::F32(values), Shape::from((rows, width))))
}

/// A quantized product. With a second tensor, that is the residual.
pub(crate) struct Project<'a>(pub &'a Kernels, pub Projection<'a>);

impl Project<'_> {
    pub(crate) fn apply(&self, input: &Tensor) -> Result<Tensor> {
        row_wise("errand-project", input, |rows| self.0.project(&self.1, rows))
    }

    pub(crate) fn add_to(&self, residual: &Tensor, input: &Tensor) -> Result<Tensor> {
        input.apply_op2_no_bwd(residual, self)
    }
}

impl CustomOp2 for Project<'_> {
    fn name(&self) -> &'static str {
        "errand-project-add"
    }

    fn cpu_fwd(
        &self,
        input: &CpuStorage,
        layout: &Layout,
        residual: &CpuStorage,
        residual_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let projection =
            Projection { residual: Some(rows(residual, residual_layout)?.0), ..self.1 };
        let (input, count) = rows(input, layout)?;
        result(self.0.project(&projection, input), count)
    }
}

/// An operation from rows to as many rows, which may also change state of its own, as attention does its pages.
struct RowWise<F>(&'static str, RefCell<F>);

impl<F: FnMut(&[f32]) -> Vec<f32>> CustomOp1 for RowWise<F> {
    fn name(&self) -> &'static str {
        self.0
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (input, count) = rows(storage, layout)?;
        result(self.1.borrow_mut()(input), count)
    }
}

pub(crate) fn row_wise(
    name: &'static str,
    input: &Tensor,
    function: impl FnMut(&[f32]) -> Vec<f32>,
) -> Result<Tensor> {
    input.apply_op1_no_bwd(&RowWise(name, RefCell::new(function)))
}
