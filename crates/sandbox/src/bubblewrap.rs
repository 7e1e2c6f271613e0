//! The command that runs the supervisor under bubblewrap.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use command_fds::{CommandFdExt, FdMapping};
use tokio::process::Command;

use crate::{Confinement, SUPERVISE};

const NOBODY: u32 = 65_534;
const PROGRAM: &str = "/run/proofrun";
const SHARED_MEMORY_BYTES: u64 = 256 << 20;

const ISOLATION: &str = "--unshare-all --unshare-user --disable-userns --die-with-parent --new-session \
    --cap-drop ALL --uid 1000 --gid 1000 --hostname sandbox --proc /proc --dev /dev";

const SYSTEM: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];

/// What tools need of `/etc`, by the start of its name. The rest may hold the server's secrets.
const SHOWN_IN_ETC: &str = "alternatives fonts java- ld.so. localtime mime.types os-release protocols \
    services timezone debian_version perl php python maven ImageMagick-";
const CERTIFICATES: [&str; 6] = [
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf",
    "/etc/ca-certificates",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
];

const WRITTEN: [(&str, &str); 4] = [
    ("/etc/passwd", "app:x:1000:1000::/tmp/home:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"),
    ("/etc/group", "app:x:1000:\nnogroup:x:65534:\n"),
    ("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
    ("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n"),
];

pub(crate) fn command(confinement: &Confinement) -> io::Result<Command> {
    let program =
        which::which("bwrap").map_err(|_| io::Error::other("`bwrap` is not on the PATH"))?;
    let mut command = Command::new(program);
    command.args(ISOLATION.split_whitespace());
    // The only places that can be written to are in memory, so they have a size and leave nothing.
    let disk = confinement.limits.disk_mebibytes << 20;
    for (folder, size) in [("/tmp", disk), ("/dev/shm", SHARED_MEMORY_BYTES.min(disk))] {
        command.args(["--size", &size.to_string(), "--tmpfs", folder]);
    }
    let shown = shown_paths(confinement);
    for path in &shown {
        command.arg("--ro-bind").args([path, path]);
    }
    for path in hidden_in(&shown, &confinement.hidden) {
        match path.is_dir() {
            true => command.arg("--tmpfs").arg(&path).arg("--remount-ro").arg(&path),
            false => command.args(["--ro-bind", "/dev/null"]).arg(&path),
        };
    }

    // This program goes in as a copy, which works wherever it lies and whoever may read it there.
    let mut files = vec![(PROGRAM, OwnedFd::from(File::open("/proc/self/exe")?))];
    for (path, text) in WRITTEN {
        let (reader, mut writer) = io::pipe()?;
        writer.write_all(text.as_bytes())?;
        files.push((path, reader.into()));
    }
    let mut mappings = Vec::new();
    for ((path, parent_fd), child_fd) in files.into_iter().zip(3..) {
        command.args(["--perms", "0555", "--file", &format!("{child_fd}"), path]);
        mappings.push(FdMapping { parent_fd, child_fd });
    }
    command.fd_mappings(mappings).map_err(io::Error::other)?;
    command.args([
        "--remount-ro",
        "/dev",
        "--remount-ro",
        "/",
        "--chdir",
        "/tmp",
        PROGRAM,
        SUPERVISE,
    ]);
    command
        .env_clear()
        .env("PATH", search_path(&confinement.tools)?)
        .env("USER", "app")
        .current_dir("/");
    // Root's files stay readable to root in any namespace, and no cap on processes binds it.
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    Ok(command)
}

fn shown_paths(confinement: &Confinement) -> Vec<PathBuf> {
    let in_etc = std::fs::read_dir("/etc").into_iter().flatten().flatten().filter(|entry| {
        let name = entry.file_name();
        SHOWN_IN_ETC.split_whitespace().any(|start| name.to_string_lossy().starts_with(start))
    });
    let system = SYSTEM.into_iter().chain(CERTIFICATES).map(PathBuf::from);
    let present = system.chain(in_etc.map(|entry| entry.path())).filter(|path| path.exists());
    present.chain(confinement.tools.clone()).collect()
}

/// Each place at which a hidden path would show. `/lib` is often another way into `/usr`.
fn hidden_in(shown: &[PathBuf], hidden: &[PathBuf]) -> Vec<PathBuf> {
    let mut hidden: Vec<PathBuf> = hidden.iter().flat_map(|path| path.canonicalize()).collect();
    hidden.sort();
    hidden.dedup_by(|inner, outer| inner.starts_with(outer));
    let place_in = |root: &PathBuf, path: &Path| {
        let inner = path.strip_prefix(root.canonicalize().ok()?).ok()?;
        (!inner.as_os_str().is_empty()).then(|| root.join(inner))
    };
    let places =
        hidden.iter().flat_map(|path| shown.iter().filter_map(|root| place_in(root, path)));
    places.collect()
}

fn search_path(tools: &[PathBuf]) -> io::Result<OsString> {
    let own = tools
        .iter()
        .map(|tool| Some(tool.join("bin")).filter(|it| it.is_dir()).unwrap_or(tool.clone()));
    let system = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin"];
    std::env::join_paths(own.chain(system.map(PathBuf::from))).map_err(io::Error::other)
}
