use errand_kernels::Level;
use fastrand::Rng;

use super::*;
use crate::vectors::{Norm, dot};

const WIDTH: usize = 32;

/// Rounding has no slope, so differences are taken over matrices of floats.
struct Floats {
    weights: Vec<f32>,
    inputs: usize,
}

impl Frozen for Floats {
    fn shape(&self) -> (usize, usize) {
        (self.inputs, self.weights.len() / self.inputs)
    }

    fn forward(&self, _: &Kernels, input: &[f32]) -> Vec<f32> {
        let rows = input.chunks(self.inputs);
        rows.flat_map(|row| self.weights.chunks(self.inputs).map(|own| dot(own, row))).collect()
    }

    fn backward(&self, kernels: &Kernels, slopes: &[f32]) -> Vec<f32> {
        let (inputs, outputs) = self.shape();
        let columns = Strided::rows(&self.weights, inputs).transposed();
        let weights = columns.packed(inputs, outputs, outputs);
        Self { weights, inputs: outputs }.forward(kernels, slopes)
    }
}

fn noise(random: &mut Rng, length: usize, bound: f32) -> Vec<f32> {
    (0..length).map(|_| (2.0 * random.f32() - 1.0) * bound).collect()
}

#[test]
fn gradients_agree_with_finite_differences() {
    const STEP: f32 = 0.01;
    let random = &mut Rng::with_seed(1);
    let kernels = Kernels::new(Level::best(), 2).unwrap();
    let pass = Pass { kernels: &kernels, lengths: &[3, 18] };
    let scales = noise(random, WIDTH, 1.5);
    let shapes = [(WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 48), (48, WIDTH)];
    let layer = Layer {
        matrices: shapes.map(|(inputs, outputs)| Floats {
            weights: noise(random, inputs * outputs, 0.3),
            inputs,
        }),
        norms: [(); 2].map(|()| Norm { weights: &scales, biases: &scales, epsilon: 1e-12 }),
        heads: 2,
    };
    let point = noise(random, layer.size(), 0.2).into_iter().chain(noise(random, 21 * WIDTH, 1.0));
    let point: Vec<f32> = point.collect();
    let direction = noise(random, 21 * WIDTH, 1.0);
    let forward = |point: &[f32]| {
        let (weights, input) = point.split_at(layer.size());
        let mut dropout = Dropout { share: 0.1, random: &mut Rng::with_seed(2) };
        layer.forward(pass, weights, input.to_vec(), &mut dropout)
    };
    let mut gradient = vec![0.0; layer.size()];
    let by_input =
        layer.backward(pass, &point, &forward(&point).1, direction.clone(), &mut gradient);
    gradient.extend(by_input);
    for (index, got) in gradient.iter().enumerate().step_by(13) {
        let [above, below] = [STEP, -STEP].map(|step| {
            let mut moved = point.clone();
            moved[index] += step;
            dot(&forward(&moved).0, &direction)
        });
        let due = (above - below) / (2.0 * STEP);
        assert!((got - due).abs() < 3e-3 + 0.01 * due.abs(), "{index}: {got} for {due}");
    }
}

#[test]
fn the_integer_backward_product_is_near_that_of_floats() {
    let random = &mut Rng::with_seed(3);
    let kernels = Kernels::new(Level::best(), 1).unwrap();
    let floats = Floats { weights: noise(random, 96 * 64, 0.2), inputs: 64 };
    let blocks = quantize(&floats.weights, 64);
    let matrix = Matrix::new(&blocks, 96, 64).unwrap();
    let quantized = Quantized { matrix, bias: &[], inputs: 64, transposed: OnceLock::new() };
    let slopes = noise(random, 5 * 96, 1e-4);
    let got = quantized.backward(&kernels, &slopes);
    let due = floats.backward(&kernels, &slopes);
    let error: Vec<f32> = got.iter().zip(&due).map(|(got, due)| got - due).collect();
    assert!(dot(&error, &error) < 1e-3 * dot(&due, &due));
}
