//! Every connection here ends at a loopback server of the test's own. Other addresses exist only
//! in a [`PretendNetwork`].

use std::future::pending;
use std::net::IpAddr;
use std::sync::Mutex;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::timeout;

use super::failure::{Failure, REMEMBERED_FAILURES};
use super::socks::Reply;
use super::*;

const HTTP: &[u8] = b"GET / HTTP/1.1\r\n\r\n";
const TLS: &[u8] = b"\x16\x03\x01\x00\x05\x01hello";
const PATIENCE: Duration = Duration::from_secs(30);
const INSTANT: Duration = Duration::from_millis(20);

const PUBLIC: &str = "93.184.216.34";
const PUBLIC_V6: &str = "2606:2800:220:1::1";
const SILENT: &str = "2606:2800:220:1::dead";
const REFUSING: &str = "93.184.216.99";

#[tokio::test]
async fn carries_plain_http_to_an_exempt_server_by_address_and_by_name() {
    let port = echo_server().await.port();
    let proxy = Proxy::start(rule(&format!("127.0.0.1:{port}"))).await.unwrap();
    assert_eq!(proxy.url(), format!("socks5://127.0.0.1:{}", proxy.address.port()));

    for host in ["127.0.0.1", "localhost", "shop.localhost.", "::ffff:127.0.0.1"] {
        assert!(echoes(&mut tunnel(&proxy, host, port).await, HTTP).await, "{host}");
    }
}

#[tokio::test]
async fn explains_a_refused_connection_until_one_is_made() {
    // A socket that is bound but not listening refuses, and keeps the port ours.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let port = socket.local_addr().unwrap().port();
    let proxy = Proxy::start(rule("127.0.0.1")).await.unwrap();

    assert_fails(&proxy, "127.0.0.1", port, Reply::ConnectionRefused, "refused the connection")
        .await;

    tokio::spawn(echo(socket.listen(1).unwrap()));
    assert!(echoes(&mut tunnel(&proxy, "127.0.0.1", port).await, HTTP).await);
    assert_eq!(proxy.explain("127.0.0.1", port), None);
}

#[tokio::test]
async fn a_sandbox_with_a_list_reaches_nothing_else_unless_it_has_a_star() {
    for (list, is_open) in
        [("", true), ("*, mirror.example", true), ("mirror.example", false), ("10.0.0.0/8", false)]
    {
        let (_, network) = pretend("", &[PUBLIC]).await;
        let rule = AddressRule::for_sandbox(list).unwrap();
        let proxy = Proxy::start_on(network, rule, TimeLimits::default(), None).await.unwrap();
        if is_open {
            assert!(echoes(&mut tunnel(&proxy, "shop.example", 443).await, TLS).await, "{list}");
        } else {
            assert_fails(
                &proxy,
                "shop.example",
                443,
                Reply::NotAllowed,
                "the hosts that are listed",
            )
            .await;
        }
        assert_fails(&proxy, "192.168.0.1", 443, Reply::NotAllowed, "PROOFRUN_SANDBOX_HOSTS").await;
    }
}

#[tokio::test]
async fn dropping_the_proxy_closes_its_tunnels() {
    let (proxy, _) = pretend("", &[PUBLIC]).await;
    let mut client = tunnel(&proxy, "shop.example", 443).await;
    assert!(echoes(&mut client, TLS).await);

    drop(proxy);
    assert_closed(client).await;
}

#[tokio::test]
async fn resolves_once_and_connects_only_to_an_address_that_passed() {
    let (proxy, network) = pretend("", &["10.0.0.5", "::1", PUBLIC]).await;

    assert!(echoes(&mut tunnel(&proxy, "shop.example", 8443).await, TLS).await);
    assert_eq!(network.calls(), ["resolve shop.example", "connect 93.184.216.34:8443"]);
}

#[tokio::test]
async fn refuses_plain_http_to_a_public_host() {
    let (proxy, _) = pretend("10.0.0.0/8", &[PUBLIC]).await;

    assert!(!echoes(&mut tunnel(&proxy, "shop.example", 443).await, HTTP).await);
    let explanation = proxy.explain("shop.example", 443).unwrap();
    assert!(explanation.contains("only over HTTPS"), "{explanation}");
}

#[tokio::test]
async fn refuses_a_name_that_resolves_inside() {
    for (address, words) in [
        ("127.0.0.1", "resolves to a loopback address"),
        ("::ffff:10.0.0.5", "resolves to a private address"),
        ("64:ff9b::a9fe:101", "resolves to a link-local address"),
    ] {
        let (proxy, network) = pretend("", &[address]).await;
        assert_fails(&proxy, "shop.example", 443, Reply::NotAllowed, words).await;
        assert_eq!(network.calls(), ["resolve shop.example"]);
    }
}

#[tokio::test]
async fn refuses_local_hosts_without_asking_dns() {
    let (proxy, network) = pretend("", &[PUBLIC]).await;

    for host in ["localhost", "db.internal", "intranet", "0x7f.1", "::1", "[fd00::1]"] {
        assert_fails(&proxy, host, 443, Reply::NotAllowed, "PROOFRUN_ALLOW_TARGETS").await;
    }
    assert!(proxy.explain("[::1]", 443).is_some());
    assert_eq!(proxy.explain("localhost", 444), None);
    assert_eq!(network.calls(), [""; 0]);
}

#[tokio::test]
async fn a_name_is_exempt_if_it_is_listed_or_resolves_into_a_listed_range() {
    for list in ["db.internal", "*.internal:80", "10.0.0.0/8", "10.0.0.5:80"] {
        let (proxy, _) = pretend(list, &["10.0.0.5"]).await;
        assert!(echoes(&mut tunnel(&proxy, "db.internal", 80).await, HTTP).await, "{list}");
    }
    for list in ["db.internal:81", "10.1.0.0/16", "10.0.0.5:81"] {
        let (proxy, _) = pretend(list, &["10.0.0.5", PUBLIC]).await;
        assert_fails(&proxy, "db.internal", 80, Reply::NotAllowed, "not a public host").await;
    }
}

#[tokio::test]
async fn prefers_an_exempt_address_to_a_public_one() {
    let (proxy, _) = pretend("10.0.0.0/8", &[PUBLIC, "10.0.0.5"]).await;
    assert!(echoes(&mut tunnel(&proxy, "shop.example", 80).await, HTTP).await);
}

#[tokio::test]
async fn tries_each_address() {
    let (proxy, network) = pretend("", &[SILENT, REFUSING, PUBLIC_V6]).await;

    assert!(echoes(&mut tunnel(&proxy, "shop.example", 443).await, TLS).await);
    assert_eq!(network.calls().last().unwrap(), &format!("connect [{PUBLIC_V6}]:443"));
}

#[tokio::test]
async fn never_connects_to_itself() {
    let (proxy, network) = pretend("0.0.0.0/0, ::/0", &["::ffff:127.0.0.1"]).await;

    for host in ["127.0.0.1", "0.0.0.0", "localhost", "shop.example"] {
        assert_fails(&proxy, host, proxy.address.port(), Reply::NotAllowed, "own proxy").await;
    }
    assert_eq!(network.calls(), ["resolve shop.example"]);
}

#[tokio::test]
async fn explains_a_name_that_does_not_resolve() {
    let (proxy, _) = pretend("", &[]).await;
    assert_fails(&proxy, "shop.example", 443, Reply::HostUnreachable, "did not resolve").await;
}

#[tokio::test]
async fn gives_up_on_a_silent_server() {
    let limits = TimeLimits { connect: INSTANT, ..TimeLimits::default() };
    let network = PretendNetwork::new(&[SILENT]).await;
    let proxy = Proxy::start_on(network, rule(""), limits, None).await.unwrap();

    assert_fails(&proxy, "shop.example", 443, Reply::HostUnreachable, "timed out").await;
}

#[tokio::test]
async fn gives_up_on_a_silent_client() {
    let limits = TimeLimits { handshake: INSTANT, ..TimeLimits::default() };
    let network = PretendNetwork::new(&[]).await;
    let proxy = Proxy::start_on(network, rule(""), limits, None).await.unwrap();

    assert_closed(TcpStream::connect(proxy.address).await.unwrap()).await;
}

#[tokio::test]
async fn checks_binary_addresses_too() {
    let (proxy, network) = pretend("", &[]).await;
    let loopback_v6 = [&[5, 1, 0, 4][..], &[0; 15], &[1, 0, 80]].concat();

    for request in [&[5, 1, 0, 1, 10, 0, 0, 5, 0, 80], &loopback_v6[..]] {
        assert_eq!(ask(&proxy, request).await.1, Reply::NotAllowed as u8);
    }
    assert!(proxy.explain("10.0.0.5", 80).is_some() && proxy.explain("[::1]", 80).is_some());
    assert_eq!(network.calls(), [""; 0]);
}

#[tokio::test]
async fn declines_what_it_does_not_support() {
    let (proxy, network) = pretend("10.0.0.5", &[]).await;

    let udp = [5, 3, 0, 1, 10, 0, 0, 5, 0, 80];
    assert_eq!(ask(&proxy, &udp).await.1, Reply::CommandNotSupported as u8);
    assert_eq!(connect(&proxy, "no host", 80).await.1, Reply::AddressNotSupported as u8);

    let mut wants_a_password = TcpStream::connect(proxy.address).await.unwrap();
    wants_a_password.write_all(&[5, 1, 2]).await.unwrap();
    assert_eq!(wants_a_password.read_u16().await.unwrap(), 0x05ff);
    assert_eq!(network.calls(), [""; 0]);
}

#[test]
fn forgets_the_oldest_failures() {
    let failures = RecentFailures::default();
    let destination = |port: usize| Destination {
        host: Host::parse("shop.example").unwrap(),
        port: port.try_into().unwrap(),
    };
    for port in 0..=REMEMBERED_FAILURES {
        failures.record(&destination(port), &Failure::TimedOut);
    }
    assert_eq!(failures.explain(&destination(0)), None);
    assert!(failures.explain(&destination(1)).is_some());
}

/// Gives every name the same addresses, and leads every connection to one echo server.
#[derive(Clone)]
struct PretendNetwork {
    addresses: Vec<IpAddr>,
    server: SocketAddr,
    calls: Arc<Mutex<Vec<String>>>,
}

impl PretendNetwork {
    async fn new(addresses: &[&str]) -> Self {
        Self {
            addresses: addresses.iter().map(|text| text.parse().unwrap()).collect(),
            server: echo_server().await,
            calls: Arc::default(),
        }
    }

    fn calls(&self) -> Vec<String> {
        self.calls.lock().unwrap().clone()
    }
}

impl Network for PretendNetwork {
    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        self.calls.lock().unwrap().push(format!("resolve {name}"));
        Ok(self.addresses.clone())
    }

    async fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        self.calls.lock().unwrap().push(format!("connect {address}"));
        match address.ip().to_string().as_str() {
            SILENT => pending().await,
            REFUSING => Err(io::ErrorKind::ConnectionRefused.into()),
            _ => TcpStream::connect(self.server).await,
        }
    }
}

fn rule(list: &str) -> AddressRule {
    list.parse().unwrap()
}

async fn pretend(list: &str, addresses: &[&str]) -> (Proxy, PretendNetwork) {
    let network = PretendNetwork::new(addresses).await;
    let proxy = Proxy::start_on(network.clone(), rule(list), TimeLimits::default(), None);
    (proxy.await.unwrap(), network)
}

async fn echo_server() -> SocketAddr {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(echo(listener));
    address
}

async fn echo(listener: TcpListener) {
    while let Ok((stream, _)) = listener.accept().await {
        let (mut from, mut to) = stream.into_split();
        tokio::spawn(async move { tokio::io::copy(&mut from, &mut to).await });
    }
}

/// Sends a SOCKS request, and returns the connection with the reply's code.
async fn ask(proxy: &Proxy, request: &[u8]) -> (TcpStream, u8) {
    let mut client = TcpStream::connect(proxy.address).await.unwrap();
    client.write_all(&[5, 1, 0]).await.unwrap();
    assert_eq!(client.read_u16().await.unwrap(), 0x0500);

    client.write_all(request).await.unwrap();
    let mut reply = [0; 10];
    timeout(PATIENCE, client.read_exact(&mut reply)).await.unwrap().unwrap();
    (client, reply[1])
}

/// Asks as Chromium does, which sends even an address as a name.
async fn connect(proxy: &Proxy, host: &str, port: u16) -> (TcpStream, u8) {
    let head = [5, 1, 0, 3, host.len().try_into().unwrap()];
    ask(proxy, &[&head, host.as_bytes(), &port.to_be_bytes()].concat()).await
}

async fn tunnel(proxy: &Proxy, host: &str, port: u16) -> TcpStream {
    let (client, code) = connect(proxy, host, port).await;
    assert_eq!(code, Reply::Connected as u8, "{:?}", proxy.explain(host, port));
    client
}

async fn echoes(client: &mut TcpStream, message: &[u8]) -> bool {
    client.write_all(message).await.unwrap();
    let mut answer = vec![0; message.len()];
    let read = timeout(PATIENCE, client.read_exact(&mut answer)).await.unwrap();
    read.is_ok() && answer == message
}

async fn assert_fails(proxy: &Proxy, host: &str, port: u16, reply: Reply, words: &str) {
    assert_eq!(connect(proxy, host, port).await.1, reply as u8, "{host}");
    let explanation = proxy.explain(host, port).unwrap();
    assert!(explanation.contains(words), "{explanation}");
}

async fn assert_closed(mut client: TcpStream) {
    assert!(timeout(PATIENCE, client.read_u8()).await.unwrap().is_err());
}
