//! Answers the requests about models.

use std::pin::pin;
use std::rc::Rc;

use tokio::sync::mpsc;

use super::{ClientId, Core, backend};
use crate::protocol::{
    Event, Failure, FailureCode, ModelId, ModelList, ModelRequest, Reply, RequestId,
};

pub(super) async fn handle(
    core: Rc<Core>,
    client: ClientId,
    id: RequestId,
    request: ModelRequest,
) -> Result<Reply, Failure> {
    let providers = &core.providers;
    let with_backends = |mut list: ModelList| {
        list.models.extend(backend::models(&core));
        Reply::Models(list)
    };
    let reply = match request {
        ModelRequest::Resolve { model: Some(model) } if model.backend().is_some() => {
            return Ok(Reply::Model(Some(backend::describe(&core, model)?)));
        }
        ModelRequest::Resolve { model } => providers.resolve(model).await.map(Reply::Model),
        ModelRequest::List => Ok(with_backends(providers.list().await)),
        ModelRequest::Refresh => providers.refresh().await.map(with_backends),
        ModelRequest::Presets => Ok(Reply::Presets(providers.presets())),
        ModelRequest::Backends { directory } => {
            Ok(Reply::Backends(backend::list(&core, &directory)))
        }
        ModelRequest::Accounts => providers
            .accounts()
            .map(|saved| Reply::Accounts([saved, backend::accounts(&core)].concat())),
        ModelRequest::UseAccount { provider, name } => {
            if let Some(agent) = provider.parse().ok().filter(|it: &ModelId| it.backend().is_some())
            {
                return backend::use_account(&core, &agent, &name).map(|()| Reply::Done);
            }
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
