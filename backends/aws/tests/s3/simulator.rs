//! S3, DynamoDB, KMS and the services that give out keys, at one address. It checks no signature.
//! Each key that it gives out is named after how it was obtained.

use std::collections::BTreeMap;

use esker_simulator::{Request, Response, Service};
use md5::{Digest, Md5};
use serde_json::{Value, json};

/// Listings have this many entries on a page.
const PAGE: usize = 2;

#[derive(Default)]
pub struct Aws {
    /// Every version of each object in the bucket `states`, oldest first.
    pub objects: BTreeMap<String, Vec<Vec<u8>>>,
    /// The table `locks`.
    pub items: BTreeMap<String, Value>,
    pub keeps_versions: bool,
    /// The status for any request with a condition, as on some servers other than AWS's.
    pub refuses_conditions: Option<u16>,
    pub region: Option<&'static str>,
    /// Seconds for which a role's keys last, if that is not an hour.
    pub session_length: Option<i64>,
}

pub fn refusal(status: u16, code: &str) -> Response {
    Response::text(status, format!("<Error><Code>{code}</Code><Message>No.</Message></Error>"))
}

/// One part of the signature's scope: 0 is the access key, and 2 the region.
pub fn scope(request: &Request, part: usize) -> Option<&str> {
    request.header("authorization")?.split_once("Credential=")?.1.split('/').nth(part)
}

fn tag(bytes: &[u8]) -> String {
    format!("\"{}\"", hex::encode(Md5::digest(bytes)))
}

impl Service for Aws {
    fn handle(&mut self, request: &Request) -> Response {
        let keys = |name: &str| {
            let expiration = "2100-01-01T00:00:00Z";
            let keys = json!({ "Code": "Success", "AccessKeyId": name, "SecretAccessKey": "s", "Token": "t", "Expiration": expiration });
            Response::json(200, &keys)
        };
        match (request.method.as_str(), request.path()) {
            ("POST", "/") => match request.header("x-amz-target") {
                Some(target) => self.action(target, &request.json().unwrap()),
                None => self.sts(request),
            },
            ("GET", "/container") if request.header("authorization") == Some("pod-token") => {
                keys("container")
            }
            ("PUT", "/latest/api/token") => Response::text(200, "metadata-token"),
            ("GET", "/latest/meta-data/iam/security-credentials/") => Response::text(200, "web"),
            ("GET", "/latest/meta-data/iam/security-credentials/web") => keys("instance"),
            ("GET", "/federation/credentials")
                if request.header("x-amz-sso_bearer_token") == Some("sso-token") =>
            {
                let name = format!("sso-{}", request.parameter("role_name").unwrap());
                let keys = json!({ "accessKeyId": name, "secretAccessKey": "s", "sessionToken": "t", "expiration": 4_102_444_800_000_i64 });
                Response::json(200, &json!({ "roleCredentials": keys }))
            }
            _ if scope(request, 0).is_none() => refusal(403, "AccessDenied"),
            _ => self.s3(request),
        }
    }
}

impl Aws {
    fn s3(&mut self, request: &Request) -> Response {
        let segments = request.segments();
        if segments[0] != "states" {
            return refusal(404, "NoSuchBucket");
        }
        if let Some(region) = self.region.filter(|it| scope(request, 2) != Some(it)) {
            return refusal(301, "PermanentRedirect").header("x-amz-bucket-region", region);
        }
        let key = segments[1..].join("/");
        if key.is_empty() {
            return self.list(request);
        }
        let versions = self.objects.get(&key);
        let current = versions.and_then(|it| it.last());
        let (if_match, if_none_match) =
            (request.header("if-match"), request.header("if-none-match"));
        if let Some(status) =
            self.refuses_conditions.filter(|_| if_match.or(if_none_match).is_some())
        {
            return refusal(status, "NotImplemented");
        }
        match current {
            None if if_match.is_some() => return refusal(404, "NoSuchKey"),
            Some(bytes)
                if if_none_match.is_some() || if_match.is_some_and(|it| it != tag(bytes)) =>
            {
                return refusal(412, "PreconditionFailed");
            }
            _ => {}
        }
        match request.method.as_str() {
            "GET" => {
                let (found, missing) = match request.parameter("versionId") {
                    Some(id) => {
                        (versions.and_then(|it| it.get(id.parse::<usize>().ok()?)), "NoSuchVersion")
                    }
                    None => (current, "NoSuchKey"),
                };
                found.map_or(refusal(404, missing), |bytes| {
                    Response { body: bytes.clone(), ..Response::empty(200) }
                        .header("etag", tag(bytes))
                })
            }
            "PUT" => {
                let versions = self.objects.entry(key).or_default();
                if !self.keeps_versions {
                    versions.clear();
                }
                versions.push(request.body.clone());
                Response::empty(200).header("etag", tag(&request.body))
            }
            "DELETE" => {
                self.objects.remove(&key);
                Response::empty(204)
            }
            _ => refusal(405, "MethodNotAllowed"),
        }
    }

    fn list(&self, request: &Request) -> Response {
        let prefix = request.parameter("prefix").unwrap_or_default();
        let objects = self.objects.iter().filter(|it| it.0.starts_with(&prefix));
        let lists_versions = request.parameter("versions").is_some();
        let mut entries = Vec::new();
        for (key, versions) in objects {
            let key = key.replace('&', "&amp;");
            if !lists_versions {
                let marker = format!("<NextContinuationToken>{key}</NextContinuationToken>");
                entries.push((format!("<Contents><Key>{key}</Key></Contents>"), marker));
                continue;
            }
            for n in (0..versions.len()).rev() {
                let id = if self.keeps_versions { n.to_string() } else { "null".into() };
                let time = format!("<LastModified>1970-01-01T00:00:0{n}.000Z</LastModified>");
                entries.push((
                    format!("<Version><Key>{key}</Key><VersionId>{id}</VersionId>{time}</Version>"),
                    format!("<NextKeyMarker>{key}</NextKeyMarker><NextVersionIdMarker>{id}</NextVersionIdMarker>"),
                ));
            }
        }
        let after =
            request.parameter("continuation-token").or(request.parameter("version-id-marker"));
        let after = after.map(|it| format!(">{}<", it.replace('&', "&amp;")));
        let start = after
            .map_or(0, |after| entries.iter().position(|it| it.1.contains(&after)).unwrap() + 1);
        let end = entries.len().min(start + PAGE);
        let page: String = entries[start..end].iter().map(|it| it.0.as_str()).collect();
        let is_cut = end < entries.len();
        let marker = if is_cut { entries[end - 1].1.as_str() } else { "" };
        let root = if lists_versions { "ListVersionsResult" } else { "ListBucketResult" };
        Response::text(
            200,
            format!("<{root}><IsTruncated>{is_cut}</IsTruncated>{marker}{page}</{root}>"),
        )
    }

    fn action(&mut self, target: &str, body: &Value) -> Response {
        let refusal = |code: &str| {
            Response::json(
                400,
                &json!({ "__type": format!("com.amazonaws.dynamodb.v20120810#{code}") }),
            )
        };
        let id = body.get("Key").or(body.get("Item")).and_then(|it| it["LockID"]["S"].as_str());
        let (id, done) = (id.unwrap_or_default(), Response::json(200, &json!({})));
        let holds = match body["ConditionExpression"].as_str() {
            Some("attribute_not_exists(LockID)") => !self.items.contains_key(id),
            Some("Info = :info") => self
                .items
                .get(id)
                .is_some_and(|it| it["Info"] == body["ExpressionAttributeValues"][":info"]),
            other => other.is_none(),
        };
        let key = json!({ "Plaintext": "a2V5", "CiphertextBlob": "d3JhcHBlZA==" });
        match target.split_once('.').unwrap().1 {
            "GenerateDataKey" => Response::json(200, &key),
            "Decrypt" if body["CiphertextBlob"] == key["CiphertextBlob"] => {
                Response::json(200, &key)
            }
            "Decrypt" => refusal("InvalidCiphertextException"),
            _ if body["TableName"] != "locks" => refusal("ResourceNotFoundException"),
            _ if !holds => refusal("ConditionalCheckFailedException"),
            "GetItem" => {
                self.items.get(id).map_or(done, |it| Response::json(200, &json!({ "Item": it })))
            }
            "PutItem" => {
                self.items.insert(id.into(), body["Item"].clone());
                done
            }
            "DeleteItem" => {
                self.items.remove(id);
                done
            }
            _ => refusal("UnknownOperationException"),
        }
    }

    fn sts(&self, request: &Request) -> Response {
        let form: BTreeMap<_, _> = request.form().into_iter().collect();
        let action = &form["Action"];
        let caller =
            form.get("WebIdentityToken").map(String::as_str).or(scope(request, 0)).unwrap();
        let result = match form.get("RoleArn").map(String::as_str) {
            None => "<Account>111122223333</Account>".to_owned(),
            Some("closed") => {
                let error =
                    format!("<Code>AccessDenied</Code><Message>Not for {caller}.</Message>");
                return Response::text(
                    403,
                    format!("<ErrorResponse><Error>{error}</Error></ErrorResponse>"),
                );
            }
            Some(role) => {
                let end = jiff::Timestamp::now().as_second() + self.session_length.unwrap_or(3600);
                let end = jiff::Timestamp::from_second(end).unwrap();
                format!(
                    "<Credentials><AccessKeyId>{caller}+{role}</AccessKeyId><SecretAccessKey>s</SecretAccessKey>\
                     <SessionToken>t</SessionToken><Expiration>{end}</Expiration></Credentials>"
                )
            }
        };
        Response::text(
            200,
            format!(
                "<{action}Response><{action}Result>{result}</{action}Result></{action}Response>"
            ),
        )
    }
}
