//! The MCP client. A server's tools are named `SERVER.TOOL`, and a server starts only when something must ask it.

mod connection;
mod env_file;
mod listing;
mod result;
mod stdio;
mod target;

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::panic::resume_unwind;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::ScopedJoinHandle;
use std::time::{Duration, Instant};

use connection::Connection;
use errand_command::{Catalogue, Command, Server, Source, Tool};
use errand_config::Config;
use errand_privacy::Gate;
use errand_text::{tr, visible_line};
use listing::{List, Lists, Offered};

use crate::ending::{Code, Ending, Stop};
use crate::process::{KeyVariables, Limits};
use crate::{Cancellation, home};

const DEFAULT_STARTUP_TIME: Duration = Duration::from_secs(20);
/// For this long after a server failed to start, it fails at once, so that a batch does not wait for it on every line.
const FAILURE_MEMORY: Duration = Duration::from_secs(30);
static FAILURES: Mutex<Vec<(Server, Instant, Stop)>> = Mutex::new(Vec::new());

/// How far [`add_server_tools`] goes for a server's list of tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// Start nothing, and use even a stale list. A server that was never asked has no tools.
    CachedOnly,
    /// Ask only the servers that have no cached list, or a stale one.
    AskIfMissing,
    /// Ask every server again.
    Fresh,
}

/// Adds the tools of the catalogue's `mcpServers`, and gives a message for each server or tool that was left out.
///
/// A tool whose name is already in the catalogue stays as it is, so this may be called again with a wider `listing`.
pub fn add_server_tools(
    catalogue: &mut Catalogue,
    config: &Config,
    listing: Listing,
) -> Vec<String> {
    let servers: Vec<_> =
        catalogue.servers().clone().into_iter().filter(|(_, server)| !server.disabled).collect();
    if servers.is_empty() {
        return Vec::new();
    }
    let client = &Client::new(config);
    let known: Vec<_> =
        servers.iter().map(|(name, server)| client.without_asking(name, server, listing)).collect();
    // Servers are slow to start, so they are asked at the same time.
    let lists: Vec<Listed> = std::thread::scope(|scope| {
        let mut asking = Vec::new();
        for (known, (name, server)) in known.into_iter().zip(&servers) {
            asking.push(known.ok_or_else(|| scope.spawn(move || client.ask(name, server))));
        }
        let finish = |thread: ScopedJoinHandle<Listed>| {
            thread.join().unwrap_or_else(|panic| resume_unwind(panic))
        };
        asking.into_iter().map(|listed| listed.unwrap_or_else(finish)).collect()
    });
    let mut problems = Vec::new();
    for ((name, server), (list, left_out)) in servers.iter().zip(lists) {
        problems.extend(left_out);
        let mut tools = Vec::new();
        for offered in &list {
            match offered.to_tool(name, server) {
                Ok(tool) => tools.extend(tool),
                Err(fault) => problems.push(listing::left_out(&fault)),
            }
        }
        if let Some(why) = server.unused_binds(&tools).filter(|_| !tools.is_empty()) {
            problems.push(tr!("the MCP server `{name}`: {why}", "MCP 服务器 `{name}`：{why}"));
        }
        for tool in tools {
            catalogue.add(tool).ok();
        }
    }
    problems
}

/// What it takes to reach servers.
struct Client {
    lists: Lists,
    keys: KeyVariables,
}

/// A server that is up, and what it last offered.
struct Live {
    server: Server,
    connection: Connection,
    list: List,
    left_out: Vec<String>,
}

/// A server's tools, and a message for whatever was left out.
type Listed = (Vec<Offered>, Vec<String>);

fn startup_time(server: &Server) -> Duration {
    server.startup_timeout_s.map_or(DEFAULT_STARTUP_TIME, Duration::from_secs_f64)
}

impl Client {
    fn new(config: &Config) -> Self {
        let folder = config.folders.cache.join("mcp");
        Self { lists: Lists { folder }, keys: KeyVariables::of(config) }
    }

    /// What is known of a server's tools, unless it has to be asked.
    fn without_asking(&self, name: &str, server: &Server, listing: Listing) -> Option<Listed> {
        let is_usable = |list: &List| listing == Listing::CachedOnly || !list.is_stale();
        match self.lists.read(server).filter(is_usable) {
            _ if listing == Listing::Fresh => None,
            Some(list) => Some((list.tools, Vec::new())),
            None if listing == Listing::CachedOnly => Some(Listed::default()),
            // Otherwise every run of a script would wait for it, even those that a template answers.
            None => self.lists.hung_lately(server).then(|| {
                let message = tr!(
                    "left out the MCP server `{name}`, which timed out a moment ago; `agent-route tools` asks it again",
                    "已忽略刚才超时的 MCP 服务器 `{name}`；运行 `agent-route tools` 可重新询问"
                );
                (Vec::new(), vec![message])
            }),
        }
    }

    fn ask(&self, name: &str, server: &Server) -> Listed {
        match self.connect(name, server, &Cancellation::default()) {
            Ok(live) => (live.list.tools, live.left_out),
            Err(stop) => {
                if stop.code == Code::Timeout {
                    self.lists.note_hang(server);
                }
                (Vec::new(), vec![stop.message()])
            }
        }
    }

    /// Every start lists the tools, which keeps the cached list fresh.
    fn connect(
        &self,
        name: &str,
        server: &Server,
        cancellation: &Cancellation,
    ) -> Result<Live, Stop> {
        let failures = || FAILURES.lock().unwrap_or_else(PoisonError::into_inner);
        failures().retain(|(_, when, _)| when.elapsed() < FAILURE_MEMORY);
        if let Some((_, _, stop)) = failures().iter().find(|(failed, ..)| failed == server) {
            return Err(stop.clone());
        }
        let mut is_quiet = errand_pipe::is_quiet() || !std::io::stderr().is_terminal();
        let mut limits = Limits {
            time: startup_time(server),
            output_bytes: 0,
            cancellation,
            on_tick: &mut |elapsed| {
                if elapsed.as_secs() >= 2 && !std::mem::replace(&mut is_quiet, true) {
                    let message =
                        tr!("waiting for the MCP server `{name}`", "正在等待 MCP 服务器 `{name}`");
                    eprintln!("{}", visible_line(&message));
                }
            },
        };
        let (connection, mut list) = Connection::open(name, server, &self.keys, &mut limits)
            .inspect_err(|stop| {
                if !cancellation.is_cancelled() {
                    failures().push((server.clone(), Instant::now(), stop.clone()));
                }
            })?;
        let left_out = listing::keep_usable(&mut list.tools, name, server);
        self.lists.write(server, &list);
        Ok(Live { server: server.clone(), connection, list, left_out })
    }

    /// The server with a new list, unless it no longer answers.
    fn renew(&self, name: &str, mut live: Live, cancellation: &Cancellation) -> Option<Live> {
        let time = startup_time(&live.server);
        let mut limits = Limits { time, output_bytes: 0, cancellation, on_tick: &mut |_| {} };
        live.list = live.connection.list(Instant::now(), &mut limits).ok()?;
        live.left_out = listing::keep_usable(&mut live.list.tools, name, &live.server);
        self.lists.write(&live.server, &live.list);
        Some(live)
    }
}

/// The servers that a runner has started. They stay up from one command to the next.
pub(crate) struct Servers {
    client: Client,
    live: BTreeMap<String, Live>,
}

/// A server's name and entry, and its own name for one of its tools.
type Owner<'a> = (&'a str, &'a Server, &'a str);

fn pick(list: &[Offered], (name, server, own_name): Owner) -> Result<Option<Tool>, Stop> {
    let Some(offered) = list.iter().find(|offered| offered.name == own_name) else {
        return Ok(None);
    };
    offered.to_tool(name, server).map_err(Stop::bad_tool)
}

/// The server that a method belongs to. Of `a` and `a.b`, the longer name is tried first.
pub(crate) fn server_of<'a>(method: &'a str, catalogue: &'a Catalogue) -> Option<Owner<'a>> {
    let mut servers = catalogue.servers().iter().rev().filter(|(_, server)| !server.disabled);
    let listed_by = catalogue.get(method).and_then(|tool| match &tool.source {
        Source::Server { server, .. } => Some(server),
        _ => None,
    });
    servers.find_map(|(name, server)| {
        let own_name = method.strip_prefix(name.as_str())?.strip_prefix('.')?;
        listed_by.is_none_or(|owner| owner == name).then_some((name.as_str(), server, own_name))
    })
}

impl Servers {
    pub fn new(config: &Config) -> Self {
        Self { client: Client::new(config), live: BTreeMap::new() }
    }

    /// The server, with a list that is fresh. One that lacks the tool may predate it.
    fn live(&mut self, owner: Owner, cancellation: &Cancellation) -> Result<&mut Live, Stop> {
        let (name, server, own_name) = owner;
        let kept = self.live.remove(name);
        let kept = kept.filter(|live| live.server == *server && live.connection.is_open());
        let kept = kept.and_then(|live| {
            let is_fresh = !live.list.is_stale()
                && !live.connection.has_list_changed()
                && live.list.tools.iter().any(|tool| tool.name == own_name);
            if is_fresh { Some(live) } else { self.client.renew(name, live, cancellation) }
        });
        let live = kept.map_or_else(|| self.client.connect(name, server, cancellation), Ok)?;
        Ok(self.live.entry(name.to_owned()).or_insert(live))
    }

    pub fn cached(&self, method: &str, catalogue: &Catalogue) -> Option<Tool> {
        let owner = server_of(method, catalogue)?;
        pick(&self.client.lists.read(owner.1)?.tools, owner).ok()?
    }

    /// A tool that is not in the catalogue: from its server's cached list, or else from the server.
    pub fn find(
        &mut self,
        method: &str,
        catalogue: &Catalogue,
        cancellation: &Cancellation,
    ) -> Result<Option<Tool>, Stop> {
        match (self.cached(method, catalogue), server_of(method, catalogue)) {
            (None, Some(owner)) => pick(&self.live(owner, cancellation)?.list.tools, owner),
            (tool, _) => Ok(tool),
        }
    }

    pub fn call(
        &mut self,
        owner: Owner,
        command: &Command,
        gate: &Gate,
        limits: &mut Limits,
    ) -> Ending {
        let (name, _, own_name) = owner;
        let live = self.live(owner, limits.cancellation)?;
        // The command was checked against a cached list, and the server may have changed since.
        let is_listed = matches!(command.tool().source, Source::Server { .. });
        let current = pick(&live.list.tools, owner)?;
        let current =
            current.filter(|tool| !is_listed || tool.permission <= command.tool().permission).ok_or_else(|| {
                let message = tr!(
                    "the MCP server `{name}` no longer offers `{own_name}` as it did; see `agent-route tools`",
                    "MCP 服务器 `{name}` 提供的 `{own_name}` 已变化或已移除；请查看 `agent-route tools`"
                );
                Stop::new(Code::ServerChanged, message)
            })?;
        Command::validate(&Arc::new(current), command.to_call().params)?;
        let result = live.connection.call(own_name, home::expanded_params(command), limits);
        let has_list_changed = live.connection.has_list_changed();
        // After an error it may still be at work, or out of step. The call is never repeated, and the next one starts it afresh.
        let result = result.inspect_err(|_| drop(self.live.remove(name)))?;
        // The call may have added a tool, which the next decision should know.
        if has_list_changed && let Some(live) = self.live.remove(name) {
            let renewed = self.client.renew(name, live, limits.cancellation);
            self.live.extend(renewed.map(|live| (name.to_owned(), live)));
        }
        result::read(result, gate, limits.output_bytes)
    }
}

impl Drop for Servers {
    /// A change that was heard of after the last call is left for the next process to ask about.
    fn drop(&mut self) {
        for live in self.live.values_mut().filter(|live| live.connection.has_list_changed()) {
            live.list.expire();
            self.client.lists.write(&live.server, &live.list);
        }
    }
}
