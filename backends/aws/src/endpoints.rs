//! The address of each AWS service.

use std::collections::BTreeMap;

use esker_http::Endpoint;
use esker_store::{Result, Settings};

use crate::profiles::{Profiles, Section};

/// Each service, with the older setting and the older variable for its address.
const SERVICES: [(&str, Option<&str>, &str); 6] = [
    ("s3", Some("endpoint"), "AWS_S3_ENDPOINT"),
    ("dynamodb", Some("dynamodb_endpoint"), "AWS_DYNAMODB_ENDPOINT"),
    ("sts", Some("sts_endpoint"), "AWS_STS_ENDPOINT"),
    ("iam", Some("iam_endpoint"), "AWS_IAM_ENDPOINT"),
    ("sso", None, ""),
    ("kms", None, ""),
];

/// The start of a region's name, with the domain of its services. Each is a partition, which has
/// buckets and accounts of its own.
const PARTITIONS: [(&str, &str); 7] = [
    ("cn-", "amazonaws.com.cn"),
    ("us-gov-", "amazonaws.com"),
    ("eusc-", "amazonaws.eu"),
    ("us-iso-", "c2s.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov"),
    ("us-isof-", "csp.hci.ic.gov"),
    ("eu-isoe-", "cloud.adc-e.uk"),
];

pub struct Endpoints {
    custom: BTreeMap<&'static str, String>,
    uses_fips: bool,
    uses_dual_stack: bool,
}

impl Endpoints {
    pub fn new(
        settings: &mut Settings,
        profiles: &Profiles,
        profile: Option<&Section>,
    ) -> Result<Self> {
        let environment = settings.environment().clone();
        let in_profile = |key| profile.and_then(|profile| profile.get(key));
        let is_true = |text: Option<&str>| text.is_some_and(|it| it.eq_ignore_ascii_case("true"));
        let ignores_shared = is_true(
            environment
                .text("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")
                .or(in_profile("ignore_configured_endpoint_urls")),
        );
        let (mut nested, mut custom) = (settings.nested("endpoints")?, BTreeMap::new());
        for (service, old_setting, old_variable) in SERVICES {
            let given = nested.as_mut().map(|it| it.text(service, &[])).transpose()?.flatten();
            let old = old_setting.map(|name| settings.text(name, &[])).transpose()?.flatten();
            let shared = environment
                .text("AWS_ENDPOINT_URL")
                .or(profile.and_then(|profile| profiles.service_endpoint(profile, service)))
                .or(in_profile("endpoint_url"));
            let address = (given.as_deref().or(old.as_deref()))
                .or(environment.text(&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase())))
                .or(environment.text(old_variable))
                .or(shared.filter(|_| !ignores_shared));
            if let Some(address) = address {
                let scheme = if address.contains("://") { "" } else { "https://" };
                let name = format!("The endpoint for `{service}`");
                let endpoint = Endpoint::parse(&format!("{scheme}{address}"), &name)?;
                custom.insert(service, endpoint.to_string());
            }
        }
        nested.map(Settings::finish).transpose()?;
        let mut flag = |name, variable| -> Result<bool> {
            Ok(settings.flag(name, &[variable])?.unwrap_or(is_true(in_profile(name))))
        };
        Ok(Self {
            custom,
            uses_fips: flag("use_fips_endpoint", "AWS_USE_FIPS_ENDPOINT")?,
            uses_dual_stack: flag("use_dualstack_endpoint", "AWS_USE_DUALSTACK_ENDPOINT")?,
        })
    }

    pub fn custom(&self, service: &str) -> Option<&str> {
        self.custom.get(service).map(String::as_str)
    }

    /// With no final `/`.
    pub fn address(&self, service: &str, region: &str) -> String {
        if let Some(custom) = self.custom(service) {
            return custom.into();
        }
        let domain = partition(region).map_or("amazonaws.com", |it| it.1);
        // In GovCloud, the usual addresses of these two are the FIPS ones.
        let is_always_fips = region.starts_with("us-gov-") && matches!(service, "sts" | "dynamodb");
        let fips = if self.uses_fips && !is_always_fips { "-fips" } else { "" };
        match (self.uses_dual_stack, service, domain) {
            (false, ..) => format!("https://{service}{fips}.{region}.{domain}"),
            (true, "s3", _) => format!("https://s3{fips}.dualstack.{region}.{domain}"),
            (true, _, "amazonaws.com.cn") => {
                format!("https://{service}{fips}.{region}.api.amazonwebservices.com.cn")
            }
            (true, ..) => format!("https://{service}{fips}.{region}.api.aws"),
        }
    }
}

/// `None` for the ordinary regions.
pub fn partition(region: &str) -> Option<(&'static str, &'static str)> {
    PARTITIONS.into_iter().find(|(start, _)| region.starts_with(start))
}

/// A region becomes part of a host's name, so it must not be able to name another host.
pub fn is_region(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_follows_the_partition_and_the_flags() {
        let address = |uses_fips, uses_dual_stack, service, region| {
            Endpoints { custom: BTreeMap::new(), uses_fips, uses_dual_stack }
                .address(service, region)
        };
        assert_eq!(
            address(false, false, "s3", "cn-north-1"),
            "https://s3.cn-north-1.amazonaws.com.cn"
        );
        assert_eq!(
            address(true, true, "s3", "us-east-2"),
            "https://s3-fips.dualstack.us-east-2.amazonaws.com"
        );
        assert_eq!(address(false, true, "kms", "eu-west-1"), "https://kms.eu-west-1.api.aws");
    }
}
