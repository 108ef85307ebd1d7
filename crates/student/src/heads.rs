//! Three linear heads over the encoder's states: the tool, a tag for each piece, and a class for each
//! field. Each choice is a row of weights with its bias last, and only the rows that suit the tool compete.

use errand_engine::dot;
use errand_mentions::{Span, overlap};

use crate::chain::{Chain, is_inside};
use crate::example::{Example, Intent};
use crate::pieces::{Encoded, Shape};
use crate::syllabus::{Field, How, Syllabus, Taught};

/// The first rows of the tool head. The tools follow.
pub const NOTHING: usize = 0;
pub const SEVERAL: usize = 1;
pub const FIRST_TOOL: usize = 2;
/// The tags between requests. Each key then has one for its first piece and one for the rest.
pub const OUTSIDE: usize = 0;
pub const JOIN: usize = 1;
pub const RESTART: usize = 2;
const FIRST_KEY: usize = 3;
/// The size of an input that is true or false. It is one among hundreds, and would else be learnt slowly.
const FLAG: f32 = 3.0;
/// A tag's row has weights for the state and the shape, its bias, and its weight for following a value.
const TAG_EXTRAS: usize = size_of::<Shape>() + 2;

/// Where each row is among the heads' weights.
pub struct Heads {
    width: usize,
    tools: usize,
    /// The first row of each key's classes, counting on from the tools' rows.
    classes: Vec<usize>,
    tags_start: usize,
    pub size: usize,
}

/// What the heads read of one text.
pub struct Features<'a> {
    pub encoded: &'a Encoded,
    states: &'a [f32],
    /// The mean of the states, and then their maximum.
    whole: Vec<f32>,
    /// Where in `states` each maximum is.
    peaks: Vec<usize>,
}

impl<'a> Features<'a> {
    pub fn new(encoded: &'a Encoded, states: &'a [f32]) -> Self {
        let tokens = encoded.tokens();
        let width = states.len() / tokens;
        let mut whole = vec![0.0; width];
        let mut peaks: Vec<usize> = (0..width).collect();
        for (row, state) in states.chunks(width).enumerate() {
            for (column, value) in state.iter().enumerate() {
                whole[column] += value / tokens as f32;
                if *value > states[peaks[column]] {
                    peaks[column] = row * width + column;
                }
            }
        }
        whole.extend(peaks.iter().map(|peak| states[*peak]));
        Self { encoded, states, whole, peaks }
    }

    fn piece(&self, piece: usize) -> Vec<f32> {
        let shape = self.encoded.shapes[piece].map(|flag| FLAG * f32::from(flag));
        [&self.states[self.columns(piece)], &shape].concat()
    }

    fn columns(&self, piece: usize) -> Span {
        let start = self.encoded.rows[piece] * self.peaks.len();
        start..start + self.peaks.len()
    }
}

fn chances(weights: &[f32], rows: &[usize], input: &[f32]) -> Vec<f32> {
    let logit =
        |row: &usize| dot(&weights[*row..row + input.len()], input) + weights[row + input.len()];
    let logits: Vec<f32> = rows.iter().map(logit).collect();
    let peak = logits.iter().copied().fold(f32::MIN, f32::max);
    let powers: Vec<f32> = logits.iter().map(|logit| (logit - peak).max(-25.0).exp()).collect();
    let sum: f32 = powers.iter().sum();
    powers.into_iter().map(|power| power / sum).collect()
}

impl Heads {
    pub fn new(syllabus: &Syllabus, width: usize) -> Self {
        let tools = FIRST_TOOL + syllabus.tools.len();
        let mut classes = Vec::new();
        let mut rows = tools;
        for key in &syllabus.keys {
            classes.push(rows);
            rows += key.classes.len();
        }
        let tags_start = rows * (2 * width + 1);
        let size = tags_start + (FIRST_KEY + 2 * syllabus.keys.len()) * (width + TAG_EXTRAS);
        Self { width, tools, classes, tags_start, size }
    }

    fn tool_rows(&self) -> Vec<usize> {
        (0..self.tools).map(|row| row * (2 * self.width + 1)).collect()
    }

    fn class_rows(&self, field: &Field) -> Vec<usize> {
        let rows = field.classes.iter().map(|class| self.classes[field.key] + class);
        rows.map(|row| row * (2 * self.width + 1)).collect()
    }

    /// For a tool: outside, and then two for each field. For none: the tags between requests.
    fn tag_rows(&self, tool: Option<&Taught>) -> Vec<usize> {
        let own = |field: &Field| [0, 1].map(|tag| FIRST_KEY + 2 * field.key + tag);
        let tags = match tool {
            Some(tool) => [OUTSIDE].into_iter().chain(tool.fields.iter().flat_map(own)).collect(),
            None => vec![OUTSIDE, JOIN, RESTART],
        };
        tags.into_iter().map(|tag| self.tags_start + tag * (self.width + TAG_EXTRAS)).collect()
    }

    pub fn tools(&self, weights: &[f32], features: &Features) -> Vec<f32> {
        chances(weights, &self.tool_rows(), &features.whole)
    }

    /// `None` if the field has no classes but absent and read.
    pub fn classes(&self, weights: &[f32], features: &Features, field: &Field) -> Option<Vec<f32>> {
        (field.classes.len() > 2)
            .then(|| chances(weights, &self.class_rows(field), &features.whole))
    }

    fn each_piece(weights: &[f32], rows: &[usize], features: &Features) -> Vec<Vec<f32>> {
        let pieces = 0..features.encoded.pieces.len();
        pieces.map(|piece| chances(weights, rows, &features.piece(piece))).collect()
    }

    /// For each piece, the chances of the tags between requests.
    pub fn joins(&self, weights: &[f32], features: &Features) -> Vec<Vec<f32>> {
        Self::each_piece(weights, &self.tag_rows(None), features)
    }

    pub fn tags(&self, weights: &[f32], features: &Features, tool: &Taught) -> Chain {
        let rows = self.tag_rows(Some(tool));
        let after_value =
            rows.iter().map(|row| f64::from(FLAG * weights[self.after_value(*row)]).exp());
        Chain::new(&Self::each_piece(weights, &rows, features), after_value.collect())
    }

    fn after_value(&self, row: usize) -> usize {
        row + self.width + TAG_EXTRAS - 1
    }
}

/// The cross-entropy of the heads on one example, as slopes.
pub struct Loss<'a> {
    pub heads: &'a Heads,
    pub syllabus: &'a Syllabus,
    pub weights: &'a [f32],
    pub gradient: &'a mut [f32],
    pub scale: f32,
}

impl Loss<'_> {
    /// `excess` is by how much a row's chance is above what it should be.
    fn correct(&mut self, row: usize, excess: f32, input: &[f32], slopes: &mut [f32]) {
        let slope = excess * self.scale;
        self.gradient[row + input.len()] += slope;
        for (sum, value) in self.gradient[row..].iter_mut().zip(input) {
            *sum += slope * value;
        }
        for (sum, weight) in slopes.iter_mut().zip(&self.weights[row..]) {
            *sum += slope * weight;
        }
    }

    /// Gives the chance of the right row.
    fn choose(&mut self, rows: &[usize], right: usize, input: &[f32], slopes: &mut [f32]) -> f32 {
        let chances = chances(self.weights, rows, input);
        for (index, (row, chance)) in rows.iter().zip(&chances).enumerate() {
            self.correct(*row, chance - f32::from(index == right), input, slopes);
        }
        chances[right]
    }

    fn tag(&mut self, features: &Features, tool: &Taught, tags: &[usize], slopes: &mut [f32]) {
        let rows = self.heads.tag_rows(Some(tool));
        let marginals = self.heads.tags(self.weights, features, tool).marginals();
        for (piece, chances) in marginals.into_iter().enumerate() {
            let input = features.piece(piece);
            let follows_value = piece > 0 && tags[piece - 1] != OUTSIDE;
            for (tag, (row, (chance, after_value))) in rows.iter().zip(chances).enumerate() {
                let is_right = tags[piece] == tag;
                // A chance that is too small for a float's normal range would slow all that follows.
                let excess = chance.max(1e-12) as f32 - f32::from(is_right);
                self.correct(*row, excess, &input, &mut slopes[features.columns(piece)]);
                if !is_inside(tag) {
                    let excess = after_value as f32 - f32::from(is_right && follows_value);
                    self.gradient[self.heads.after_value(*row)] += FLAG * excess * self.scale;
                }
            }
        }
    }

    /// Adds the slopes by the states to `slopes`, and gives the chance of the right tool.
    pub fn add(&mut self, example: &Example, features: &Features, slopes: &mut [f32]) -> f32 {
        let pieces = &features.encoded.pieces;
        let mut by_whole = vec![0.0; features.whole.len()];
        let right = match &example.intent {
            Intent::Nothing => NOTHING,
            Intent::Several(_) => SEVERAL,
            Intent::Call(tool, _) => FIRST_TOOL + tool,
        };
        let chance = self.choose(&self.heads.tool_rows(), right, &features.whole, &mut by_whole);
        let mut tags = vec![OUTSIDE; pieces.len()];
        match &example.intent {
            Intent::Several(Some(joins)) => {
                for join in joins {
                    let first = pieces.partition_point(|piece| piece.start < join.start);
                    let next = pieces.partition_point(|piece| piece.start < join.end);
                    tags[first..next].fill(JOIN);
                    tags.iter_mut().skip(next).take(1).for_each(|tag| *tag = RESTART);
                }
                let rows = self.heads.tag_rows(None);
                for (piece, tag) in tags.into_iter().enumerate() {
                    let slopes = &mut slopes[features.columns(piece)];
                    self.choose(&rows, tag, &features.piece(piece), slopes);
                }
            }
            Intent::Call(tool, Some(values)) => {
                let tool = &self.syllabus.tools[*tool];
                for (index, field) in tool.fields.iter().enumerate() {
                    let key = &self.syllabus.keys[field.key];
                    let stated = values.iter().find(|stated| stated.path == key.path);
                    for span in stated.iter().flat_map(|stated| &stated.spans) {
                        let inside =
                            tags.iter_mut().zip(pieces).filter(|(_, piece)| overlap(piece, span));
                        for (place, (tag, _)) in inside.enumerate() {
                            *tag = 1 + 2 * index + place.min(1);
                        }
                    }
                    let how = stated.map_or(&How::Absent, |stated| &stated.how);
                    let class = field.classes.iter().position(|class| key.classes[*class] == *how);
                    if let Some(class) = class.filter(|_| field.classes.len() > 2) {
                        let rows = self.heads.class_rows(field);
                        self.choose(&rows, class, &features.whole, &mut by_whole);
                    }
                }
                self.tag(features, tool, &tags, slopes);
            }
            _ => {}
        }
        let (by_mean, by_peak) = by_whole.split_at(self.heads.width);
        let share = 1.0 / features.encoded.tokens() as f32;
        for row in slopes.chunks_mut(self.heads.width) {
            row.iter_mut().zip(by_mean).for_each(|(sum, slope)| *sum += slope * share);
        }
        features.peaks.iter().zip(by_peak).for_each(|(peak, slope)| slopes[*peak] += slope);
        chance
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use errand_command::Tool;
    use errand_mentions::Form;
    use serde_json::json;

    use super::*;
    use crate::example::Stated;

    #[test]
    fn gradients_agree_with_finite_differences() {
        const WIDTH: usize = 3;
        let form = Form::new(&Arc::new(Tool::new(
            "a",
            "",
            json!({"properties": {"n": {"type": "integer"}}}),
        )));
        let stated = Stated {
            path: vec!["n".into()],
            value: (-5).into(),
            how: How::Negated,
            spans: vec![0..1; 1],
        };
        let mut examples = [Example::made_up("5 x", Intent::Call(0, Some(vec![stated])))];
        let syllabus = Syllabus::new(&[form], &mut examples);
        let tool = &syllabus.tools[0];
        let heads = Heads::new(&syllabus, WIDTH);
        let encoded = Encoded {
            pieces: vec![0..1, 2..3],
            shapes: vec![[true, false, true, false]; 2],
            rows: vec![1, 2],
            windows: vec![vec![0; 4]],
        };
        let mut random = fastrand::Rng::with_seed(1);
        let point: Vec<f32> =
            (0..heads.size + 4 * WIDTH).map(|_| 2.0 * random.f32() - 1.0).collect();
        let loss = |point: &[f32]| {
            let features = Features::new(&encoded, &point[heads.size..]);
            let tags = heads.tags(point, &features, tool);
            let class = heads.classes(point, &features, &tool.fields[0]).unwrap()[2];
            -(heads.tools(point, &features)[FIRST_TOOL] * class).ln()
                - (tags.next(0, 0)[1] * tags.next(1, 1)[0]).ln() as f32
        };
        let mut all = vec![0.0; point.len()];
        let (gradient, slopes) = all.split_at_mut(heads.size);
        let features = Features::new(&encoded, &point[heads.size..]);
        Loss { heads: &heads, syllabus: &syllabus, weights: &point, gradient, scale: 1.0 }.add(
            &examples[0],
            &features,
            slopes,
        );
        for (index, got) in all.iter().enumerate() {
            let [above, below] = [1e-3, -1e-3].map(|step| {
                let mut moved = point.clone();
                moved[index] += step;
                loss(&moved)
            });
            assert!((got - (above - below) / 2e-3).abs() < 2e-3, "{index}");
        }
    }
}
