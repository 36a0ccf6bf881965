//! Answers the requests about models.

use std::pin::pin;

use tokio::sync::mpsc;

use super::{ClientId, Core};
use crate::protocol::{Event, Failure, FailureCode, ModelRequest, Reply, RequestId};

pub(super) async fn handle(
    core: &Core,
    client: ClientId,
    id: RequestId,
    request: ModelRequest,
) -> Result<Reply, Failure> {
    let providers = &core.providers;
    let reply = match request {
        ModelRequest::Resolve { model } => providers.resolve(model).await.map(Reply::Model),
        ModelRequest::List => Ok(Reply::Models(providers.list().await)),
        ModelRequest::Refresh => providers.refresh().await.map(Reply::Models),
        ModelRequest::Presets => Ok(Reply::Presets(providers.presets())),
        ModelRequest::Accounts => providers.accounts().map(Reply::Accounts),
        ModelRequest::UseAccount { provider, name } => {
            providers.use_account(&provider, &name, None).await.map(|_| Reply::Done)
        }
        ModelRequest::Connect(connection) => {
            let (report, mut reports) = mpsc::unbounded_channel();
            let mut connecting = pin!(providers.connect(connection, move |progress| {
                let _ = report.send(progress);
            }));
            loop {
                tokio::select! {
                    model = &mut connecting => break model.map(Some).map(Reply::Model),
                    Some(progress) = reports.recv() => {
                        core.clients.tell(client, Event::Progress { request: id, progress });
                    }
                }
            }
        }
    };
    reply.map_err(|error| Failure::new(FailureCode::Provider, error))
}
