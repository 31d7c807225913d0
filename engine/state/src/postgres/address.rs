//! Which server to connect to, and as whom: `conn_str`, libpq's variables and the password file.
//! No error quotes a value, as any may be the password.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use esker_value::Environment;
use percent_encoding::percent_decode_str;
use regex::Regex;
use tokio_postgres::Config;

pub(super) type Parameters = BTreeMap<String, String>;

const VARIABLES: [(&str, &str); 13] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

/// Those that tokio-postgres reads as libpq does.
const HANDED_ON: [&str; 13] = [
    "host",
    "port",
    "dbname",
    "user",
    "password",
    "connect_timeout",
    "channel_binding",
    "target_session_attrs",
    "sslnegotiation",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "application_name",
];

const FOR_THE_DRIVER: [&str; 5] =
    ["binary_parameters", "disable_prepared_binary_result", "krbspn", "krbsrvname", "sslsni"];

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// What `conn_str` gives, then the environment, and then the defaults of Terraform's driver.
pub(super) fn parameters(conn_str: &str, environment: &Environment) -> Result<Parameters, String> {
    let text = conn_str.trim();
    let given = match text.strip_prefix("postgres://").or(text.strip_prefix("postgresql://")) {
        Some(rest) => from_url(rest),
        None => from_pairs(text),
    };
    let mut all = given.ok_or("`conn_str` is neither a postgres:// URL nor `name=value` pairs")?;
    all.retain(|_, value| !value.is_empty());
    let mut fill = |name: &str, value: Option<String>| {
        value.map(|value| all.entry(name.into()).or_insert(value).clone())
    };
    VARIABLES
        .iter()
        .for_each(|(name, variable)| drop(fill(name, environment.text(variable).map(Into::into))));
    for (name, value) in [("host", "localhost"), ("port", "5432"), ("sslmode", "require")] {
        fill(name, Some(value.into()));
    }
    let user = fill("user", Some(whoami::username().unwrap_or_default()));
    fill("dbname", user);
    Ok(all)
}

/// The part after the scheme. Unlike other URLs, it may have a user and no host.
fn from_url(text: &str) -> Option<Parameters> {
    let (text, query) = text.split_once('?').unwrap_or((text, ""));
    let (authority, dbname) = text.split_once('/').unwrap_or((text, ""));
    let (login, server) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let with_port = server.rsplit_once(':').filter(|_| !server.ends_with(']'));
    let (host, port) = with_port.unwrap_or((server, ""));
    // A `/` or `?` in a password that is not escaped would put some of it here.
    if !port.bytes().all(|byte| byte.is_ascii_digit()) || dbname.contains('@') {
        return None;
    }
    let host = host.trim_matches(['[', ']']);
    let parts = [
        ("user", user),
        ("password", password),
        ("host", host),
        ("port", port),
        ("dbname", dbname),
    ];
    let parts = parts.into_iter().map(|(name, text)| {
        Some((name.to_owned(), percent_decode_str(text).decode_utf8().ok()?.into_owned()))
    });
    let query = url::form_urlencoded::parse(query.as_bytes()).into_owned();
    parts.chain(query.map(|pair| is_name(&pair.0).then_some(pair))).collect()
}

fn is_name(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte))
}

fn from_pairs(mut text: &str) -> Option<Parameters> {
    let pair = r"^([\w.]+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|[^\s'\\])*))(?:\s+|$)";
    let (pair, escape, mut all) =
        (Regex::new(pair).ok()?, Regex::new(r"\\(.)").ok()?, Parameters::new());
    while !text.is_empty() {
        let found = pair.captures(text)?;
        let value = found.get(2).or(found.get(3))?.as_str();
        all.insert(found[1].into(), escape.replace_all(value, "$1").into());
        text = &text[found[0].len()..];
    }
    Some(all)
}

/// Takes all that `tls` has left. As in Terraform, an unknown name is a setting for the server.
pub(super) fn config(mut all: Parameters, environment: &Environment) -> Result<Config, String> {
    let file = all.remove("passfile").map(|path| environment.resolve(path));
    let file = file.or_else(|| in_home(environment, ".pgpass"));
    if !all.contains_key("password") {
        let text = file.and_then(|path| esker_value::read_text(&path).ok()).unwrap_or_default();
        let password = filed_password(&text, &all);
        all.extend(password.map(|password| ("password".into(), password)));
    }
    // These only tune Terraform's driver, or name a way of signing in that Esker never offers.
    all.retain(|name, _| !FOR_THE_DRIVER.contains(&name.as_str()));
    if all.remove("sslinline").is_some_and(|it| it == "true") {
        return Err("Esker does not support `sslinline` yet; give the certificates as files".into());
    }
    if let Some(name) = all.remove("fallback_application_name") {
        all.entry("application_name".into()).or_insert(name);
    }
    let escaped = |text: &str, c: char| text.replace('\\', "\\\\").replace(c, &format!("\\{c}"));
    let pairs = HANDED_ON.iter().filter_map(|name| all.remove_entry(*name));
    let pairs: String =
        pairs.map(|(name, value)| format!("{name}='{}' ", escaped(&value, '\''))).collect();
    let mut config: Config = pairs.parse().map_err(|error| super::session::describe(&error))?;
    let options = all.remove("options").into_iter();
    let settings = all.iter().map(|(name, value)| format!("-c {name}={}", escaped(value, ' ')));
    let options = options.chain(settings).collect::<Vec<_>>().join(" ");
    if !options.is_empty() {
        config.options(options);
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    Ok(config)
}

pub(super) fn in_home(environment: &Environment, name: &str) -> Option<PathBuf> {
    environment.home().map(|home| home.join(name)).filter(|path| path.exists())
}

/// Each line is `host:port:dbname:user:password`, where `*` matches all and `\` escapes.
fn filed_password(text: &str, all: &Parameters) -> Option<String> {
    text.lines().find_map(|line| {
        let (mut fields, mut chars) = (vec![String::new()], line.chars());
        while let Some(c) = chars.next() {
            match c {
                ':' => fields.push(String::new()),
                '\\' => fields.last_mut()?.extend(chars.next()),
                _ => fields.last_mut()?.push(c),
            }
        }
        let wanted = ["host", "port", "dbname", "user"].map(|name| &*all[name]);
        let wanted = wanted.map(|it| if it.starts_with('/') { "localhost" } else { it });
        let fits = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.into_iter().nth(4).filter(|_| fits)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(conn_str: &str) -> Result<String, String> {
        let environment =
            Environment::new("/", ["PGUSER", "PGPORT"].map(|it| (it.into(), "7".into())));
        let all = parameters(conn_str, &environment)?.into_iter();
        Ok(all.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("|"))
    }

    #[test]
    fn both_forms_come_before_the_environment() {
        for (conn_str, expected) in [
            ("", "dbname=7|host=localhost|port=7|sslmode=require|user=7"),
            (
                "postgres://a:p%2F@x@[::1]:9/d?sslmode=disable",
                "dbname=d|host=::1|password=p/@x|port=9|sslmode=disable|user=a",
            ),
            (
                "postgresql://a@/d?host=/run/pg",
                "dbname=d|host=/run/pg|port=7|sslmode=require|user=a",
            ),
            (
                r"host = h password='a \'b' user=x\ y",
                "dbname=x y|host=h|password=a 'b|port=7|sslmode=require|user=x y",
            ),
        ] {
            assert_eq!(read(conn_str).unwrap(), expected);
        }
    }

    #[test]
    fn what_is_malformed_is_not_quoted() {
        for conn_str in [
            "hunter2",
            "password='hunter2",
            "postgres://a:hunter/2@h",
            "postgres://a:1?hunter@h",
            "mysql://a:hunter2@h",
        ] {
            assert!(!read(conn_str).unwrap_err().contains("hunter"), "{conn_str}");
        }
    }

    #[test]
    fn the_first_line_that_fits_gives_the_password() {
        let all = parameters("host=h user=u dbname=d", &Environment::new("/", [])).unwrap();
        let file = "# h:*:*:u:no\nh:1:d:u:no\nh:*:d:u:a\\:b\n*:*:*:*:no";
        assert_eq!(filed_password(file, &all).unwrap(), "a:b");
    }
}
