//! The parts that many calls share.

use esker_value::{Diagnostics, Step};

const WARNING: i32 = 2;

messages! {
    Nothing {}
    DynamicValue {
        msgpack: Vec<u8> [bytes = "vec"] = "1",
        json: Vec<u8> [bytes = "vec"] = "2",
    }
    RawState {
        json: Vec<u8> [bytes = "vec"] = "1",
    }
    Capabilities {
        deferral_allowed: bool [bool] = "1",
        write_only_attributes_allowed: bool [bool] = "2",
    }
    IdentityData {
        data: Option<DynamicValue> [message, optional] = "1",
    }
    Diagnostic {
        severity: i32 [int32] = "1",
        summary: String [string] = "2",
        detail: String [string] = "3",
        attribute: Option<Path> [message, optional] = "4",
    }
    Path {
        steps: Vec<PathStep> [message, repeated] = "1",
    }
    /// Exactly one of its fields is set.
    PathStep {
        attribute: Option<String> [string, optional] = "1",
        key: Option<String> [string, optional] = "2",
        index: Option<i64> [int64, optional] = "3",
    }
    Timestamp {
        seconds: i64 [int64] = "1",
        nanos: i32 [int32] = "2",
    }
}

/// Those of Terraform and OpenTofu.
pub const CAPABILITIES: Option<Capabilities> = capabilities(false);

pub const fn capabilities(deferral_allowed: bool) -> Option<Capabilities> {
    Some(Capabilities { deferral_allowed, write_only_attributes_allowed: true })
}

impl From<Path> for esker_value::Path {
    fn from(path: Path) -> Self {
        let step = |step| match step {
            PathStep { attribute: Some(name), .. } => Some(Step::Attr(name.into())),
            PathStep { key: Some(key), .. } => Some(Step::Key(key.into())),
            PathStep { index, .. } => Some(Step::Index(index?.try_into().ok()?)),
        };
        path.steps.into_iter().map_while(step).collect()
    }
}

pub fn problems(diagnostics: Vec<Diagnostic>) -> Diagnostics {
    let problem = |Diagnostic { severity, summary, detail, attribute }| {
        let mut problem = match severity {
            WARNING => esker_value::Diagnostic::warning(summary),
            _ => esker_value::Diagnostic::error(summary),
        };
        problem.detail = Some(detail).filter(|detail| !detail.is_empty());
        problem.path = attribute.filter(|path| !path.steps.is_empty()).map(Into::into);
        problem
    };
    diagnostics.into_iter().map(problem).collect()
}
