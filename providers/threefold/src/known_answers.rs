//! The provider against answers from ThreeFold's own libraries, and the real chain's metadata.
//!
//! Those files are not in the repository, so `.ci/run` names their folder in `ESKER_PUBLISHED`.

use std::net::IpAddr;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use blake2::digest::consts::U32;
use blake2::{Blake2b, Digest};
use prost::Message;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::chain::records::{self, Call, Claim, Query};
use crate::chain::runtime::{Runtime, Verdict, field, parts, variant};
use crate::contracts::Design;
use crate::identity::{Identity, KeyType, seed_of, verifies_tagged};
use crate::machine::{Machine, Seat};
use crate::network::mesh::{self, Member, Mesh};
use crate::relay::envelope::{self, Envelope, Payload, Purpose};
use crate::wire::{Deployment, Workload, md5_hex};
use crate::{deployment, gateway, kubernetes, network};

#[expect(clippy::disallowed_methods, reason = "the caller of the tests names the folder")]
fn published(name: &str) -> Vec<u8> {
    let folder = PathBuf::from(std::env::var_os("ESKER_PUBLISHED").expect("ESKER_PUBLISHED"));
    std::fs::read(folder.join(name)).expect(name)
}

#[test]
#[ignore = "needs files that are not in the repository"]
fn every_known_answer_is_reproduced() {
    let sections: serde_json::Map<String, Json> =
        serde_json::from_slice(&published("threefold-vectors.json")).unwrap();
    for (name, section) in sections.iter().filter(|(name, _)| *name != "about") {
        let check = match name.as_str() {
            "identity" => identities,
            "workloads" => workloads,
            "deployments" => deployments,
            "resources" => resources,
            "jwt" => tokens,
            "encryption" => encryption,
            "envelopes" => envelopes,
            "calls" => calls,
            "extrinsics" => extrinsics,
            "storage" => storage,
            "events" => events,
            other => panic!("nothing checks the section {other}"),
        };
        let cases = section["cases"].as_array().unwrap();
        assert!(!cases.is_empty());
        cases.iter().for_each(check);
        println!("{name}: {} reproduced", cases.len());
    }
}

fn read<T: DeserializeOwned>(json: &Json) -> T {
    serde_json::from_value(json.clone()).unwrap()
}

fn bytes(json: &Json) -> Vec<u8> {
    hex::decode(json.as_str().unwrap()).unwrap()
}

fn identity(secret: &Json, key_type: KeyType) -> Identity {
    Identity::new(seed_of(secret.as_str().unwrap()).unwrap(), key_type).unwrap()
}

fn signer(case: &Json) -> Identity {
    identity(&case["secret"], read(&case["key_type"]))
}

/// An sr25519 signature is random, so it can only be verified.
#[track_caller]
fn assert_signed_alike(case: &Json, message: &[u8], ours: &[u8], theirs: &[u8]) {
    let tag = case["key_type"].as_str().unwrap().as_bytes()[0];
    for signature in [ours, theirs] {
        assert!(verifies_tagged(&signer(case).account, message, &[&[tag], signature].concat()));
        assert!(!verifies_tagged(&signer(case).account, b"other", &[&[tag], signature].concat()));
    }
    assert!(tag == b's' || ours == theirs);
}

fn identities(case: &Json) {
    assert_eq!(seed_of(case["secret"].as_str().unwrap()).unwrap()[..], bytes(&case["seed"]));
    for name in ["sr25519", "ed25519"] {
        let identity = identity(&case["secret"], read(&name.into()));
        assert_eq!(
            json!({"public": hex::encode(identity.account), "ss58": identity.address()}),
            case[name]
        );
        assert_eq!(identity.encryption_key(), bytes(&case["e2e_public"]));
    }
}

fn workloads(case: &Json) {
    let challenge = read::<Workload>(&case["workload"]).challenge().unwrap();
    assert_eq!(challenge, case["challenge"]);
    assert_eq!(md5_hex(&challenge), case["md5"]);
}

fn take_signatures(deployment: &mut Json) -> Json {
    std::mem::replace(&mut deployment["signature_requirement"]["signatures"], json!([]))
}

fn deployments(case: &Json) {
    let deployment: Deployment = read(&case["deployment"]);
    assert_eq!(deployment.challenge().unwrap(), case["challenge"]);
    assert_eq!(deployment.hash().unwrap(), case["hash"]);
    let mut both = [deployment.signed(&signer(case)).unwrap(), case["deployment"].clone()];
    let mut signatures = both.each_mut().map(take_signatures);
    let [ours, theirs] = signatures.each_mut().map(|it| bytes(&it[0]["signature"].take()));
    assert_signed_alike(case, &bytes(&case["hash"]), &ours, &theirs);
    assert_eq!((&both[0], &signatures[0]), (&both[1], &signatures[1]));

    let Some(operations) = case["node_operations"].as_object() else { return };
    let all: Json = serde_json::from_slice(&published("threefold-vectors.json")).unwrap();
    let first: Deployment = read(&all["deployments"]["cases"][0]["deployment"]);
    let next = first.revised(&first.metadata, &deployment.workloads).unwrap();
    assert_eq!(next.hash().unwrap(), case["hash"]);
    for (name, operation) in operations {
        let found = (first.workload(name).is_some(), next.workload(name).map(|it| it.version));
        assert_eq!(found, (operation != "add", (operation != "remove").then_some(1)));
    }
}

fn seats<'a>(given: &Json, machines: impl Iterator<Item = &'a Machine>) -> Vec<Seat> {
    machines
        .map(|it| Seat { address: read(&given["private_ips"][&it.name]), ..Seat::default() })
        .collect()
}

fn mesh_of(inputs: &network::Inputs, given: &Json) -> Design {
    let of = |name: &str, node: &u32| &given[name][node.to_string()];
    let endpoint = |node: &u32| of("endpoints", node).as_str().unwrap().parse::<IpAddr>().ok();
    let endpoints: Vec<_> = inputs.nodes.iter().map(endpoint).collect();
    let added: Option<u32> = read(&given["access_node"]);
    let access = mesh::own_access(&inputs.nodes, &endpoints).or(added);
    let members = inputs.nodes.iter().chain(&added).map(|node| Member {
        node: *node,
        endpoint: endpoint(node),
        key: read(of("wireguard_keys", node)),
        port: read(of("wireguard_ports", node)),
        mycelium_key: inputs.mycelium_keys.get(node).cloned(),
        ..Member::default()
    });
    let user = inputs
        .add_wg_access
        .then(|| Member { key: read(&given["external_sk"]), ..Member::default() });
    let access = access.filter(|_| mesh::needs_access(inputs.add_wg_access, &endpoints));
    Mesh::new(inputs, members.collect(), access, user).unwrap().design().unwrap()
}

fn resources(case: &Json) {
    let (config, given) = (&case["config"], &case["given"]);
    let design = match case["type"].as_str().unwrap() {
        "threefold_network" => mesh_of(&read(config), given),
        "threefold_deployment" => {
            let inputs: deployment::Inputs = read(config);
            inputs.design(&seats(given, inputs.vms.iter()))
        }
        "threefold_kubernetes" => {
            let inputs: kubernetes::Inputs = read(config);
            inputs.design(&seats(given, inputs.members()))
        }
        "threefold_gateway_name" => read::<gateway::Inputs>(config).by_name(),
        "threefold_gateway_fqdn" => read::<gateway::Inputs>(config).by_fqdn(),
        other => panic!("nothing checks the type {other}"),
    };
    for (name, value) in case["computed"].as_object().into_iter().flatten() {
        assert_eq!(design.outputs[name], *value);
    }
    let anyone = Identity::new([1; 32], KeyType::Ed25519).unwrap();
    let built = design.workloads.into_iter().map(|(node, workloads)| {
        let (twin_id, metadata) = (read(&given["twin_id"]), design.metadata.clone());
        let first = Deployment { twin_id, metadata, workloads, ..Deployment::default() };
        let mut sent = first.signed(&anyone).unwrap();
        take_signatures(&mut sent);
        let built = json!({"hash": first.hash().unwrap(), "public_ips": first.public_ips(), "deployment": sent});
        (node.to_string(), built)
    });
    assert_eq!(built.collect::<Json>(), case["deployments"], "{}", case["name"]);
}

fn tokens(case: &Json) {
    let claims: Json = serde_json::from_str(case["claims"].as_str().unwrap()).unwrap();
    let times = [read(&claims["iat"]), read(&claims["exp"])];
    let ours = envelope::token(
        &signer(case),
        read(&claims["sub"]),
        claims["sid"].as_str().unwrap(),
        times,
    );
    let [ours, theirs] = [&*ours, case["token"].as_str().unwrap()].map(|token| {
        let (signed, signature) = token.rsplit_once('.').unwrap();
        (signed, BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap())
    });
    assert_eq!((ours.0, ours.1[0]), (theirs.0, theirs.1[0]));
    assert_signed_alike(case, ours.0.as_bytes(), &ours.1[1..], &theirs.1[1..]);
}

fn encryption(case: &Json) {
    let [sender, receiver] =
        ["sender_secret", "receiver_secret"].map(|it| identity(&case[it], KeyType::Ed25519));
    assert_eq!(receiver.encryption_key(), bytes(&case["receiver_e2e_public"]));
    let key = sender.shared_key(&receiver.encryption_key()).unwrap();
    assert_eq!(key[..], bytes(&case["shared_key"]));
    let (text, nonce) = (case["plaintext"].as_str().unwrap().as_bytes(), bytes(&case["nonce"]));
    assert_eq!(
        envelope::encrypt(&key, nonce.try_into().unwrap(), text).unwrap(),
        bytes(&case["cipher"])
    );
    assert_eq!(envelope::decrypt(&key, &bytes(&case["cipher"])).unwrap(), text);
}

fn envelopes(case: &Json) {
    let it = Envelope::decode(&*bytes(&case["wire"])).unwrap();
    assert!(Envelope::decode(&*it.encode_to_vec()).unwrap() == it);
    assert_eq!(it.challenge(), bytes(&case["challenge_md5"]));
    let (ours, theirs) = (signer(case).sign_tagged(&it.challenge()), bytes(&case["signature"]));
    assert_eq!((ours[0], it.signature.as_ref()), (theirs[0], Some(&theirs)));
    assert_signed_alike(case, &it.challenge(), &ours[1..], &theirs[1..]);

    // The hash has vouched for the values. This is for which field holds each.
    let expected = &case["envelope"];
    assert_eq!(json!([it.uid, it.timestamp]), json!([expected["uid"], expected["timestamp"]]));
    assert_eq!(it.destination.unwrap().twin, expected["destination"]["twin"]);
    let purpose = match it.purpose.unwrap() {
        Purpose::Request(_) => "request",
        Purpose::Response(()) => "response",
        Purpose::Error(_) => "error",
    };
    assert!(expected[purpose].is_object());
    match it.payload {
        Some(Payload::Plain(text)) if !text.is_empty() => {
            assert_eq!(text, bytes(&expected["plain"]))
        }
        Some(Payload::Cipher(text)) => assert_eq!(text, bytes(&expected["cipher"])),
        _ => assert!(expected["plain"].is_null() && expected["cipher"].is_null()),
    }
}

fn runtime(case: &Json) -> Runtime {
    let genesis = case.get("genesis_hash").map(bytes).unwrap_or_default();
    let versions = ["spec_version", "transaction_version"].map(|it| case.get(it).map_or(0, read));
    Runtime::new(&published("tfchain-metadata.scale"), genesis, versions).unwrap()
}

fn calls(case: &Json) {
    let of = |name: &str| &case["args"][name];
    let deployment = || (read(of("deployment_hash")), read(of("deployment_data")));
    let call = match case["call"].as_str().unwrap() {
        "create_node_contract" => {
            let ((hash, data), node, public_ips) =
                (deployment(), read(of("node_id")), read(of("public_ips")));
            Call::CreateNode {
                node,
                hash,
                data,
                public_ips,
                provider: read(of("solution_provider_id")),
            }
        }
        "update_node_contract" => {
            let (hash, data) = deployment();
            Call::Update { contract: read(of("contract_id")), hash, data }
        }
        "cancel_contract" => Call::Cancel(read(of("contract_id"))),
        "create_name_contract" => Call::CreateName(read(of("name"))),
        "update_twin" => Call::UpdateTwin { relay: read(of("relay")), key: bytes(of("pk")) },
        other => panic!("nothing checks the call {other}"),
    };
    assert_eq!(hex::encode(call.encode(&runtime(case)).unwrap()), case["encoded"]);
}

fn extrinsics(case: &Json) {
    let (runtime, call, nonce) = (runtime(case), bytes(&case["call"]), read(&case["nonce"]));
    let (extra, message) = runtime.extend(&call, nonce).unwrap();
    assert_eq!(message, bytes(&case["signed_message"]));
    let (mut ours, theirs) =
        (runtime.extrinsic(&signer(case), &call, nonce).unwrap(), bytes(&case["extrinsic"]));
    let end = theirs.len() - call.len() - extra.len();
    assert_signed_alike(case, &message, &ours[end - 64..end], &theirs[end - 64..end]);
    ours[end - 64..end].copy_from_slice(&theirs[end - 64..end]);
    assert_eq!(ours, theirs);
    assert_eq!(hex::encode(Blake2b::<U32>::digest(ours)), case["extrinsic_hash"]);
}

fn stored<T>(case: &Json, query: Query<T>) -> T {
    let runtime = runtime(case);
    let (key, ty) = runtime.locate(&query.slot).unwrap();
    assert_eq!(hex::encode(key), case["key"]);
    (query.read)(&runtime.decode(&bytes(&case["value"]), ty).unwrap()).unwrap()
}

fn storage(case: &Json) {
    let key = &case["keys"][0];
    let account = || bytes(key).try_into().unwrap();
    let holder = |claim| json!({"contract_id": stored(case, records::holder(&claim))});
    let found = match case["item"].as_str().unwrap() {
        "Account" => json!({"free": stored(case, records::funds(&account())).free}),
        "TwinIdByAccountID" => json!({"twin_id": stored(case, records::twin_id(&account()))}),
        "Nodes" => json!({"twin_id": stored(case, records::twin_of_node(read(key)))}),
        "Twins" => {
            let it = stored(case, records::twin(read(key)));
            json!({"account_id": hex::encode(it.account), "relay": it.relays, "pk": hex::encode(it.key)})
        }
        "Contracts" => {
            let it = stored(case, records::contract(read(key)));
            let mut found = json!({"state": format!("{:?}", it.standing), "twin_id": it.twin});
            match it.claim.unwrap() {
                Claim::Name(name) => found["name"] = name.into(),
                Claim::Node { node, hash } => {
                    (found["node_id"], found["deployment_hash"]) = (node.into(), hash.into())
                }
            }
            found
        }
        "ContractIDByNodeIDAndHash" => {
            holder(Claim::Node { node: read(key), hash: read(&case["keys"][1]) })
        }
        "ContractIDByNameRegistration" => holder(Claim::Name(read(key))),
        other => panic!("nothing checks the item {other}"),
    };
    assert_eq!(found, case["expect"]);
}

fn events(case: &Json) {
    let events = stored(case, records::events());
    let names = parts(&events).into_iter().map(|record| {
        let [phase, event] = ["phase", "event"].map(|name| parts(field(record, name).unwrap())[0]);
        format!("{phase} {}", variant(event))
    });
    assert_eq!(names.collect::<Json>(), case["events"]);
    for outcome in case["outcomes"].as_array().unwrap() {
        let failed = outcome.get("error").map(|name| Verdict::Failed(read(name)));
        let expected = failed.unwrap_or_else(|| Verdict::Done(read(&outcome["contract_id"])));
        assert_eq!(
            runtime(case).verdict(&events, read(&outcome["extrinsic_index"])).unwrap(),
            expected
        );
    }
}
