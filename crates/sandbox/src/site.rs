//! The host's end of the pipe: one supervisor, the limits that it is held to, and its end.

use std::future::pending;
use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use proofrun_guard::{Dialling, Exit, Inside};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::sync::oneshot;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};
use yamux::Mode;

use crate::link::{Link, Stream};
use crate::log::Log;
use crate::orders::{self, Event, Order, Outcome, receive, send};
use crate::{Confinement, Limits, processes};

const WATCH_EVERY: Duration = Duration::from_millis(200);
/// More than the supervisor gives the app.
const GRACE: Duration = Duration::from_secs(5);

/// Dropping it ends the app.
pub(crate) struct Site {
    link: Link,
    state: Arc<State>,
    pub exit: Option<Arc<Exit>>,
    _stop_on_drop: DropGuard,
}

#[derive(Default)]
struct State {
    log: Mutex<Log>,
    limits: Option<Limits>,
    /// Why it is no longer running, unless it was asked to stop.
    fault: OnceLock<String>,
    stopping: CancellationToken,
    gone: CancellationToken,
}

impl Site {
    pub(crate) fn launch(
        mut command: Command,
        confinement: Option<&Confinement>,
    ) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Ctrl-C is for the host, which first ends what uses the app.
        let mut child = command.process_group(0).spawn()?;
        let pipe = child.stdout.take().zip(child.stdin.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let state = Arc::new(State { limits: confinement.map(|it| it.limits), ..State::default() });
        let exit = confinement.map(|it| Arc::new(Exit::new(it.hosts.clone())));
        let (way_out, mut tunnels) = (exit.clone(), JoinSet::new());
        let (link, traffic) =
            Link::over(tokio::io::join(pipe.0, pipe.1), Mode::Client, move |_, stream| {
                while tunnels.try_join_next().is_some() {}
                if let Some(exit) = way_out.clone() {
                    tunnels.spawn(async move { exit.serve(stream).await });
                }
            });
        let is_watched = confinement.is_some_and(Confinement::uses_bubblewrap);
        tokio::spawn(state.clone().keep(child, traffic, is_watched));
        Ok(Self { link, exit, _stop_on_drop: state.stopping.clone().drop_guard(), state })
    }

    pub(crate) async fn order(&self, order: &Order) -> io::Result<Stream> {
        let mut stream = self.link.open().await?;
        send(&mut stream, order).await?;
        Ok(stream)
    }

    pub(crate) async fn ask<T: DeserializeOwned>(&self, order: &Order) -> io::Result<T> {
        receive(&mut self.order(order).await?).await
    }

    pub(crate) async fn give(&self, order: &Order, file: std::fs::File) -> io::Result<Outcome<()>> {
        let mut stream = self.order(order).await?;
        let mut file =
            tokio::io::BufReader::with_capacity(1 << 20, tokio::fs::File::from_std(file));
        tokio::io::copy_buf(&mut file, &mut stream).await?;
        stream.shutdown().await?;
        receive(&mut stream).await
    }

    /// Starts a command, whose output goes to the log. The receiver hears how it ended.
    pub(crate) async fn run(
        &self,
        command: orders::Command,
    ) -> io::Result<oneshot::Receiver<Outcome<()>>> {
        self.state.log().add(&format!("\n$ {}\n", command.line));
        let (mut events, state) = (self.order(&Order::Run(command)).await?, self.state.clone());
        let (tell, ended) = oneshot::channel();
        let mut tell = Some(tell);
        tokio::spawn(async move {
            while let Ok(event) = receive(&mut events).await {
                match event {
                    Event::Output(text) => state.write(&text),
                    Event::Ended(outcome) => drop(tell.take().map(|tell| tell.send(outcome))),
                }
            }
        });
        Ok(ended)
    }

    pub(crate) fn log_ending(&self) -> String {
        self.state.log().ending()
    }

    pub(crate) fn fault(&self) -> Option<&str> {
        self.state.fault.get().map(String::as_str)
    }

    pub(crate) fn begin_to_stop(&self) {
        self.state.stopping.cancel();
    }

    /// Resolves once nothing of it is left.
    pub(crate) async fn stop(&self) {
        self.begin_to_stop();
        self.state.gone.cancelled().await;
    }
}

impl Inside for Site {
    fn dial(&self, port: u16) -> Dialling<'_> {
        Box::pin(async move {
            let mut stream = self.order(&Order::Dial { port }).await?;
            match receive(&mut stream).await? {
                true => Ok(Box::new(stream) as _),
                false => Err(io::ErrorKind::ConnectionRefused.into()),
            }
        })
    }
}

impl State {
    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self, text: &str) {
        let mut log = self.log();
        log.add(text);
        if let Some(limits) = self.limits.filter(|it| log.written_bytes > it.output_mebibytes << 20)
        {
            self.fail(over("wrote more than", limits.output_mebibytes, "MiB of output", "OUTPUT"));
        }
    }

    fn fail(&self, fault: String) {
        let _ = self.fault.set(fault);
        self.stopping.cancel();
    }

    async fn keep(
        self: Arc<Self>,
        mut child: Child,
        traffic: impl Future<Output = ()>,
        is_watched: bool,
    ) {
        let _gone_on_drop = self.gone.clone().drop_guard();
        let (root, complaints) = (child.id().filter(|_| is_watched), child.stderr.take());
        let complaints = tokio::spawn(async move {
            let mut text = Vec::new();
            complaints?.take(4_096).read_to_end(&mut text).await.ok()?;
            Some(String::from_utf8_lossy(&text).trim().lines().last()?.to_owned())
        });
        let has_left = tokio::select! {
            () = traffic => true,
            () = self.stopping.cancelled() => false,
            fault = self.watch(root) => {
                self.fail(fault);
                false
            }
        };
        // The pipe is closed now, which ends any supervisor that still can. Bubblewrap need not be asked.
        let grace = if is_watched && !has_left { Duration::ZERO } else { GRACE };
        if timeout(grace, child.wait()).await.is_err() {
            let _ = child.kill().await;
        }
        if has_left {
            let said = timeout(GRACE, complaints).await.ok().and_then(|it| it.ok()?);
            self.fail(said.unwrap_or_else(|| "its supervisor was ended".to_owned()));
        }
    }

    /// Resolves with the limit that has been passed.
    async fn watch(&self, root: Option<u32>) -> String {
        let Some(limits) = self.limits else { return pending().await };
        let usage = async {
            let Some(root) = root else { return pending().await };
            // Where memory runs out before the next look, the kernel is to take the app and not the server.
            let _ = std::fs::write(format!("/proc/{root}/oom_score_adj"), "1000");
            loop {
                sleep(WATCH_EVERY).await;
                let usage =
                    spawn_blocking(move || processes::usage(root)).await.unwrap_or_default();
                if usage.memory_bytes > limits.memory_mebibytes << 20 {
                    return over(
                        "used more than",
                        limits.memory_mebibytes,
                        "MiB of memory",
                        "MEMORY",
                    );
                } else if usage.threads >= limits.processes {
                    return over("reached", limits.processes, "processes and threads", "PROCESSES");
                }
            }
        };
        let outcome = timeout(limits.time, usage).await;
        outcome.unwrap_or_else(|_| over("ran for more than", limits.time.as_secs(), "s", "TIME"))
    }
}

fn over(deed: &str, limit: u64, unit: &str, setting: &str) -> String {
    format!("it {deed} {limit} {unit}, which is the server's limit (PROOFRUN_SANDBOX_{setting})")
}
