//! Fetching files from the Hugging Face hub into the cache that other programs share.
//!
//! A file gets its name in the cache only once it is whole and checked. An interrupted download carries on from
//! where it stopped.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use errand_text::tr;
use reqwest::blocking::{ClientBuilder, RequestBuilder};
use reqwest::{Method, StatusCode, Url, header, redirect};
use sha2::{Digest, Sha256};

use crate::{Error, Pin, Result, progress};

const ATTEMPTS: usize = 3;
const MAX_TOKEN_BYTES: u64 = 16 << 10;

pub(crate) struct Repository {
    name: String,
    revision: String,
    folder: PathBuf,
    checksums: &'static [(&'static str, &'static str)],
}

/// What the hub says of a file.
struct Listing {
    commit: String,
    tag: String,
    size: Option<u64>,
    /// The token with which it was listed.
    token: Option<String>,
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn is_hash(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn sha256(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 20]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex(&hasher.finalize())),
            count => hasher.update(&buffer[..count]),
        }
    }
}

fn has_checksum(path: &Path, checksum: &str) -> bool {
    sha256(path).is_ok_and(|found| found == checksum)
}

/// The token that the hub's own tools would use: from the environment, or else as `hf auth login` saved it.
fn token() -> Option<String> {
    if is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
        return None;
    }
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    let path = |name: &str| variable(name).map(PathBuf::from);
    let saved = || {
        let cache = path("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(cache?.join("huggingface")));
        let file = path("HF_TOKEN_PATH").or_else(|| Some(home?.join("token")))?;
        errand_text::read_text(&file, MAX_TOKEN_BYTES).ok()
    };
    let token =
        variable("HF_TOKEN").or_else(|| variable("HUGGING_FACE_HUB_TOKEN")).or_else(saved)?;
    let is_usable =
        |token: &&str| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    Some(token.trim()).filter(is_usable).map(str::to_owned)
}

fn is_on(variable: &str) -> bool {
    std::env::var(variable)
        .is_ok_and(|value| ["1", "true", "on", "yes"].contains(&&*value.to_lowercase()))
}

impl Repository {
    pub(crate) fn new(cache: &Path, name: &str, revision: &str, pin: Option<&Pin>) -> Self {
        let folder = cache.join(format!("models--{}", name.replace('/', "--")));
        let checksums = pin.map_or(&[][..], |pin| pin.checksums);
        Self { name: name.to_owned(), revision: revision.to_owned(), folder, checksums }
    }

    /// The path of a file, downloaded if need be, or `None` if the repository has no such file.
    pub(crate) fn file(&self, file: &str) -> Result<Option<PathBuf>> {
        let pinned =
            self.checksums.iter().find(|(name, _)| *name == file).map(|(_, checksum)| *checksum);
        if let Some(path) = self.cached(file, pinned) {
            return Ok(Some(path));
        }
        if is_on("HF_HUB_OFFLINE") {
            return Err(self.unreachable("HF_HUB_OFFLINE"));
        }
        let Some(listing) = self.list(file, token())? else { return Ok(None) };
        let blob = self.folder.join("blobs").join(&listing.tag);
        let target = self.folder.join("snapshots").join(&listing.commit).join(file);
        let reference = self.folder.join("refs").join(&self.revision);
        for path in [&blob, &target, &reference] {
            path.parent().map_or(Ok(()), fs::create_dir_all).map_err(Error::file(path))?;
        }

        let partial_path = blob.with_extension("errand-partial");
        let options = File::options().create(true).append(true).clone();
        let mut partial = options.open(&partial_path).map_err(Error::file(&partial_path))?;
        partial.lock().map_err(Error::file(&partial_path))?;
        if let Some(path) = self.cached(file, pinned) {
            return Ok(Some(path));
        }
        let checksum = pinned.or(Some(listing.tag.as_str()).filter(|tag| is_hash(tag, 64)));
        let mut attempt = || {
            self.download(file, &listing, &mut partial, &partial_path)?;
            if checksum.is_some_and(|checksum| !has_checksum(&partial_path, checksum)) {
                partial.set_len(0).map_err(Error::file(&partial_path))?;
                return Err(self.unreachable(tr!("{file} fails its checksum", "{file} 未通过校验")));
            }
            Ok(())
        };
        // Only the last attempt's error is reported.
        if !(1..ATTEMPTS).any(|_| attempt().is_ok()) {
            attempt()?;
        }
        partial.sync_all().map_err(Error::file(&blob))?;
        fs::rename(&partial_path, &blob).map_err(Error::file(&blob))?;
        if self.revision != listing.commit {
            fs::write(&reference, &listing.commit).map_err(Error::file(&reference))?;
        }
        fs::remove_file(&target).ok();
        link(&blob, &target).map_err(Error::file(&target))?;
        Ok(Some(target))
    }

    /// The file in the cache, unless it is absent or damaged. The blob that it links to is named by its checksum.
    fn cached(&self, file: &str, pinned: Option<&str>) -> Option<PathBuf> {
        let commit = fs::read_to_string(self.folder.join("refs").join(&self.revision))
            .unwrap_or(self.revision.clone());
        let path = self.folder.join("snapshots").join(commit.trim()).join(file);
        // That blob may link on to a store that repositories share, whose names are hashes of another kind.
        let blob = fs::read_link(&path).unwrap_or_default();
        let name = blob.file_name().and_then(|name| name.to_str());
        let checksum = pinned.or(name.filter(|name| is_hash(name, 64)));
        let is_intact = path.is_file() && checksum.is_none_or(|due| has_checksum(&path, due));
        is_intact.then_some(path)
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> Error {
        let name = &self.name;
        Error::Unavailable(tr!(
            "cannot download {name}: {cause}. Check the network and try again, set HF_ENDPOINT to a mirror, or give --model a folder",
            "无法下载 {name}：{cause}。请检查网络后重试，或将 HF_ENDPOINT 设为镜像站，或用 --model 指定本地文件夹"
        ))
    }

    /// The innermost cause is the telling one, and it has no signed address in it.
    fn network(&self, error: reqwest::Error) -> Error {
        let error = error.without_url();
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        self.unreachable(causes.last().map(ToString::to_string).unwrap_or_default())
    }

    /// reqwest drops the token from a request that is redirected to another host.
    fn request(
        &self,
        method: Method,
        revision: &str,
        file: &str,
        token: Option<&str>,
        redirects: redirect::Policy,
    ) -> Result<RequestBuilder> {
        let endpoint = std::env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let address =
            format!("{}/{}/resolve/{revision}/{file}", endpoint.trim_end_matches('/'), self.name);
        let address = Url::parse(&address).map_err(|error| self.unreachable(error))?;
        let client = ClientBuilder::from(errand_http::redirected_client(&address, redirects))
            .connect_timeout(Duration::from_secs(20))
            .timeout(Duration::from_secs(300))
            .build();
        let request = client.map_err(|error| self.network(error))?.request(method, address);
        Ok(match token {
            Some(token) => request.bearer_auth(token),
            None => request,
        })
    }

    fn list(&self, file: &str, token: Option<String>) -> Result<Option<Listing>> {
        // The hub's own answer has the commit and the checksum. The store that it redirects to has neither.
        let within_the_hub = redirect::Policy::custom(|attempt| {
            let is_same_host = attempt.url().host() == attempt.previous()[0].host();
            if is_same_host && attempt.previous().len() < 5 {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });
        let request =
            self.request(Method::HEAD, &self.revision, file, token.as_deref(), within_the_hub)?;
        let response = request.send().map_err(|error| self.network(error))?;
        let (status, name) = (response.status(), &self.name);
        match status {
            StatusCode::NOT_FOUND => return Ok(None),
            // A token that has expired must not stand in the way of a public model.
            StatusCode::UNAUTHORIZED if token.is_some() => return self.list(file, None),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                return Err(Error::Unsupported(tr!(
                    "the hub does not offer {name} ({status}); check the name. A gated model needs its terms accepted, and a valid token from `hf auth login` or in HF_TOKEN, with HF_HUB_DISABLE_IMPLICIT_TOKEN unset",
                    "模型站点不提供 {name}（{status}）；请检查名称。受限模型需先接受其条款，并用 `hf auth login` 或 HF_TOKEN 提供有效的令牌，且不要设置 HF_HUB_DISABLE_IMPLICIT_TOKEN"
                )));
            }
            _ if status.is_client_error() || status.is_server_error() => {
                return Err(self.unreachable(status));
            }
            _ => {}
        }
        let field = |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
        let commit = field("x-repo-commit").filter(|commit| is_hash(commit, 40));
        let commit = commit.unwrap_or(&self.revision).to_owned();
        let tag = field("x-linked-etag").or(field("etag"));
        let tag = tag.map(|tag| tag.trim_start_matches("W/").trim_matches('"'));
        let tag = tag.filter(|tag| is_hash(tag, 64) || is_hash(tag, 40)).map(str::to_owned);
        let tag = tag.unwrap_or_else(|| hex(&Sha256::digest(format!("{commit}/{file}"))[..20]));
        let size =
            field("x-linked-size").or(field("content-length").filter(|_| status.is_success()));
        Ok(Some(Listing { commit, tag, size: size.and_then(|size| size.parse().ok()), token }))
    }

    fn download(
        &self,
        file: &str,
        listing: &Listing,
        partial: &mut File,
        path: &Path,
    ) -> Result<()> {
        let mut have = partial.seek(io::SeekFrom::End(0)).map_err(Error::file(path))?;
        let (token, redirects) = (listing.token.as_deref(), redirect::Policy::default());
        let mut request = self.request(Method::GET, &listing.commit, file, token, redirects)?;
        if listing.size.is_some_and(|size| (1..size).contains(&have)) {
            request = request.header(header::RANGE, format!("bytes={have}-"));
        }
        let response = request.send().and_then(|reply| reply.error_for_status());
        let mut response = response.map_err(|error| self.network(error))?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            have = 0;
            partial.set_len(0).map_err(Error::file(path))?;
        }
        let (name, size) = (&self.name, listing.size.unwrap_or(0));
        let label = tr!("Downloading {name}/{file}", "正在下载 {name}/{file}");
        let bar = progress(label, size, "{bytes}/{total_bytes}").with_position(have);
        let mut buffer = vec![0; 1 << 20];
        while let count @ 1.. =
            response.read(&mut buffer).map_err(|error| self.unreachable(error))?
        {
            partial.write_all(&buffer[..count]).map_err(Error::file(path))?;
            have += count as u64;
            bar.set_position(have);
        }
        bar.finish_and_clear();
        match listing.size {
            Some(size) if size != have => {
                Err(self.unreachable(tr!("{file} is cut off", "{file} 不完整")))
            }
            _ => Ok(()),
        }
    }
}

/// The link is relative, so that the cache can be moved.
fn link(blob: &Path, target: &Path) -> io::Result<()> {
    let pairs = blob.components().zip(target.components());
    let shared = pairs.take_while(|(left, right)| left == right).count();
    let up: PathBuf = target.components().skip(shared + 1).map(|_| "..").collect();
    std::os::unix::fs::symlink(up.join(blob.components().skip(shared).collect::<PathBuf>()), target)
}
