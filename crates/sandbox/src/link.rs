//! Many streams, opened from either end, over one pipe.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::task::Poll;

use proofrun_guard::Duplex;
use tokio::sync::{mpsc, oneshot};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt, TokioAsyncReadCompatExt};
use yamux::{Config, Connection, Mode};

/// These bound the memory that a hostile end can make the other hold.
const MOST_STREAMS: usize = 1_024;
const MAX_WINDOW_BYTES: usize = MOST_STREAMS * 256 * 1024;

pub(crate) type Stream = Compat<yamux::Stream>;

#[derive(Clone)]
pub(crate) struct Link(mpsc::UnboundedSender<oneshot::Sender<Stream>>);

impl Link {
    /// The future carries the traffic, hands `accept` what the other end opens, and ends with the pipe.
    pub(crate) fn over(
        pipe: impl Duplex,
        mode: Mode,
        mut accept: impl FnMut(&Self, Stream),
    ) -> (Self, impl Future<Output = ()>) {
        let mut config = Config::default();
        config
            .set_max_num_streams(MOST_STREAMS)
            .set_max_connection_receive_window(Some(MAX_WINDOW_BYTES));
        let mut connection = Connection::new(pipe.compat(), config, mode);
        let (link, mut wishes) = mpsc::unbounded_channel::<oneshot::Sender<Stream>>();
        let (link, mut waiting) = (Self(link), VecDeque::new());
        let own = link.clone();
        let traffic = poll_fn(move |context| {
            while let Poll::Ready(Some(wish)) = wishes.poll_recv(context) {
                waiting.push_back(wish);
            }
            loop {
                if !waiting.is_empty()
                    && let Poll::Ready(opened) = connection.poll_new_outbound(context)
                {
                    let Some((wish, stream)) = waiting.pop_front().zip(opened.ok()) else {
                        return Poll::Ready(());
                    };
                    let _ = wish.send(stream.compat());
                    continue;
                }
                match std::task::ready!(connection.poll_next_inbound(context)) {
                    Some(Ok(stream)) => accept(&own, stream.compat()),
                    _ => return Poll::Ready(()),
                }
            }
        });
        (link, traffic)
    }

    pub(crate) async fn open(&self) -> io::Result<Stream> {
        let (wish, stream) = oneshot::channel();
        let _ = self.0.send(wish);
        stream.await.map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}
