//! The models that errand ships with, and the library that loads them.

use errand_command::Failure;
use errand_config::Config;
use errand_config::local::DEFAULT_MODEL;
use errand_engine::{Backend, Error, Library, Pin};
use errand_text::tr;

pub const ENCODER: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
/// More threads than this only wait on memory.
const MOST_DEFAULT_THREADS: usize = 8;

const PINS: &[Pin] = &[
    Pin {
        name: DEFAULT_MODEL,
        revision: "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2",
        checksums: &[
            ("config.json", "089690e22b9eafadcdd385afa5b6f3ea2446674ff5398c71df23be059d7c795d"),
            ("tokenizer.json", "e2bad66439538cb4d5a7580680932432ed9ece9d3b8577e675512bdf11599253"),
            (
                "model.safetensors",
                "21bc1ccaf0eb6a8a503addd93cb7422df71129de0a641a5525e4a665813b6dfc",
            ),
        ],
    },
    Pin {
        name: ENCODER,
        revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        checksums: &[
            ("config.json", "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e"),
            ("tokenizer.json", "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8"),
            (
                "model.safetensors",
                "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
            ),
        ],
    },
];

/// The encoder's name and revision, which a student must have been taught on.
pub fn pinned_encoder() -> String {
    let pins = PINS.iter().filter(|pin| pin.name == ENCODER);
    pins.map(|pin| format!("{}@{}", pin.name, pin.revision)).collect()
}

/// The standard library's count of cores honours CPU affinity and a container's quota.
pub fn threads(config: &Config) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    cores.min(config.settings.local.threads.map_or(MOST_DEFAULT_THREADS, usize::from))
}

pub fn backend(config: &Config) -> Result<Backend, Error> {
    let Some(name) = config.settings.local.kernels.as_deref().filter(|name| *name != "auto") else {
        return Ok(Backend::best());
    };
    Backend::all().find(|backend| backend.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
        let names = Backend::all().map(Backend::name).collect::<Vec<_>>().join(", ");
        let cure = tr!("use one of: auto, {names}", "请使用以下之一：auto, {names}");
        Error::Unsupported(config.fault("local.kernels", &cure).to_string())
    })
}

pub fn library(config: &Config, backend: Backend) -> Result<Library, Error> {
    Library::new(&config.folders.hub, &config.folders.models, PINS, backend, threads(config))
}

pub fn failure(error: Error) -> Failure {
    let code = match error {
        Error::Unsupported(_) => "model_unsupported",
        Error::Unavailable(_) => "model_unavailable",
        Error::Failed(_) => "model_failed",
    };
    Failure::new(code, error.to_string())
}
