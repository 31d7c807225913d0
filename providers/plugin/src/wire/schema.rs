//! A provider's description of itself. Each type stays encoded until it is used.

use std::collections::BTreeMap;

use super::Diagnostic;

messages! {
    Schemas {
        settings: Vec<u8> [bytes = "vec"] = "1",
        resources: BTreeMap<String, Vec<u8>> [btree_map = "string, bytes"] = "2",
        data_sources: BTreeMap<String, Vec<u8>> [btree_map = "string, bytes"] = "3",
        diagnostics: Vec<Diagnostic> [message, repeated] = "4",
        provider_meta: Option<Vec<u8>> [bytes = "vec", optional] = "5",
        capabilities: Option<ServerCapabilities> [message, optional] = "6",
        functions: BTreeMap<String, Vec<u8>> [btree_map = "string, bytes"] = "7",
        ephemeral_resources: BTreeMap<String, Vec<u8>> [btree_map = "string, bytes"] = "8",
        lists: BTreeMap<String, Vec<u8>> [btree_map = "string, bytes"] = "9",
        /// Esker's own field, which it fills from another call.
        identities: BTreeMap<String, IdentitySchema> [btree_map = "string, message"] = "1000",
    }
    IdentitySchemas {
        identities: BTreeMap<String, IdentitySchema> [btree_map = "string, message"] = "1",
        diagnostics: Vec<Diagnostic> [message, repeated] = "2",
    }
    IdentitySchema {
        version: i64 [int64] = "1",
        attributes: Vec<IdentityAttribute> [message, repeated] = "2",
    }
    IdentityAttribute {
        name: String [string] = "1",
        ty: String [string] = "2",
        is_required: bool [bool] = "3",
    }
    ServerCapabilities {
        plans_deletes: bool [bool] = "1",
        is_schema_call_optional: bool [bool] = "2",
        moves_objects: bool [bool] = "3",
    }
    Schema {
        version: i64 [int64] = "1",
        block: Option<Block> [message, optional] = "2",
    }
    Block {
        attributes: Vec<Vec<u8>> [bytes = "vec", repeated] = "2",
        blocks: Vec<NestedBlock> [message, repeated] = "3",
        description: String [string] = "4",
        deprecated: bool [bool] = "6",
        deprecation: String [string] = "7",
    }
    NestedBlock {
        name: String [string] = "1",
        block: Option<Block> [message, optional] = "2",
        nesting: i32 [int32] = "3",
        min_items: i64 [int64] = "4",
        max_items: i64 [int64] = "5",
    }
    Attribute {
        name: String [string] = "1",
        ty: String [string] = "2",
        description: String [string] = "3",
        required: bool [bool] = "4",
        optional: bool [bool] = "5",
        computed: bool [bool] = "6",
        sensitive: bool [bool] = "7",
        deprecated: bool [bool] = "9",
    }
    /// The rest of an attribute in protocol 5.
    AttributeOfFive {
        write_only: bool [bool] = "10",
        deprecation: String [string] = "11",
    }
    /// The rest of an attribute in protocol 6.
    AttributeOfSix {
        nested: Option<NestedType> [message, optional] = "10",
        write_only: bool [bool] = "11",
        deprecation: String [string] = "12",
    }
    NestedType {
        attributes: Vec<Vec<u8>> [bytes = "vec", repeated] = "1",
        nesting: i32 [int32] = "3",
    }
    Function {
        parameters: Vec<Parameter> [message, repeated] = "1",
        variadic: Option<Parameter> [message, optional] = "2",
        result: Option<Returned> [message, optional] = "3",
    }
    Parameter {
        name: String [string] = "1",
        ty: String [string] = "2",
        allows_null: bool [bool] = "3",
        allows_unknown: bool [bool] = "4",
    }
    Returned {
        ty: String [string] = "1",
    }
}
