//! Fetches GGUF weights from Hugging Face. A file takes its final name only once its size and
//! checksum are right, and a download that was cut off goes on from where it stopped.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue, RANGE};
use reqwest::{Response, StatusCode, Url};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{Report, is_plain_name};
use crate::config;
use crate::lock::FileLock;
use crate::protocol::Progress;
use crate::provider::http::{self, Http};
use crate::provider::{Env, ProviderError, Result, unblock};
use crate::text::hex;

const HUB: &str = "https://huggingface.co";
/// What to take when no quantisation is named, best first.
const USUAL_QUANTS: [&str; 3] = ["Q4_K_M", "Q4_0", "Q8_0"];
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
const REPORT_INTERVAL: Duration = Duration::from_millis(100);
const MAX_LISTING_BYTES: usize = 16 * 1024 * 1024;
const WRITE_BYTES: usize = 1024 * 1024;

/// One repository at the hub.
pub struct Hub<'a> {
    http: &'a Http,
    base: Url,
    headers: HeaderMap,
    repository: &'a str,
}

#[derive(Debug, Clone, Deserialize)]
struct Remote {
    path: String,
    #[serde(default)]
    size: u64,
    lfs: Option<Lfs>,
}

#[derive(Debug, Clone, Deserialize)]
struct Lfs {
    /// The SHA-256 of the contents.
    oid: String,
}

impl<'a> Hub<'a> {
    pub fn new(http: &'a Http, env: &Env, repository: &'a str) -> Result<Self> {
        let base = format!("{}/", env.get("HF_ENDPOINT").unwrap_or(HUB).trim_end_matches('/'));
        let base =
            Url::parse(&base).map_err(|_| ProviderError::fatal("HF_ENDPOINT is not a URL"))?;
        let token =
            env.get("HF_TOKEN").and_then(|it| HeaderValue::try_from(format!("Bearer {it}")).ok());
        let headers = token.map(|token| (AUTHORIZATION, token)).into_iter().collect();
        Ok(Self { http, base, headers, repository })
    }

    /// The file to load, downloaded into `models` unless it is there already.
    pub async fn fetch(
        &self,
        quant: Option<&str>,
        models: &Path,
        report: Report<'_>,
    ) -> Result<PathBuf> {
        let folder = models.join(self.repository);
        // Names the first file once all are whole, so that later runs need no network.
        let receipt = folder.join(format!("{}.done", quant.unwrap_or("default")));
        let first = config::read_text(&receipt).ok().flatten().map(|name| folder.join(name));
        if let Some(first) = first.filter(|first| first.is_file()) {
            return Ok(first);
        }
        report(Progress { label: format!("Looking up {}", self.repository), bytes: None });
        let listing = format!("api/models/{}/tree/main?recursive=true", self.repository);
        let listing = async { http::read(self.get(&listing, 0).await?, MAX_LISTING_BYTES).await };
        let listing = http::within(SILENCE_TIMEOUT, &self.base, listing).await?;
        let files =
            serde_json::from_slice(&listing).map_err(|_| self.error("has no list of files"))?;
        let files = choose(files, quant).map_err(|cause| self.error(&cause))?;
        let total = files.iter().map(|file| file.size).fold(0, u64::saturating_add);
        let mut before = 0u64;
        for file in &files {
            let report = |done: u64| {
                let label = format!("Downloading {}", self.repository);
                report(Progress { label, bytes: Some((before.saturating_add(done), total)) });
            };
            self.download(file, folder.join(&file.path), &report).await?;
            before = before.saturating_add(file.size);
        }
        config::write_private(&receipt, files[0].path.as_bytes()).map_err(unwritable(&receipt))?;
        Ok(folder.join(&files[0].path))
    }

    async fn download(
        &self,
        file: &Remote,
        target: PathBuf,
        report: &(dyn Fn(u64) + Sync),
    ) -> Result<()> {
        if target.metadata().is_ok_and(|it| it.len() == file.size) {
            return Ok(());
        }
        let mut partial = unblock(move || Partial::open(target)).await?;
        if partial.length < file.size {
            let path = format!("{}/resolve/main/{}", self.repository, file.path);
            let mut response =
                http::within(SILENCE_TIMEOUT, &self.base, self.get(&path, partial.length)).await?;
            if response.status() != StatusCode::PARTIAL_CONTENT {
                partial = partial.restart()?;
            }
            report(partial.length);
            let (mut buffer, mut reported) = (Vec::new(), Instant::now());
            while partial.length < file.size {
                let read = tokio::time::timeout(SILENCE_TIMEOUT, response.chunk()).await;
                let bytes = read.ok().and_then(Result::ok).flatten();
                buffer.extend_from_slice(bytes.as_deref().unwrap_or_default());
                let done = partial.length + buffer.len() as u64;
                if bytes.is_none() || buffer.len() >= WRITE_BYTES || done >= file.size {
                    let full = std::mem::take(&mut buffer);
                    partial = unblock(move || partial.append(&full)).await?;
                }
                if bytes.is_none() {
                    return Err(self.error("stopped downloading; connect again to go on"));
                }
                if reported.elapsed() >= REPORT_INTERVAL {
                    reported = Instant::now();
                    report(done);
                }
            }
        }
        report(file.size);
        let file = file.clone();
        unblock(move || partial.finish(&file)).await
    }

    async fn get(&self, path: &str, from: u64) -> Result<Response> {
        let mut headers = self.headers.clone();
        if from > 0 {
            headers.extend(HeaderValue::try_from(format!("bytes={from}-")).map(|it| (RANGE, it)));
        }
        let url = self.base.join(path).map_err(ProviderError::fatal)?;
        let response = self.http.follow(url, headers).await?;
        match response.status().as_u16() {
            200..300 => Ok(response),
            401 | 403 | 404 => {
                Err(self.error("was not found; if it is private or gated, set HF_TOKEN"))
            }
            status => Err(self.error(&format!("cannot be fetched: the hub answered {status}"))),
        }
    }

    fn error(&self, what: &str) -> ProviderError {
        ProviderError::fatal(format!("{} {what}", self.repository))
    }
}

/// The files of one quantisation, in order. There is at least one.
fn choose(mut files: Vec<Remote>, quant: Option<&str>) -> Result<Vec<Remote>, String> {
    files.retain(|file| {
        let is_helper = ["mmproj", "imatrix"].iter().any(|word| file.path.contains(word));
        file.path.ends_with(".gguf") && !is_helper && file.path.split('/').all(is_plain_name)
    });
    files.sort_by(|a, b| (a.path.len(), &a.path).cmp(&(b.path.len(), &b.path)));
    let with = |quant: &str| {
        let words = |text: &str| format!("-{}-", text.to_uppercase().replace(['.', '/'], "-"));
        files.iter().find(|file| words(&file.path).contains(&words(quant)))
    };
    let chosen = match quant {
        _ if files.is_empty() => return Err("has no GGUF file".to_owned()),
        None => USUAL_QUANTS.into_iter().find_map(with).unwrap_or(&files[0]),
        Some(quant) => with(quant).ok_or_else(|| {
            let names: Vec<_> = files.iter().take(12).map(|file| file.path.as_str()).collect();
            format!("has no {quant}; it has {}", names.join(", "))
        })?,
    };
    let name = unsharded(&chosen.path).to_owned();
    files.retain(|file| unsharded(&file.path) == name);
    Ok(files)
}

/// The name without a split model's `-00001-of-00003.gguf`.
fn unsharded(path: &str) -> &str {
    let stem = path.rsplit_once("-of-").and_then(|(front, _)| front.rsplit_once('-'));
    stem.filter(|(_, shard)| shard.parse::<u32>().is_ok()).map_or(path, |(stem, _)| stem)
}

/// A file being downloaded, locked against another vireo doing the same.
struct Partial {
    file: FileLock,
    target: PathBuf,
    length: u64,
    hash: Sha256,
}

impl Partial {
    fn path(target: &Path) -> PathBuf {
        target.with_extension("part")
    }

    fn open(target: PathBuf) -> Result<Self> {
        let open = || {
            config::create_private_folder(target.parent().unwrap_or(Path::new(".")))?;
            let file =
                File::options().create(true).read(true).append(true).open(Self::path(&target))?;
            let file = FileLock::now(file).map_err(|error| match error {
                TryLockError::WouldBlock => io::Error::other("another vireo is downloading it"),
                TryLockError::Error(error) => error,
            })?;
            let (mut hash, mut length, mut buffer) = (Sha256::new(), 0, vec![0; WRITE_BYTES]);
            while let count @ 1.. = (&*file).read(&mut buffer)? {
                hash.update(&buffer[..count]);
                length += count as u64;
            }
            Ok(Self { file, target: target.clone(), length, hash })
        };
        open().map_err(unwritable(&target))
    }

    fn restart(self) -> Result<Self> {
        self.file.set_len(0).map_err(unwritable(&self.target))?;
        Ok(Self { length: 0, hash: Sha256::new(), ..self })
    }

    fn append(mut self, bytes: &[u8]) -> Result<Self> {
        (&*self.file).write_all(bytes).map_err(unwritable(&self.target))?;
        self.hash.update(bytes);
        self.length += bytes.len() as u64;
        Ok(self)
    }

    fn finish(self, expected: &Remote) -> Result<()> {
        let (path, failed) = (Self::path(&self.target), unwritable(&self.target));
        let hash = hex(&self.hash.finalize());
        // The hub masks a gated file's checksum with stars.
        let checksum = expected.lfs.as_ref().map(|lfs| &lfs.oid).filter(|oid| !oid.contains('*'));
        if self.length != expected.size || checksum.is_some_and(|checksum| *checksum != hash) {
            fs::remove_file(path).map_err(failed)?;
            return Err(ProviderError::fatal(format!(
                "{} arrived damaged; connect again",
                expected.path
            )));
        }
        self.file.sync_all().and_then(|()| fs::rename(path, &self.target)).map_err(failed)
    }
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> ProviderError {
    move |error| ProviderError::fatal(format!("cannot write {}: {error}", path.display()))
}
