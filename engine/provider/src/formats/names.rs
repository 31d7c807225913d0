//! Other tools' names in Terraform's spelling.

/// `oAuthTokenID` is `o_auth_token_id`: a run of capitals is one word, together with a plural `s`
/// or a version (`podCIDRs`, `IPv6`). What cannot be in a name becomes `_`.
pub fn snake_case(name: &str) -> String {
    let chars: Vec<char> = name.chars().collect();
    let mut spelled = String::new();
    for (at, &c) in chars.iter().enumerate() {
        let starts_word = match chars[..at].last() {
            None => c.is_numeric(),
            Some(before) if before.is_uppercase() => c.is_uppercase() && is_word(&chars[at + 1..]),
            Some(before) => c.is_uppercase() && before.is_alphanumeric(),
        };
        if starts_word {
            spelled.push('_');
        }
        match c.is_alphanumeric() {
            true => spelled.extend(c.to_lowercase()),
            false => spelled.push('_'),
        }
    }
    spelled
}

/// Whether what follows a capital makes it the start of a word.
fn is_word(rest: &[char]) -> bool {
    match rest {
        ['s', after @ ..] => after.first().is_some_and(|c| c.is_lowercase()),
        ['v', digit, ..] if digit.is_ascii_digit() => false,
        _ => rest.first().is_some_and(|c| c.is_lowercase()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_capitals_is_one_word() {
        for (name, spelled) in [
            ("oAuthTokenID", "o_auth_token_id"),
            ("HAControlPlane", "ha_control_plane"),
            ("GatewayFQDN", "gateway_fqdn"),
            ("podCIDRs", "pod_cidrs"),
            ("externalIPsAllowed", "external_ips_allowed"),
            ("APIUsers", "api_users"),
            ("enableIPv6", "enable_ipv6"),
            ("k8sNode", "k8s_node"),
            ("public_ip6", "public_ip6"),
            ("x-Forwarded.for", "x_forwarded_for"),
            ("3scale", "_3scale"),
        ] {
            assert_eq!(snake_case(name), spelled);
        }
    }
}
