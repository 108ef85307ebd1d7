//! Child processes that cannot outlive their time, flood our memory or see our keys.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use errand_config::Config;
use errand_privacy::CUT_MARGIN;
use errand_text::tr;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::Cancellation;
use crate::cancellation::TICK;
use crate::ending::{Code, Stop};

/// How long a process has to tidy up between being asked to end and being killed.
const GRACE: Duration = Duration::from_millis(500);
pub(crate) const MAX_STDERR_BYTES: usize = 16 << 10;

/// Leads each group, and kills it when its stdin closes: that happens however errand ends, even by SIGKILL.
const WATCHDOG: &str = "trap '' HUP INT TERM TTIN TTOU; read -r _; kill -s KILL 0";

/// The variables that hold our API keys.
#[derive(Clone, Debug)]
pub(crate) struct KeyVariables(Vec<String>);

impl KeyVariables {
    pub fn of(config: &Config) -> Self {
        let mut names = config.settings.remote.key_variables();
        names.push(errand_config::serve::TOKEN_VARIABLE.to_owned());
        Self(names)
    }

    /// A command for a program, with our environment less the keys.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        for name in &self.0 {
            command.env_remove(name);
        }
        command
    }

    /// The text with any of the keys masked.
    pub fn mask(&self, text: &str) -> String {
        let keys =
            self.0.iter().filter_map(|name| std::env::var(name).ok()).filter(|key| key.len() >= 8);
        keys.fold(text.to_owned(), |text, key| text.replace(&key, "***"))
    }
}

/// A child in a process group of its own. Dropping it ends the whole group.
pub(crate) struct Group {
    pub child: Child,
    /// Absent on a system with no `/bin/sh`, where the child leads the group.
    watchdog: Option<Child>,
    is_released: bool,
}

impl Group {
    /// Starts the command with all three streams piped.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut watch = Command::new("/bin/sh");
        watch.args(["-c", WATCHDOG]).env_clear().process_group(0);
        let mut watchdog =
            watch.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
        command.process_group(watchdog.as_ref().map_or(0, |watchdog| watchdog.id() as i32));
        match command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
            Ok(child) => Ok(Self { child, watchdog, is_released: false }),
            Err(error) => {
                watchdog.iter_mut().for_each(reap);
                Err(error)
            }
        }
    }

    fn signal(&self, signal: Signal) {
        let leader = self.watchdog.as_ref().unwrap_or(&self.child);
        killpg(Pid::from_raw(leader.id() as i32), signal).ok();
    }

    /// Waits a little for the child to end by itself.
    pub fn exits_within(&mut self, time: Duration) -> Option<ExitStatus> {
        let start = Instant::now();
        loop {
            match self.child.try_wait() {
                Ok(None) if start.elapsed() < time => std::thread::sleep(Duration::from_millis(1)),
                status => return status.ok().flatten(),
            }
        }
    }
}

fn reap(child: &mut Child) {
    child.kill().ok();
    child.wait().ok();
}

impl Drop for Group {
    fn drop(&mut self) {
        if !self.is_released {
            self.signal(Signal::SIGTERM);
            self.exits_within(GRACE);
            self.signal(Signal::SIGKILL);
        }
        reap(&mut self.child);
        self.watchdog.iter_mut().for_each(reap);
    }
}

/// Waits one tick at most, and says whether any of the files is ready.
pub(crate) fn wait_for(files: &mut [PollFd]) -> bool {
    poll(files, PollTimeout::from(TICK.as_millis() as u16)).is_ok_and(|ready| ready > 0)
}

/// The limits of one piece of work.
pub(crate) struct Limits<'a> {
    pub time: Duration,
    pub output_bytes: usize,
    pub cancellation: &'a Cancellation,
    /// Told the time so far, at every tick.
    pub on_tick: &'a mut dyn FnMut(Duration),
}

impl Limits<'_> {
    /// Whether work that began at `start` may go on.
    pub fn check(&mut self, start: Instant) -> Result<(), Stop> {
        if self.cancellation.is_cancelled() {
            return Err(Stop::interrupted());
        }
        if start.elapsed() >= self.time {
            return Err(Stop::timed_out(self.time));
        }
        (self.on_tick)(start.elapsed());
        Ok(())
    }
}

/// The start of what a stream gave, with enough past its limit to see a secret that lies across it.
/// The rest is read and counted, so that the program can finish its work.
pub(crate) struct Captured {
    pipe: Option<std::fs::File>,
    bytes: Vec<u8>,
    limit: usize,
    pub dropped: u64,
    /// Under `--raw`, all of it also goes to our stdout. This is how long its reader has kept us waiting.
    passed_on: Option<Duration>,
}

fn without_blocking(pipe: impl Into<OwnedFd>) -> Option<std::fs::File> {
    let pipe = pipe.into();
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).ok().map(|_| pipe.into())
}

fn is_passing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

impl Captured {
    fn new(pipe: Option<impl Into<OwnedFd>>, limit: usize) -> Self {
        let pipe = pipe.and_then(without_blocking);
        Self { pipe, bytes: Vec::new(), limit, dropped: 0, passed_on: None }
    }

    /// Reads what has arrived, up to the most that a pipe can hold.
    fn read(&mut self) {
        let mut buffer = [0; 1 << 16];
        for _ in 0..16 {
            match self.pipe.as_mut().map(|pipe| pipe.read(&mut buffer)) {
                Some(Ok(count @ 1..)) => {
                    let kept = count.min(self.limit - self.bytes.len());
                    self.bytes.extend(&buffer[..kept]);
                    self.dropped += (count - kept) as u64;
                    if let Some(waited) = &mut self.passed_on {
                        let start = Instant::now();
                        if !errand_pipe::raw::write(&buffer[..count]) {
                            return self.pipe = None;
                        }
                        *waited += start.elapsed();
                    }
                }
                Some(Err(error)) if is_passing(&error) => return,
                _ => return self.pipe = None,
            }
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

/// A program that ended by itself.
pub(crate) struct Finished {
    pub status: ExitStatus,
    pub stdout: Captured,
    pub stderr: Captured,
}

pub(crate) fn cannot_start(command: &Command, error: &io::Error) -> String {
    let program = command.get_program().display();
    match command.get_current_dir().filter(|folder| !folder.is_dir()).map(|folder| folder.display())
    {
        Some(folder) => {
            tr!("there is no folder {folder}; check `cwd`", "文件夹 {folder} 不存在；请检查 `cwd`")
        }
        None => tr!(
            "cannot start `{program}`: {error}; check that it is installed and on PATH",
            "无法启动 `{program}`：{error}；请确认它已安装且在 PATH 中"
        ),
    }
}

/// Runs a program to its end with `input` on stdin. What it leaves in the background on purpose is left alone.
pub(crate) fn run(
    command: &mut Command,
    mut input: &[u8],
    passes_on_stdout: bool,
    limits: &mut Limits,
) -> Result<Finished, Stop> {
    let start = Instant::now();
    let mut group = Group::spawn(command)
        .map_err(|error| Stop::new(Code::CannotStart, cannot_start(command, &error)))?;
    let mut stdin = group.child.stdin.take().and_then(without_blocking);
    let mut stdout =
        Captured::new(group.child.stdout.take(), limits.output_bytes.saturating_add(CUT_MARGIN));
    stdout.passed_on = passes_on_stdout.then_some(Duration::ZERO);
    let mut stderr = Captured::new(group.child.stderr.take(), MAX_STDERR_BYTES + CUT_MARGIN);
    loop {
        match stdin.as_mut().map(|pipe| pipe.write(input)) {
            Some(Ok(count)) if count < input.len() => input = &input[count..],
            Some(Err(error)) if is_passing(&error) => {}
            _ => stdin = None,
        }
        let readers = [&stdout.pipe, &stderr.pipe].into_iter().flatten();
        let readers = readers.map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN));
        let writer = stdin.iter().map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLOUT));
        let mut pipes: Vec<_> = readers.chain(writer).collect();
        let status = if pipes.is_empty() {
            group.exits_within(TICK)
        } else {
            wait_for(&mut pipes);
            group.exits_within(Duration::ZERO)
        };
        stdout.read();
        stderr.read();
        if let Some(status) = status {
            group.is_released = status.success();
            return Ok(Finished { status, stdout, stderr });
        }
        limits.check(start + stdout.passed_on.unwrap_or_default())?;
    }
}
