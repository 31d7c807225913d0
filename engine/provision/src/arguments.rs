//! What each provisioner takes.

use std::sync::LazyLock;

use esker_lang::ProvisionerKind;
use esker_value::schema::{Attribute, Block, Nested, Nesting, Shape, Syntax};
use esker_value::{Diagnostic, Schema, Text, Type, Value};

const CONNECTION_TEXTS: [&str; 22] = [
    "agent_identity",
    "bastion_certificate",
    "bastion_host",
    "bastion_host_key",
    "bastion_password",
    "bastion_private_key",
    "bastion_user",
    "cacert",
    "certificate",
    "host",
    "host_key",
    "password",
    "private_key",
    "proxy_host",
    "proxy_scheme",
    "proxy_user_name",
    "proxy_user_password",
    "script_path",
    "target_platform",
    "timeout",
    "type",
    "user",
];
const CONNECTION_NUMBERS: [&str; 3] = ["bastion_port", "port", "proxy_port"];
/// As in Terraform, SSH has no use for those of WinRM.
const CONNECTION_SWITCHES: [&str; 4] = ["agent", "https", "insecure", "use_ntlm"];
const REQUIRED: [&str; 3] = ["command", "destination", "host"];

fn attribute(name: &str, shape: Shape) -> (Text, Attribute) {
    let mut attribute = Attribute::new(shape);
    attribute.required = REQUIRED.contains(&name);
    attribute.optional = !attribute.required;
    (name.into(), attribute)
}

fn plain(names: &[&str], ty: Type) -> Vec<(Text, Attribute)> {
    names.iter().map(|name| attribute(name, Shape::Plain(ty))).collect()
}

fn connection() -> Vec<(Text, Attribute)> {
    let groups = [
        plain(&CONNECTION_TEXTS, Type::STRING),
        plain(&CONNECTION_NUMBERS, Type::NUMBER),
        plain(&CONNECTION_SWITCHES, Type::BOOL),
    ];
    let nested = Nested {
        nesting: Nesting::Single,
        syntax: Syntax::Blocks,
        block: Block::new(groups.concat()),
    };
    vec![attribute("connection", Shape::Nested(nested))]
}

pub fn schema(kind: ProvisionerKind) -> &'static Schema {
    fn of(groups: &[Vec<(Text, Attribute)>]) -> Schema {
        Schema::new(Block::new(groups.concat()))
    }
    static LOCAL_EXEC: LazyLock<Schema> = LazyLock::new(|| {
        of(&[
            plain(&["command", "working_dir"], Type::STRING),
            plain(&["environment"], Type::map(Type::STRING)),
            plain(&["interpreter"], Type::list(Type::STRING)),
            plain(&["quiet"], Type::BOOL),
        ])
    });
    static REMOTE_EXEC: LazyLock<Schema> = LazyLock::new(|| {
        of(&[
            plain(&["script"], Type::STRING),
            plain(&["inline", "scripts"], Type::list(Type::STRING)),
            connection(),
        ])
    });
    static FILE: LazyLock<Schema> = LazyLock::new(|| {
        of(&[plain(&["content", "destination", "source"], Type::STRING), connection()])
    });
    match kind {
        ProvisionerKind::LocalExec => &LOCAL_EXEC,
        ProvisionerKind::RemoteExec => &REMOTE_EXEC,
        ProvisionerKind::File => &FILE,
    }
}

/// Checks what the schema cannot say, as far as the arguments are known.
pub fn check(kind: ProvisionerKind, arguments: &Value) -> Result<(), Diagnostic> {
    let choices: &[&str] = match kind {
        ProvisionerKind::LocalExec => return Ok(()),
        ProvisionerKind::RemoteExec => &["inline", "script", "scripts"],
        ProvisionerKind::File => &["source", "content"],
    };
    let given = Vec::from_iter(
        choices.iter().filter_map(|name| arguments.get(name)).filter(|it| !it.is_null()),
    );
    if given.is_empty() || given.iter().filter(|it| !it.is_unknown()).count() > 1 {
        let summary = format!(
            "A `{}` provisioner takes exactly one of `{}`",
            kind.name(),
            choices.join("`, `")
        );
        return Err(Diagnostic::error(summary));
    }
    match arguments.get("connection").and_then(|it| text(it, "type")) {
        None | Some("ssh") => Ok(()),
        Some("winrm") => Err(Diagnostic::error("Esker does not support WinRM yet")
            .help("use `type = \"ssh\"` with `target_platform = \"windows\"`")),
        Some(_) => Err(Diagnostic::error("The `type` of a connection must be `ssh`")),
    }
}

/// An argument that is neither null nor empty.
pub fn text<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object.get(name)?.as_str().filter(|it| !it.is_empty())
}
