//! The first run, against a stand-in for the hub on loopback that serves a tiny model.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

use super::home_with_only_the_encoder;
use crate::support::{Home, line, repository};

const TOKEN: &str = "hf_0123456789";
const COMMIT: &str = "0123456789012345678901234567890123456789";

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    /// Each download of the weights breaks off after 1,000 bytes.
    BreaksOff,
    Corrupts,
    /// It wants [`TOKEN`].
    Gated,
}

struct Hub {
    address: String,
    fault: Mutex<Fault>,
    /// The first byte asked for in each download of the weights.
    downloads: Mutex<Vec<usize>>,
}

impl Hub {
    fn start(fault: Fault) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let hub = Arc::new(Self { address, fault: fault.into(), downloads: Mutex::default() });
        let server = Arc::clone(&hub);
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| drop(server.answer(stream)))
        });
        hub
    }

    fn answer(&self, mut stream: TcpStream) -> std::io::Result<()> {
        let head: Vec<String> = BufReader::new(&stream)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let token = head.iter().find_map(|line| line.strip_prefix("authorization: Bearer "));
        if token.map_or(*self.fault.lock().unwrap() == Fault::Gated, |token| token != TOKEN) {
            return stream.write_all(b"HTTP/1.1 401 Unauthorized\r\nconnection: close\r\n\r\n");
        }
        let file = head[0].split(' ').nth(1).unwrap().rsplit('/').next().unwrap();
        let Ok(mut bytes) = std::fs::read(repository("fixtures/models/tiny-qwen2").join(file))
        else {
            return stream.write_all(b"HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n");
        };
        let tag: String = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        let from = head
            .iter()
            .find_map(|line| line.strip_prefix("range: bytes=")?.trim_end_matches('-').parse().ok())
            .unwrap_or(0);
        let (status, length) = (if from > 0 { 206 } else { 200 }, bytes.len() - from);
        write!(
            stream,
            "HTTP/1.1 {status} OK\r\netag: \"{tag}\"\r\nx-repo-commit: {COMMIT}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n"
        )?;
        if head[0].starts_with("HEAD") {
            return Ok(());
        }
        if file == "model.safetensors" {
            self.downloads.lock().unwrap().push(from);
            match *self.fault.lock().unwrap() {
                Fault::None | Fault::Gated => {}
                Fault::BreaksOff => bytes.truncate(from + 1000),
                Fault::Corrupts => bytes[5000] ^= 1,
            }
        }
        stream.write_all(&bytes[from..])
    }

    /// A request to the tiny model, from a home with a hub cache of its own.
    fn ask(&self, home: &Home) -> Command {
        let mut command = home.process("agent-local");
        command
            .env("HF_ENDPOINT", &self.address)
            .env("NO_PROXY", "127.0.0.1")
            .env("HF_HOME", home.path().join("hf"));
        for variable in
            ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN"]
        {
            command.env_remove(variable);
        }
        command
            .env("HF_HUB_CACHE", home.path().join("hub"))
            .env("ERRAND_MODEL_DIR", home.path().join("models"));
        command.args([
            "--model",
            "test/tiny",
            "--require-call",
            "--tools",
            "tools.json",
            "lock up",
        ]);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

#[test]
fn concurrent_first_runs_download_once_and_later_ones_need_no_network() {
    let (hub, home) = (Hub::start(Fault::None), home_with_only_the_encoder());
    let children: Vec<_> = (0..4).map(|_| hub.ask(&home).spawn().unwrap()).collect();
    let outputs: Vec<_> =
        children.into_iter().map(|child| child.wait_with_output().unwrap()).collect();
    assert!(outputs.iter().all(|output| line(output)["status"] == "ok"));
    assert!(outputs.iter().any(|output| String::from_utf8_lossy(&output.stderr).contains("Downloading test/tiny")));
    assert_eq!(*hub.downloads.lock().unwrap(), [0]);

    // A prepared copy that was cut short is made again from the hub's cache.
    let mut files =
        std::fs::read_dir(home.path().join("models")).unwrap().map(|entry| entry.unwrap().path());
    let prepared = files
        .find(|path| {
            path.to_string_lossy().contains("test--tiny") && path.extension().unwrap() == "model"
        })
        .unwrap();
    std::fs::File::options().write(true).open(prepared).unwrap().set_len(5000).unwrap();
    assert_eq!(line(&hub.ask(&home).env("HF_HUB_OFFLINE", "1").output().unwrap())["status"], "ok");

    std::fs::remove_dir_all(home.path().join("hub")).unwrap();
    assert_eq!(line(&hub.ask(&home).output().unwrap())["status"], "ok");
    assert_eq!(*hub.downloads.lock().unwrap(), [0]);
}

#[test]
fn a_broken_download_carries_on_and_a_corrupt_one_is_never_used() {
    let table = [
        (Fault::BreaksOff, "cannot download", [0, 1000, 2000, 3000]),
        (Fault::Corrupts, "fails its checksum", [0; 4]),
    ];
    for (fault, cause, downloads) in table {
        let (hub, home) = (Hub::start(fault), home_with_only_the_encoder());
        let output = hub.ask(&home).output().unwrap();
        let error = &line(&output)["error"];
        assert_eq!(
            (output.status.code(), error["code"].as_str()),
            (Some(1), Some("model_unavailable"))
        );
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");

        *hub.fault.lock().unwrap() = Fault::None;
        assert_eq!(line(&hub.ask(&home).output().unwrap())["status"], "ok");
        assert_eq!(*hub.downloads.lock().unwrap(), downloads);
    }
}

#[test]
fn a_saved_token_opens_a_gated_model_and_a_stale_one_does_not_close_a_public_one() {
    let table = [
        (Fault::Gated, TOKEN, true),
        (Fault::Gated, "hf_stale", false),
        (Fault::None, "hf_stale", true),
    ];
    for (fault, token, loads) in table {
        let (hub, home) = (Hub::start(fault), home_with_only_the_encoder());
        home.write("hf/token", format!("{token}\r\n"));
        let output = hub.ask(&home).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(
            (output.status.success(), stderr.contains("hf auth login")),
            (loads, !loads),
            "{stderr}"
        );
        assert!(!stderr.contains(token));
    }
}

#[test]
fn no_token_is_sent_where_the_user_has_turned_that_off() {
    let (hub, home) = (Hub::start(Fault::Gated), home_with_only_the_encoder());
    let mut command = hub.ask(&home);
    command.env("HF_TOKEN", TOKEN).env("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
    let message = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(message.contains("401") && message.contains("IMPLICIT_TOKEN unset"), "{message}");
    assert!(command.env("HF_HUB_DISABLE_IMPLICIT_TOKEN", "0").output().unwrap().status.success());
}

#[test]
fn a_blob_in_the_shared_store_is_checked_by_the_name_that_its_repository_gives_it() {
    let (hub, home) = (Hub::start(Fault::None), home_with_only_the_encoder());
    assert!(hub.ask(&home).output().unwrap().status.success());
    let weights = format!("hub/models--test--tiny/snapshots/{COMMIT}/model.safetensors");
    let blob = home.path().join(weights).canonicalize().unwrap();
    let shared = home.write(&format!("hub/blobs/ab/{}", "ab".repeat(32)), "");
    std::fs::rename(&blob, &shared).unwrap();
    std::os::unix::fs::symlink(&shared, &blob).unwrap();
    let downloads_after_preparing_again = || {
        let files =
            home.path().join("models").read_dir().unwrap().map(|entry| entry.unwrap().path());
        files
            .filter(|path| !path.is_symlink())
            .for_each(|path| std::fs::remove_file(path).unwrap());
        assert!(hub.ask(&home).output().unwrap().status.success());
        hub.downloads.lock().unwrap().len()
    };
    assert_eq!(downloads_after_preparing_again(), 1);
    std::fs::write(&shared, "damaged").unwrap();
    assert_eq!(downloads_after_preparing_again(), 2);
}
