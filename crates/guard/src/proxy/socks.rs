//! The server's side of SOCKS5 (RFC 1928), with no authentication and only CONNECT.

use std::io;
use std::net::IpAddr;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::failure::Failure;
use crate::destination::{Destination, Host};

const VERSION: u8 = 5;
const NO_AUTHENTICATION: u8 = 0;
const NO_ACCEPTABLE_METHOD: u8 = 0xff;
const CONNECT: u8 = 1;
const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;

#[derive(Clone, Copy, Debug)]
pub(super) enum Reply {
    Connected = 0,
    NotAllowed = 2,
    HostUnreachable = 4,
    ConnectionRefused = 5,
    CommandNotSupported = 7,
    AddressNotSupported = 8,
}

impl From<&Failure> for Reply {
    fn from(failure: &Failure) -> Self {
        match failure {
            Failure::Refused(_) | Failure::OwnPort => Self::NotAllowed,
            Failure::ConnectionRefused => Self::ConnectionRefused,
            Failure::Unresolved | Failure::TimedOut | Failure::Unreachable(_) => {
                Self::HostUnreachable
            }
        }
    }
}

/// Greets the client and reads where it wants to go. What is not supported is answered here.
pub(super) async fn read_request(client: &mut TcpStream) -> io::Result<Destination> {
    greet(client).await?;

    let [VERSION, command, _reserved, address_type] = read_array(client).await? else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    let host = match address_type {
        IPV4 => Some(IpAddr::from(read_array::<4>(client).await?).into()),
        IPV6 => Some(IpAddr::from(read_array::<16>(client).await?).into()),
        NAME => Host::parse(&String::from_utf8_lossy(&read_counted(client).await?)),
        _ => return decline(client, Reply::AddressNotSupported).await,
    };
    let port = client.read_u16().await?;

    match (command, host) {
        (CONNECT, Some(host)) => Ok(Destination { host, port }),
        (CONNECT, None) => decline(client, Reply::AddressNotSupported).await,
        _ => decline(client, Reply::CommandNotSupported).await,
    }
}

pub(super) async fn reply(client: &mut TcpStream, reply: Reply) -> io::Result<()> {
    // The bound address that ends a reply is of no use after CONNECT, so it is left at zero.
    client.write_all(&[VERSION, reply as u8, 0, IPV4, 0, 0, 0, 0, 0, 0]).await
}

async fn greet(client: &mut TcpStream) -> io::Result<()> {
    if client.read_u8().await? != VERSION {
        return Err(io::ErrorKind::InvalidData.into());
    }
    if !read_counted(client).await?.contains(&NO_AUTHENTICATION) {
        client.write_all(&[VERSION, NO_ACCEPTABLE_METHOD]).await?;
        return Err(io::ErrorKind::Unsupported.into());
    }
    client.write_all(&[VERSION, NO_AUTHENTICATION]).await
}

async fn decline(client: &mut TcpStream, reason: Reply) -> io::Result<Destination> {
    reply(client, reason).await?;
    Err(io::ErrorKind::Unsupported.into())
}

async fn read_array<const LENGTH: usize>(client: &mut TcpStream) -> io::Result<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}

/// Reads a length byte, then that many bytes.
async fn read_counted(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}
