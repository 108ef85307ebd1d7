//! Arithmetic on plain floats, which the encoder and its training share.

/// A layer norm.
pub(crate) struct Norm<'a> {
    pub weights: &'a [f32],
    pub biases: &'a [f32],
    pub epsilon: f32,
}

impl Norm<'_> {
    /// A row's mean, and the factor that gives it a variance of one.
    pub(crate) fn center_and_factor(&self, row: &[f32]) -> (f32, f32) {
        let center = mean(row, |value| value);
        (center, 1.0 / (mean(row, |value| (value - center).powi(2)) + self.epsilon).sqrt())
    }

    pub(crate) fn apply(&self, rows: &mut [f32]) {
        for row in rows.chunks_mut(self.weights.len()) {
            let (center, factor) = self.center_and_factor(row);
            for ((value, weight), bias) in row.iter_mut().zip(self.weights).zip(self.biases) {
                *value = (*value - center) * factor * weight + bias;
            }
        }
    }
}

/// Sums in eight lanes, which the compiler can keep in vectors.
pub(crate) fn mean(values: &[f32], function: impl Fn(f32) -> f32) -> f32 {
    let (chunks, rest) = values.as_chunks::<8>();
    let sums = chunks.iter().fold([0.0; 8], |sums, chunk| {
        std::array::from_fn(|lane| sums[lane] + function(chunk[lane]))
    });
    sums.into_iter().chain(rest.iter().map(|value| function(*value))).sum::<f32>()
        / values.len() as f32
}

/// The dot product, summed in lanes as `mean` is.
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    let (left, left_rest) = left.as_chunks::<16>();
    let (right, right_rest) = right.as_chunks::<16>();
    let sums = left.iter().zip(right).fold([0.0; 16], |sums, (left, right)| {
        std::array::from_fn(|lane| sums[lane] + left[lane] * right[lane])
    });
    let rest = left_rest.iter().zip(right_rest).map(|(left, right)| left * right);
    sums.into_iter().chain(rest).sum()
}
