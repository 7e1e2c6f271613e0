//! Comments as HTML. They are untrusted, and the page must ask nothing of other hosts.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd, TextMergeStream, html};

use super::is_web_url;

/// Allowed as raw HTML, without attributes.
const TAGS: [&str; 4] = ["details", "summary", "sub", "code"];

pub(super) fn render(markdown: &str) -> String {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut filter = Filter::default();
    for event in TextMergeStream::new(Parser::new_ext(markdown, options)) {
        filter.take(event);
    }
    let mut output = String::new();
    html::push_html(&mut output, filter.events.into_iter());
    // An unclosed tag would spill into the rest of the page.
    for tag in filter.open_tags.iter().rev() {
        output += &format!("</{tag}>");
    }
    output
}

#[derive(Default)]
struct Filter<'a> {
    events: Vec<Event<'a>>,
    open_tags: Vec<&'static str>,
    /// For each link that is open, whether it was kept.
    open_links: Vec<bool>,
    in_code_block: bool,
    /// A block of HTML arrives line by line, and a comment may span several.
    html_block: String,
}

impl<'a> Filter<'a> {
    fn take(&mut self, event: Event<'a>) {
        match event {
            Event::Html(line) => self.html_block += &line,
            Event::End(TagEnd::HtmlBlock) => {
                let block = std::mem::take(&mut self.html_block);
                self.push_html(&block);
            }
            Event::InlineHtml(html) => self.push_html(&html),
            // An image becomes a link to it, since showing it would fetch it.
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                let kept = is_web_url(&dest_url) && !self.open_links.contains(&true);
                self.open_links.push(kept);
                self.events.extend(kept.then(|| link_to(&dest_url)));
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                if self.open_links.pop() == Some(true) {
                    self.events.push(Event::End(TagEnd::Link));
                }
            }
            Event::Text(text) if !self.in_code_block && self.open_links.is_empty() => {
                self.push_text_with_links(&text);
            }
            // In a comment, unlike in a file, GitHub keeps the line breaks.
            Event::SoftBreak => self.events.push(Event::HardBreak),
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                self.in_code_block = matches!(event, Event::Start(_));
                self.events.push(event);
            }
            other => self.events.push(other),
        }
    }

    fn push_text_with_links(&mut self, text: &str) {
        let plain = |text: &str| Event::Text(text.to_owned().into());
        for word in text.split_inclusive([' ', '(']) {
            let url = word.trim_end_matches([' ', '(', ')', '.', ',', ':', ';', '!', '?']);
            if is_web_url(url) {
                let end = Event::End(TagEnd::Link);
                let after = plain(&word[url.len()..]);
                self.events.extend([link_to(url), plain(url), end, after]);
            } else {
                self.events.push(plain(word));
            }
        }
    }

    /// Keeps allowed tags and entities, drops comments, and shows the rest as text.
    fn push_html(&mut self, mut rest: &str) {
        let mut safe = String::new();
        while let Some((before, after)) = rest.split_once('<') {
            safe += before;
            if let Some(comment) = after.strip_prefix("!--") {
                rest = comment.split_once("-->").map_or("", |(_, rest)| rest);
            } else if let Some((tag, after)) = after.split_once('>')
                && let Some(html) = self.allowed_tag(&tag.to_lowercase())
            {
                safe += &html;
                rest = after;
            } else {
                safe += "&lt;";
                rest = after;
            }
        }
        self.events.push(Event::Html((safe + rest).into()));
    }

    fn allowed_tag(&mut self, tag: &str) -> Option<String> {
        if let Some(name) = tag.strip_prefix('/') {
            self.open_tags.pop_if(|open| *open == name)?;
        } else {
            let name = if tag == "details open" { "details" } else { tag };
            let name = TAGS.into_iter().find(|allowed| *allowed == name)?;
            self.open_tags.push(name);
        }
        Some(format!("<{tag}>"))
    }
}

fn link_to(url: &str) -> Event<'static> {
    Event::Start(Tag::Link {
        link_type: LinkType::Inline,
        dest_url: url.to_owned().into(),
        title: "".into(),
        id: "".into(),
    })
}
