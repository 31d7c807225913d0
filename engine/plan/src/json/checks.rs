//! The entries of `checks` and `deferred_changes`.

use esker_value::json::Plain;
use serde_json::{Value as Json, json};

use crate::{Checked, Deferral, Obstacle, Subject};

/// The fields that name a subject within its module.
fn identity(subject: &Subject) -> Json {
    match subject {
        Subject::Resource(id) => {
            json!({ "kind": "resource", "mode": id.mode, "type": id.type_name, "name": id.name })
        }
        Subject::Module(name) => json!({ "kind": "module", "name": name }),
        Subject::Output(name) => json!({ "kind": "output_value", "name": name }),
        Subject::Check(name) => json!({ "kind": "check", "name": name }),
        Subject::Variable(name) => json!({ "kind": "var", "name": name }),
    }
}

fn with_module(mut fields: Json, name: &str, module: &impl ToString) -> Json {
    if let module = module.to_string()
        && !module.is_empty()
    {
        fields[name] = module.into();
    }
    fields
}

pub(super) fn check(checked: &Checked) -> Json {
    let Checked { module, subject, verdict, instances } = checked;
    let instances = instances.iter().map(|it| {
        let shown = format!("{}{}", subject.within(&it.module), it.key);
        let mut address = with_module(json!({ "to_display": shown }), "module", &it.module);
        if let Some(key) = it.key.to_value() {
            address["instance_key"] = json!(Plain(&key));
        }
        let mut entry = json!({ "address": address, "status": it.verdict.word() });
        if !it.messages.is_empty() {
            entry["problems"] = it.messages.iter().map(|text| json!({ "message": text })).collect();
        }
        entry
    });
    let mut address = with_module(identity(subject), "module", module);
    address["to_display"] = subject.within(module).into();
    let mut entry = json!({ "address": address, "status": verdict.word() });
    if instances.len() > 0 {
        entry["instances"] = instances.collect();
    }
    entry
}

/// Terraform's format has entries only for resources.
pub(super) fn deferred_change(deferral: &Deferral) -> Option<Json> {
    let Subject::Resource(id) = &deferral.subject else { return None };
    let reason = match deferral.obstacle {
        Obstacle::Unknown { .. } => "instance_count_unknown",
        Obstacle::Import(_) => "resource_config_unknown",
        Obstacle::Provider(_) => "provider_config_unknown",
        Obstacle::Requested => "absent_prereq",
        Obstacle::After(_) | Obstacle::UsedBy(_) | Obstacle::Untold => "deferred_prereq",
    };
    let change = json!({ "address": deferral.label, "mode": id.mode, "type": id.type_name, "name": id.name });
    let change = with_module(change, "module_address", &deferral.module);
    // Terraform's format has no word for these.
    let objects = Vec::from_iter(deferral.objects.iter().map(|key| key.address.to_string()));
    Some(json!({ "reason": reason, "resource_change": change, "may_destroy": objects }))
}
