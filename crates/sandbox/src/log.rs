//! The end of what an app has written.

const KEPT_BYTES: usize = 16 * 1024;
const SHOWN_LINES: usize = 25;
const SHOWN_BYTES: usize = 1_400;

#[derive(Default)]
pub(crate) struct Log {
    end: String,
    pub written_bytes: u64,
}

impl Log {
    pub(crate) fn add(&mut self, text: &str) {
        self.written_bytes += text.len() as u64;
        self.end.push_str(text);
        if self.end.len() > 2 * KEPT_BYTES {
            self.end.drain(..self.end.floor_char_boundary(self.end.len() - KEPT_BYTES));
        }
    }

    /// The last lines, as a terminal would have left them. They are whole, so that no secret is cut.
    pub(crate) fn ending(&self) -> String {
        let plain = console::strip_ansi_codes(&self.end);
        let lines = plain.lines().filter_map(|line| line.trim_end().rsplit('\r').next());
        let (mut shown, mut room) = (Vec::new(), SHOWN_BYTES);
        for line in lines.rev().filter(|line| !line.is_empty()).take(SHOWN_LINES) {
            let line = if line.len() > SHOWN_BYTES / 2 { "(a long line)" } else { line };
            let Some(left) = room.checked_sub(line.len() + 1) else { break };
            room = left;
            shown.push(line);
        }
        shown.reverse();
        shown.join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_shows_the_last_lines_without_colours_or_progress_and_keeps_little() {
        let mut log = Log::default();
        (0..20_000).for_each(|number| log.add(&format!("línea {number}\n")));
        log.add(&format!("{}\n10%\r100%\r\n\n\x1b[31mError\x1b[0m: no table\n", "x".repeat(5_000)));
        let ending = log.ending();
        assert!(ending.ends_with("línea 19999\n(a long line)\n100%\nError: no table"), "{ending}");
        assert_eq!(ending.lines().count(), SHOWN_LINES);
        assert!(log.end.len() <= 2 * KEPT_BYTES);
    }
}
