//! A sandbox's way out: an HTTP proxy, which is the kind that every package manager speaks.

use std::io;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::time::timeout;
use url::{Position, Url};

use super::Duplex;
use super::failure::Failure;
use super::network::SystemNetwork;
use super::tunnel::{Gate, TimeLimits};
use crate::destination::{Destination, Host};
use crate::refusal::Cause;
use crate::rule::{AddressRule, Traffic};

const MAX_HEAD_BYTES: u64 = 64 * 1024;
const MOST_HEADERS: usize = 128;

/// Holds the connections that it is handed to an [`AddressRule`], as a [`Proxy`](super::Proxy) does.
pub struct Exit(Gate<SystemNetwork>);

struct Request {
    destination: Destination,
    /// What the server is to be sent. A tunnel has nothing.
    head: Option<Vec<u8>>,
}

impl Exit {
    pub fn new(rule: AddressRule) -> Self {
        let (network, limits) = (Arc::new(SystemNetwork), TimeLimits::default());
        Self(Gate { rule, network, limits, inside: None, own_port: 0, failures: Arc::default() })
    }

    /// Why the latest connection that was not made was not.
    pub fn last_failure(&self) -> Option<String> {
        self.0.failures.latest()
    }

    pub async fn serve(&self, client: impl Duplex) -> io::Result<()> {
        let (gate, mut client) = (&self.0, BufReader::new(client));
        let head = timeout(gate.limits.handshake, read_head(&mut client)).await??;
        let Some(Request { destination, head }) = Request::parse(&head) else {
            return decline(client, "400 Bad Request", "This is an HTTP proxy.").await;
        };
        let failure = match (gate.open(&destination).await, head) {
            (Ok((server, traffic)), None) => {
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                return gate.relay(client, server, &destination, traffic).await;
            }
            (Ok((mut server, Traffic::Any)), Some(head)) => {
                server.write_all(&head).await?;
                return gate.relay(client, server, &destination, Traffic::Any).await;
            }
            (Ok(_), Some(_)) => Failure::Refused(Cause::PlainHttp(destination.clone()).into()),
            (Err(failure), _) => failure,
        };
        let status = if matches!(failure, Failure::Refused(_)) {
            "403 Forbidden"
        } else {
            "502 Bad Gateway"
        };
        gate.record(&destination, failure);
        decline(client, status, &gate.failures.explain(&destination).unwrap_or_default()).await
    }
}

impl Request {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(bytes).ok().filter(httparse::Status::is_complete)?;
        let (method, target) = (request.method?, request.path?);
        if method == "CONNECT" {
            let (host, port) = target.rsplit_once(':')?;
            let destination = Destination { host: Host::parse(host)?, port: port.parse().ok()? };
            return Some(Self { destination, head: None });
        }
        let url = Url::parse(target).ok().filter(|url| url.scheme() == "http")?;
        let destination =
            Destination { host: Host::parse(url.host_str()?)?, port: url.port_or_known_default()? };
        let path = &url[Position::BeforePath..Position::AfterQuery];
        // The client's next request may be for another host, so it has to come on a new connection.
        let mut head = format!("{method} {path} HTTP/1.1\r\nConnection: close\r\n").into_bytes();
        for httparse::Header { name, value } in request.headers.iter() {
            let lower = name.to_lowercase();
            if lower != "connection" && !lower.starts_with("proxy-") {
                head.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
            }
        }
        head.extend(b"\r\n");
        Some(Self { destination, head: Some(head) })
    }
}

async fn read_head(client: &mut BufReader<impl Duplex>) -> io::Result<Vec<u8>> {
    let (mut head, mut lines) = (Vec::new(), client.take(MAX_HEAD_BYTES));
    // Only the blank line, or the end, is that short.
    while lines.read_until(b'\n', &mut head).await? > b"\r\n".len() {}
    Ok(head)
}

async fn decline(mut client: impl Duplex, status: &str, reason: &str) -> io::Result<()> {
    let length = reason.len();
    let answer = format!(
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Type: text/plain\r\nContent-Length: {length}\r\n\r\n{reason}"
    );
    client.write_all(answer.as_bytes()).await?;
    client.shutdown().await
}
