//! `login`, `logout` and credentials helpers.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use esker_simulator::registry::{Registry, TOKEN};
use esker_simulator::{Request, Response, Server};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use crate::project::Project;

const SAVED: &str = ".terraform.d/credentials.tfrc.json";

/// `example.com` has these services, and no browser opens.
fn project(services: &Json, more: Json) -> Project {
    let mut settings = more;
    settings["host"] = json!({"example.com": {"services": services}});
    let project = Project::empty().env("TF_CLI_CONFIG_FILE", "").env("BROWSER", "true");
    project.write(".terraformrc", settings.to_string());
    project
}

fn saved(project: &Project) -> Json {
    serde_json::from_str::<Json>(&project.read(SAVED)).unwrap()["credentials"].clone()
}

#[test]
fn a_pasted_token_is_confirmed_kept_in_private_and_forgotten() {
    let api = Server::start(|request: &Request| {
        match (request.path(), request.header("Authorization")) {
            ("/api/v2/account/details", Some("Bearer hunter2")) => {
                Response::json(200, &json!({"data": {}}))
            }
            _ => Response::empty(401),
        }
    });
    let project = project(&json!({"tfe.v2": api.url() + "/api/v2/"}), json!({}));
    let other = json!({"other.example.com": {"token": "kept"}});
    project.write(SAVED, json!({ "credentials": other }).to_string());
    project.run_with_stdin("login example.com", "no\n").error(&["cancelled"]);
    project.run_with_stdin("login example.com", "yes\nwrong\n").error(&["could not be confirmed"]);
    project.run_with_stdin("login example.com", "yes\nhunter2\n").success().never_says("hunter2");
    assert_eq!(saved(&project)["example.com"]["token"], "hunter2");
    assert_eq!(project.path(SAVED).metadata().unwrap().permissions().mode() & 0o077, 0);
    project.run("logout example.com").success();
    assert_eq!(saved(&project), other);
}

#[test]
fn a_code_from_the_browser_is_exchanged_with_its_verifier() {
    let host =
        Server::start(|_: &Request| Response::json(200, &json!({"access_token": "hunter2"})));
    let service =
        json!({"client": "cli", "authz": host.url() + "/authz", "token": host.url() + "/token"});
    let project = project(&json!({ "login.v1": service }), json!({}));
    let mut esker = project.command("login example.com").stdin(Stdio::piped()).spawn().unwrap();
    esker.stdin.take().unwrap().write_all(b"yes\n").unwrap();
    let mut lines = BufReader::new(esker.stdout.as_mut().unwrap()).lines();
    let page = lines
        .find_map(|line| url::Url::parse(line.unwrap().trim()).ok().filter(|it| it.has_host()))
        .unwrap();
    let asked = BTreeMap::from_iter(page.query_pairs().into_owned());
    let port = url::Url::parse(&asked["redirect_uri"]).unwrap().port().unwrap();
    for (code, state, status) in [("stray", "other", "400"), ("granted", &asked["state"], "200")] {
        let (mut browser, mut answer) =
            (std::net::TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
        write!(browser, "GET /login?code={code}&state={state} HTTP/1.1\r\n\r\n").unwrap();
        browser.read_to_string(&mut answer).unwrap();
        assert_eq!(answer.split(' ').nth(1), Some(status));
    }
    project.collect(esker.wait_with_output().unwrap()).success().never_says("hunter2");
    let form = BTreeMap::from_iter(host.take_requests()[0].form());
    assert_eq!(form["code"], "granted");
    assert_eq!(
        BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"])),
        asked["code_challenge"]
    );
    assert_eq!(saved(&project)["example.com"]["token"], "hunter2");
}

#[test]
fn a_helper_gives_the_token_and_is_told_to_forget_it() {
    let registry = Server::start(Registry::default());
    let helper = json!({"credentials_helper": {"own": {"args": ["--quiet"]}}});
    let project = project(&json!({"modules.v1": registry.url() + "/m/"}), helper);
    project.write("main.tf", "module \"m\" { source = \"example.com/acme/demo/any\" }");
    let program = ".terraform.d/plugins/terraform-credentials-own";
    project.write(
        program,
        format!("#!/bin/sh\necho \"$@\" >>asked\necho '{{\"token\": \"{TOKEN}\"}}'\n"),
    );
    std::fs::set_permissions(project.path(program), PermissionsExt::from_mode(0o700)).unwrap();
    project.run("init").error(&["No release"]).never_says(TOKEN);
    project.run("logout example.com").success();
    assert_eq!(project.read("asked"), "--quiet get example.com\n--quiet forget example.com\n");
}
