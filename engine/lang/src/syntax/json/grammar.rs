//! What each property means, going by its name and the block that it stands in.

use super::Property;
use super::strings::Strings::{self, Code, Literal, Template};

/// The kinds of body.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Inside {
    File,
    Resource,
    Data,
    Provider,
    Provisioner,
    /// A nested block that a provider defines.
    Schema,
    Dynamic,
    Lifecycle,
    Variable,
    Output,
    Call,
    Settings,
    RequiredProviders,
    Moved,
    Removed,
    Import,
    Check,
    /// An `encryption` block, and the blocks in it that choose a method.
    Encryption,
    EncryptionTarget,
    /// A block that holds only ordinary arguments.
    Plain,
    /// A CLI configuration file, its `provider_installation` block, and its other blocks.
    CliFile,
    Installation,
    Literals,
    /// A test file, a `mock_provider` block or a file of mock data, and the other blocks in a test.
    TestFile,
    Run,
    Mock,
    TestSettings,
    /// A query file, and a `list` block.
    QueryFile,
    List,
}

pub(super) enum Meaning {
    Comment,
    Argument(Strings),
    /// With the number of their labels.
    Blocks(usize, Inside),
    /// Only a schema can tell.
    Undecided,
    /// A type of block that the language lacks.
    Unknown,
}

pub(super) fn meaning(inside: Inside, property: &Property) -> Meaning {
    use Inside::*;
    use Meaning::{Argument, Blocks};
    match (inside, property.name.as_str()) {
        (_, "//") => Meaning::Comment,

        (CliFile, "provider_installation") => Blocks(0, Installation),
        (CliFile, "credentials" | "credentials_helper" | "host") => Blocks(1, Literals),
        (CliFile | Literals, _) | (Installation, "dev_overrides") => Argument(Literal),
        (Installation, _) => Blocks(0, Literals),

        (TestFile, "run") => Blocks(1, Run),
        (TestFile, "provider") => Blocks(1, Provider),
        (TestFile, "mock_provider") => Blocks(1, Mock),
        (TestFile, "variable") => Blocks(1, Variable),
        (TestFile | Run, "variables") | (Run, "assert" | "module") => Blocks(0, Plain),
        (Mock, "mock_resource" | "mock_data") => Blocks(1, TestSettings),
        (TestFile | Run | Mock, "override_resource" | "override_data" | "override_module")
        | (TestFile, "test")
        | (Run, "plan_options") => Blocks(0, TestSettings),
        (TestFile, _) => Meaning::Unknown,
        (Run, "providers" | "expect_failures") | (TestSettings, "target" | "replace") => {
            Argument(Code)
        }

        (QueryFile, "list") => Blocks(2, List),
        (QueryFile, _) => meaning(File, property),
        (List, "config") => Blocks(0, Schema),
        (List, "provider") => Argument(Code),
        (List, _) => Argument(Template),
        (File, "resource") => Blocks(2, Resource),
        (File | Check, "data") | (File, "ephemeral") => Blocks(2, Data),
        (File, "provider") => Blocks(1, Provider),
        (File, "variable") => Blocks(1, Variable),
        (File, "output") => Blocks(1, Output),
        (File, "module") => Blocks(1, Call),
        (File, "check") => Blocks(1, Check),
        (File, "terraform") => Blocks(0, Settings),
        (File, "moved") => Blocks(0, Moved),
        (File, "removed") => Blocks(0, Removed),
        (File, "import") => Blocks(0, Import),
        (File, "locals") => Blocks(0, Plain),
        (File, _) => Meaning::Unknown,

        (Resource | Data | Call | Removed, "lifecycle") => Blocks(0, Lifecycle),
        (Resource | Removed, "provisioner") => Blocks(1, Provisioner),
        (Resource | Data | Provider | Provisioner, "_") | (Dynamic, "content") => Blocks(0, Schema),
        (Settings, "encryption") => Blocks(0, Encryption),
        (Encryption, "key_provider" | "method") => Blocks(2, Plain),
        (Encryption, _) | (EncryptionTarget, "fallback" | "default") => Blocks(0, EncryptionTarget),
        (EncryptionTarget, "remote_state_data_source") => Blocks(1, EncryptionTarget),
        (Settings, "required_providers") => Blocks(0, RequiredProviders),
        (Settings, "backend" | "provider_meta") => Blocks(1, Plain),
        (Resource | Removed | Provisioner, "connection")
        | (Lifecycle, "precondition" | "postcondition")
        | (Output, "precondition")
        | (Variable, "validation")
        | (Check, "assert")
        | (Settings, "cloud")
        | (Call, "_") => Blocks(0, Plain),

        (Resource | Data | Call | Output, "depends_on")
        | (Resource | Data | Import, "provider")
        | (Lifecycle, "ignore_changes" | "replace_triggered_by")
        | (Moved | Removed | Import, "from" | "to")
        | (Call, "providers")
        | (Dynamic, "iterator")
        | (Variable, "type")
        | (Settings, "language") => Argument(Code),
        (Variable | Settings | RequiredProviders, _)
        | (Output, "description")
        | (Provider, "alias" | "version") => Argument(Literal),
        (Resource | Data | Provider, "count" | "for_each") => Argument(Template),

        (Resource | Data | Provider | Provisioner | Schema, _) => match property.is_dynamic() {
            true => Blocks(1, Dynamic),
            false => Meaning::Undecided,
        },
        _ => Argument(Template),
    }
}

impl Property {
    /// Whether it is `dynamic` blocks, and not a value with a key of that name.
    pub(super) fn is_dynamic(&self) -> bool {
        let repeats =
            |body: &super::Node| body.entries().any(|(key, _)| key.span.text() == "\"for_each\"");
        self.name == "dynamic"
            && self.labelled(1).is_ok_and(|labelled| {
                labelled.iter().flat_map(|(_, content)| content.one_or_many()).any(repeats)
            })
    }
}
