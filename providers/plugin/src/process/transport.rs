//! The connection to a provider: a socket, and mutual TLS with certificates made for one process.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use hyper_util::rt::TokioIo;
use rcgen::{CertifiedKey, KeyPair};
use rsa::pkcs8::DecodePublicKey;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tonic::transport::{Channel, Endpoint};

/// Both certificates are made out to it, wherever the provider listens.
const HOST: &str = "localhost";

type Failure = Box<dyn std::error::Error + Send + Sync>;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    Unix(PathBuf),
    Tcp(String),
}

impl Address {
    pub fn new(network: &str, address: &str) -> Result<Self, String> {
        match network {
            "unix" => Ok(Self::Unix(address.into())),
            "tcp" => Ok(Self::Tcp(address.into())),
            _ => Err(format!("it listens on the unknown network type {network:?}")),
        }
    }

    async fn open(&self) -> io::Result<Box<dyn Stream>> {
        match self {
            #[cfg(unix)]
            Self::Unix(path) => Ok(Box::new(tokio::net::UnixStream::connect(path).await?)),
            #[cfg(not(unix))]
            Self::Unix(_) => Err(io::ErrorKind::Unsupported.into()),
            Self::Tcp(address) => {
                let stream = tokio::net::TcpStream::connect(address).await?;
                stream.set_nodelay(true)?;
                Ok(Box::new(stream))
            }
        }
    }
}

/// A provider that is given its certificate answers nobody else.
pub struct ClientIdentity(CertifiedKey<KeyPair>);

impl ClientIdentity {
    pub fn generate() -> Result<Self, rcgen::Error> {
        rcgen::generate_simple_self_signed([HOST.to_owned()]).map(Self)
    }

    pub fn certificate_pem(&self) -> String {
        self.0.cert.pem()
    }
}

/// `server` is the certificate that the provider named as it started.
pub fn tls(
    server: Vec<u8>,
    client: Option<&ClientIdentity>,
) -> Result<TlsConnector, rustls::Error> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let pinned =
        Pinned { certificate: server, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(pinned));
    let mut config = match client {
        Some(ClientIdentity(CertifiedKey { cert, signing_key })) => {
            let key = PrivatePkcs8KeyDer::from(signing_key.serialize_der());
            builder.with_client_auth_cert(vec![cert.der().clone()], key.into())?
        }
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"h2".into()];
    Ok(Arc::new(config).into())
}

pub async fn connect(address: Address, tls: Option<TlsConnector>) -> Result<Channel, String> {
    let connector = tower::service_fn(move |_| {
        let (address, tls) = (address.clone(), tls.clone());
        async move {
            let mut stream = address.open().await?;
            if let Some(tls) = tls {
                stream = Box::new(tls.connect(ServerName::try_from(HOST)?, stream).await?);
            }
            Ok::<_, Failure>(TokioIo::new(stream))
        }
    });
    let channel = Endpoint::from_static("http://localhost").connect_with_connector(connector).await;
    channel.map_err(|error| {
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
        causes.last().map(ToString::to_string).unwrap_or_default()
    })
}

/// Trusts one certificate, whatever it says.
#[derive(Debug)]
struct Pinned {
    certificate: Vec<u8>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match **presented == *self.certificate {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(CertificateError::UnknownIssuer.into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match signed.scheme == SignatureScheme::RSA_PSS_SHA256 {
            true => verify_rsa(message, certificate, signed.signature())
                .ok_or(CertificateError::BadSignature.into()),
            false => verify_tls13_signature(message, certificate, signed, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// Providers that are written in Python have keys of 1,024 bits, which Go takes and aws-lc does not.
fn verify_rsa(
    message: &[u8],
    certificate: &CertificateDer<'_>,
    signature: &[u8],
) -> Option<HandshakeSignatureValid> {
    let key = ParsedCertificate::try_from(certificate).ok()?.subject_public_key_info();
    let key = rsa::PublicKey::from_public_key_der(&key).ok()?;
    key.pss_verify::<sha2::Sha256>(message, signature)
        .ok()
        .map(|()| HandshakeSignatureValid::assertion())
}
