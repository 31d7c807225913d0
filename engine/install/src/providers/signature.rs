//! The OpenPGP signature over a release's checksums.

use esker_value::Diagnostic;
use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey};
use pgp::packet::{Signature, SignatureType};
use pgp::types::{KeyDetails, SignedUser, Tag, Timestamp};

use crate::Result;

/// The key that made a signature.
pub struct Signer {
    /// That of the primary key, even if a subkey signed.
    pub id: String,
    /// Whether the key or the signature has.
    pub has_expired: bool,
    is_revoked: bool,
}

impl Signer {
    /// Finds it among `keys`, which are in ASCII armor. A revoked key is an error.
    pub fn find(document: &[u8], signature: &[u8], keys: &[&str]) -> Result<Self> {
        let (signature, _) = DetachedSignature::from_reader_single(signature)
            .map_err(|error| Diagnostic::error(format!("Its signature cannot be read: {error}")))?;
        let rings = keys.iter().filter_map(|key| SignedPublicKey::from_string_many(key).ok());
        let keys = rings.flat_map(|(ring, _)| ring.flatten());
        let signers = keys.filter_map(|key| Self::within(&key, &signature, document));
        // A registry may list several copies of one key. A revocation in any of them counts.
        match signers.min_by_key(|it| (!it.is_revoked, it.has_expired)) {
            Some(Self { id, is_revoked: true, .. }) => Err(Diagnostic::error(format!(
                "Its checksums are signed with the key {id}, which has been revoked"
            ))
            .help("use a release that is signed with another key, or ask the provider's author")),
            Some(signer) => Ok(signer),
            None => Err(Diagnostic::error(
                "Its checksums are not signed by any key that its registry names",
            )),
        }
    }

    /// `None` unless `key`, or a subkey that is bound to it, made the signature.
    fn within(
        key: &SignedPublicKey,
        detached: &DetachedSignature,
        document: &[u8],
    ) -> Option<Self> {
        let (primary, signature) = (&key.primary_key, &detached.signature);
        let names: Vec<_> =
            key.details.users.iter().filter_map(|it| latest_word(key, it)).collect();
        let valid_names =
            || names.iter().copied().filter(|it| it.typ() != Some(SignatureType::CertRevocation));
        let lifetime = latest(valid_names().chain(&key.details.direct_signatures))
            .and_then(|it| it.key_expiration_time());
        let mut signer = Self {
            id: key.legacy_key_id().to_string().to_uppercase(),
            has_expired: is_past(Some(primary.created_at()), lifetime.and_then(|it| it.as_secs()))
                || is_past(
                    signature.created(),
                    signature.signature_expiration_time().and_then(|it| it.as_secs()),
                ),
            is_revoked: !key.details.revocation_signatures.is_empty()
                || !names.is_empty() && valid_names().next().is_none(),
        };
        if detached.verify(key, document).is_ok() {
            return Some(signer);
        }
        let subkey = key.public_subkeys.iter().find(|it| {
            detached.verify(it, document).is_ok() && it.verify_bindings(primary).is_ok()
        })?;
        let lifetime = latest(&subkey.signatures).and_then(|it| it.key_expiration_time());
        signer.has_expired |=
            is_past(Some(subkey.created_at()), lifetime.and_then(|it| it.as_secs()));
        signer.is_revoked |=
            subkey.signatures.iter().any(|it| it.typ() == Some(SignatureType::SubkeyRevocation));
        Some(signer)
    }
}

/// The latest of the key's own signatures on one of its names, which certifies or revokes the name.
fn latest_word<'a>(key: &SignedPublicKey, user: &'a SignedUser) -> Option<&'a Signature> {
    let is_own =
        |it: &&Signature| it.verify_certification(&key.primary_key, Tag::UserId, &user.id).is_ok();
    latest(user.signatures.iter().filter(is_own))
}

fn latest<'a>(signatures: impl IntoIterator<Item = &'a Signature>) -> Option<&'a Signature> {
    signatures.into_iter().max_by_key(|it| it.created().map(Timestamp::as_secs))
}

/// A lifetime of zero never ends.
fn is_past(start: Option<Timestamp>, seconds: Option<u32>) -> bool {
    start.zip(seconds.filter(|it| *it > 0)).is_some_and(|(start, seconds)| {
        start.as_secs().saturating_add(seconds) < Timestamp::now().as_secs()
    })
}
