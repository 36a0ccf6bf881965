//! Judges fetching a URL. A pattern is `[SCHEME://]HOST[:PORT][/PATH]`, and each piece is matched
//! alone, so that no wildcard can run from the host into the path.

use reqwest::Url;

use super::command_pattern::matches_text;
use super::{Compiled, Objection, Pattern, Policy};
use crate::config::Rule;
use crate::protocol::PermissionMode;

pub struct SitePattern {
    scheme: String,
    host: String,
    port: String,
    path: String,
}

impl SitePattern {
    pub fn new(text: &str) -> Self {
        let (scheme, rest) = text.split_once("://").unwrap_or(("*", text));
        let (site, path) = rest.find('/').map_or((rest, "*"), |at| rest.split_at(at));
        let (host, port) =
            site.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((site, "*"));
        // Spelt as URLs spell it: in lower case, and in Punycode.
        let normal = Url::parse(&format!("http://{host}")).ok().map(|url| host_of(&url).to_owned());
        Self {
            scheme: scheme.to_lowercase(),
            host: normal.unwrap_or_else(|| host.to_lowercase()),
            port: port.to_owned(),
            path: path.to_owned(),
        }
    }

    fn covers(&self, url: &Url) -> bool {
        let port = url.port_or_known_default().unwrap_or(0).to_string();
        let query = url.query().map(|query| format!("{}?{query}", url.path()));
        matches_text(&self.scheme, url.scheme())
            && matches_text(&self.host, host_of(url))
            && matches_text(&self.port, &port)
            && (matches_text(&self.path, url.path())
                || query.is_some_and(|whole| matches_text(&self.path, &whole)))
    }
}

fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

impl Policy {
    pub(super) fn fetch(&self, mode: PermissionMode, url: &str) -> Option<Objection> {
        let Ok(url) = Url::parse(url) else {
            return Some(Objection::Denied(format!("{url} is not a URL")));
        };
        let covers = |rule: &&Compiled| match &rule.pattern {
            Some(Pattern::Site(pattern)) => pattern.covers(&url),
            _ => true,
        };
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let site = format!("{}{port}", host_of(&url));
        let action = format!("fetching from {site}");
        if let Some(rule) = self.restrictions(&["fetch"]).find(covers) {
            return Some(rule.forbids(&action));
        }
        let granted = self.grants(&["fetch"]).any(|rule| covers(&rule));
        (mode < PermissionMode::FullAccess && !granted).then(|| Objection::Unapproved {
            reason: format!("{action} needs approval"),
            rule: (!site.is_empty() && !site.contains('*')).then(|| Rule::new("fetch", site)),
            mode: PermissionMode::FullAccess,
        })
    }
}
