//! The request and the reply of each call.

use super::{
    Capabilities, Diagnostic, DynamicValue, IdentityData, Nothing, Path, RawState, Timestamp,
};

messages! {
    /// The reply of each call that gives nothing else.
    Verdict {
        diagnostics: Vec<Diagnostic> [message, repeated] = "1",
    }
    ValidateSettings {
        config: Option<DynamicValue> [message, optional] = "1",
    }
    SettingsVerdict {
        diagnostics: Vec<Diagnostic> [message, repeated] = "2",
    }
    Configure {
        terraform_version: String [string] = "1",
        config: Option<DynamicValue> [message, optional] = "2",
        capabilities: Option<Capabilities> [message, optional] = "3",
    }
    /// Validates a block of any mode, or opens an ephemeral resource.
    Configuration {
        type_name: String [string] = "1",
        config: Option<DynamicValue> [message, optional] = "2",
        capabilities: Option<Capabilities> [message, optional] = "3",
    }
    /// Upgrades attributes or an identity.
    Upgrade {
        type_name: String [string] = "1",
        version: i64 [int64] = "2",
        state: Option<RawState> [message, optional] = "3",
    }
    Move {
        source_provider: String [string] = "1",
        source_type: String [string] = "2",
        source_version: i64 [int64] = "3",
        state: Option<RawState> [message, optional] = "4",
        target_type: String [string] = "5",
        private: Vec<u8> [bytes = "vec"] = "6",
        identity: Option<RawState> [message, optional] = "7",
        identity_version: i64 [int64] = "8",
    }
    /// The reply to an upgrade or a move.
    Converted {
        state: Option<DynamicValue> [message, optional] = "1",
        diagnostics: Vec<Diagnostic> [message, repeated] = "2",
        private: Vec<u8> [bytes = "vec"] = "3",
        identity: Option<IdentityData> [message, optional] = "4",
    }
    UpgradedIdentity {
        identity: Option<IdentityData> [message, optional] = "1",
        diagnostics: Vec<Diagnostic> [message, repeated] = "2",
    }
    Refreshed {
        state: Option<DynamicValue> [message, optional] = "1",
        diagnostics: Vec<Diagnostic> [message, repeated] = "2",
        private: Vec<u8> [bytes = "vec"] = "3",
        deferred: Option<Nothing> [message, optional] = "4",
        identity: Option<IdentityData> [message, optional] = "5",
    }
    Data {
        state: Option<DynamicValue> [message, optional] = "1",
        diagnostics: Vec<Diagnostic> [message, repeated] = "2",
        deferred: Option<Nothing> [message, optional] = "3",
    }
    Read {
        type_name: String [string] = "1",
        state: Option<DynamicValue> [message, optional] = "2",
        private: Vec<u8> [bytes = "vec"] = "3",
        provider_meta: Option<DynamicValue> [message, optional] = "4",
        capabilities: Option<Capabilities> [message, optional] = "5",
        identity: Option<IdentityData> [message, optional] = "6",
    }
    ReadData {
        type_name: String [string] = "1",
        config: Option<DynamicValue> [message, optional] = "2",
        provider_meta: Option<DynamicValue> [message, optional] = "3",
        capabilities: Option<Capabilities> [message, optional] = "4",
    }
    Plan {
        type_name: String [string] = "1",
        prior: Option<DynamicValue> [message, optional] = "2",
        proposed: Option<DynamicValue> [message, optional] = "3",
        config: Option<DynamicValue> [message, optional] = "4",
        private: Vec<u8> [bytes = "vec"] = "5",
        provider_meta: Option<DynamicValue> [message, optional] = "6",
        capabilities: Option<Capabilities> [message, optional] = "7",
        identity: Option<IdentityData> [message, optional] = "8",
    }
    Apply {
        type_name: String [string] = "1",
        prior: Option<DynamicValue> [message, optional] = "2",
        planned: Option<DynamicValue> [message, optional] = "3",
        config: Option<DynamicValue> [message, optional] = "4",
        private: Vec<u8> [bytes = "vec"] = "5",
        provider_meta: Option<DynamicValue> [message, optional] = "6",
        identity: Option<IdentityData> [message, optional] = "7",
    }
    Planned {
        state: Option<DynamicValue> [message, optional] = "1",
        requires_replace: Vec<Path> [message, repeated] = "2",
        private: Vec<u8> [bytes = "vec"] = "3",
        diagnostics: Vec<Diagnostic> [message, repeated] = "4",
        is_legacy: bool [bool] = "5",
        deferred: Option<Nothing> [message, optional] = "6",
        identity: Option<IdentityData> [message, optional] = "7",
    }
    Applied {
        state: Option<DynamicValue> [message, optional] = "1",
        private: Vec<u8> [bytes = "vec"] = "2",
        diagnostics: Vec<Diagnostic> [message, repeated] = "3",
        is_legacy: bool [bool] = "4",
        identity: Option<IdentityData> [message, optional] = "5",
    }
    Import {
        type_name: String [string] = "1",
        id: String [string] = "2",
        capabilities: Option<Capabilities> [message, optional] = "3",
        identity: Option<IdentityData> [message, optional] = "4",
    }
    Imported {
        objects: Vec<ImportedObject> [message, repeated] = "1",
        diagnostics: Vec<Diagnostic> [message, repeated] = "2",
        deferred: Option<Nothing> [message, optional] = "3",
    }
    ImportedObject {
        type_name: String [string] = "1",
        state: Option<DynamicValue> [message, optional] = "2",
        private: Vec<u8> [bytes = "vec"] = "3",
        identity: Option<IdentityData> [message, optional] = "4",
    }
    List {
        type_name: String [string] = "1",
        config: Option<DynamicValue> [message, optional] = "2",
        includes_objects: bool [bool] = "3",
        limit: i64 [int64] = "4",
    }
    /// One message of the reply. It has no identity if it only carries diagnostics.
    ListEvent {
        identity: Option<IdentityData> [message, optional] = "1",
        display_name: String [string] = "2",
        state: Option<DynamicValue> [message, optional] = "3",
        diagnostics: Vec<Diagnostic> [message, repeated] = "4",
    }
    Opened {
        diagnostics: Vec<Diagnostic> [message, repeated] = "1",
        renew_at: Option<Timestamp> [message, optional] = "2",
        result: Option<DynamicValue> [message, optional] = "3",
        private: Option<Vec<u8>> [bytes = "vec", optional] = "4",
    }
    /// Renews or closes an ephemeral resource.
    Lease {
        type_name: String [string] = "1",
        private: Option<Vec<u8>> [bytes = "vec", optional] = "2",
    }
    Renewed {
        diagnostics: Vec<Diagnostic> [message, repeated] = "1",
        renew_at: Option<Timestamp> [message, optional] = "2",
        private: Option<Vec<u8>> [bytes = "vec", optional] = "3",
    }
    Call {
        name: String [string] = "1",
        arguments: Vec<DynamicValue> [message, repeated] = "2",
    }
    Called {
        result: Option<DynamicValue> [message, optional] = "1",
        error: Option<CallFailure> [message, optional] = "2",
    }
    CallFailure {
        text: String [string] = "1",
        argument: Option<i64> [int64, optional] = "2",
    }
}
