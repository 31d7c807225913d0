//! How much of the configuration a plan covers.

use esker_plan::{Goal, Plan, Subject};
use esker_value::{Address, InstanceKey};

use crate::prepared::PreparedConfig;
use crate::walk::Walk;

/// For each node, whether applying the plan needs it; `None` if all are needed.
pub(crate) fn nodes_in_use(prepared: &PreparedConfig, plan: &Plan) -> Option<Vec<bool>> {
    let PreparedConfig { config, graph, providers, .. } = prepared;
    let mut roots = Vec::new();
    for change in plan.changes.iter().filter(|_| plan.goal == Goal::Destroy || !plan.is_complete())
    {
        let object = plan.prior.objects.get(&change.key).filter(|_| change.destroys());
        let ty = object.and_then(|object| providers.of_object(config, &change.key, object));
        roots.extend(ty.map(|ty| graph.provider(ty.provider_id)));
    }
    match plan.goal {
        Goal::Converge if plan.is_complete() => return None,
        Goal::Converge => {
            let planned = plan.changes.iter().filter(|it| it.writes() || it.import_id.is_some());
            let planned = planned.map(|change| &change.key.address).chain(&plan.unchanged);
            roots.extend(planned.filter_map(|address| prepared.node_of(address)));
            roots.extend(plan.outputs.keys().filter_map(|name| graph.modules[0].outputs.get(name)));
        }
        Goal::Destroy | Goal::Refresh => {}
    }
    Some(graph.needed_for(roots))
}

/// Blocks what the plan deferred, even if enough is known by now to expand it.
pub(crate) fn block_deferred(walk: &Walk, plan: &Plan) {
    let PreparedConfig { config, graph, .. } = &*walk.prepared;
    for deferral in plan.deferred.iter().filter(|it| it.obstacle.is_root()) {
        let module = &deferral.module;
        let node = match &deferral.subject {
            Subject::Resource(id) => walk.prepared.node_of(&Address {
                module: module.clone(),
                resource: id.clone(),
                key: InstanceKey::None,
            }),
            Subject::Module(name) => config
                .module_at(&module.child(name.clone(), InstanceKey::None))
                .map(|child| graph.modules[child].expand),
            _ => None,
        };
        node.into_iter().for_each(|node| walk.blocked().insert(node, module.clone()));
    }
}
