//! Files on their way to tools, and back.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use toolwright::{Content, Outcome, Session};
use toolwright_common::text;

use crate::failure::{Failure, Result};
use crate::screen;

pub(crate) struct Upload {
    pub(crate) name: String,
    pub(crate) media_type: String,
    pub(crate) bytes: Vec<u8>,
}

impl Upload {
    pub(crate) fn read(path: &Path, session: &Session) -> Result<Self> {
        Ok(Self {
            name: path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            media_type: mime_guess::from_path(path)
                .first_or_octet_stream()
                .to_string(),
            bytes: read_bytes(Some(path), session.registry().limits().artifact_bytes())?,
        })
    }
}

/// A file, or else standard input.
fn read_bytes(path: Option<&Path>, most: usize) -> Result<Vec<u8>> {
    let bytes = match path {
        Some(path) => File::open(path).and_then(|file| text::read_bytes(file, most)),
        None => text::read_bytes(io::stdin(), most),
    };
    bytes.map_err(|cause| unreadable(path, &cause))
}

pub(crate) fn read_text(path: Option<&Path>, most_bytes: usize) -> Result<String> {
    text::decode(&read_bytes(path, most_bytes)?).map_err(|cause| unreadable(path, &cause))
}

fn unreadable(path: Option<&Path>, cause: &io::Error) -> Failure {
    Failure::usage(format!(
        "{} cannot be read: {cause}",
        path.map_or("standard input".into(), Path::to_string_lossy)
    ))
}

/// Writes an outcome's pictures, files and artifacts into the folder, or else names them.
pub(crate) async fn deliver(
    outcome: &Outcome,
    session: &Session,
    folder: Option<&Path>,
) -> Result<()> {
    let offer = |name: &str, bytes: &[u8]| -> Result<()> {
        match folder {
            Some(folder) => screen::remark(format!("saved {}", save(folder, name, bytes)?)),
            None => screen::remark(format!(
                "{name}: {} bytes; keep it with --save DIR",
                bytes.len()
            )),
        }
        Ok(())
    };
    for part in outcome.parts() {
        match part.content() {
            Content::File { name, data, .. } => offer(name, data)?,
            Content::Image {
                media_type, data, ..
            }
            | Content::Audio {
                media_type, data, ..
            } => {
                offer(
                    &media_type
                        .split(['+', ';'])
                        .next()
                        .unwrap_or_default()
                        .replace('/', "."),
                    data,
                )?;
            }
            _ => {}
        }
    }
    for artifact in outcome.artifacts() {
        screen::remark(artifact);
        if folder.is_some() {
            offer(
                artifact.name(),
                &session
                    .artifacts()
                    .read(artifact.id())
                    .await
                    .map_err(Failure::trouble)?
                    .1,
            )?;
        }
    }
    Ok(())
}

/// A tool chose the name, so it is kept inside the folder, and replaces nothing.
fn save(folder: &Path, name: &str, bytes: &[u8]) -> Result<String> {
    let name = name
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or_default()
        .trim_start_matches('.');
    let name = name.replace(|c: char| c.is_control() || c == ':', "_");
    let name = if name.is_empty() {
        "file"
    } else {
        &name[name.ceil_char_boundary(name.len().saturating_sub(200))..]
    };
    let numbered = |copy| {
        folder.join(if copy == 1 {
            name.to_owned()
        } else {
            format!("{copy}-{name}")
        })
    };
    let path = (1..)
        .map(numbered)
        .find(|path| path.symlink_metadata().is_err())
        .unwrap_or_default();
    let written =
        fs::create_dir_all(folder).and_then(|()| File::create_new(&path)?.write_all(bytes));
    written.map_err(|cause| {
        Failure::trouble(format!("{} cannot be written: {cause}", path.display()))
    })?;
    Ok(path.display().to_string())
}
