//! The process behind the Python module, in `python/errand`. The two ship together, so their
//! protocol of JSON lines may change with any release.
//!
//! Python writes one [`Setup`] line to stdin, and is answered on stdout with the path of a Unix
//! socket, or an error. Each connection to that carries one call at a time, and closing it cancels
//! the call. The process ends when stdin does, so it cannot outlive Python.

mod connection;
mod subcommand;

use std::fs::Permissions;
use std::io::BufRead;
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use errand_command::{Catalogue, CatalogueError, Failure};
use errand_config::{Config, Origin};
use errand_pipe::{Exit, Fatal, Output};
use errand_route::{Options, StartError};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Assistant, Background, Channel, lock};

/// A socket's whole path has about 100 bytes at most.
const LONGEST_FOLDER_BYTES: usize = 64;
/// How long cancelled calls get to stop their tools and write their audit records.
const TIME_TO_END: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
struct Setup {
    /// Catalogue entries for the tools that Python carries out.
    functions: Vec<Value>,
    has_approver: bool,
}

/// What all connections share.
struct Server {
    assistant: Arc<Assistant>,
    functions: Catalogue,
    has_approver: bool,
    connections: Mutex<Vec<Weak<UnixStream>>>,
}

/// Serves one Python process, until its end.
pub fn serve(config: Result<Config, Fatal>, channel: Channel) -> Result<Exit, Fatal> {
    let failed = |error: &dyn std::fmt::Display| Fatal::failed(format!("Python: {error}"));
    let mut stdin = std::io::stdin().lock();
    let mut line = String::new();
    stdin.read_line(&mut line).map_err(|error| failed(&error))?;
    let setup = serde_json::from_str(&line).map_err(|error| failed(&error))?;
    let output = Output::new(true);
    let config = config.map_err(|fatal| Failure::new("bad_config", fatal.message));
    let server = match config.and_then(|config| Server::new(config, channel, setup)) {
        Ok(server) => Arc::new(server),
        Err(failure) => return output.json(&json!({ "error": failure })).map(|()| Exit::Usage),
    };

    let folder = private_folder().map_err(|error| failed(&error))?;
    let socket = folder.path().join("socket");
    let listener = UnixListener::bind(&socket).map_err(|error| failed(&error))?;
    let accepting = Arc::clone(&server);
    std::thread::spawn(move || listener.incoming().flatten().for_each(|one| accepting.accept(one)));
    output.json(&json!({ "socket": socket }))?;
    std::io::copy(&mut stdin, &mut std::io::sink()).ok();
    server.close();
    Ok(Exit::Success)
}

/// Only this user can reach a socket in it.
fn private_folder() -> std::io::Result<tempfile::TempDir> {
    let usual = Some(std::env::temp_dir());
    let parent = usual.filter(|folder| folder.as_os_str().len() <= LONGEST_FOLDER_BYTES);
    let mut builder = tempfile::Builder::new();
    builder.prefix("errand-").permissions(Permissions::from_mode(0o700));
    builder.tempdir_in(parent.unwrap_or_else(|| PathBuf::from("/tmp")))
}

/// The functions, after the tools of any files that were given with them.
fn with_files(functions: &Catalogue, config: &Config) -> Result<Catalogue, CatalogueError> {
    let mut catalogue = match config.origin("tools") {
        Origin::Flag => errand_pipe::warned(Catalogue::load(&config.settings.tools)?),
        _ => Catalogue::default(),
    };
    functions.tools().iter().try_for_each(|tool| catalogue.add(Arc::clone(tool)))?;
    Ok(catalogue)
}

impl Server {
    fn new(config: Config, mut channel: Channel, setup: Setup) -> Result<Self, Failure> {
        let bad_catalogue =
            |error: CatalogueError| Failure::new("bad_catalogue", error.to_string());
        let Setup { functions, has_approver } = setup;
        let has_functions = !functions.is_empty();
        let functions =
            Catalogue::from_value(&functions.into(), "Python").map_err(bad_catalogue)?;
        let catalogue = has_functions.then(|| with_files(&functions, &config));
        let catalogue = catalogue.transpose().map_err(bad_catalogue)?;
        channel.is_embedded = true;
        let background = Background::without_memories(&config);
        let options = Options { catalogue, ..background.router_options(&config) };
        match Assistant::with(config, channel, background, options) {
            Ok(assistant) => {
                Ok(Self { assistant, functions, has_approver, connections: Mutex::default() })
            }
            Err(StartError::Catalogue(error)) => Err(bad_catalogue(error)),
            Err(StartError::Config(error)) => Err(Failure::new("bad_config", error.to_string())),
        }
    }

    fn accept(self: &Arc<Self>, socket: UnixStream) {
        let socket = Arc::new(socket);
        let mut connections = lock(&self.connections);
        connections.retain(|connection| connection.strong_count() > 0);
        connections.push(Arc::downgrade(&socket));
        let server = Arc::clone(self);
        std::thread::spawn(move || connection::serve(&server, socket));
    }

    fn close(&self) {
        let connections = lock(&self.connections);
        for socket in connections.iter().filter_map(Weak::upgrade) {
            socket.shutdown(Shutdown::Both).ok();
        }
        let start = Instant::now();
        let is_open = |connection: &Weak<UnixStream>| connection.strong_count() > 0;
        while connections.iter().any(is_open) && start.elapsed() < TIME_TO_END {
            std::thread::sleep(Duration::from_millis(2));
        }
        self.assistant.close();
    }
}
