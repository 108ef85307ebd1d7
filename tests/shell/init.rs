//! `agent-route init`, and the tools that it writes.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{route, seen};
use crate::run::harness::{Setup, call, decided};
use crate::support::{Home, line, lines};

pub(super) fn empty() -> Setup {
    Setup { home: Home::new(), variables: Vec::new() }
}

pub(super) fn started() -> Setup {
    let setup = empty();
    assert_eq!(route(&setup, "init").0, 0);
    setup
}

fn tools(setup: &Setup) -> Vec<Value> {
    lines(&setup.route(&["tools"], ""))
}

#[test]
fn what_it_says_to_try_works_with_no_model_in_both_languages() {
    for language in ["en", "zh"] {
        let setup = Setup { variables: vec![("ERRAND_LANG", language.into())], ..empty() };
        let said = route(&setup, "init").1;
        let tries = said
            .lines()
            .filter_map(|line| line.strip_prefix("  agent-route --"))
            .map(str::to_owned);
        let typed = format!("print {}", said.split('`').nth(1).unwrap());
        let tries: Vec<String> = tries.chain([typed]).collect();
        assert_eq!(tries.len(), 3, "{said}");
        for words in tries {
            assert_eq!(route(&setup, &format!("--tiers template --{words}")).0, 0, "{words}");
        }
    }
}

#[test]
fn it_overwrites_nothing_and_says_how_to_use_what_it_wrote() {
    let setup = empty();
    let config = "# mine\nscene = 'hall'\n";
    setup.home.write("errand.toml", config);
    let (status, said, _) = route(&setup, "init");
    assert_eq!((status, setup.read("errand.toml").as_str()), (0, config));
    assert!(said.contains("agent-route config set tools '[\"tools.toml\"]'"), "{said}");
    setup.home.write("tools.toml", "builtin = true");
    assert_eq!((route(&setup, "init").0, setup.read("tools.toml").as_str()), (0, "builtin = true"));
}

#[test]
fn it_starts_from_an_mcp_file_and_copies_no_key() {
    let setup = empty();
    let servers = json!({"servers": {"notes": {"command": "true", "env": {"KEY": "open-sesame"}, "disabled": true}}});
    let file = setup.home.write(".vscode/mcp.json", servers.to_string());
    assert_eq!(route(&setup, "init .vscode/mcp.json").0, 0);
    let listed = line(&setup.route(&["config", "get", "tools"], ""));
    assert_eq!(listed["value"][0], json!(file.canonicalize().unwrap()));
    assert!(!(setup.read("errand.toml") + &setup.read("tools.toml")).contains("sesame"));
    assert_eq!(route(&setup, "tools"), (0, String::new(), String::new()));
}

#[test]
fn it_starts_from_an_openapi_document_with_comments_that_work() {
    let mut setup = empty();
    let paths = json!({"/notes": {"get": {"operationId": "list_notes", "responses": {}}}});
    setup.home.write("shop.json", json!({"openapi": "3.1.0", "paths": paths}).to_string());
    assert_eq!(route(&setup, "--tools shop.json init").0, 0);
    let gist = |setup: &Setup| {
        tools(setup).iter().map(|tool| json!([tool["name"], tool["permission"]])).collect::<Value>()
    };
    assert_eq!(gist(&setup), json!([["shop.list_notes", "needs_confirm"]]));
    let text = setup.read("shop.toml");
    let settings = text
        .lines()
        .map(|line| if line.contains(" = ") { line.trim_start_matches("# ") } else { line });
    setup.home.write("shop.toml", settings.collect::<Vec<_>>().join("\n"));
    setup.variables.push(("SHOP_TOKEN", "x".into()));
    assert_eq!(gist(&setup), json!([["shop.list_notes", "safe"]]));
}

#[test]
fn a_source_that_cannot_be_read_leaves_nothing_behind() {
    let setup = empty();
    let (status, _, stderr) = route(&setup, "init missing.json");
    assert_eq!((status, stderr.contains("missing.json")), (2, true));
    assert_eq!(setup.home.path().read_dir().unwrap().count(), 0);
}

/// Runs tools of the catalogue, and remembers which.
struct Trial {
    setup: Setup,
    tried: BTreeSet<String>,
}

impl Trial {
    #[track_caller]
    fn expect(&mut self, method: &str, params: Value, part: &str) {
        self.tried.insert(method.to_owned());
        let output = self
            .setup
            .route(&["exec", "--raw", "--allow", method], decided(&[call(method, params)]));
        let (status, stdout, stderr) = seen(output);
        assert!(status == 0 && stdout.contains(part), "{method}: {status}\n{stdout}\n{stderr}");
    }

    fn sh(&self, script: &str) -> String {
        let (status, stdout, stderr) =
            seen(self.setup.detached(&[], "sh").args(["-ec", script]).output().unwrap());
        assert_eq!(status, 0, "{script}: {stderr}");
        stdout
    }

    fn files(&mut self) {
        self.sh("mkdir d; printf 'one two\\nthree\\n' > d/a.txt; echo four > d/b.txt; truncate -s 3M d/big");
        let file = json!({"file": "d/a.txt"});
        self.expect("list_folder", json!({"folder": "~/d", "sort_by": "size"}), "a.txt");
        self.expect("show_file", file.clone(), "one two\nthree");
        self.expect("first_lines", json!({"file": "d/a.txt", "lines": 1}), "one two");
        self.expect("last_lines", json!({"file": "d/a.txt", "lines": 1}), "three");
        self.expect("count_lines", file.clone(), "2 d/a.txt");
        self.expect("count_words", file.clone(), "3 d/a.txt");
        self.expect("sorted_lines", file.clone(), "one two\nthree");
        self.expect("file_permissions", file.clone(), "Size: 14");
        self.expect("checksum", file.clone(), "  d/a.txt");
        self.expect(
            "compare_files",
            json!({"old_file": "d/a.txt", "new_file": "d/b.txt"}),
            "+four",
        );
        self.expect("find_by_name", json!({"name": "B.TXT"}), "./d/b.txt");
        self.expect("find_by_type", json!({"extension": "txt"}), "./d/b.txt");
        self.expect("count_entries", json!({"folder": "d"}), "3");
        self.expect("largest_items", json!({"folder": "d", "count": 2}), "d/b.txt");
        self.expect("find_large_files", json!({"min_size": 2}), "./d/big");
        self.expect("find_recent_files", json!({"within_minutes": 60, "folder": "d"}), "d/b.txt");
        self.expect("search_text", json!({"string": "three", "path": "d"}), "d/a.txt:2:three");
        self.expect("folder_size", json!({"path": "d"}), "\td");
        self.expect("make_folder", json!({"folder": "-e/f"}), "");
        self.expect("make_file", json!({"file": "-e/f/g"}), "");
        self.expect("make_executable", json!({"file": "-e/f/g"}), "");
        self.sh("test -x ./-e/f/g");
        self.expect("find_empty", json!({"kind": "f"}), "./-e/f/g");
        self.expect("set_permissions", json!({"file": "-e/f/g", "mode": "640"}), "");
        self.expect("make_symlink", json!({"link": "h", "target": "-e/f/g"}), "");
        assert_eq!(self.sh("stat -Lc %a h"), "640\n");
        self.sh("mkdir d/none");
        self.expect("delete_empty_folders", json!({"folder": "d"}), "");
        self.expect("copy", json!({"source": "d/a.txt", "destination": "d/c.txt"}), "");
        self.expect("move", json!({"source": "d/c.txt", "destination": "d/b.txt"}), "");
        assert_eq!(self.sh("cat d/b.txt d/b.txt.~1~"), "one two\nthree\nfour\n");
        self.expect("delete_file", json!({"file": "d/big"}), "");
        self.expect("create_tarball", json!({"source": "d"}), "");
        self.expect("list_tar", json!({"archive": "archive.tar.gz"}), "d/a.txt");
        self.expect("create_zip", json!({"source": "d"}), "");
        self.expect("delete_folder", json!({"folder": "d"}), "");
        self.expect("extract_tar", json!({"archive": "archive.tar.gz"}), "");
        self.expect("extract_zip", json!({"archive": "archive.zip", "destination": "z"}), "");
        assert_eq!(self.sh("diff -r d z/d; ls d"), "a.txt\nb.txt\nb.txt.~1~\n");
    }

    fn machine(&mut self) {
        let table = [
            ("working_directory", "/"),
            ("disk_space", "Use%"),
            ("memory_use", "Mem:"),
            ("uptime", "load average"),
            ("kernel_version", "Linux"),
            ("current_date", ":"),
            ("cpu_details", "CPU(s)"),
            ("os_version", "NAME="),
            ("host_name", "\n"),
            ("current_user", "uid="),
            ("logged_in_users", ""),
            ("list_processes", "%CPU"),
            ("ip_address", "lo "),
        ];
        table.iter().for_each(|(method, part)| self.expect(method, json!({}), part));
        self.expect("locate_binary", json!({"program": "sh"}), "/sh");
        self.expect("environment_variable", json!({"variable": "HOME"}), "/");
        self.expect("look_up_host", json!({"domain": "localhost"}), "127.0.0.1");
    }

    /// A web server of our own is ended by its id. The tools that go by a port or a name only show what they would
    /// end, so that a fault in them cannot cost a developer a process.
    fn processes(&mut self) {
        let name = format!("web{}", std::process::id());
        self.sh(&format!("ln -s \"$(python3 -c 'import sys; print(sys.executable)')\" {name}"));
        self.sh(r#"sed -i 's/"pkill"/"pgrep"/; s/"-k", "-TERM", //' tools.toml"#);
        let mut command = std::process::Command::new(self.setup.home.path().join(&name));
        command
            .args(["-um", "http.server", "0", "--bind", "127.0.0.1"])
            .current_dir(self.setup.home.path());
        let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut said = BufReader::new(server.stdout.take().unwrap()).lines();
        let greeting = said.next().unwrap().unwrap();
        let port: u16 = greeting.split(' ').find_map(|word| word.parse().ok()).unwrap();
        let pid = server.id().to_string();
        for method in ["find_process", "kill_program"] {
            self.expect(method, json!({ "program": name }), &pid);
        }
        for method in ["port_owner", "kill_port"] {
            self.expect(method, json!({ "port": port }), &pid);
        }
        self.expect("listening_ports", json!({}), &format!(":{port}"));
        self.expect("download", json!({"url": format!("http://127.0.0.1:{port}/d/a.txt")}), "");
        assert_eq!(self.sh("cat a.txt"), "one two\nthree\n");
        self.expect("kill_process", json!({"pid": server.id()}), "");
        assert_eq!(server.wait().unwrap().signal(), Some(15));
    }

    /// It never ends by itself, so its reader leaves.
    fn follow(&mut self) {
        self.tried.insert("follow_log".to_owned());
        let mut child = self.setup.start(&["--run", "--raw", "follow", "a.txt"], "");
        let first = BufReader::new(child.stdout.take().unwrap()).lines().next();
        assert_eq!(first.unwrap().unwrap(), "one two");
        self.sh("echo more >> a.txt");
        assert!(child.wait().unwrap().success());
    }

    fn git(&mut self) {
        self.sh("git config --global user.name a; git config --global user.email a@example.com
            git init -q --bare up.git; git init -qb main; git add d; git commit -qm first
            git remote add origin up.git; git push -qu origin main; echo five > d/a.txt");
        self.expect("git_stash", json!({}), "Saved");
        self.sh("git stash pop");
        self.expect("git_stage", json!({"file": "d/a.txt"}), "");
        self.expect("git_status", json!({}), "d/a.txt");
        self.expect("git_diff", json!({}), "+five");
        self.expect("git_commit", json!({"message": "-second"}), "");
        self.expect("git_log", json!({"count": 1}), " -second");
        self.expect("git_last_commit", json!({}), "d/a.txt");
        self.expect("git_push", json!({}), "");
        self.expect("git_undo_commit", json!({}), "");
        assert_eq!(self.sh("git status -s d; git reset -q --hard"), "M  d/a.txt\n");
        let url = format!("file://{}/up.git", self.setup.home.path().display());
        self.expect("git_clone", json!({ "url": url }), "");
        self.sh("git -C up log origin/main");
        self.expect("git_pull", json!({}), "Fast-forward");
        self.expect("git_new_branch", json!({"branch": "other"}), "");
        self.expect("git_switch", json!({"branch": "main"}), "");
        self.expect("git_branches", json!({}), "* main\n  other");
    }
}

#[test]
fn every_tool_does_its_work() {
    let mut setup = started();
    let home = setup.home.path().to_string_lossy().into_owned();
    setup.variables.extend([("HOME", home), ("no_proxy", "127.0.0.1".into())]);
    let mut trial = Trial { setup, tried: BTreeSet::new() };
    trial.files();
    trial.machine();
    trial.processes();
    trial.follow();
    trial.git();
    let mut untried = tools(&trial.setup);
    untried.retain(|tool| {
        tool["source"] != "builtin" && !trial.tried.contains(tool["name"].as_str().unwrap())
    });
    // Many containers may not send a ping.
    assert_eq!(untried.iter().map(|tool| &tool["name"]).collect::<Vec<_>>(), ["ping"]);
}
