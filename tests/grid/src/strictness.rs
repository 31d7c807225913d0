//! The simulator refuses what the grid refuses. Each test first shows that the right thing passes.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parity_scale_codec::Encode;
use prost::Message;
use serde_json::{Value as Json, json};

use crate::chain::types::*;
use crate::keys::{Scheme, Seed};
use crate::node::data::Deployment;
use crate::relay::{Command, Letter, Session, now};
use crate::sockets::Reaction;
use crate::world::{ED25519_USER as USER, World};

const STRANGER: Seed = Seed([1; 32]);

fn introduction() -> RuntimeCall {
    let [relay, pk] = [b"127.0.0.1".into(), USER.encryption_key()].map(BoundedVec).map(Some);
    RuntimeCall::TfgridModule(GridCall::update_twin { relay, pk })
}

#[test]
fn an_extrinsic_needs_its_signature_and_the_next_nonce() {
    let (mut world, account) = (World::default(), USER.account(Scheme::Edwards));
    let next = world.chain.next_nonce(&account);
    let mut submit = |signer: Seed, nonce: u32| {
        let mut it = Extrinsic {
            version: 0x84,
            signer: MultiAddress::Id(AccountId32(account)),
            signature: MultiSignature::Ed25519([0; 64]),
            era: Era::Immortal,
            nonce: nonce.into(),
            tip: 0.into(),
            call: introduction(),
        };
        it.signature = MultiSignature::Ed25519(
            signer.sign(&world.chain.signed_message(&it)).try_into().unwrap(),
        );
        world
            .pool(Encode::encode(&it.encode()), None, &tokio::sync::mpsc::unbounded_channel().0)
            .is_ok()
    };
    assert!(submit(USER, next));
    assert!(!submit(STRANGER, next + 1) && !submit(USER, next - 1) && !submit(USER, next + 2));
    assert_eq!(world.mistakes.len(), 3);
}

#[test]
fn the_relay_wants_a_signed_token_and_signed_envelopes() {
    let mut world = World::default();
    assert!(world.dispatch(43, introduction()).is_ok());
    for (signer, is_right) in [(USER, true), (STRANGER, false)] {
        let sign = |message: &[u8]| [b"e".into(), signer.sign(message)].concat();
        let parts = [
            json!({"alg": "RS512", "typ": "JWT"}),
            json!({"sub": 43, "iat": now(), "exp": now() + 600}),
        ];
        let signed = parts.map(|it| URL_SAFE_NO_PAD.encode(it.to_string())).join(".");
        let token = format!("{signed}.{}", URL_SAFE_NO_PAD.encode(sign(signed.as_bytes())));
        assert_eq!(world.admit(&token).is_ok(), is_right);

        let [from, to] = [43, 114].map(|twin| Session { twin, id: String::new() });
        let mut letter = Letter {
            sent: now(),
            lifetime: 600,
            from: Some(from.clone()),
            to: Some(to),
            request: Some(Command("zos.deployment.list".into())),
            schema: "application/json".into(),
            plain: b"null".into(),
            ..Letter::default()
        };
        letter.signature = sign(&letter.digest());
        assert_eq!(
            matches!(world.relay(&from, &letter.encode_to_vec()), Reaction::Answer(_)),
            is_right
        );
    }
}

/// A deployment of one workload under the first contract, and its hash.
fn deployment(signer: Seed, version: u32, kind: &str, data: Json) -> (Json, [u8; 32]) {
    let requests = json!([{"twin_id": 43, "required": false, "weight": 1}]);
    let mut it = json!({
        "version": version, "twin_id": 43, "contract_id": 1001, "metadata": "", "description": "", "expiration": 0,
        "signature_requirement": {"requests": requests, "weight_required": 1, "signatures": [], "signature_style": ""},
        "workloads": [{"version": version, "name": "one", "type": kind, "data": data, "metadata": "", "description": ""}],
    });
    let digest = serde_json::from_value::<Deployment>(it.clone()).unwrap().digest().unwrap();
    let signature = json!({"twin_id": 43, "signature": hex::encode(signer.sign(&digest)), "signature_type": "ed25519"});
    it["signature_requirement"]["signatures"] = json!([signature]);
    (it, hex::encode(digest).into_bytes().try_into().unwrap())
}

fn deployed(deployment: Json, deployment_hash: [u8; 32]) -> World {
    let (mut world, deployment_data) = (World::default(), BoundedVec(Vec::new()));
    let call = ContractCall::create_node_contract {
        node_id: 11,
        deployment_hash,
        deployment_data,
        public_ips: 0,
        solution_provider_id: None,
    };
    assert!(world.dispatch(43, RuntimeCall::SmartContractModule(call)).is_ok());
    world.command(11, 43, "zos.deployment.deploy", deployment).unwrap();
    while !world.is_idle() {
        world.tick();
    }
    world
}

#[test]
fn a_node_checks_the_signature_the_hash_and_the_version() {
    let disk = |signer, version| deployment(signer, version, "zmount", json!({"size": 1}));
    assert_eq!(
        deployed(disk(USER, 0).0, [b'0'; 32]).workload(11, "one")["result"]["state"],
        "error"
    );
    let mut world = deployed(disk(USER, 0).0, disk(USER, 0).1);
    assert_eq!(world.workload(11, "one")["result"]["state"], "ok");
    let mut send = |command, (it, _)| world.command(11, 43, command, it).err().unwrap_or_default();
    assert_eq!(send("zos.deployment.deploy", disk(USER, 0)), "exists");
    assert_eq!(send("zos.deployment.update", disk(STRANGER, 1)), "failed to verify signature");
    assert_eq!(send("zos.deployment.update", disk(USER, 2)), "expecting deployment version 1");
    assert_eq!(send("zos.deployment.update", disk(USER, 1)), "");
}

#[test]
fn a_gateway_needs_its_name_and_neither_it_nor_a_vm_can_change() {
    let gateway =
        json!({"name": "site", "tls_passthrough": false, "backends": ["http://192.0.2.1"]});
    let machine = json!({
        "flist": "", "size": 0, "mounts": [], "entrypoint": "", "env": {}, "corex": false,
        "network": {"public_ip": "", "planetary": false, "interfaces": [{"network": "net", "ip": "10.1.2.2"}]},
        "compute_capacity": {"cpu": 1, "memory": 1 << 30},
    });
    for (kind, data, lack) in
        [("gateway-name-proxy", gateway, "no contract"), ("zmachine", machine, "network")]
    {
        let [(first, hash), (second, _)] =
            [0, 1].map(|version| deployment(USER, version, kind, data.clone()));
        let mut world = deployed(first, hash);
        assert!(world.workload(11, "one")["result"]["message"].to_string().contains(lack));
        assert!(
            world
                .command(11, 43, "zos.deployment.update", second)
                .unwrap_err()
                .contains("does not support upgrade")
        );
    }
}
