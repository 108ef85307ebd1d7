//! The optimiser.

const MEAN_DECAY: f32 = 0.9;
const SQUARE_DECAY: f32 = 0.99;
const WEIGHT_DECAY: f32 = 0.01;
const EPSILON: f32 = 1e-8;

/// AdamW over one slice of weights.
pub struct Adam {
    means: Vec<f32>,
    squares: Vec<f32>,
    steps: i32,
}

impl Adam {
    pub fn new(size: usize) -> Self {
        Self { means: vec![0.0; size], squares: vec![0.0; size], steps: 0 }
    }

    /// Moves the weights against the gradient, shortened to at most `longest`, and clears it.
    pub fn step(&mut self, weights: &mut [f32], gradient: &mut [f32], rate: f32, longest: f32) {
        self.steps += 1;
        let length = crate::dot(gradient, gradient).sqrt();
        let scale = (longest / length).min(1.0);
        let stride = rate * (1.0 - SQUARE_DECAY.powi(self.steps)).sqrt()
            / (1.0 - MEAN_DECAY.powi(self.steps));
        let kept = 1.0 - rate * WEIGHT_DECAY;
        let moments = self.means.iter_mut().zip(&mut self.squares);
        for ((weight, slope), (mean, square)) in weights.iter_mut().zip(gradient).zip(moments) {
            // The trace that is added keeps an idle weight's moments out of the slow subnormal range.
            let slope = std::mem::take(slope) * scale + 1e-15;
            *mean = MEAN_DECAY * *mean + (1.0 - MEAN_DECAY) * slope;
            *square = SQUARE_DECAY * *square + (1.0 - SQUARE_DECAY) * slope * slope;
            *weight = *weight * kept - stride * *mean / (square.sqrt() + EPSILON);
        }
    }
}
