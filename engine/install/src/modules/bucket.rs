//! The addresses of objects in S3 and in Google Cloud Storage.

use esker_value::Value;
use url::Url;

const AWS_DOMAINS: [&str; 2] = [".amazonaws.com", ".amazonaws.com.cn"];

/// An object, or a folder of them.
#[derive(Clone, Debug, PartialEq)]
pub struct BucketPath {
    /// The name of the backend that reaches it.
    pub kind: &'static str,
    /// Settings of that backend.
    pub settings: Value,
    pub key: String,
    pub version: Option<String>,
}

/// Which kind an address with no scheme is, if it is either.
pub fn kind_of_host(host: &str) -> Option<&'static str> {
    match host {
        _ if AWS_DOMAINS.iter().any(|domain| host.ends_with(domain)) => Some("s3"),
        _ => host.ends_with(".googleapis.com").then_some("gcs"),
    }
}

fn decoded_path(url: &Url) -> String {
    percent_encoding::percent_decode_str(url.path().trim_start_matches('/'))
        .decode_utf8_lossy()
        .into_owned()
}

impl BucketPath {
    /// `https://www.googleapis.com/storage/v1/BUCKET/PATH`, with a generation after a `#`.
    pub fn in_gcs(url: &Url) -> Option<Self> {
        let path = decoded_path(url);
        let ["storage", _, bucket, key] = path.splitn(4, '/').collect::<Vec<_>>()[..] else {
            return None;
        };
        let (settings, version) =
            (Value::object([("bucket", bucket.into())]), url.fragment().map(Into::into));
        (kind_of_host(url.host_str()?) == Some("gcs")).then(|| Self {
            kind: "gcs",
            settings,
            key: key.into(),
            version,
        })
    }

    /// In any of AWS's styles, or `https://SERVER/BUCKET/PATH` on another server.
    pub fn in_s3(url: &Url) -> Option<Self> {
        let parameter =
            |name: &str| Some(url.query_pairs().find(|(key, _)| key == name)?.1.into_owned());
        let (path, host) = (decoded_path(url), url.host_str()?);
        let on_aws = AWS_DOMAINS.iter().find_map(|domain| host.strip_suffix(domain));
        let (bucket, region) = match on_aws {
            Some(start) => aws_host(start)?,
            None => (None, None),
        };
        let (bucket, key) =
            bucket.map_or_else(|| path.split_once('/'), |bucket| Some((bucket, &path)))?;
        let region = region.map(String::from).or(parameter("region")).unwrap_or("us-east-1".into());
        let server = on_aws
            .is_none()
            .then(|| Value::object([("s3", url.origin().ascii_serialization().into())]));
        let mut settings = vec![
            ("bucket", bucket.into()),
            ("region", region.into()),
            ("use_path_style", true.into()),
        ];
        settings.extend(server.map(|it| ("endpoints", it)));
        for (name, setting) in [
            ("aws_access_key_id", "access_key"),
            ("aws_access_key_secret", "secret_key"),
            ("aws_access_token", "token"),
            ("aws_profile", "profile"),
        ] {
            settings.extend(parameter(name).map(|it| (setting, it.into())));
        }
        Some(Self {
            kind: "s3",
            settings: Value::object(settings),
            key: key.into(),
            version: parameter("version"),
        })
    }
}

/// The bucket and the region that a host names: `[BUCKET.]s3`, and then `.REGION` or `-REGION`.
fn aws_host(start: &str) -> Option<(Option<&str>, Option<&str>)> {
    let (bucket, rest) = match start.rsplit_once(".s3") {
        Some((bucket, rest)) => (Some(bucket), rest),
        None => (None, start.strip_prefix("s3")?),
    };
    Some((bucket, rest.strip_prefix(['.', '-'])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_style_of_address_gives_the_bucket_the_region_and_the_key() {
        for (address, region) in [
            ("s3.amazonaws.com/b.1/a%20b/m.zip", "us-east-1"),
            ("s3-eu-west-1.amazonaws.com/b.1/a%20b/m.zip", "eu-west-1"),
            ("s3.eu-west-1.amazonaws.com/b.1/a%20b/m.zip", "eu-west-1"),
            ("b.1.s3-eu-west-1.amazonaws.com/a%20b/m.zip", "eu-west-1"),
            ("b.1.s3.cn-north-1.amazonaws.com.cn/a%20b/m.zip", "cn-north-1"),
            ("minio.test:9000/b.1/a%20b/m.zip?region=here", "here"),
        ] {
            let found = BucketPath::in_s3(&format!("https://{address}").parse().unwrap()).unwrap();
            let setting = |name| found.settings.get(name).and_then(Value::as_str).unwrap();
            assert_eq!(
                (setting("bucket"), setting("region"), &*found.key),
                ("b.1", region, "a b/m.zip"),
                "{address}"
            );
        }
    }
}
