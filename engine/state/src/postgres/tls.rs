//! TLS to the server, by libpq's `sslmode`, `sslrootcert`, `sslcert` and `sslkey`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use esker_value::Environment;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::{Parameters, in_home};

/// Takes its parameters out of the others.
pub(super) fn connector(
    all: &mut Parameters,
    environment: &Environment,
) -> Result<(SslMode, MakeRustlsConnect), String> {
    let mut file = |name: &str, usual: &str| {
        all.remove(name)
            .map(PathBuf::from)
            .or_else(|| in_home(environment, &format!(".postgresql/{usual}")))
    };
    let (roots, certificate) = (file("sslrootcert", "root.crt"), file("sslcert", "postgresql.crt"));
    let (key, word) = (file("sslkey", "postgresql.key"), all.remove("sslmode").unwrap_or_default());
    let (mode, checks_chain) = match &*word {
        // A Unix socket has no TLS.
        _ if all["host"].starts_with('/') => (SslMode::Disable, false),
        "disable" => (SslMode::Disable, false),
        "allow" | "prefer" => (SslMode::Prefer, roots.is_some()),
        "require" => (SslMode::Require, roots.is_some()),
        "verify-ca" | "verify-full" => (SslMode::Require, true),
        _ => {
            return Err(
                "`sslmode` must be disable, allow, prefer, require, verify-ca or verify-full"
                    .into(),
            );
        }
    };
    let own_roots = roots.filter(|path| path != Path::new("system"));
    // Anyone can get a certificate that the system trusts, for a name of their own.
    let checks_name = word == "verify-full" || own_roots.is_none();
    let trusted = match own_roots {
        _ if !checks_chain => None,
        Some(path) => Some(certificates(&path, environment)?),
        None => Some(rustls_native_certs::load_native_certs().certs),
    };
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let verifier =
        Verifier { trusted, checks_name, algorithms: provider.signature_verification_algorithms };
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?.dangerous();
    let builder = builder.with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match (certificate.filter(|_| mode != SslMode::Disable), key) {
        (None, _) => builder.with_no_client_auth(),
        (Some(_), None) => return Err("`sslcert` needs `sslkey`".into()),
        (Some(path), Some(key)) => {
            let key = PrivateKeyDer::from_pem_file(environment.resolve(&key))
                .map_err(|error| unreadable(&key, &error))?;
            let config = builder.with_client_auth_cert(certificates(&path, environment)?, key);
            config.map_err(|error| unreadable(&path, &error))?
        }
    };
    config.alpn_protocols = vec![b"postgresql".into()];
    Ok((mode, MakeRustlsConnect::new(config)))
}

fn certificates(
    path: &Path,
    environment: &Environment,
) -> Result<Vec<CertificateDer<'static>>, String> {
    let all: Result<Vec<_>, _> =
        CertificateDer::pem_file_iter(environment.resolve(path)).and_then(Iterator::collect);
    let all = Some(all.map_err(|error| unreadable(path, &error))?).filter(|all| !all.is_empty());
    all.ok_or_else(|| unreadable(path, &"it contains no certificate"))
}

fn unreadable(path: &Path, cause: &dyn std::fmt::Display) -> String {
    format!("cannot use `{}`: {cause}", path.display())
}

#[derive(Debug)]
struct Verifier {
    /// With none, any certificate will do.
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let (parsed, mut roots) = (ParsedCertificate::try_from(own)?, RootCertStore::empty());
        // A self-signed certificate is its own authority, which libpq allows and webpki does not.
        if !trusted.contains(own) {
            roots.add_parsable_certificates(trusted.iter().cloned());
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &roots,
                chain,
                now,
                self.algorithms.all,
            )?;
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
