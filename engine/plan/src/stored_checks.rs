//! The results of conditions, to and from the form that the state has.

use esker_state::{CheckResult, CheckedObject};
use esker_value::Address;

use crate::{Checked, CheckedInstance, Subject, Verdict};

impl Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Unknown => "unknown",
            Self::Fail => "fail",
            Self::Error => "error",
        }
    }

    fn from_word(word: &str) -> Self {
        let all = [Self::Pass, Self::Fail, Self::Error];
        all.into_iter().find(|it| it.word() == word).unwrap_or(Self::Unknown)
    }
}

impl Checked {
    pub fn stored(&self) -> CheckResult {
        let object_kind = match self.subject {
            Subject::Resource(_) => "resource",
            Subject::Output(_) => "output",
            Subject::Check(_) => "check",
            Subject::Variable(_) => "var",
            Subject::Module(_) => "module",
        };
        let objects = self.instances.iter().map(|it| CheckedObject {
            object_addr: format!("{}{}", self.subject.within(&it.module), it.key),
            status: it.verdict.word().into(),
            failure_messages: it.messages.clone(),
        });
        CheckResult {
            object_kind: object_kind.into(),
            config_addr: self.subject.within(&self.module),
            status: self.verdict.word().into(),
            objects: Some(objects.collect()),
        }
    }

    /// `None` for a kind that a later Terraform has added.
    pub(crate) fn from_stored(result: CheckResult) -> Option<Self> {
        // `check.NAME`, `output.NAME` and `var.NAME` have the form of a resource's address.
        let Address { module, resource, .. } = result.config_addr.parse().ok()?;
        let subject = match result.object_kind.as_str() {
            "resource" => Subject::Resource(resource),
            "output" => Subject::Output(resource.name),
            "check" => Subject::Check(resource.name),
            "var" => Subject::Variable(resource.name),
            _ => return None,
        };
        let instances = result.objects.into_iter().flatten().filter_map(|it| {
            let Address { module, key, .. } = it.object_addr.parse().ok()?;
            let verdict = Verdict::from_word(&it.status);
            Some(CheckedInstance { module, key, verdict, messages: it.failure_messages })
        });
        let verdict = Verdict::from_word(&result.status);
        Some(Self { module: module.path(), subject, verdict, instances: instances.collect() })
    }
}
