//! The students, which see a request before the small model does.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use errand_command::{Catalogue, Cause, Decision, Failure, Reason, Request, Status, Tier};
use errand_config::{Config, Origin};
use errand_engine::{Encoder, Error, Library};
use errand_pipe::Fatal;
use errand_student::{Options, Predictor, Student};
use errand_text::tr;

use crate::decider::is_late;
use crate::decision::too_late;
use crate::models;

/// One of the two tiers, for a caller that asks each by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Only {
    Taught,
    Local,
}

/// Changes when another file is renamed to a path, or the one there is written.
type Stamp = Option<(u64, u64, SystemTime)>;

struct Enrolled {
    path: PathBuf,
    stamp: Stamp,
    student: Rc<Student>,
    /// For the catalogue of the last request.
    predictor: Option<Predictor>,
}

pub struct Students<'a> {
    library: Cow<'a, Library>,
    encoder: OnceCell<Encoder>,
    enrolled: Vec<Enrolled>,
    /// The small model's name. A cut that was fitted for another means nothing.
    model: String,
    options: Options,
    only: Option<Only>,
}

/// One student in the caller's own process. It answers as `agent-local --only taught` does.
#[allow(dead_code)]
pub struct Taught(Students<'static>);

#[allow(dead_code)]
impl Taught {
    /// The error names the file, the cause and the cure.
    pub fn open(config: &Config, file: &Path) -> Result<Self, String> {
        let library = models::backend(config).and_then(|backend| models::library(config, backend));
        let library = Cow::Owned(library.map_err(|error| error.to_string())?);
        let (local, route) = (&config.settings.local, &config.settings.route);
        let is_chosen = config.origin("route.min_confidence") != Origin::Default;
        let cut = is_chosen.then_some(route.min_confidence).or(local.require_call.then_some(0.0));
        let options = Options { min_confidence: cut, must_call: local.require_call };
        Students::new(vec![file.into()], library, &local.model, options, Some(Only::Taught))
            .map(Self)
    }

    /// Work on a catalogue is kept for as long as requests come with the same `Arc`.
    pub fn decide(&mut self, request: &Request, catalogue: Arc<Catalogue>) -> Decision {
        match self.0.ask(&[request], &Ok(catalogue)).pop() {
            Some(Reply::Answered(decision)) => *decision,
            _ => unreachable!("with no small model behind it, a student answers every request"),
        }
    }
}

pub enum Reply {
    Answered(Box<Decision>),
    /// It is for the small model.
    Passed(Option<LocalCut>),
}

/// The cut that a student has for the small model.
#[derive(Clone, Copy)]
pub struct LocalCut {
    pub cut: f64,
    /// Otherwise the caller has set a cut, and is only told of this one.
    applies: bool,
}

impl LocalCut {
    pub fn apply(self, mut decision: Decision) -> Decision {
        if self.applies && decision.status == Status::Ok && decision.confidence < Some(self.cut) {
            decision = decision.decline_for(Cause::LowConfidence);
        }
        decision.cut = Some(self.cut);
        decision
    }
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

impl Enrolled {
    /// Takes up a new file if there is one. If that cannot be used, the student in hand stays.
    fn refresh(&mut self, catalogue: &Arc<Catalogue>) -> &Predictor {
        let stamp = stamp(&self.path);
        if std::mem::replace(&mut self.stamp, stamp) != stamp {
            match open(&self.path) {
                Ok(student) => self.student = Rc::new(student),
                Err(message) => errand_pipe::warn(&message),
            }
        }
        let is_current = |predictor: &Predictor| {
            Arc::ptr_eq(&predictor.catalogue, catalogue)
                && Rc::ptr_eq(&predictor.student, &self.student)
        };
        let predictor = self.predictor.take().filter(is_current);
        self.predictor.insert(
            predictor
                .unwrap_or_else(|| Predictor::new(Rc::clone(&self.student), Arc::clone(catalogue))),
        )
    }
}

impl<'a> Students<'a> {
    pub fn open(
        paths: Vec<PathBuf>,
        library: &'a Library,
        model: &'a str,
        options: Options,
        only: Option<Only>,
    ) -> Result<Self, Fatal> {
        Self::new(paths, Cow::Borrowed(library), model, options, only).map_err(Fatal::usage)
    }

    fn new(
        paths: Vec<PathBuf>,
        library: Cow<'a, Library>,
        model: &str,
        options: Options,
        only: Option<Only>,
    ) -> Result<Self, String> {
        let enrol = |path: PathBuf| {
            let stamp = stamp(&path);
            let student = Rc::new(open(&path)?);
            Ok::<_, String>(Enrolled { path, stamp, student, predictor: None })
        };
        let enrolled = paths.into_iter().map(enrol).collect::<Result<_, _>>()?;
        Ok(Self { library, encoder: OnceCell::new(), enrolled, model: model.into(), options, only })
    }

    /// A reply for each of these requests, which have the same tools.
    pub fn ask(
        &mut self,
        requests: &[&Request],
        catalogue: &Result<Arc<Catalogue>, Failure>,
    ) -> Vec<Reply> {
        let failure = match catalogue {
            Ok(catalogue) => match self.try_ask(requests, catalogue) {
                Ok(replies) => return replies,
                Err(error) => models::failure(error),
            },
            Err(failure) if self.only == Some(Only::Taught) => failure.clone(),
            Err(_) => return requests.iter().map(|_| Reply::Passed(None)).collect(),
        };
        let failed = |request: &&Request| {
            let mut decision = Decision::error(failure.clone()).answering(request);
            decision.tier = Some(Tier::Taught);
            Reply::Answered(Box::new(decision))
        };
        requests.iter().map(failed).collect()
    }

    /// The student that knows the most of the tools answers, and of equals the first.
    fn try_ask(
        &mut self,
        requests: &[&Request],
        catalogue: &Arc<Catalogue>,
    ) -> Result<Vec<Reply>, Error> {
        let start = Instant::now();
        let predictors = self.enrolled.iter_mut().map(|enrolled| enrolled.refresh(catalogue));
        let predictor = predictors
            .filter(|predictor| predictor.known_tools() > 0)
            .rev()
            .max_by_key(|predictor| predictor.known_tools());
        let is_asked = |request: &Request| self.only != Some(Only::Local) && !request.show_prompt;
        let asked: Vec<&Request> = requests.iter().copied().filter(|one| is_asked(one)).collect();
        let mut verdicts = Vec::new().into_iter();
        if let Some(predictor) = predictor.filter(|_| !asked.is_empty()) {
            let encoder = match self.encoder.get() {
                Some(encoder) => encoder,
                None => {
                    let loaded = self.library.encoder(models::ENCODER)?;
                    self.encoder.get_or_init(|| loaded)
                }
            };
            verdicts = predictor.decide(encoder, &asked, self.options)?.into_iter();
        }
        let cut = predictor.and_then(|predictor| predictor.student.local_cut.as_ref());
        let cut = cut.filter(|(model, _)| *model == self.model).map(|(_, cut)| *cut);
        let reply = |request: &&Request| {
            let verdict = is_asked(request).then(|| verdicts.next()).flatten();
            self.reply(request, verdict, cut, start)
        };
        Ok(requests.iter().map(reply).collect())
    }

    /// `cut` is the student's for the small model.
    fn reply(
        &self,
        request: &Request,
        verdict: Option<Decision>,
        cut: Option<f64>,
        start: Instant,
    ) -> Reply {
        let mut decision = verdict.unwrap_or_else(|| {
            let mut unsure = Decision::declined(Reason::Unsure).decline_for(Cause::LowConfidence);
            unsure.passed = true;
            unsure.answering(request)
        });
        if decision.passed {
            let applies = self.options.min_confidence.is_none();
            if self.only != Some(Only::Taught) {
                return Reply::Passed(cut.map(|cut| LocalCut { cut, applies }));
            }
            // The caller will ask the small model itself.
            decision.cut = cut;
        }
        if is_late(request) {
            decision = Decision::error(too_late()).answering(request);
        }
        decision.tier = Some(Tier::Taught);
        decision.set_time(start);
        Reply::Answered(Box::new(decision))
    }
}
