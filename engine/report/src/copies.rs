//! The secrets of plans, to be found where they recur without their marks.

use esker_plan::Plan;
use esker_value::{Secrets, Value};

use crate::diff::mark_object;

/// `others` are values with secret parts that the plans do not hold.
pub(crate) fn secrets_of<'a>(
    plans: impl IntoIterator<Item = &'a Plan>,
    others: &[Value],
) -> Secrets {
    let mut secrets = Secrets::default();
    let mut add = |value: &Value| secrets.add_but_small_numbers(value);
    others.iter().for_each(&mut add);
    for plan in plans {
        for change in plan.changes.iter().chain(&plan.drift) {
            let schema = plan.schema(&change.key.address.resource).map(|it| &**it);
            for side in [&change.before, &change.after] {
                add(&mark_object(side.clone(), schema));
            }
        }
        for (key, object) in plan.prior.objects.iter().filter(|(_, it)| it.may_have_secrets()) {
            let schema = plan.schema(&key.address.resource).map(|it| &**it);
            object.value().into_iter().for_each(|value| add(&mark_object(value, schema)));
        }
        plan.variables.values().for_each(|it| add(&it.value));
        // An output may be sensitive only because one of its parts is.
        let outputs = plan.outputs.values().flat_map(|it| [&it.before, &it.after]);
        outputs.filter(|it| it.items().is_empty()).for_each(&mut add);
    }
    secrets
}
