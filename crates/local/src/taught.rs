//! Answering with students. What they pass on is for `agent-route` to give to the small model.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use errand_command::{Catalogue, Cause, Decision, Failure, Reason, Request, Tier};
use errand_config::{Config, Origin};
use errand_engine::{Encoder, Error, Library};
use errand_pipe::{Fatal, Output};
use errand_student::{Options, Predictor, Student};
use errand_text::tr;

use crate::decider::is_late;
use crate::decision::too_late;
use crate::intake::{Lines, Tools};
use crate::models;

/// Changes when another file is renamed to a path, or the one there is written.
type Stamp = Option<(u64, u64, SystemTime)>;

/// A student's file, and what was last read from it.
struct Loaded {
    path: PathBuf,
    stamp: Stamp,
    student: Arc<Student>,
    /// For the catalogue of the last request.
    predictor: Option<Predictor>,
}

/// Students in this process. Of several, the one that knows most of a request's tools answers.
pub struct Taught {
    library: Library,
    encoder: Option<Encoder>,
    students: Vec<Loaded>,
    /// The small model's name.
    model: String,
    options: Options,
}

fn stamp(path: &Path) -> Stamp {
    let about = path.metadata().ok()?;
    Some((about.ino(), about.len(), about.modified().ok()?))
}

/// The error names the file, the cause and the cure.
pub fn open(path: &Path) -> Result<Student, String> {
    let name = path.display();
    let fault =
        |why: String| tr!("cannot use the student {name}: {why}", "无法使用学生模型 {name}：{why}");
    let student = Student::open(path).map_err(|error| fault(error.to_string()))?;
    let encoder = &student.encoder;
    if *encoder != models::pinned_encoder() {
        return Err(fault(tr!(
            "it was taught on {encoder}, which this release does not have; upgrade errand, or teach it again",
            "它基于 {encoder} 训练，而此版本没有该编码器；请升级 errand，或重新训练"
        )));
    }
    Ok(student)
}

impl Loaded {
    fn open(path: PathBuf) -> Result<Self, String> {
        Ok(Self { stamp: stamp(&path), student: Arc::new(open(&path)?), path, predictor: None })
    }

    /// Takes up a new file if there is one. If that cannot be used, the student in hand stays.
    fn refresh(&mut self, catalogue: &Arc<Catalogue>) -> &Predictor {
        let stamp = stamp(&self.path);
        if std::mem::replace(&mut self.stamp, stamp) != stamp {
            match open(&self.path) {
                Ok(student) => self.student = Arc::new(student),
                Err(message) => errand_pipe::warn(&message),
            }
        }
        self.predictor.take_if(|predictor| {
            !Arc::ptr_eq(&predictor.catalogue, catalogue)
                || !Arc::ptr_eq(&predictor.student, &self.student)
        });
        self.predictor
            .get_or_insert_with(|| Predictor::new(Arc::clone(&self.student), Arc::clone(catalogue)))
    }
}

impl Taught {
    /// The error names the file, the cause and the cure.
    pub fn open(config: &Config, file: &Path) -> Result<Self, String> {
        let library = models::backend(config).and_then(|backend| models::library(config, backend));
        let library = library.map_err(|error| error.to_string())?;
        let is_chosen = config.origin("route.min_confidence") != Origin::Default;
        let cut = is_chosen.then_some(config.settings.route.min_confidence);
        Self::new(vec![file.into()], library, config, cut, config.settings.local.require_call)
    }

    pub(crate) fn new(
        files: Vec<PathBuf>,
        library: Library,
        config: &Config,
        min_confidence: Option<f64>,
        must_call: bool,
    ) -> Result<Self, String> {
        Ok(Self {
            students: files.into_iter().map(Loaded::open).collect::<Result<_, _>>()?,
            library,
            encoder: None,
            model: config.settings.local.model.clone(),
            options: Options {
                min_confidence: min_confidence.or(must_call.then_some(0.0)),
                must_call,
            },
        })
    }

    /// Work on a catalogue is kept for as long as requests come with the same `Arc`.
    pub fn decide(&mut self, request: &Request, catalogue: Arc<Catalogue>) -> Decision {
        self.decide_all(&[request], &Ok(catalogue)).remove(0)
    }

    /// Answers each line in order. Those that are waiting share the encoder's passes.
    pub(crate) fn serve(mut self, lines: Lines, output: &mut Output) -> Result<(), Fatal> {
        let are_alike = |left: &Tools, right: &Tools| matches!((left, right), (Ok(left), Ok(right)) if Arc::ptr_eq(left, right));
        while let Some(batch) = lines.batch() {
            let requests: Vec<_> = batch.iter().flatten().collect();
            let runs = requests.chunk_by(|left, right| are_alike(&left.1, &right.1));
            let mut decisions = runs.flat_map(|run| {
                let requests: Vec<&Request> = run.iter().map(|(request, _)| request).collect();
                self.decide_all(&requests, &run[0].1)
            });
            for line in &batch {
                match line {
                    Ok(_) => decisions.next().iter().try_for_each(|one| output.decision(one))?,
                    Err(refusal) => output.decision(refusal)?,
                }
            }
        }
        Ok(())
    }

    /// A decision for each of these requests, which have the same tools.
    fn decide_all(&mut self, requests: &[&Request], tools: &Tools) -> Vec<Decision> {
        let start = Instant::now();
        let decided =
            tools.clone().and_then(|tools| self.ask(requests, &tools).map_err(models::failure));
        let decisions = decided.unwrap_or_else(|failure: Failure| {
            requests.iter().map(|one| Decision::error(failure.clone()).answering(one)).collect()
        });
        let finish = |(request, mut decision): (&&Request, Decision)| {
            if is_late(request) {
                decision = Decision::error(too_late()).answering(request);
            }
            decision.tier = Some(Tier::Taught);
            decision.set_time(start);
            decision
        };
        requests.iter().zip(decisions).map(finish).collect()
    }

    fn ask(
        &mut self,
        requests: &[&Request],
        catalogue: &Arc<Catalogue>,
    ) -> Result<Vec<Decision>, Error> {
        let predictors = self.students.iter_mut().map(|student| student.refresh(catalogue));
        let knowing = predictors.filter(|predictor| predictor.known_tools() > 0);
        // Of equals, the first answers.
        let Some(predictor) = knowing.rev().max_by_key(|predictor| predictor.known_tools()) else {
            let mut passed = Decision::declined(Reason::Unsure).decline_for(Cause::LowConfidence);
            passed.passed = true;
            return Ok(requests.iter().map(|request| passed.clone().answering(request)).collect());
        };
        let encoder = match &self.encoder {
            Some(encoder) => encoder,
            None => self.encoder.insert(self.library.encoder(models::ENCODER)?),
        };
        let mut decisions = predictor.decide(encoder, requests, self.options)?;
        for decision in decisions.iter_mut().filter(|decision| decision.passed) {
            decision.cut = predictor.student.cut_for(&self.model);
        }
        Ok(decisions)
    }
}
