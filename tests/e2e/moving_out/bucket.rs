//! As much of S3 as a state needs. It can kill its client at a chosen request.

use std::collections::BTreeMap;
use std::process::Child;

use esker_simulator::{Request, Response, Server, Service};

#[derive(Default)]
pub struct Bucket {
    pub objects: BTreeMap<String, Vec<u8>>,
    /// A write to this key takes effect, but is answered with an error.
    pub failing: Option<&'static str>,
    pub client: Option<Child>,
    /// The client is killed at this step. Each write has two: before it takes effect, and after.
    pub steps_left: Option<usize>,
}

pub fn backend(server: &Server<Bucket>, key: &str) -> String {
    format!(
        r#"terraform {{
          backend "s3" {{
            bucket                      = "states"
            key                         = "{key}"
            region                      = "us-east-1"
            access_key                  = "dummy-access-key"
            secret_key                  = "dummy-secret-key"
            endpoints                   = {{ s3 = "{}" }}
            use_path_style              = true
            use_lockfile                = true
            skip_metadata_api_check     = true
            skip_credentials_validation = true
            skip_requesting_account_id  = true
          }}
        }}"#,
        server.url()
    )
}

fn refusal(status: u16, code: &str) -> Response {
    Response::text(status, format!("<Error><Code>{code}</Code><Message>No.</Message></Error>"))
}

impl Bucket {
    /// Whether the client has been killed at this step.
    fn step(&mut self) -> bool {
        let is_due = self.steps_left == Some(0);
        self.steps_left = self.steps_left.and_then(|it| it.checked_sub(1));
        if is_due {
            let client = self.client.as_mut().unwrap();
            client.kill().and_then(|()| client.wait()).unwrap();
        }
        is_due
    }
}

impl Service for Bucket {
    fn handle(&mut self, request: &Request) -> Response {
        let key = request.segments()[1..].join("/");
        if key.is_empty() {
            return Response::text(200, "<List><IsTruncated>false</IsTruncated></List>");
        }
        if request.method == "GET" {
            let found = |body: &Vec<u8>| Response { body: body.clone(), ..Response::empty(200) };
            return self.objects.get(&key).map_or(refusal(404, "NoSuchKey"), found);
        }
        let is_taken = request.header("if-none-match").is_some() && self.objects.contains_key(&key);
        if is_taken || self.step() {
            return refusal(412, "PreconditionFailed");
        }
        let fails = self.failing == Some(&key);
        match request.method.as_str() {
            "PUT" => self.objects.insert(key, request.body.clone()),
            _ => self.objects.remove(&key),
        };
        self.step();
        if fails { refusal(403, "AccessDenied") } else { Response::empty(200) }
    }
}
