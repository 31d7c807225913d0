//! Encrypting the files that hold a state's secrets: with OpenTofu's `encryption`, or with `ESKER_STATE_KEY`.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use esker_encryption::Encryption;
use esker_state::Version;
use esker_store::Cipher;
use esker_value::{Diagnostic, Diagnostics};

use super::catalog::Catalog;
use super::root_values::RootValues;
use crate::keys::Keys;
use crate::result::Result;

pub(crate) struct FileKeys {
    own: Keys,
    values: Arc<RootValues>,
    catalog: Arc<Catalog>,
    encryption: OnceLock<Result<Option<Encryption>>>,
}

impl FileKeys {
    pub fn new(own: Keys, values: Arc<RootValues>, catalog: Arc<Catalog>) -> Self {
        Self { own, values, catalog, encryption: OnceLock::new() }
    }

    /// The keys for `esker.db`.
    pub fn own(&self) -> &Keys {
        &self.own
    }

    /// `None` if there is no `encryption` block, and no `TF_ENCRYPTION`.
    pub fn encryption(&self) -> Result<Option<&Encryption>> {
        let encryption = self.encryption.get_or_init(|| {
            let (values, environment) = (&*self.values, self.values.environment());
            match Encryption::is_configured(values.settings(), environment) {
                true => {
                    Encryption::new(values.root(), values, environment, self.catalog.key_services())
                        .map(Some)
                }
                false => Ok(None),
            }
        });
        encryption.as_ref().map(Option::as_ref).map_err(Diagnostics::clone)
    }

    pub fn state_cipher(&self) -> Result<Option<Arc<dyn Cipher>>> {
        Ok(self.encryption()?.and_then(Encryption::state))
    }

    pub fn encrypts_plans(&self) -> Result<bool> {
        Ok(self.plan_cipher()?.is_some_and(|it| it.encrypts()) || self.own.current()?.is_some())
    }

    pub fn seal_plan(&self, contents: Vec<u8>) -> Result<Vec<u8>> {
        Ok(match self.plan_cipher()?.filter(|it| it.encrypts()) {
            Some(cipher) => cipher.seal(contents, None),
            None => self.own.seal(contents),
        }?)
    }

    pub fn seal_state(&self, contents: Vec<u8>, version: &Version) -> Result<Vec<u8>> {
        Ok(match self.state_cipher()? {
            Some(cipher) => cipher.seal(contents, Some((version.serial, &version.lineage))),
            None => self.own.seal(contents),
        }?)
    }

    /// Decrypts a plan or a state file that the user names, if that is encrypted.
    pub fn open(&self, name: &Path, bytes: Vec<u8>) -> Result<Vec<u8>> {
        if !esker_encryption::is_encrypted(&bytes) {
            return Ok(self.own.open(name, bytes)?);
        }
        let mut failure =
            Diagnostic::error("is encrypted, and there is no `encryption` block for it");
        for cipher in [self.state_cipher()?, self.plan_cipher()?].into_iter().flatten() {
            match cipher.open(bytes.clone()) {
                Ok(opened) => return Ok(opened.contents),
                Err(error) => failure = error,
            }
        }
        failure.summary = format!("`{}` {}", name.display(), failure.summary);
        Err(failure.into())
    }

    fn plan_cipher(&self) -> Result<Option<Arc<dyn Cipher>>> {
        Ok(self.encryption()?.and_then(Encryption::plan))
    }
}
