//! The schemas that this process holds, so that many root modules load those of a binary once.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use esker_value::Environment;
use tokio::sync::OnceCell;

use crate::Result;
use crate::catalog::Catalog;
use crate::schema_cache::digest_of;

/// An executable, and the file for its schemas, whose name changes whenever the executable does.
type Build = (PathBuf, Option<PathBuf>);
/// By the digest of the environment, on which a schema may depend.
type Slots = BTreeMap<Vec<u8>, Arc<OnceCell<Arc<Catalog>>>>;

static CATALOGS: Mutex<BTreeMap<Build, Slots>> = Mutex::new(BTreeMap::new());

/// Others who ask at the same moment wait for `load`. If it fails, the next one loads for itself.
pub async fn get(
    build: Build,
    environment: &Environment,
    load: impl Future<Output = Result<Catalog>>,
) -> Result<Arc<Catalog>> {
    let all = || CATALOGS.lock().unwrap_or_else(PoisonError::into_inner);
    let slot =
        all().entry(build.clone()).or_default().entry(digest_of(environment)).or_default().clone();
    let catalog = slot.get_or_try_init(|| async {
        let loaded = load.await?;
        // Another environment nearly always gives the same schemas, which are then held once.
        let held = Vec::from_iter(all()[&build].values().filter_map(|it| it.get().cloned()));
        let same = held.into_iter().find(|it| it.has_same_schemas(&loaded));
        Result::Ok(same.unwrap_or_else(|| Arc::new(loaded)))
    });
    catalog.await.cloned()
}
