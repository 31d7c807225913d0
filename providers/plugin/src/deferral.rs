//! A provider may ask to put off an object, as one whose CRD is not installed yet.
//!
//! Terraform and OpenTofu do not allow that, and many providers that would defer can also plan.
//! A deferral costs the user a second plan, so it is taken only where they would fail.

use esker_provider::protocol::CancellationToken;
use esker_value::{Code, Diagnostic, Diagnostics};
use prost::Message;

use crate::Result;
use crate::process::Process;
use crate::wire::{self, Capabilities, Method, capabilities, problems};

pub trait Deferrable: Message + Default + 'static {
    fn is_deferred(&self) -> bool;
    fn problems(&self) -> Diagnostics;
}

macro_rules! deferrable {
    ($($reply:ty),*) => {$(
        impl Deferrable for $reply {
            fn is_deferred(&self) -> bool {
                self.deferred.is_some()
            }

            fn problems(&self) -> Diagnostics {
                problems(self.diagnostics.clone())
            }
        }
    )*};
}
deferrable!(wire::Refreshed, wire::Data, wire::Planned, wire::Imported);

/// Fails with [`Code::Deferred`] if the provider defers the object, and cannot do otherwise.
pub async fn call<R: Deferrable, Q: Message + 'static>(
    process: &Process,
    method: Method,
    request: impl Fn(Option<Capabilities>) -> Q,
    cancel: &CancellationToken,
) -> Result<R> {
    let reply: R = process.call_until(method, request(capabilities(true)), cancel).await?;
    if !reply.is_deferred() {
        return Ok(reply);
    }
    let reply: R = process.call_until(method, request(capabilities(false)), cancel).await?;
    let problems = reply.problems();
    if reply.is_deferred() || problems.has_errors() { Err(deferred(problems)) } else { Ok(reply) }
}

/// `problems` are what the provider says when it may not defer.
pub fn deferred(mut problems: Diagnostics) -> Diagnostics {
    let error =
        Diagnostic::error("The provider needs other changes to be applied before this object");
    problems.push(
        error
            .help("first apply the changes that the provider needs, with `-target`")
            .code(Code::Deferred),
    );
    problems
}
