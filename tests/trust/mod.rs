//! Trust that is earned through `serve`, by a scripted local model in front of a shop's hosted one.

mod earning;
mod reporting;
#[cfg(feature = "local")]
mod teaching;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::remote::endpoint::{Endpoint, Reply};
use crate::run::harness::Setup;
use crate::serve::{Answer, Plan, Server};
use crate::support::line;

/// It takes a sentence's first word for the tool, and its second for the one param.
const WORKER: &str = r#"
while read -r line; do
  input=${line#*\"input\":\"}
  set -- ${input%%\"*}
  printf '{"status":"ok","commands":[{"method":"%s","params":{"amount":%s}}],"confidence":0.99}\n' "$1" "$2"
done
"#;

const PROMPT: &str = "You help in a shop.";
/// A proof takes 90 checks. Some requests go by before they are counted, and some are audited.
const MOST_REQUESTS_TO_PROVE: usize = 400;

/// What the hosted model does about a tool and an amount, in place of calling the one with the other.
type Policy = fn(&str, u32) -> Option<Reply>;

struct Shop {
    setup: Setup,
    _hosted: Endpoint,
    policy: Arc<Mutex<Policy>>,
    requests: AtomicUsize,
}

fn tools() -> Value {
    let parameters = json!({"type": "object", "properties": {"amount": {"type": "integer"}}});
    let tool = |name, description| json!({"name": name, "description": description, "parameters": parameters});
    json!([
        tool("get_offers", "Get the offers at a price."),
        tool("refund", "Refund an amount."),
        tool("add_credit", "Add credit to the account."),
    ])
}

fn request(prompt: &str, sentence: &str) -> Value {
    let function = |tool: &Value| json!({"type": "function", "function": tool});
    let messages =
        json!([{"role": "system", "content": prompt}, {"role": "user", "content": sentence}]);
    let tools: Value = tools().as_array().unwrap().iter().map(function).collect();
    json!({"model": "mock", "messages": messages, "tools": tools})
}

fn post(server: &Server, body: Value) -> Answer {
    server.post("/v1/chat/completions", body)
}

/// How many of these requests are answered locally.
fn local(server: &Server, requests: impl IntoIterator<Item = Value>) -> usize {
    requests.into_iter().filter(|body| post(server, body.clone()).gist() == "200 local").count()
}

/// The same, for one sentence under the usual prompt.
fn local_of(server: &Server, count: usize, sentence: &str) -> usize {
    local(server, vec![request(PROMPT, sentence); count])
}

fn settle(server: &Server) {
    server.wait_for_metric("errand_teaching 0");
}

impl Shop {
    fn new() -> Self {
        let policy = Arc::new(Mutex::new((|_, _| None) as Policy));
        let shared = Arc::clone(&policy);
        let hosted = Endpoint::answering(move |request| {
            let mut words = request.last_text().split(' ');
            let (tool, amount) = (words.next().unwrap(), words.next().unwrap().parse().unwrap());
            let other = shared.lock().unwrap()(tool, amount);
            other.unwrap_or_else(|| Reply::call(tool, json!({ "amount": amount })))
        });
        let mut setup = Setup::new(tools());
        setup.variables = hosted.variables().into();
        let worker = json!(setup.home.write("worker.sh", WORKER));
        setup.configure(&format!(
            "route.local_worker = {{ command = ['sh', {worker}], on_machine = true }}"
        ));
        Self { setup, _hosted: hosted, policy, requests: AtomicUsize::new(0) }
    }

    fn follow(&self, policy: Policy) {
        *self.policy.lock().unwrap() = policy;
    }

    /// Each of a shop's servers has the same store. Dropping one kills it.
    fn serve(&self, flags: &[&str]) -> Server {
        let plan = Plan::new("").variable("ERRAND_HOME", self.setup.home.path().to_str().unwrap());
        let variables = self.setup.variables.iter();
        variables.fold(plan, |plan, (name, value)| plan.variable(name, value)).flags(flags).start()
    }

    /// Sends requests, which are numbered, until one is answered locally.
    fn prove_with(&self, server: &Server, request: impl Fn(usize) -> Value) {
        let is_local = |_| local(server, [request(self.requests.fetch_add(1, SeqCst))]) == 1;
        let hosted = (0..MOST_REQUESTS_TO_PROVE).position(is_local);
        assert!(hosted >= Some(90), "{hosted:?} {}", self.report());
        settle(server);
    }

    /// A server that answers `get_offers` by itself.
    fn proved(&self) -> Server {
        let server = self.serve(&[]);
        self.prove_with(&server, |_| request(PROMPT, "get_offers 5 for Gwendolyn"));
        server
    }

    /// That of the set which was used last.
    fn report(&self) -> Value {
        line(&self.setup.route(&["report"], ""))["sets"][0].take()
    }

    fn report_of(&self, tool: &str) -> Value {
        let report = self.report();
        report["tools"].as_array().unwrap().iter().find(|one| one["tool"] == tool).unwrap().clone()
    }
}
