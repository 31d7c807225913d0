// Verifies recorded traffic with ThreeFold's clients. `.ci/threefold-clients` runs it beside them.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { cryptoWaitReady, ed25519Verify, encodeAddress, sr25519Verify } from "@polkadot/util-crypto";
import type { Client } from "@threefold/tfchain_client";

// The packages do not export all that is needed here, so it is imported by its path.
import "./node_modules/@threefold/grid_client/dist/node/index";
import type { GridClientConfig } from "./node_modules/@threefold/grid_client/dist/node/config";
import { DeploymentFactory } from "./node_modules/@threefold/grid_client/dist/node/primitives/deployment";
import ClientEnvelope from "./node_modules/@threefold/rmb_direct_client/dist/node/envelope";
import { Envelope } from "./node_modules/@threefold/rmb_direct_client/dist/node/types/lib/types";

interface Recording {
  /** In hex. Only a node has a seed. */
  twins: Record<number, { account: string; key: string | null; seed: string | null }>;
  traffic: { tokens: string[]; envelopes: string[]; hashes: string[] };
}

/** What each recording must hold, so that a check of nothing cannot pass. */
const EXPECTED = [
  ...["token", "plain", "cipher", "zos.deployment.deploy", "zos.deployment.update"],
  ...["network", "network-light", "zmachine", "zmachine-light", "zmount", "zdb", "qsfs", "ip", "zlogs"],
  ...["gateway-name-proxy", "gateway-fqdn-proxy"],
];

class Verifier {
  readonly seen = new Set<string>();
  readonly hashes = new Set<string>();

  constructor(private readonly recording: Recording) {}

  private isSigned(twin: number, keyType: string, message: Uint8Array, signature: Uint8Array): boolean {
    const account = Buffer.from(this.recording.twins[twin].account, "hex");
    return (keyType.startsWith("s") ? sr25519Verify : ed25519Verify)(message, signature, account);
  }

  token(token: string): void {
    const [header, claims, tagged] = token.split(".");
    const { sub } = JSON.parse(Buffer.from(claims, "base64url").toString()) as { sub: number };
    const signature = Buffer.from(tagged, "base64url");
    const keyType = signature.toString("ascii", 0, 1);
    const signed = Buffer.from(`${header}.${claims}`);
    assert(this.isSigned(sub, keyType, signed, signature.subarray(1)), "a token has a bad signature");
    this.seen.add("token");
  }

  /** Opens an envelope as its node would. The recorded twins stand in for the chain. */
  private open(wire: string): ClientEnvelope {
    const get = async ({ id }: { id: number }) => {
      const { account, key } = this.recording.twins[id];
      return { accountId: encodeAddress(`0x${account}`), pk: `0x${key}` };
    };
    const envelope = Envelope.deserializeBinary(Buffer.from(wire, "hex"));
    return new ClientEnvelope(undefined, envelope, "", { twins: { get } } as unknown as Client, new Map());
  }

  async envelope(wire: string): Promise<void> {
    const envelope = this.open(wire);
    const { command } = envelope.request;
    assert.equal(await envelope.verify(), true, `an envelope for ${command} has a bad signature`);
    const node = this.recording.twins[envelope.destination.twin];
    const isEncrypted = envelope.cipher.length > 0;
    assert.equal(isEncrypted, node.key !== null, `${command} must be encrypted if its node has a key`);
    const payload = isEncrypted ? await envelope.decrypt(`0x${node.seed}`) : envelope.plain;
    const input: unknown = JSON.parse(Buffer.from(payload).toString());
    this.seen.add(command).add(isEncrypted ? "cipher" : "plain");
    if (command === "zos.deployment.deploy" || command === "zos.deployment.update") {
      await this.deployment(envelope.source.twin, input);
    }
    envelope.timestamp += 1;
    assert.equal(await envelope.verify(), false, "a changed envelope must not verify");
  }

  private async deployment(twin: number, input: unknown): Promise<void> {
    // `fromObj` runs the client's validators, and needs no settings.
    const deployment = await new DeploymentFactory({} as GridClientConfig).fromObj(input);
    const [hash, name] = [deployment.challenge_hash(), `deployment ${deployment.contract_id}`];
    assert(this.recording.traffic.hashes.includes(hash), `no contract got the hash of ${name}`);
    const [{ twin_id, signature, signature_type }] = deployment.signature_requirement.signatures;
    assert.deepEqual([deployment.twin_id, twin_id], [twin, twin]);
    const isSigned = this.isSigned(twin, signature_type, Buffer.from(hash, "hex"), Buffer.from(signature, "hex"));
    assert(isSigned, `${name} has a bad signature`);
    this.hashes.add(hash);
    this.seen.add(signature_type);
    deployment.workloads.forEach(workload => this.seen.add(workload.type));
  }
}

async function main(file: string): Promise<void> {
  await cryptoWaitReady();
  const recordings = JSON.parse(readFileSync(file, "utf8")) as Recording[];
  for (const [at, keyType] of ["sr25519", "ed25519"].entries()) {
    const [{ traffic }, verifier] = [recordings[at], new Verifier(recordings[at])];
    traffic.tokens.forEach(token => verifier.token(token));
    for (const wire of traffic.envelopes) {
      await verifier.envelope(wire);
    }
    assert.deepEqual([keyType, ...EXPECTED].filter(it => !verifier.seen.has(it)), [], "these were never sent");
    assert.deepEqual(verifier.hashes, new Set(traffic.hashes), "each hash on the chain must be a deployment's");
    const counts = `${traffic.tokens.length} tokens, ${traffic.envelopes.length} envelopes`;
    console.log(`${keyType}: verified ${counts} and ${verifier.hashes.size} deployments`);
  }
}

main(process.argv[2]).catch((error: unknown) => {
  console.error(error);
  process.exit(1);
});
