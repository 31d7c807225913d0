//! What each node refers to.

use esker_lang::{Condition, Config, Expr, ModuleId, Reference, Repetition, Resource, Target};

use super::node::{Kind, Node};

/// A node's references, and the module in whose scope they stand.
pub(super) fn of(config: &Config, node: &Node) -> (ModuleId, Vec<Reference>) {
    let caller = config.modules[node.module].caller.as_ref();
    let own = match (&node.kind, caller) {
        (Kind::Expand, Some((parent, call))) => {
            return (
                *parent,
                [
                    of_repetition(&call.repetition),
                    of_all(call.provider_keys()),
                    call.depends_on.clone(),
                ]
                .concat(),
            );
        }
        (Kind::Variable(variable), Some((parent, call))) => {
            return (*parent, of_all(call.arguments.get(&variable.name)));
        }
        (Kind::Expand | Kind::Finish | Kind::Variable(_), _) => Vec::new(),
        (Kind::Validate(variable), _) => of_conditions(&variable.validations),
        (Kind::Local(local), _) => local.value.references(),
        (Kind::Output(output), _) => {
            let conditions = of_conditions(&output.preconditions);
            [output.value.references(), output.depends_on.clone(), conditions].concat()
        }
        (Kind::Provider(provider_id), _) => {
            let block =
                config.providers.get(*provider_id).and_then(|provider| provider.block.as_ref());
            block
                .map(|it| [it.body.references(), of_repetition(&it.repetition)].concat())
                .unwrap_or_default()
        }
        (Kind::Resource(resource) | Kind::Ephemeral(resource), _) => of_resource(resource),
        (Kind::PreventDestroy(resource), _) => of_all(&resource.lifecycle.prevent_destroy),
        (Kind::Check(check), _) => of_conditions(&check.assertions),
        (Kind::Import(import), _) => of_all(import.arguments().chain(&import.for_each)),
    };
    (node.module, own)
}

fn of_all<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<Reference> {
    exprs.into_iter().flat_map(Expr::references).collect()
}

fn of_conditions<'a>(conditions: impl IntoIterator<Item = &'a Condition>) -> Vec<Reference> {
    of_all(conditions.into_iter().flat_map(Condition::expressions))
}

fn of_repetition(repetition: &Repetition) -> Vec<Reference> {
    of_all(repetition.expr())
}

fn of_resource(resource: &Resource) -> Vec<Reference> {
    let mut references = resource.body.references();
    references.extend(of_repetition(&resource.repetition));
    references.extend(of_all(resource.provider_key.iter().chain(resource.list_arguments())));
    references.extend(
        resource.depends_on.iter().filter(|it| !names_itself(resource, &it.target)).cloned(),
    );
    references.extend(of_conditions(resource.lifecycle.conditions()));
    references.extend(of_all(resource.lifecycle.replace_triggered_by.iter().map(|it| &it.expr)));
    references
        .extend(provisioner_references(resource).filter(|it| !names_itself(resource, &it.target)));
    references
}

pub(crate) fn provisioner_references(resource: &Resource) -> impl Iterator<Item = Reference> {
    resource.provisioners.iter().flat_map(|provisioner| provisioner.body.references())
}

/// Whether a reference in a resource's block is to that resource.
pub(crate) fn names_itself(resource: &Resource, target: &Target) -> bool {
    matches!(target, Target::Resource(id) if *id == resource.id)
}
