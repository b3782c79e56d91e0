//! Messages to and from a sandbox: two lengths of four bytes, a JSON object, and any bytes that go with it.

use std::io;

use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

const MOST_HEADER_BYTES: usize = 256 << 10;

/// The code can send any of these itself, so none is trusted.
#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub(crate) enum Message {
    Ready,
    Done {
        peak_kibibytes: u64,
    },
    Failed(Raised),
    Call {
        id: u64,
        tool: String,
    },
    List {
        id: u64,
    },
    Search {
        id: u64,
        query: String,
    },
    Download {
        id: u64,
        artifact: String,
    },
    Save {
        id: u64,
        name: String,
        media_type: Option<String>,
    },
}

#[derive(Deserialize)]
pub(crate) struct Raised {
    pub(crate) cause: String,
    pub(crate) message: String,
    pub(crate) line: Option<usize>,
    pub(crate) traceback: String,
    pub(crate) peak_kibibytes: u64,
}

pub(crate) async fn write(
    to: &mut (impl AsyncWrite + Unpin),
    header: &Value,
    data: &[u8],
) -> io::Result<()> {
    let header = header.to_string();
    let length = |bytes: &[u8]| {
        u32::try_from(bytes.len())
            .map(u32::to_be_bytes)
            .map_err(io::Error::other)
    };
    to.write_all(
        &[
            &length(header.as_bytes())?,
            &length(data)?,
            header.as_bytes(),
        ]
        .concat(),
    )
    .await?;
    to.write_all(data).await
}

/// `FileTooLarge` means that its bytes are past the limit, and `InvalidData` that it is no message.
pub(crate) async fn read(
    from: &mut (impl AsyncRead + Unpin),
    most_bytes: usize,
) -> io::Result<(Message, Vec<u8>)> {
    let header_length = from.read_u32().await? as usize;
    let length = from.read_u32().await? as usize;
    if header_length > MOST_HEADER_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    if length > most_bytes {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut header = vec![0; header_length];
    let mut data = vec![0; length];
    from.read_exact(&mut header).await?;
    let message = serde_json::from_slice(&header).map_err(|_| io::ErrorKind::InvalidData)?;
    from.read_exact(&mut data).await?;
    Ok((message, data))
}
