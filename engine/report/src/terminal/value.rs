//! One value as `console` and `output` print it, which tells its type too.

use esker_value::{Fields, Type, TypeKind, Value, View, quote_as_go};
use foldhash::HashSet;

use crate::Style;

const INDENT: usize = 2;

/// The text has no final newline.
pub fn value_text(value: &Value, style: Style) -> String {
    let mut writer = ValueWriter { text: String::new(), reveals: style.show_sensitive };
    writer.value(value, 0);
    writer.text
}

struct ValueWriter {
    text: String,
    reveals: bool,
}

impl ValueWriter {
    fn put(&mut self, text: &str) {
        self.text.push_str(text);
    }

    fn new_line(&mut self, indent: usize) {
        self.text.push('\n');
        self.text.extend(std::iter::repeat_n(' ', indent));
    }

    fn value(&mut self, value: &Value, indent: usize) {
        match value.view() {
            View::Unknown => self.put("(known after apply)"),
            _ if value.marks().is_ephemeral() => self.put("(ephemeral value)"),
            _ if value.marks().is_secret() && !self.reveals => self.put("(sensitive value)"),
            View::Null => self.put(&null_text(value.ty())),
            View::Bool(value) => self.put(&value.to_string()),
            View::Number(number) => self.put(&number.to_string()),
            View::String(text) => self.string(text, indent),
            View::Tuple(items) => self.collection(["[", "]"], items, None, indent),
            View::List(items) => self.collection(["tolist([", "])"], items, None, indent),
            View::Set(items) => self.collection(["toset([", "])"], items, None, indent),
            View::Object(it) => self.collection(["{", "}"], it.values(), Some(it), indent),
            View::Map(it) => self.collection(["tomap({", "})"], it.values(), Some(it), indent),
        }
    }

    fn collection(
        &mut self,
        [open, close]: [&str; 2],
        items: &[Value],
        fields: Option<Fields<'_>>,
        indent: usize,
    ) {
        let inner = indent + INDENT;
        self.put(open);
        for (at, item) in items.iter().enumerate() {
            self.new_line(inner);
            if let Some(fields) = fields {
                self.string(&fields.keys()[at], inner);
                self.put(" = ");
            }
            self.value(item, inner);
            self.put(if fields.is_some() { "" } else { "," });
        }
        if !items.is_empty() {
            self.new_line(indent);
        }
        self.put(close);
    }

    fn string(&mut self, text: &str, indent: usize) {
        // A heredoc has no escapes, so it cannot hold what a terminal would act on.
        if !text.contains('\n') || text.contains(steers_terminal) {
            return quote_as_go(text, &mut self.text);
        }
        let marker = heredoc_marker(text);
        self.put(if indent == 0 { "<<" } else { "<<-" });
        self.put(&marker);
        for line in text.split('\n').chain([marker.as_str()]) {
            self.new_line(indent);
            self.put(line);
        }
    }
}

/// Control characters other than a newline or a tab, and those that reorder or break a line.
fn steers_terminal(c: char) -> bool {
    let is_control = c.is_control() && c != '\n' && c != '\t';
    is_control || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn heredoc_marker(text: &str) -> String {
    let mut marker = String::from("EOT");
    let taken: HashSet<&str> =
        text.lines().map(str::trim).filter(|it| it.starts_with(&marker)).collect();
    while taken.contains(marker.as_str()) {
        marker.push('_');
    }
    marker
}

fn null_text(ty: Type) -> String {
    let of = |function, element: Type| {
        format!("{function}(null) /* of {} */", element.describe().replace("any type", "dynamic"))
    };
    match ty.kind() {
        TypeKind::Dynamic => "null".into(),
        TypeKind::Bool | TypeKind::Number | TypeKind::String => format!("to{ty}(null)"),
        TypeKind::List(element) => of("tolist", element),
        TypeKind::Set(element) => of("toset", element),
        TypeKind::Map(element) => of("tomap", element),
        TypeKind::Tuple(_) | TypeKind::Object(_) => format!("null /* {} */", ty.describe()),
    }
}
