//! The plan file: a line that names the release, a checksum, and the plan in postcard's encoding.
//! Like Terraform's, it is for the release that wrote it and no other.

use crate::Plan;

const MAGIC: &str = "esker plan ";
/// Raise the second part with any change to the plan's data within a release.
const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), "/4");

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlanFileError {
    #[error("it is not a plan that Esker saved")]
    NotAPlan,
    #[error("another release of Esker saved it")]
    OtherRelease,
    #[error("it is damaged or cut short")]
    Damaged,
}

impl Plan {
    /// The bytes hold sensitive values in the clear.
    pub fn to_bytes(&self) -> Result<Vec<u8>, postcard::Error> {
        let header = format!("{MAGIC}{FORMAT}\n");
        let mut bytes = postcard::to_extend(self, header.into_bytes())?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, PlanFileError> {
        if !bytes.starts_with(MAGIC.as_bytes()) {
            return Err(PlanFileError::NotAPlan);
        }
        let checked = bytes
            .split_last_chunk()
            .filter(|(rest, sum)| crc32fast::hash(rest).to_le_bytes() == **sum);
        let (checked, _) = checked.ok_or(PlanFileError::Damaged)?;
        let body = checked.strip_prefix(format!("{MAGIC}{FORMAT}\n").as_bytes());
        postcard::from_bytes(body.ok_or(PlanFileError::OtherRelease)?)
            .map_err(|_| PlanFileError::Damaged)
    }
}
