//! What the state remembers of an object's block, for when that block is gone.

use std::sync::Arc;

use esker_state::{Dependencies, Object};

#[derive(Clone, PartialEq)]
pub(super) struct StoredLifecycle {
    pub dependencies: Dependencies,
    pub create_before_destroy: bool,
    pub prevent_destroy: bool,
    pub skips_destroy: bool,
}

impl StoredLifecycle {
    pub fn of(object: &Object) -> Self {
        let Object { dependencies, create_before_destroy, prevent_destroy, .. } = object;
        Self {
            dependencies: dependencies.clone(),
            create_before_destroy: *create_before_destroy,
            prevent_destroy: *prevent_destroy,
            skips_destroy: object.payload.skips_destroy(),
        }
    }

    pub fn onto(self, object: Object) -> Arc<Object> {
        let Self { dependencies, create_before_destroy, prevent_destroy, skips_destroy } = self;
        let payload = object.payload.with_skip_destroy(skips_destroy);
        Arc::new(Object { dependencies, create_before_destroy, prevent_destroy, payload, ..object })
    }
}
