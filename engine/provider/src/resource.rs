//! The traits that an author implements.

use async_trait::async_trait;

use crate::{Diagnostic, Found, Object, Op, Plan, Result, SchemaBuilder};

/// A type of object that a provider manages. It holds nothing, and is lent the provider's client.
///
/// Operations on different objects run at the same time, so a method must not block its thread.
/// A panic becomes an error.
#[async_trait]
pub trait Resource: Send + 'static {
    /// What the provider makes from its settings.
    type Client: Send + Sync + 'static;

    /// Called once, when the type is first used.
    fn schema() -> SchemaBuilder;

    /// Creates the object. After an error, state holds what [`Op::save`] last saved, or nothing.
    async fn create(client: &Self::Client, op: &mut Op<'_>) -> Result<Object>;

    /// Gives the object as it is now. `None` means that the service says it is gone.
    async fn read(client: &Self::Client, op: &mut Op<'_>, prior: &Object)
    -> Result<Option<Object>>;

    /// Changes the object in place. After an error, state holds what [`Op::save`] last saved, or
    /// else `prior`.
    async fn update(client: &Self::Client, op: &mut Op<'_>, prior: &Object) -> Result<Object>;

    /// Deletes the object. One that is gone already should count as a success.
    async fn delete(client: &Self::Client, op: &mut Op<'_>, prior: &Object) -> Result<()>;

    /// Finds the object that the user names in `esker import`. [`Op::planned`] holds only the
    /// defaults; fill in what [`read`](Self::read) needs, which is called next. Unless this is
    /// implemented, the type cannot be imported.
    async fn import(_client: &Self::Client, _op: &mut Op<'_>, _id: &str) -> Result<Object> {
        Err(Diagnostic::error("Objects of this type cannot be imported"))
    }

    /// Finds every object of this type that [`import`](Self::import) could take, for `esker query`. It
    /// must follow all the service's pages. Unless this is implemented, the type cannot be listed.
    async fn list(_client: &Self::Client, _op: &mut Op<'_>) -> Result<Vec<Found>> {
        Err(Diagnostic::error("Objects of this type cannot be listed")
            .help("look the object's id up in its service, and write an `import` block for it"))
    }

    /// Adjusts the plan that the schema made, before replacement is decided. It runs for every
    /// plan but a delete, and again at apply, where what it first planned as known must hold.
    /// There is no client while one of the provider's settings is unknown.
    async fn plan(_client: Option<&Self::Client>, _plan: &mut Plan<'_>) -> Result<()> {
        Ok(())
    }
}

/// Something that a provider can look up.
#[async_trait]
pub trait DataSource: Send + 'static {
    /// What the provider makes from its settings.
    type Client: Send + Sync + 'static;

    /// Called once, when the type is first used.
    fn schema() -> SchemaBuilder;

    /// Fills in [`Op::planned`], which holds the inputs.
    async fn read(client: &Self::Client, op: &mut Op<'_>) -> Result<Object>;
}
