//! Self-contained pages, which load nothing and in which users' text stays text.
//!
//! The script of [`page`] hides each element of class `item` that lacks a word of the search, or whose
//! `data-kind` is not ticked, and each `section` that has only such items.

mod graph;

use std::fmt::{self, Display};

pub(crate) use graph::{GraphNode, graph};

use crate::visible::Visible;

/// Displays text for an element, or for an attribute in double quotes.
pub(crate) struct Escaped<T>(pub T);

impl<T: Display> Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = Visible(&self.0).to_string();
        f.write_str(
            &text
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;")
                .replace('"', "&quot;"),
        )
    }
}

/// `title` is text, and `body` is HTML.
pub(crate) fn page(title: impl Display, body: &str) -> String {
    let body = format!("{body}<script>\n{}</script>\n", include_str!("page.js"));
    document(title, include_str!("page.css"), &body)
}

/// A page with the shared colours, and a style and scripts of its own.
pub(crate) fn document(title: impl Display, style: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{}</title>\n<style>\n{}{style}</style>\n<body>\n{body}</body>\n</html>\n",
        Escaped(title),
        include_str!("theme.css"),
    )
}

/// The search box, and a tick box for each kind of item with how many there are.
pub(crate) fn controls<'a>(kinds: impl Iterator<Item = (&'a str, usize)>) -> String {
    let boxes = kinds.map(|(kind, count)| {
        let kind = Escaped(kind);
        format!("<label class=\"{kind}\"><input type=\"checkbox\" value=\"{kind}\" checked> {kind} <b>{count}</b></label>\n")
    });
    format!(
        "<nav>\n<input id=\"search\" type=\"search\" placeholder=\"Search\" aria-label=\"Search\">\n\
         {}<output id=\"shown\"></output>\n</nav>\n",
        boxes.collect::<String>()
    )
}
