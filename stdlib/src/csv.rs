//! CSV, as strict about quotes as RFC 4180. The usual crates accept a stray or unclosed quote,
//! which would silently swallow rows.

use esker_value::{Text, Type, Value};

use crate::call::{Fault, Library, Result, check_length, check_weight};
use crate::string::without_byte_order_mark;

pub fn register(library: &mut Library) {
    library.add("csvdecode", &["text"], csvdecode);
}

fn csvdecode(text: Text) -> Result {
    check_length(text.matches([',', '\n']).count())?;
    // As in Terraform, a byte order mark is part of the first column's name. Before a quote
    // Terraform refuses it, so there it can be dropped.
    let unmarked = Some(without_byte_order_mark(&text)).filter(|rest| rest.starts_with('"'));
    let text = unmarked.unwrap_or(&text).replace("\r\n", "\n");
    let text = text.strip_suffix('\r').unwrap_or(&text);
    let mut reader = Reader { text, rest: text };
    let header = reader.record()?.ok_or_else(|| Fault::new("there is no header line").at(0))?;
    let mut seen = foldhash::HashSet::default();
    if let Some(name) = header.iter().find(|name| !seen.insert(*name)) {
        return Err(Fault::new("two columns have the same name").quoting(name).at(0));
    }
    let (mut rows, mut weight) = (Vec::new(), 0);
    while let Some(fields) = reader.record()? {
        if fields.len() != header.len() {
            return Err(reader.fault("a row does not have as many fields as the header"));
        }
        let row = Value::object(header.iter().zip(fields.into_iter().map(Value::from)));
        weight += row.weight();
        check_weight(weight)?;
        rows.push(row);
    }
    Ok(Value::list(Type::object(header.iter().map(|name| (name, Type::STRING))), rows))
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
}

impl Reader<'_> {
    fn record(&mut self) -> Result<Option<Vec<Text>>> {
        self.rest = self.rest.trim_start_matches('\n');
        if self.rest.is_empty() {
            return Ok(None);
        }
        let mut fields = vec![self.field()?];
        while self.skip(',') {
            fields.push(self.field()?);
        }
        if !self.rest.is_empty() && !self.rest.starts_with('\n') {
            return Err(self.fault(
                "quotes must enclose a whole field, and a quote inside a field must be doubled",
            ));
        }
        Ok(Some(fields))
    }

    fn field(&mut self) -> Result<Text> {
        if !self.skip('"') {
            let field;
            (field, self.rest) =
                self.rest.split_at(self.rest.find([',', '\n', '"']).unwrap_or(self.rest.len()));
            return Ok(field.into());
        }
        let mut field = String::new();
        loop {
            let part;
            (part, self.rest) =
                self.rest.split_once('"').ok_or_else(|| self.fault("a quote is never closed"))?;
            field.push_str(part);
            if !self.skip('"') {
                return Ok(field.into());
            }
            field.push('"');
        }
    }

    fn skip(&mut self, c: char) -> bool {
        self.rest.strip_prefix(c).map(|rest| self.rest = rest).is_some()
    }

    fn fault(&self, problem: &str) -> Fault {
        let line = self.text[..self.text.len() - self.rest.len()].matches('\n').count() + 1;
        Fault::new(format!("on line {line}, {problem}")).at(0)
    }
}
