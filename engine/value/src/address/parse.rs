//! Reading addresses back from text.

use std::str::FromStr;

use super::{
    Address, BlockAddress, InstanceKey, Mode, ModuleInstance, ModuleStep, ProviderAddress,
    ProviderSource, Region, ResourceId,
};
use crate::{Quoted, Text, is_identifier};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} is not {expected}", Quoted(text))]
pub struct AddressError {
    text: String,
    expected: &'static str,
}

/// A name with its key, such as `b["x"]`.
type Segment<'a> = (&'a str, InstanceKey);

/// Splits an address at its dots, and gives its module and what follows that to `finish`.
fn parse<T>(
    text: &str,
    expected: &'static str,
    finish: impl FnOnce(ModuleInstance, &[Segment]) -> Option<T>,
) -> Result<T, AddressError> {
    let parsed = segments(text.trim()).and_then(|segments| {
        let (mut steps, mut rest) = (Vec::new(), &segments[..]);
        while let [("module", InstanceKey::None), (name, key), tail @ ..] = rest {
            steps.push(ModuleStep { name: (*name).into(), key: key.clone() });
            rest = tail;
        }
        let module =
            if steps.is_empty() { ModuleInstance::root() } else { steps.into_iter().collect() };
        finish(module, rest)
    });
    parsed.ok_or_else(|| AddressError { text: text.to_owned(), expected })
}

fn segments(mut rest: &str) -> Option<Vec<Segment<'_>>> {
    let mut segments = Vec::new();
    while !rest.is_empty() {
        if !segments.is_empty() {
            rest = rest.strip_prefix('.')?;
        }
        let (name, tail) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        let key;
        (key, rest) = tail.strip_prefix('[').map_or(Some((InstanceKey::None, tail)), bracketed)?;
        segments.push((is_identifier(name).then_some(name)?, key));
    }
    Some(segments)
}

/// Reads a key and its closing bracket, and gives the rest.
pub(super) fn bracketed(text: &str) -> Option<(InstanceKey, &str)> {
    let Some(mut rest) = text.strip_prefix('"') else {
        let (digits, rest) = text.split_once(']')?;
        return Some((InstanceKey::Index(digits.parse().ok()?), rest));
    };
    let mut key = String::new();
    loop {
        let code =
            |digits: usize| char::from_u32(u32::from_str_radix(rest.get(2..2 + digits)?, 16).ok()?);
        let (c, length) = match rest.as_bytes() {
            [b'"', b']', ..] => return Some((InstanceKey::Key(key.into()), &rest[2..])),
            [c @ b'$', b'$', b'{', ..] | [c @ b'%', b'%', b'{', ..] => (char::from(*c), 2),
            [b'\\', c @ (b'"' | b'\\'), ..] => (char::from(*c), 2),
            [b'\\', b'n', ..] => ('\n', 2),
            [b'\\', b'r', ..] => ('\r', 2),
            [b'\\', b't', ..] => ('\t', 2),
            [b'\\', b'u', ..] => (code(4)?, 6),
            [b'\\', b'U', ..] => (code(8)?, 10),
            [b'\\' | b'"', ..] => return None,
            _ => rest.chars().next().map(|c| (c, c.len_utf8()))?,
        };
        key.push(c);
        rest = &rest[length..];
    }
}

fn resource(module: ModuleInstance, segments: &[Segment]) -> Option<Address> {
    let (mode, type_name, (name, key)) = match segments {
        [("data", InstanceKey::None), (type_name, InstanceKey::None), last] => {
            (Mode::Data, type_name, last)
        }
        [(type_name, InstanceKey::None), last] if *type_name != "data" => {
            (Mode::Managed, type_name, last)
        }
        _ => return None,
    };
    let resource = ResourceId { mode, type_name: (*type_name).into(), name: (*name).into() };
    Some(Address { module, resource, key: key.clone() })
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        parse(
            text,
            "the address of a resource, such as `module.net.local_file.config[0]`",
            resource,
        )
    }
}

/// Keys are dropped, as old state files have them in their dependencies.
impl FromStr for BlockAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        Ok(text.parse::<Address>()?.block())
    }
}

impl FromStr for ModuleInstance {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let expected = "the address of a module, such as `module.net[0]`";
        parse(text, expected, |module, rest| rest.is_empty().then_some(module))
    }
}

impl FromStr for Region {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let expected =
            "the address of a resource or a module, such as `module.net.local_file.a[0]`";
        parse(text, expected, |module, rest| match rest {
            [] => (!module.is_empty()).then_some(Self { module, resource: None }),
            _ => resource(module, rest).map(Self::from),
        })
    }
}

impl FromStr for ProviderAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        parse(text, "the address of a provider configuration", |module, rest| {
            let ([("provider", InstanceKey::Key(source))], rest) = rest.split_first_chunk()? else {
                return None;
            };
            let (alias, key) = match rest {
                [] => (None, None),
                [(alias, InstanceKey::None)] => (Some(Text::from(*alias)), None),
                [(alias, InstanceKey::Key(key))] => (Some(Text::from(*alias)), Some(key.clone())),
                _ => return None,
            };
            Some(Self { module: module.path(), source: source.parse().ok()?, alias, key })
        })
    }
}

impl FromStr for ProviderSource {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let lowercase = text.to_lowercase();
        let parts: Vec<&str> = lowercase.split('/').collect();
        let is_part = |part: &&str| {
            !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
        };
        let source = |host: &str, namespace: &str, name: &str| Self {
            host: host.into(),
            namespace: namespace.into(),
            name: name.into(),
        };
        match parts[..] {
            [name] if is_part(&name) => Ok(Self::implied_by(name)),
            [namespace, name] if parts.iter().all(is_part) => {
                Ok(source(Self::DEFAULT_HOST, namespace, name))
            }
            [host, namespace, name] if parts.iter().all(is_part) => {
                Ok(source(host, namespace, name))
            }
            _ => Err(AddressError {
                text: text.to_owned(),
                expected: "a provider source, such as `hashicorp/random`",
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_key_reads_back() {
        let base: Address = r#"module.a["x.y"].module.b[2].data.local_file.é"#.parse().unwrap();
        for key in ["", "a\"]b", "${x}", "$${x}", "$$${", "%{", "\\", "\n\u{1b}\u{e0001}", "日本"]
        {
            let address = base.with_key(InstanceKey::Key(key.into()));
            assert_eq!(address.to_string().parse(), Ok(address));
        }
    }

    #[test]
    fn malformed_addresses_are_refused() {
        for text in ["", "a", "a.b.c", "module.a", "data.a", "a.b[x]", "a.b[\"x]", "a..b", "a.b."] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }

    #[test]
    fn providers_read_back_under_either_registry() {
        let text = r#"module.a.provider["registry.terraform.io/hashicorp/random"].east"#;
        let address: ProviderAddress = text.parse().unwrap();
        assert_eq!(address.to_string(), text);
        assert!(address.source.is_same_provider(&"hashicorp/random".parse().unwrap()));
        assert!(!address.source.is_same_provider(&"example.com/hashicorp/random".parse().unwrap()));
    }
}
