//! `vireo serve` and `vireo attach`.

use std::io::{self, IsTerminal};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use reqwest::Url;

use super::args::Resume;
use super::{Place, auth, output};
use crate::app::{self, Launch};
use crate::client;
use crate::config::Flags;
use crate::protocol::{HTTP_USER, PASSWORD_VARIABLE, Secret};
use crate::server::http::{self, Guard};
use crate::ui::Remote;

#[derive(clap::Args)]
pub struct Serve {
    /// The port to listen on; 0 takes any that is free
    #[arg(long, default_value_t = 7433)]
    port: u16,
    /// The address to listen on
    #[arg(long, value_name = "ADDRESS", default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    /// Also answer under this name, such as a proxy's
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
}

#[derive(clap::Args)]
pub struct Attach {
    /// The server's. The password is VIREO_SERVER_PASSWORD, or else is asked for
    url: String,
    #[command(flatten)]
    resume: Resume,
}

const IN_THE_CLEAR: &str = "vireo: warning: without TLS, the password and all that is said cross \
                            the network in the clear; see `:help http`";

fn configured_password() -> Option<Secret> {
    std::env::var(PASSWORD_VARIABLE).ok().filter(|it| !it.is_empty()).map(Secret)
}

pub fn serve(
    here: &Place,
    flags: &Flags,
    Serve { port, host, allow_host }: Serve,
) -> anyhow::Result<()> {
    let (mut setup, error) = here.load_aloud();
    ensure!(error.is_none(), "mend the config, and start again");
    setup.config.model = flags.model(None, &setup.config);
    setup.config.permission_mode = flags.permission_mode(&setup.config);

    let address = SocketAddr::new(host, port);
    let listener =
        TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    if !host.is_loopback() {
        output::progress(IN_THE_CLEAR);
    }
    let password = match configured_password() {
        Some(password) => password,
        None => {
            let password = Guard::token()?;
            output::line(format!("The password of the user {HTTP_USER} is {password}"))?;
            Secret(password)
        }
    };
    output::line(format!("Listening on http://{}", listener.local_addr()?))?;
    http::serve(setup, &here.directory, listener, Guard::new(&password, allow_host))
}

/// Keys, themes and interface plugins are this machine's. All else is the server's.
pub fn attach(
    here: Place,
    flags: Flags,
    resume: Resume,
    attach: Attach,
) -> anyhow::Result<ExitCode> {
    let url = parse(&attach.url)?;
    if url.scheme() == "http" && !client::Server::is_near(&url) {
        output::progress(IN_THE_CLEAR);
    }
    let password = configured_password().map_or_else(ask_for_password, Ok)?;
    let server = client::Server::new(url.clone(), password)?;
    let info = server.describe()?;
    let here = Place { directory: info.directory, ..here };
    let (mut setup, problems) = here.load();
    (setup.config.model, setup.config.permission_mode) = (info.model, info.permission_mode);
    let url = url.as_str().trim_end_matches('/');
    let (session, status) = app::run(Launch {
        setup,
        engine: Box::new(server.into_transport()),
        remote: Some(Remote { url: url.to_owned(), home: info.home }),
        flags,
        directory: here.directory,
        start: super::start(attach.resume.or(resume)),
        prompt: None,
        problems,
    })?;
    if let Some(session) = session {
        output::progress(format!(
            "To go on with this session: vireo attach {url} --session {session}"
        ));
    }
    Ok(status.into())
}

fn parse(text: &str) -> anyhow::Result<Url> {
    let whole = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    let mut url = Url::parse(&whole).context("that is not a URL")?;
    ensure!(matches!(url.scheme(), "http" | "https"), "the URL has to be http or https");
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "other users could read a password in the URL; set {PASSWORD_VARIABLE} instead"
    );
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    Ok(url)
}

fn ask_for_password() -> anyhow::Result<Secret> {
    ensure!(io::stdin().is_terminal(), "set {PASSWORD_VARIABLE} to the server's password");
    let typed = auth::read_unechoed("The server's password:")?;
    Ok(Secret(typed.trim_end_matches(['\r', '\n']).to_owned()))
}
