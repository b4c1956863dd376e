//! Finding a model's files.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process,
};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use phasetime::enter;
use ureq::{
    Agent,
    tls::{RootCerts, TlsConfig},
};

use crate::Phase;

const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

/// The folder called `name`, or else the cached copy of that model from Hugging Face.
pub fn folder(name: &str) -> Result<PathBuf> {
    if Path::new(name).is_dir() {
        return Ok(name.into());
    }
    let is_word =
        |part: &str| part.starts_with(char::is_alphanumeric) && !part.contains(['\\', ':']);
    anyhow::ensure!(name.split('/').all(is_word), "there is no folder {name}");
    let cache = dirs::cache_dir().context("there is no cache folder: pass --model FOLDER")?;
    let folder = cache.join("phasetime-gpt2").join(name);
    for file in FILES.into_iter().filter(|file| !folder.join(file).exists()) {
        let url = format!("https://huggingface.co/{name}/resolve/main/{file}");
        download(&url, &folder, file)
            .with_context(|| format!("{name} is not a folder, and downloading {url} failed"))?;
    }
    Ok(folder)
}

fn download(url: &str, folder: &Path, file: &'static str) -> Result<()> {
    let mut phase = enter!(Phase::Download);
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let body =
        Agent::config_builder().tls_config(tls).build().new_agent().get(url).call()?.into_body();

    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}")?;
    let bar = body.content_length().map_or(ProgressBar::no_length(), ProgressBar::new);
    let bar = bar.with_style(style).with_message(file).with_finish(ProgressFinish::AndLeave);

    // An interrupted download must not pass for a whole file.
    let partial = folder.join(format!("{file}.{}.part", process::id()));
    fs::create_dir_all(folder)?;
    phase
        .add_bytes(io::copy(&mut bar.wrap_read(body.into_reader()), &mut File::create(&partial)?)?);
    Ok(fs::rename(partial, folder.join(file))?)
}
