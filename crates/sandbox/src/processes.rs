//! What a process has started, as `/proc` tells it.

use std::collections::{HashMap, HashSet};

use procfs::net::{TcpState, UnixState};
use procfs::process::{FDTarget, Process};

use crate::orders::Listeners;

/// Those that are alive, at any depth.
pub(crate) fn descendants(root: u32) -> Vec<Process> {
    let mut children: HashMap<i32, Vec<i32>> = HashMap::new();
    for process in procfs::process::all_processes().into_iter().flatten().flatten() {
        // A first thread that has ended shows as a zombie while the others go on.
        if let Some(stat) = process.stat().ok().filter(|it| it.state != 'Z' || it.num_threads > 1) {
            children.entry(stat.ppid).or_default().push(stat.pid);
        }
    }
    let (mut found, mut parents) = (Vec::new(), vec![root.cast_signed()]);
    while let Some(parent) = parents.pop() {
        let own = children.remove(&parent).unwrap_or_default();
        found.extend(&own);
        parents.extend(own);
    }
    found.into_iter().filter_map(|id| Process::new(id).ok()).collect()
}

#[derive(Default)]
pub(crate) struct Usage {
    pub memory_bytes: u64,
    pub threads: u64,
}

/// Files that are mapped, such as libraries, are the system's and do not count.
pub(crate) fn usage(root: u32) -> Usage {
    let mut usage = Usage::default();
    for process in descendants(root) {
        let tasks = process.tasks().into_iter().flatten().flatten();
        let mut statuses = tasks.filter_map(|task| task.status().ok());
        if let Some(status) = statuses.find(|status| status.rssanon.is_some()) {
            let parts = [status.rssanon, status.rssshmem, status.vmswap];
            usage.memory_bytes += parts.into_iter().flatten().sum::<u64>() * 1024;
            usage.threads += status.threads;
        }
    }
    usage
}

pub(crate) fn listeners(root: u32) -> Listeners {
    let open = descendants(root)
        .into_iter()
        .flat_map(|process| process.fd().into_iter().flatten().flatten());
    let sockets: HashSet<u64> = open
        .filter_map(|file| match file.target {
            FDTarget::Socket(inode) => Some(inode),
            _ => None,
        })
        .collect();
    let tcp = [procfs::net::tcp(), procfs::net::tcp6()].into_iter().flatten().flatten();
    let listening = tcp.filter(|it| it.state == TcpState::Listen && sockets.contains(&it.inode));
    let mut ports: Vec<u16> = listening.map(|it| it.local_address.port()).collect();
    ports.sort_unstable();
    ports.dedup();
    let unix = procfs::net::unix().into_iter().flatten();
    let named = unix.filter(|it| it.path.is_some() && it.state == UnixState::UNCONNECTED);
    Listeners { ports, unix_sockets: named.filter(|it| sockets.contains(&it.inode)).count() }
}

pub(crate) fn own_network() -> Option<std::path::PathBuf> {
    std::fs::read_link("/proc/self/ns/net").ok()
}
