//! OAuth 1 with the PLAINTEXT method.

use std::collections::{HashMap, HashSet};
use std::time::SystemTime;

use percent_encoding::percent_decode_str;

use super::{Handled, Machine, forbidden};
use crate::{Request, Response};

pub const ADMIN_KEY: &str = "admin-consumer:admin-token:admin-secret";
pub const USER_KEY: &str = "user-consumer:user-token:user-secret";
const CLOCK_SKEW_SECONDS: u64 = 300;

#[derive(Clone, Copy)]
pub(super) struct User {
    pub name: &'static str,
    pub is_admin: bool,
}

impl User {
    pub fn may_see(self, machine: &Machine) -> bool {
        self.is_admin || machine.owner.as_deref().is_none_or(|owner| owner == self.name)
    }

    pub fn must_be_admin(self) -> Handled<()> {
        self.is_admin.then_some(()).ok_or_else(forbidden)
    }
}

pub(super) fn authenticate(request: &Request, nonces: &mut HashSet<String>) -> Handled<User> {
    let refuse = |reason: &str| Response::text(401, format!("Authorization Error: {reason}"));
    let header = request.header("Authorization").and_then(|header| header.strip_prefix("OAuth "));
    let fields = header.ok_or_else(|| refuse("no OAuth header"))?.split(',').filter_map(|field| {
        let (name, value) = field.trim().strip_prefix("oauth_")?.split_once('=')?;
        let value =
            value.strip_prefix('"')?.strip_suffix('"').filter(|value| !value.contains('&'))?;
        Some((name, percent_decode_str(value).decode_utf8_lossy().into_owned()))
    });
    let fields: HashMap<&str, String> = fields.collect();
    let field = |name| fields.get(name).map_or("", String::as_str);
    if (field("version"), field("signature_method")) != ("1.0", "PLAINTEXT") {
        return Err(refuse("unsupported version or method"));
    }
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    if !field("timestamp")
        .parse()
        .is_ok_and(|timestamp| now.abs_diff(timestamp) <= CLOCK_SKEW_SECONDS)
    {
        return Err(refuse("the timestamp has expired"));
    }
    if field("nonce").is_empty() || !nonces.insert(field("nonce").to_owned()) {
        return Err(refuse("the nonce has been used"));
    }
    let secret = field("signature").strip_prefix('&').ok_or_else(|| refuse("invalid signature"))?;
    match format!("{}:{}:{secret}", field("consumer_key"), field("token")).as_str() {
        ADMIN_KEY => Ok(User { name: "admin", is_admin: true }),
        USER_KEY => Ok(User { name: "user", is_admin: false }),
        // As MAAS does, it repeats the token.
        _ => Err(refuse(&format!("invalid access token {}", field("token")))),
    }
}
