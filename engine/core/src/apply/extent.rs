//! How much of the configuration a plan covers.

use esker_plan::{Goal, Plan, Subject};
use esker_value::{Address, InstanceKey};

use crate::providers::module_at;
use crate::walk::{Setting, Walk};

/// For each node, whether applying the plan needs it; `None` if all are needed.
pub(super) fn nodes_in_use(setting: &Setting, plan: &Plan) -> Option<Vec<bool>> {
    let Setting { config, graph, providers, .. } = setting;
    let mut roots = Vec::new();
    for change in plan.changes.iter().filter(|_| plan.goal == Goal::Destroy || !plan.is_complete())
    {
        let object = plan.prior.objects.get(&change.key).filter(|_| change.destroys());
        let ty = object.and_then(|object| providers.of_object(config, &change.key, object));
        roots.extend(ty.map(|ty| graph.provider(ty.slot)));
    }
    match plan.goal {
        Goal::Converge if plan.is_complete() => return None,
        Goal::Converge => {
            let planned = plan.changes.iter().filter(|it| it.writes() || it.import_id.is_some());
            let planned = planned.map(|change| &change.key.address).chain(&plan.unchanged);
            roots.extend(planned.filter_map(|address| setting.node_of(address)));
            roots.extend(plan.outputs.keys().filter_map(|name| graph.modules[0].outputs.get(name)));
        }
        Goal::Destroy | Goal::Refresh => {}
    }
    Some(graph.needed_for(roots))
}

/// Holds up what the plan deferred, although more is known by now.
pub(super) fn hold_up_deferred(walk: &Walk, plan: &Plan) {
    let Setting { config, graph, .. } = &*walk.setting;
    for deferral in plan.deferred.iter().filter(|it| it.obstacle.is_root()) {
        let module = &deferral.module;
        let node = match &deferral.subject {
            Subject::Resource(id) => walk.setting.node_of(&Address {
                module: module.clone(),
                resource: id.clone(),
                key: InstanceKey::None,
            }),
            Subject::Module(name) => {
                module_at(config, &module.child(name.clone(), InstanceKey::None))
                    .map(|child| graph.modules[child].expand)
            }
            _ => None,
        };
        node.into_iter().for_each(|node| walk.hold_up(node, module.clone()));
    }
}
