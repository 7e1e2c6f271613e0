//! One connection through the proxy: ask, resolve, check, connect, relay.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::failure::{Failure, RecentFailures};
use super::network::Network;
use super::socks::{self, Reply};
use super::{Duplex, Inside};
use crate::destination::{Destination, Host, LOCALHOST};
use crate::refusal::Cause;
use crate::rule::{AddressRule, Traffic};

/// How long an address has to itself before the next is tried beside it (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

/// What all the tunnels of a proxy share.
pub(super) struct Gate<N> {
    pub(super) rule: AddressRule,
    pub(super) network: Arc<N>,
    pub(super) limits: TimeLimits,
    pub(super) inside: Option<Arc<dyn Inside>>,
    pub(super) own_port: u16,
    pub(super) failures: Arc<RecentFailures>,
}

pub(super) struct TimeLimits {
    /// For the SOCKS request, and again for the start of TLS.
    pub(super) handshake: Duration,
    pub(super) resolve: Duration,
    /// For all the addresses of a name together.
    pub(super) connect: Duration,
}

impl Default for TimeLimits {
    fn default() -> Self {
        // Chromium gives a proxy 30 seconds, and the cause must be on record before it gives up.
        Self {
            handshake: Duration::from_secs(10),
            resolve: Duration::from_secs(10),
            connect: Duration::from_secs(10),
        }
    }
}

/// An address that the rule admitted.
struct Route {
    address: SocketAddr,
    traffic: Traffic,
}

impl<N: Network> Gate<N> {
    /// A failure is recorded before the client can notice it, so its explanation is never late.
    pub(super) async fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        let destination =
            timeout(self.limits.handshake, socks::read_request(&mut client)).await??;

        match self.open(&destination).await {
            Ok((server, traffic)) => {
                socks::reply(&mut client, Reply::Connected).await?;
                self.relay(client, server, &destination, traffic).await
            }
            Err(failure) => {
                let reply = Reply::from(&failure);
                self.record(&destination, failure);
                socks::reply(&mut client, reply).await
            }
        }
    }

    pub(super) fn record(&self, destination: &Destination, failure: Failure) {
        let failure = match failure {
            Failure::Refused(usual) => Failure::Refused(self.rule.refusal(destination, usual)),
            other => other,
        };
        self.failures.record(destination, &failure);
    }

    pub(super) async fn relay(
        &self,
        mut client: impl Duplex,
        mut server: impl Duplex,
        destination: &Destination,
        traffic: Traffic,
    ) -> io::Result<()> {
        // A tunnel names no scheme, so only the client's first bytes tell HTTPS from HTTP.
        // Nothing passes in either direction until they have come.
        if traffic == Traffic::TlsOnly {
            let mut opening = [0; 6];
            timeout(self.limits.handshake, client.read_exact(&mut opening)).await??;
            if !is_tls_client_hello(opening) {
                let refusal = Cause::PlainHttp(destination.clone()).into();
                self.record(destination, Failure::Refused(refusal));
                return Ok(());
            }
            server.write_all(&opening).await?;
        }
        self.failures.forget(destination);
        tokio::io::copy_bidirectional(&mut client, &mut server).await?;
        Ok(())
    }

    pub(super) async fn open(
        &self,
        destination: &Destination,
    ) -> Result<(Box<dyn Duplex>, Traffic), Failure> {
        if let Some(inside) = self.inside.as_ref().filter(|_| destination.host.is_loopback()) {
            let dialled = timeout(self.limits.connect, inside.dial(destination.port)).await;
            return Ok((dialled.map_err(|_| Failure::TimedOut)??, Traffic::Any));
        }
        self.rule.screen(destination).map_err(Failure::Refused)?;
        let addresses = self.resolve(&destination.host).await;
        let routes = self.routes(destination, addresses)?;
        let connected = timeout(self.limits.connect, self.connect(routes)).await;
        let (server, Route { address, traffic }) = connected.map_err(|_| Failure::TimedOut)??;
        // Only the kernel knows all of this machine's addresses. It sends to one from the same.
        if server.local_addr()?.ip() == address.ip() {
            self.rule.admit_own(destination, traffic).map_err(Failure::Refused)?;
        }
        server.set_nodelay(true)?;
        Ok((Box::new(server), traffic))
    }

    async fn resolve(&self, host: &Host) -> Vec<IpAddr> {
        match host {
            Host::Address(address) => vec![*address],
            Host::Name(name) if name.is_localhost() => LOCALHOST.to_vec(),
            Host::Name(name) => {
                match timeout(self.limits.resolve, self.network.resolve(name.as_str())).await {
                    Ok(Ok(addresses)) => addresses,
                    Ok(Err(_)) | Err(_) => Vec::new(),
                }
            }
        }
    }

    /// Keeps the addresses that are admitted. It fails only if none is.
    fn routes(
        &self,
        destination: &Destination,
        addresses: Vec<IpAddr>,
    ) -> Result<Vec<Route>, Failure> {
        let mut routes = Vec::new();
        let mut first_failure = None;
        for address in addresses {
            match self.route(destination, address.to_canonical()) {
                Ok(route) => routes.push(route),
                Err(failure) => first_failure = first_failure.or(Some(failure)),
            }
        }
        if routes.is_empty() {
            return Err(first_failure.unwrap_or(Failure::Unresolved));
        }
        // An exempt address serves either scheme, so it goes first.
        routes.sort_by_key(|route| route.traffic == Traffic::TlsOnly);
        Ok(routes)
    }

    fn route(&self, destination: &Destination, address: IpAddr) -> Result<Route, Failure> {
        let traffic = self.rule.admit(destination, address).map_err(Failure::Refused)?;
        let is_this_machine = address.is_loopback() || address.is_unspecified();
        if is_this_machine && destination.port == self.own_port {
            return Err(Failure::OwnPort);
        }
        Ok(Route { address: SocketAddr::new(address, destination.port), traffic })
    }

    /// Takes the first route that answers. Attempts overlap, because an IPv6 address often
    /// neither answers nor fails.
    async fn connect(&self, routes: Vec<Route>) -> Result<(TcpStream, Route), Failure> {
        let mut untried = routes.into_iter();
        let mut attempts = JoinSet::new();
        let mut failure = Failure::Unreachable(io::ErrorKind::Other);
        loop {
            if let Some(route) = untried.next() {
                let network = Arc::clone(&self.network);
                attempts.spawn(async move { Ok((network.connect(route.address).await?, route)) });
            }
            let attempt: io::Result<_> = tokio::select! {
                ended = attempts.join_next() => match ended {
                    Some(ended) => ended.unwrap_or_else(|panic| Err(panic.into())),
                    None => return Err(failure),
                },
                () = sleep(HEAD_START), if untried.len() > 0 => continue,
            };
            match attempt {
                Ok(opened) => return Ok(opened),
                // A host that refused says more than another address that has no route.
                Err(_) if matches!(failure, Failure::ConnectionRefused) => {}
                Err(error) => failure = error.into(),
            }
        }
    }
}

/// A handshake record, of any version of TLS, whose first message is a ClientHello.
fn is_tls_client_hello(opening: [u8; 6]) -> bool {
    matches!(opening, [0x16, 3, 0..=4, _, _, 1])
}
