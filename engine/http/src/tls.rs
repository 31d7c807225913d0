//! Whom to trust, and how to prove who is calling. It takes the certificates that Go takes.

use std::sync::Arc;

use esker_value::{Diagnostic, Environment};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

type Certificates = Vec<CertificateDer<'static>>;

/// Certificates beyond the system's, as PEM.
#[derive(Clone, Default)]
pub struct Tls {
    /// The only authorities to trust.
    pub authorities: Option<Vec<u8>>,
    /// A client's certificate and its private key.
    pub identity: Option<Vec<u8>>,
    /// The name that the server is asked for, and must have, in place of its address.
    pub server_name: Option<String>,
    /// Accepts any server certificate, so the server is not authenticated.
    pub skips_verification: bool,
}

impl Tls {
    pub(crate) fn config(&self, environment: &Environment) -> Result<ClientConfig, Diagnostic> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let verifier = Verifier {
            trust: (!self.skips_verification)
                .then(|| self.trust(environment, &provider))
                .transpose()?,
            server_name: self.server_name.clone().map(ServerName::try_from).transpose()?,
            schemes: provider.signature_verification_algorithms.supported_schemes(),
        };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some(pem) = &self.identity else { return Ok(builder.with_no_client_auth()) };
        let key = PrivateKeyDer::from_pem_slice(pem)
            .map_err(|_| Diagnostic::error("The client's key is not a private key in PEM"))?;
        // Only the server reads the certificate, so it may be of version 1, which rustls cannot parse.
        let identity =
            CertifiedKey::new(certificates(pem)?, provider.key_provider.load_private_key(key)?);
        Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))))
    }

    /// On Linux, `SSL_CERT_FILE` and `SSL_CERT_DIR` replace the system's authorities, as is usual
    /// there. Elsewhere, those in `SSL_CERT_FILE` are added to the system's.
    fn trust(
        &self,
        environment: &Environment,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Trust, Diagnostic> {
        if let Some(pem) = &self.authorities {
            return Trust::only(certificates(pem)?, provider);
        }
        let [file, folders] =
            ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| environment.variable(name));
        let mut listed = Vec::new();
        if let Some(path) = file {
            let pem = std::fs::read(environment.resolve_setting(path)).map_err(|error| {
                Diagnostic::error(format!("Cannot read SSL_CERT_FILE, {path:?}: {error}"))
            })?;
            listed = certificates(&pem)?;
        }
        if !cfg!(target_os = "linux") {
            let chains = rustls_platform_verifier::Verifier::new_with_extra_roots(
                listed.clone(),
                provider.clone(),
            )?;
            return Ok(Trust { chains: Arc::new(chains), listed });
        }
        if file.or(folders).is_none() {
            listed = rustls_native_certs::load_native_certs().certs;
        }
        for folder in folders.into_iter().flat_map(std::env::split_paths) {
            listed.extend(
                rustls_native_certs::load_certs_from_paths(
                    None,
                    Some(&environment.resolve_setting(folder)),
                )
                .certs,
            );
        }
        Trust::only(listed, provider)
    }
}

fn certificates(pem: &[u8]) -> Result<Certificates, Diagnostic> {
    let all: Result<_, _> = CertificateDer::pem_slice_iter(pem).collect();
    all.map_err(|_| Diagnostic::error("A certificate is not valid PEM"))
}

#[derive(Debug)]
struct Trust {
    chains: Arc<dyn ServerCertVerifier>,
    /// A server may present one of these itself.
    listed: Certificates,
}

impl Trust {
    /// One bad certificate among many must not stop every request.
    fn only(listed: Certificates, provider: &Arc<CryptoProvider>) -> Result<Self, Diagnostic> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(listed.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone())
            .build()
            .map_err(|_| {
                Diagnostic::error("No certificate authority is trusted").help(
                    "install the system's CA certificates, or set SSL_CERT_FILE to a file of CA certificates",
                )
            })?;
        Ok(Self { chains, listed })
    }
}

#[derive(Debug)]
struct Verifier {
    /// `None` if any server will do.
    trust: Option<Trust>,
    server_name: Option<ServerName<'static>>,
    schemes: Vec<SignatureScheme>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(Trust { chains, listed }) = &self.trust else {
            return Ok(ServerCertVerified::assertion());
        };
        let name = self.server_name.as_ref().unwrap_or(name);
        match chains.verify_server_cert(presented, chain, name, ocsp, now) {
            // `openssl req -x509` marks a certificate as an authority, which webpki refuses in a
            // server. It has checked the dates by then.
            Err(Error::InvalidCertificate(
                CertificateError::Other(_) | CertificateError::UnknownIssuer,
            )) if listed.iter().any(|it| it == presented) => {
                verify_server_name(&ParsedCertificate::try_from(presented)?, name)
                    .map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let verify = |it: &Trust| it.chains.verify_tls12_signature(message, certificate, signed);
        self.trust.as_ref().map_or(Ok(HandshakeSignatureValid::assertion()), verify)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let verify = |it: &Trust| it.chains.verify_tls13_signature(message, certificate, signed);
        self.trust.as_ref().map_or(Ok(HandshakeSignatureValid::assertion()), verify)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.schemes.clone()
    }
}
